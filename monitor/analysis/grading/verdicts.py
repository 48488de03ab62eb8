"""The formal grade of a lab in a round. It rests on the lab's own calls, and on any panel's grade.

A slide is scored once, by harm, or under flat grading once for each cut-off. Every score must pass.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from monitor.analysis.challenge import ChallengeCalls
from monitor.analysis.columns import Columns, estimate_columns, repeated, text
from monitor.analysis.grading.assessment import assess
from monitor.analysis.grading.judgement import WORST_FIRST, Judgement, Verdict
from monitor.analysis.grading.panel import with_panel
from monitor.analysis.grading.reference import Grading, grade, roster, with_absent
from monitor.analysis.grading.severity import (
    AGREES,
    ERROR,
    NOT_JUDGED,
    TOLERATED,
    falls_short,
    majors_that_fail,
    worst_by_case,
)
from monitor.analysis.grading.sources import why_no_reference
from monitor.analysis.once import once_for_each
from monitor.analysis.tables import VERDICTS
from monitor.analysis.thresholds import Thresholds
from monitor.stats.agreement import kappa
from monitor.stats.arrays import Mask
from monitor.stats.exact import ratio
from monitor.wording import counted, percent_as_set

EDUCATIONAL = "This round is educational, and counts toward no verdict or trend."
MISSED_DEADLINE = Judgement(Verdict.NOT_SUBMITTED, "No results arrived by the deadline.")
NO_RESULTS = Judgement(Verdict.NOT_SUBMITTED, "No results have arrived.")
ONE_CUTOFF = "With one cut-off there is nothing to weight: see kappa."
SPLIT = (
    "The labs fall into two camps, and nothing says which is right. Verdicts wait for the program's ruling."
)


class Telling(NamedTuple):
    """A lab's record on the cases that a failed stain would get wrong. It cannot pass without them."""

    name: str  # "positive"
    offered: int
    judged: int
    right: int


@dataclass(frozen=True)
class Score:
    """One lab's slide. Labs with equal scores get the same words."""

    unit: str  # "case" or "core"
    graded: int  # that the lab could have called
    judged: int
    errors: int
    majors: int = 0
    majors_that_fail: int = 1
    withheld: int = 0  # beyond what its peers lost
    telling: tuple[Telling, ...] = ()


def challenge_verdicts(challenge: ChallengeCalls) -> pd.DataFrame:
    """A row per lab, over all cut-offs. It needs no other round."""
    gradings = grade(challenge)
    return VERDICTS.frame([verdict_columns(gradings, judge(gradings))])


def awaits_ruling(challenge: ChallengeCalls) -> bool:
    """Whether the labs are split, and get no verdict until staff say who is right."""
    thresholds = challenge.thresholds
    if thresholds.voting == "every_lab" or thresholds.educational or why_no_reference(challenge):
        return False
    return assess(challenge).camps.split is not None


def failed_by_harm(challenge: ChallengeCalls) -> Mask:
    """Per lab, whether its calls are unsatisfactory by harm, whichever way the round is graded."""
    scores = _harm_scores(challenge)
    if scores is None:
        return np.zeros(len(challenge.labs), dtype=bool)
    verdicts = {score: _judge_score(score, challenge.thresholds).verdict for score in set(scores)}
    return np.array([verdicts[score] == Verdict.UNSATISFACTORY for score in scores], dtype=bool)


def judge(gradings: Sequence[Grading]) -> list[list[Judgement]]:
    """For each cut-off, the roster's verdicts as the calls stand. Grading by harm gives all the same."""
    challenge = gradings[0].challenge
    if challenge.thresholds.grading == "flat":
        return [_judge_roster(challenge, _flat_scores(grading)) for grading in gradings]
    return [_judge_by_harm(challenge)] * len(gradings)


@once_for_each
def _judge_by_harm(challenge: ChallengeCalls) -> list[Judgement]:
    return _judge_roster(challenge, _harm_scores(challenge))


def _flat_scores(grading: Grading) -> list[Score] | None:
    """None if no core is graded."""
    graded = int(grading.graded.sum())
    if not graded:
        return None
    judged = grading.counts.sum(axis=0).tolist()
    errors = (grading.wrong & ~assess(grading.challenge).accepted).sum(axis=0).tolist()
    return [Score("core", graded, *counts) for counts in zip(judged, errors, strict=True)]


