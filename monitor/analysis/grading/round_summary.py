"""A round as a whole, with what staff should know before they publish it."""

from collections.abc import Iterator, Sequence

import numpy as np

from monitor.analysis.columns import Columns, text
from monitor.analysis.grading.reference import Grading, reference_source, voided, why_no_reference
from monitor.analysis.grading.verdicts import Judgement, Verdict
from monitor.analysis.trends.gee import Bias
from monitor.stats.exact import ratio

ENOUGH_PARTICIPANTS = 10
HARD_SLIDE_SHARE = 0.25
HARD_SLIDE_LABS = 3


def round_columns(grading: Grading, judgements: Sequence[Judgement], bias: Bias) -> Columns:
    challenge = grading.challenge
    verdicts = [one.verdict for one in judgements]
    failed, passed = verdicts.count(Verdict.UNSATISFACTORY), verdicts.count(Verdict.SATISFACTORY)
    tested = ~np.isnan(bias.columns["gee_p"])
    warnings = (
        [*_reference_warnings(grading), *_result_warnings(failed, passed, bias)] if challenge.labs else []
    )
    return {
        "round": text([challenge.round]),
        "cutoff": text([grading.cutoff.name]),
        "date": text([challenge.date.isoformat() if challenge.date else None]),
        "labs": np.array([len(challenge.labs)]),
        "cores": np.array([len(challenge.cores)]),
        "graded": np.array([grading.graded.sum()]),
        "ungraded": np.array([(~grading.graded).sum()]),
        "source": text([reference_source(challenge)]),
        "educational": np.array([challenge.thresholds.educational]),
        "not_differing": ratio([(tested & ~bias.columns["differs"]).sum()], tested.sum()),
        "unsatisfactory": np.array([failed]),
        "correlation": np.array([bias.correlation]),
        "warnings": text(["\n".join(warnings)]),
    }


def _reference_warnings(grading: Grading) -> Iterator[str]:
    challenge = grading.challenge
    if reason := why_no_reference(challenge):
        yield reason
        return
    if reference_source(challenge) == "participants" and len(challenge.labs) < ENOUGH_PARTICIPANTS:
        yield f"The consensus rests on only {len(challenge.labs)} labs. A reference from staff is safer."
    graded, cores = grading.graded.sum(), (~voided(challenge)).sum()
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
