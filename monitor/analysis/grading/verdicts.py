"""The formal grade of a lab in a round. It rests on the concordance of the lab's own calls alone."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

import numpy as np
import pandas as pd

from monitor.analysis.challenge import ChallengeCalls
from monitor.analysis.columns import Columns, estimate_columns, repeated, text
from monitor.analysis.grading.reference import Grading, grade, roster, why_no_reference, with_absent
from monitor.analysis.tables import VERDICTS
from monitor.analysis.thresholds import Thresholds
from monitor.stats.agreement import kappa
from monitor.stats.exact import ratio


class Verdict(StrEnum):
    """Worst first."""

    UNSATISFACTORY = "unsatisfactory"
    NOT_EVALUABLE = "not evaluable"
    NOT_SUBMITTED = "not submitted"
    SATISFACTORY = "satisfactory"


WORST_FIRST = tuple(Verdict)
EDUCATIONAL = "This round is educational, and counts toward no verdict or trend."
ONE_CUTOFF = "With one cut-off there is nothing to weight: see kappa."


class Judgement(NamedTuple):
    verdict: Verdict
    reason: str


def challenge_verdicts(challenge: ChallengeCalls) -> pd.DataFrame:
    """A row per lab, over all cut-offs. It needs no other round."""
    gradings = grade(challenge)
    return VERDICTS.frame([verdict_columns(gradings, [judge(grading) for grading in gradings])])


def falls_short(part: np.ndarray | float, whole: np.ndarray | float, share: float) -> np.ndarray:
    """Exactly the share is enough, however the product rounds."""
    return np.less(part, share * whole - 1e-9)


def judge(grading: Grading) -> list[Judgement]:
    """The roster's verdicts at one cut-off, as the calls stand."""
    challenge = grading.challenge
    absent = len(roster(challenge)) - len(challenge.labs)
    if challenge.thresholds.educational:
        return [Judgement(Verdict.NOT_EVALUABLE, EDUCATIONAL)] * (len(challenge.labs) + absent)
    missing = [Judgement(Verdict.NOT_SUBMITTED, "No results arrived by the deadline.")] * absent
    graded = int(grading.graded.sum())
    if not graded:
        reason = why_no_reference(challenge) or "No core could be graded."
        return [Judgement(Verdict.NOT_EVALUABLE, reason)] * len(challenge.labs) + missing
    tp, fn, fp, tn = grading.counts
    scores = list(zip((tp + tn).tolist(), (tp + fn + fp + tn).tolist(), strict=True))
    judged = {score: _judge_score(*score, graded, challenge.thresholds) for score in set(scores)}
    return [judged[score] for score in scores] + missing


def _judge_score(right: int, called: int, graded: int, thresholds: Thresholds) -> Judgement:
    if not called or falls_short(called, graded, thresholds.least_called):
        return Judgement(
            Verdict.NOT_EVALUABLE,
            f"Only {called} of {graded} graded cores were called; a verdict needs "
            f"{100 * thresholds.least_called:g}% of them. The others were blank or uninterpretable.",
        )
    return Judgement(
        Verdict.UNSATISFACTORY if falls_short(right, called, thresholds.pass_mark) else Verdict.SATISFACTORY,
        f"{right} of {called} calls agree with the reference ({right / called:.1%}); "
        f"the pass mark is {100 * thresholds.pass_mark:g}%.",
    )


def standing(challenge: ChallengeCalls, judgements: Sequence[Judgement]) -> Columns:
    """The verdict and reason columns, in which a verdict that was issued at the time stands."""
    final = [
        judged
        if challenge.issued.get(lab, judged.verdict) == judged.verdict or challenge.thresholds.educational
        else Judgement(
            Verdict(challenge.issued[lab]),
            "This verdict is on record, from imported history or an appeal, and stands. "
            f"The calls alone give “{judged.verdict}”. " + judged.reason,
        )
        for lab, judged in zip(roster(challenge), judgements, strict=True)
    ]
    return {"verdict": text([one.verdict for one in final]), "reason": text([one.reason for one in final])}


def verdict_columns(gradings: Sequence[Grading], judgements: Sequence[Sequence[Judgement]]) -> Columns:
    challenge = gradings[0].challenge
    labs = roster(challenge)
    counts = np.array([grading.counts for grading in gradings])
    concordance = ratio(counts[:, 0] + counts[:, 3], counts.sum(axis=1))
    overall = _worst(gradings, judgements, concordance) if len(gradings) > 1 else judgements[0]
    weighted = kappa(counts) if len(gradings) > 1 else np.full((3, len(challenge.labs)), np.nan)
    measures = {
        "concordance": np.fmin.reduce(concordance),
        "errors": np.any([np.abs(grading.errors) == 1 for grading in gradings], axis=0).sum(axis=0),
        **estimate_columns("weighted_kappa", *weighted),
        "weighted_kappa_note": repeated(None if len(gradings) > 1 else ONE_CUTOFF, len(challenge.labs)),
    }
    return {
        "round": repeated(challenge.round, len(labs)),
        "lab": text(labs),
        **standing(challenge, overall),
        "computed": text([one.verdict for one in overall]),
        "educational": np.full(len(labs), challenge.thresholds.educational),
        **{name: with_absent(values, challenge) for name, values in measures.items()},
    }


def _worst(
    gradings: Sequence[Grading], judgements: Sequence[Sequence[Judgement]], concordance: np.ndarray
) -> list[Judgement]:
    """A lab must pass at every cut-off at which cores could be graded."""
    challenge = gradings[0].challenge
    worst = list(judgements[0])
    usable = [grading.index for grading in gradings if grading.graded.any()]
    if challenge.thresholds.educational or not usable:
        return worst
    for lab in range(len(challenge.labs)):
        _, _, at = min(
            (WORST_FIRST.index(judgements[k][lab].verdict), concordance[k, lab], k) for k in usable
        )
        verdict, reason = judgements[at][lab]
        worst[lab] = Judgement(verdict, f"At the weakest cut-off, {gradings[at].cutoff.name}: {reason}")
    return worst