def _harm_scores(challenge: ChallengeCalls) -> list[Score] | None:
    assessment = assess(challenge)
    if not assessment.graded.any():
        return None
    offered = assessment.graded[:, None] & ~assessment.ran_out
    graded = worst_by_case(challenge.cases, offered).sum(axis=0).tolist()
    cases = int(worst_by_case(challenge.cases, assessment.graded).sum())
    limit = majors_that_fail(challenge.thresholds, cases)
    telling = [_telling(challenge, name, cores, offered) for name, _, cores in assessment.telling]
    judged = assessment.tally.judged.tolist()
    errors = assessment.tally.errors.tolist()
    majors = assessment.tally.majors.tolist()
    withheld = assessment.withheld.extra.round().astype(int).tolist()
    scores = []
    for lab in range(len(challenge.labs)):
        own_telling = tuple(by_lab[lab] for by_lab in telling)
        scores.append(
            Score(
                "case", graded[lab], judged[lab], errors[lab], majors[lab], limit, withheld[lab], own_telling
            )
        )
    return scores


def _telling(challenge: ChallengeCalls, name: str, cores: Mask, offered: Mask) -> list[Telling]:
    """Per lab."""
    severity = assess(challenge).severity
    ranks = worst_by_case(challenge.cases, np.where(cores[:, None], severity, NOT_JUDGED))
    its_cases = worst_by_case(challenge.cases, cores[:, None] & offered).sum(axis=0)
    judged = (ranks >= AGREES).sum(axis=0)
    right = judged - (ranks >= ERROR).sum(axis=0)
    return [Telling(name, *counts) for counts in np.column_stack([its_cases, judged, right]).tolist()]


def _judge_roster(challenge: ChallengeCalls, scores: Sequence[Score] | None) -> list[Judgement]:
    submitted = len(challenge.labs)
    if challenge.thresholds.educational:
        return [Judgement(Verdict.NOT_EVALUABLE, EDUCATIONAL)] * len(roster(challenge))
    late = set(challenge.absent)
    missing = [MISSED_DEADLINE if lab in late else NO_RESULTS for lab in roster(challenge)[submitted:]]
    if awaits_ruling(challenge):
        return [Judgement(Verdict.NOT_EVALUABLE, SPLIT)] * submitted + missing
    if scores is None:
        reason = why_no_reference(challenge) or "No core could be graded."
        return [Judgement(Verdict.NOT_EVALUABLE, reason)] * submitted + missing
    judged = {score: _judge_score(score, challenge.thresholds) for score in set(scores)}
    return [judged[score] for score in scores] + missing


def _judge_score(score: Score, thresholds: Thresholds) -> Judgement:
    """What the calls prove against a lab comes first, then what it left unproven."""
    right = score.judged - score.errors
    if score.majors >= score.majors_that_fail:
        return Judgement(
            Verdict.UNSATISFACTORY,
            f"{counted(score.majors, 'case')} of {score.judged} had a major error, of the kind that can "
            f"change treatment. The slide fails with {score.majors_that_fail}.",
        )
    if not score.judged or falls_short(score.judged, score.graded, thresholds.least_called):
        return Judgement(
            Verdict.NOT_EVALUABLE,
            f"Only {score.judged} of {score.graded} graded {score.unit}s were called; a verdict needs "
            f"{percent_as_set(thresholds.least_called)} of them. The others were blank or uninterpretable.",
        )
    agreeing = "calls agree with" if score.unit == "core" else "cases agree closely enough with"
    marks = (
        f"{right} of {score.judged} {agreeing} the reference ({right / score.judged:.1%}); "
        f"the pass mark is {percent_as_set(thresholds.pass_mark)}."
    )
    if falls_short(right, score.judged, thresholds.pass_mark):
        return Judgement(Verdict.UNSATISFACTORY, marks)
    if doubt := _on_telling_cases(score, thresholds):
        return doubt
    # Were the withheld cases all wrong, would it still pass?
    if falls_short(right, score.judged + score.withheld, thresholds.pass_mark):
        return Judgement(
            Verdict.NOT_EVALUABLE,
            f"About {counted(score.withheld, 'case')} that other labs could read were left blank or called "
            "uninterpretable. That is too many for the rest to show that the stain is sound.",
        )
    if score.majors:
        marks += f" Of the errors, {score.majors} {'was' if score.majors == 1 else 'were'} major."
    return Judgement(Verdict.SATISFACTORY, marks)


