"""A round as a whole, with what staff should know before they publish it."""

from collections.abc import Iterator, Sequence

import numpy as np

from monitor.analysis.columns import Columns, text
from monitor.analysis.grading.reference import Grading, reference_source, voided, why_no_reference
from monitor.analysis.grading.verdicts import SATISFACTORY, UNSATISFACTORY, Judgement
from monitor.analysis.trends.gee import Bias
from monitor.stats.exact import ratio

ENOUGH_PARTICIPANTS = 10
HARD_SLIDE_SHARE = 0.25
HARD_SLIDE_LABS = 3


def round_columns(grading: Grading, judgements: Sequence[Judgement], bias: Bias) -> Columns:
    panel = grading.panel
    verdicts = [one.verdict for one in judgements]
    failed, passed = verdicts.count(UNSATISFACTORY), verdicts.count(SATISFACTORY)
    tested = ~np.isnan(bias.columns["gee_p"])
    warnings = [*_reference_warnings(grading), *_result_warnings(failed, passed, bias)] if panel.labs else []
    return {
        "round": text([panel.round]),
        "cutoff": text([grading.cutoff.name]),
        "date": text([panel.date.isoformat() if panel.date else None]),
        "labs": np.array([len(panel.labs)]),
        "cores": np.array([len(panel.cores)]),
        "graded": np.array([grading.graded.sum()]),
        "ungraded": np.array([(~grading.graded).sum()]),
        "source": text([reference_source(panel)]),
        "educational": np.array([panel.rules.educational]),
        "not_differing": ratio([(tested & ~bias.columns["differs"]).sum()], tested.sum()),
        "unsatisfactory": np.array([failed]),
        "correlation": np.array([bias.correlation]),
        "warnings": text(["\n".join(warnings)]),
    }


def _reference_warnings(grading: Grading) -> Iterator[str]:
    panel = grading.panel
    if reason := why_no_reference(panel):
        yield reason
        return
    if reference_source(panel) == "participants" and len(panel.labs) < ENOUGH_PARTICIPANTS:
        yield f"The consensus rests on only {len(panel.labs)} labs. A reference from staff is safer."
    graded, cores = grading.graded.sum(), (~voided(panel)).sum()
    if 2 * graded < cores:
        yield f"Most cores are ungraded ({cores - graded} of {cores}), so verdicts rest on few calls."
    for call, name, measure in ((0, "negative", "specificity"), (1, "positive", "sensitivity")):
        if graded and call not in grading.reference:
            yield f"No core is graded {name}, so this round cannot measure {measure}."


def _result_warnings(failed: int, passed: int, bias: Bias) -> Iterator[str]:
    if failed >= max(HARD_SLIDE_LABS, HARD_SLIDE_SHARE * (failed + passed)):
        yield (
            f"{failed} of {failed + passed} labs are under the pass mark. The slide may be unusually hard, "
            "or a reference call wrong: review the cores that many labs missed."
        )
    if not bias.converged:
        yield "The GEE did not converge, so labs were compared with the reference by exact paired tests."
