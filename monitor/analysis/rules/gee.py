"""Rule `gee`, the published one: a lab calls more, or fewer, cores positive than the reference does."""

from collections.abc import Iterator

import numpy as np

from monitor.analysis.columns import read_estimate
from monitor.analysis.grading.reference import Grading
from monitor.analysis.rules.flags import Flag
from monitor.analysis.rules.kinds import DISCORDANCE, STAINING, directional_kind
from monitor.analysis.rules.rule import RoundView, Rule, cutoff_flag
from monitor.analysis.trends.gee import Bias
from monitor.wording import counted, p_clause


def find(view: RoundView) -> Iterator[Flag]:
    for grading in view.gradings:
        bias = view.measures.gee.at_the_time(grading)
        for lab in np.flatnonzero(bias.columns["differs"]).tolist():
            yield _flag(view, grading, bias, lab)


def _flag(view: RoundView, grading: Grading, bias: Bias, lab: int) -> Flag:
    tp, fn, fp, tn = grading.counts[:, lab]
    negative, positive = grading.sides
    if bias.direction[lab] < 0:
        errors = f"{negative} in {fn} of {counted(tp + fn, 'core')} that the reference has as {positive}"
    else:
        errors = f"{positive} in {fp} of {counted(tn + fp, 'core')} that the reference has as {negative}"
    # The model also sees calls on ungraded cores, which explains a flag that rests on few errors.
    ungraded = (~np.isnan(grading.calls[~grading.graded, lab])).sum()
    also = f", counting {counted(ungraded, 'ungraded core')} too," if ungraded else ""
    row = {name: values[lab] for name, values in bias.columns.items()}
    finding = (
        f"called {grading.challenge.marker.name} {errors}, and its calls{also} lean that way more than "
        f"chance explains ({p_clause(row['gee_p'])})."
    )
    kind = directional_kind(grading.challenge.marker, bias.direction[lab])
    return cutoff_flag(view, grading, lab, RULE, kind, finding, gee=read_estimate(row, "gee"))


RULE = Rule("gee", "Differs from the reference", find, STAINING | DISCORDANCE)