def _on_telling_cases(score: Score, thresholds: Thresholds) -> Judgement | None:
    """Nobody passes on negatives alone."""
    for name, offered, judged, right in score.telling:
        if 2 * right < judged:
            found = f"The lab found {right} of {counted(judged, f'{name} case')}."
            return Judgement(Verdict.UNSATISFACTORY, f"{found} The other cases alone cannot pass a stain.")
        if not offered:
            reason = f"No {name} case could be graded, and the others alone cannot pass a stain."
            return Judgement(Verdict.NOT_EVALUABLE, reason)
        if not judged or falls_short(judged, offered, min(0.5, thresholds.least_called)):
            few = f"Only {judged}" if judged else "None"
            return Judgement(
                Verdict.NOT_EVALUABLE,
                f"{few} of the {counted(offered, f'{name} case')} had a call, and the others alone "
                "cannot pass a stain.",
            )
    return None


def standing(challenge: ChallengeCalls, judgements: Sequence[Judgement]) -> Columns:
    """The verdict and reason columns, in which a verdict that was issued at the time stands."""
    verdicts = text([judged.verdict for judged in judgements])
    reasons = text([judged.reason for judged in judgements])
    if challenge.issued and not challenge.thresholds.educational:
        for row, lab in enumerate(roster(challenge)):
            if challenge.issued.get(lab, verdicts[row]) != verdicts[row]:
                reasons[row] = (
                    "This verdict is on record, from imported history or an appeal, and stands. "
                    f"{evidence_words(challenge)} “{verdicts[row]}”. {reasons[row]}"
                )
                verdicts[row] = challenge.issued[lab]
    return {"verdict": verdicts, "reason": reasons}


def evidence_words(challenge: ChallengeCalls) -> str:
    """The start of a sentence on the verdict that an appeal or an import replaced."""
    if challenge.panel is None:
        return "The calls alone give"
    return "The calls and the panel's grade give" if challenge.takes_calls else "The panel's grade gives"


def verdict_columns(gradings: Sequence[Grading], judgements: Sequence[Sequence[Judgement]]) -> Columns:
    challenge = gradings[0].challenge
    assessment = assess(challenge)
    labs = roster(challenge)
    counts = np.array([grading.counts for grading in gradings])
    concordance = ratio(counts[:, 0] + counts[:, 3], counts.sum(axis=1))
    overall = with_panel(challenge, _worst(gradings, judgements, concordance))
    several = len(gradings) > 1
    pairs = sum(grading.graded_pairs for grading in gradings)
    weighted = kappa(counts, pairs) if several else np.full((3, len(challenge.labs)), np.nan)
    measures = {
        "concordance": np.fmin.reduce(concordance),
        "errors": np.any([grading.wrong for grading in gradings], axis=0).sum(axis=0),
        **estimate_columns("weighted_kappa", *weighted),
        "weighted_kappa_note": repeated(None if several else ONE_CUTOFF, len(challenge.labs)),
        "cases": assessment.tally.judged,
        "error_cases": assessment.tally.errors,
        "major_cases": assessment.tally.majors,
        "tolerated": (assessment.severity == TOLERATED).sum(axis=0),
        "withheld_cases": assessment.withheld.cases,
        "ran_out": assessment.ran_out.sum(axis=0),
    }
    return {
        "round": repeated(challenge.round, len(labs)),
        "lab": text(labs),
        **standing(challenge, overall),
        "computed": text([judged.verdict for judged in overall]),
        "educational": np.full(len(labs), challenge.thresholds.educational),
        "graded_on": repeated(str(challenge.graded_on), len(labs)),
        "grading": repeated(challenge.thresholds.grading, len(labs)),
        **{name: with_absent(values, challenge) for name, values in measures.items()},
    }


def _worst(
    gradings: Sequence[Grading], judgements: Sequence[Sequence[Judgement]], concordance: np.ndarray
) -> list[Judgement]:
    """Under flat grading, a lab must pass at every cut-off at which cores could be graded."""
    challenge = gradings[0].challenge
    worst = list(judgements[0])
    usable = [grading.index for grading in gradings if grading.graded.any()]
    by_cutoff = challenge.thresholds.grading == "flat" and len(gradings) > 1
    if not (by_cutoff and usable) or challenge.thresholds.educational or awaits_ruling(challenge):
        return worst
    for lab in range(len(challenge.labs)):
        ranked = [(WORST_FIRST.index(judgements[at][lab].verdict), concordance[at, lab], at) for at in usable]
        weakest = min(ranked)[-1]
        verdict, reason = judgements[weakest][lab]
        worst[lab] = Judgement(verdict, f"At the weakest cut-off, {gradings[weakest].cutoff.name}: {reason}")
    return worst
