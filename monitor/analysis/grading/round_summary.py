"""A round as a whole, with what staff should know before they publish it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np

from monitor.analysis.challenge import ChallengeCalls
from monitor.analysis.columns import Columns, text
from monitor.analysis.grading.assessment import assess
from monitor.analysis.grading.judgement import Judgement, Verdict
from monitor.analysis.grading.panel import with_panel
from monitor.analysis.grading.reference import Grading
from monitor.analysis.grading.severity import stretch
from monitor.analysis.grading.sources import electorate, reference_source, voided, why_no_reference
from monitor.analysis.grading.verdicts import SPLIT, awaits_ruling
from monitor.analysis.trends.gee import Bias
from monitor.stats.exact import ratio
from monitor.wording import counted, joined, plural

ENOUGH_PARTICIPANTS = 10
HARD_SLIDE_SHARE = 0.25
HARD_SLIDE_LABS = 3
SHARED_FAULT_SHARE = 1 / 3


def round_columns(grading: Grading, judgements: Sequence[Judgement], bias: Bias) -> Columns:
    challenge = grading.challenge
    verdicts = [one.verdict for one in judgements]
    failed = [one.verdict for one in with_panel(challenge, judgements)].count(Verdict.UNSATISFACTORY)
    tested = ~np.isnan(bias.columns["gee_p"])
    warnings = (
        [*_reference_warnings(grading), *_result_warnings(challenge, verdicts, bias)]
        if challenge.labs
        else []
    )
    warnings += _panel_warnings(challenge)
    return {
        "round": text([challenge.round]),
        "cutoff": text([grading.cutoff.name]),
        "date": text([challenge.date.isoformat() if challenge.date else None]),
        "labs": np.array([len(challenge.labs)]),
        "graded_on": text([str(challenge.graded_on)]),
        "participants": np.array([len(challenge.participants)]),
        "cores": np.array([len(challenge.cores)]),
        "graded": np.array([grading.graded.sum()]),
        "ungraded": np.array([(~grading.graded).sum()]),
        "source": text([reference_source(challenge)]),
        "educational": np.array([challenge.thresholds.educational]),
        "not_differing": ratio([(tested & ~bias.columns["differs"]).sum()], tested.sum()),
        "unsatisfactory": np.array([failed]),
        "correlation": np.array([bias.correlation]),
        "awaits_ruling": np.array([awaits_ruling(challenge)]),
        "tolerated_factor": np.array([_tolerated_factor(challenge)]),
        "warnings": text(["\n".join(warnings)]),
    }


def _reference_warnings(grading: Grading) -> Iterator[str]:
    challenge = grading.challenge
    if reason := why_no_reference(challenge):
        yield reason
        return
    assessment = assess(challenge)
    if awaits_ruling(challenge):
        yield SPLIT
        return
    source = reference_source(challenge)
    if source == "participants" and len(challenge.labs) < ENOUGH_PARTICIPANTS:
        yield f"The consensus rests on only {len(challenge.labs)} labs. A reference from staff is safer."
    left_out = (electorate(challenge) & ~assessment.voters & (challenge.level >= 0).any(axis=0)).sum()
    if left_out:
        yield f"The consensus leaves out {counted(left_out, 'lab')} that stood far from the rest."
    if contested := list(compress(challenge.cores, assessment.doubts.contested)):
        yield (
            f"Most labs disagree with the only reference lab that called {plural(len(contested), 'core')} "
            f"{joined(contested)}. Such a core is ungraded until you check it and override it."
        )
    graded = (assessment.graded if challenge.thresholds.grading == "harm" else grading.graded).sum()
    cores = (~voided(challenge)).sum()
    if 2 * graded < cores:
        yield f"Most cores are ungraded ({cores - graded} of {cores}), so verdicts rest on few calls."
    where = " at that cut-off" if len(challenge.marker.cutoffs) > 1 else ""
    for call, measure in enumerate(("specificity", "sensitivity")):
        if grading.graded.any() and call not in grading.reference:
            yield f"No core is graded {grading.sides[call]}, so this round cannot measure {measure}{where}."
    if run_out := assessment.ran_out.any(axis=1).sum():
        yield f"{counted(run_out, 'core')} ran out in the deepest sections. Those labs are not blamed for it."


def _panel_warnings(challenge: ChallengeCalls) -> Iterator[str]:
    panel = challenge.panel
    if panel is None:
        return
    graded = [grade for grade in panel.grades.values() if grade.band]
    faults = Counter(fault for grade in graded if not panel.is_sufficient(grade) for fault in grade.faults)
    for fault, slides in faults.most_common(1):
        if slides >= max(HARD_SLIDE_LABS, SHARED_FAULT_SHARE * len(graded)):
            yield (
                f"{slides} of {len(graded)} graded stains are insufficient with the same fault: "
                f"{fault.words}. Check a spare section, and what these labs' protocols share."
            )


def _tolerated_factor(challenge: ChallengeCalls) -> float:
    assessment = assess(challenge)
    harm = assessment.marker.harm
    if challenge.thresholds.grading == "flat" or harm is None or harm.ratios is None:
        return np.nan
    return float(harm.ratios.tolerated ** stretch(harm.ratios, assessment.scatter))


def _result_warnings(challenge: ChallengeCalls, verdicts: Sequence[Verdict], bias: Bias) -> Iterator[str]:
    failed = verdicts.count(Verdict.UNSATISFACTORY)
    passed = verdicts.count(Verdict.SATISFACTORY)
    # A few labs that stand far from the rest fail for reasons of their own, and not for the slide's.
    sound_failed = list(compress(verdicts, assess(challenge).camps.peers)).count(Verdict.UNSATISFACTORY)
    most_failed = failed >= max(HARD_SLIDE_LABS, passed)
    if most_failed or sound_failed >= max(HARD_SLIDE_LABS, HARD_SLIDE_SHARE * (sound_failed + passed)):
        yield (
            f"{failed} of {failed + passed} labs are unsatisfactory. The slide may be unusually hard, "
            "or a reference call wrong: review the cores that many labs missed."
        )
    if not bias.converged:
        yield "The GEE did not converge, so labs were compared with the reference by exact paired tests."
