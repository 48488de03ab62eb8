"""Rule `gee`, the published one: a lab calls more, or fewer, cores positive than the reference does."""

from collections.abc import Iterator

import numpy as np

from monitor.analysis.columns import read_estimate
from monitor.analysis.grading.reference import Grading
from monitor.analysis.rules.flags import Flag
from monitor.analysis.rules.kinds import STAINING, Kind
from monitor.analysis.rules.rule import RoundView, Rule, lab_flag
from monitor.analysis.trends.gee import Bias
from monitor.wording import counted, p_clause


def find(view: RoundView) -> Iterator[Flag]:
    for grading in view.gradings:
        bias = view.measures.gee.at_the_time(grading)
        for lab in np.flatnonzero(bias.columns["differs"]).tolist():
            yield _flag(grading, bias, lab)


def _flag(grading: Grading, bias: Bias, lab: int) -> Flag:
    tp, fn, fp, tn = grading.counts[:, lab]
    if bias.direction[lab] < 0:
        kind = Kind.UNDER_STAINING
        errors = f"{fn} of {counted(tp + fn, 'positive core')} negative"
    else:
        kind = Kind.OVER_STAINING
        errors = f"{fp} of {counted(tn + fp, 'negative core')} positive"
    # The model also sees calls on ungraded cores, which explains a flag that rests on few errors.
    ungraded = (~np.isnan(grading.calls[~grading.graded, lab])).sum()
    also = f", counting {counted(ungraded, 'ungraded core')} too," if ungraded else ""
    row = {name: values[lab] for name, values in bias.columns.items()}
    finding = (
        f"is {kind.replace('_', '-')} {grading.subject}: it called {errors}, and its calls{also} lean "
        f"that way more than chance explains ({p_clause(row['gee_p'])})."
    )
    return lab_flag(grading, lab, RULE, kind, finding, gee=read_estimate(row, "gee"))


RULE = Rule("gee", "Differs from the reference", find, STAINING)
