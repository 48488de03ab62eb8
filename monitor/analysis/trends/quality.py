"""The quality of a round itself: its reference, its slides, and agreement on cases seen before."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from monitor.analysis.columns import Columns, text
from monitor.analysis.grading.reference import Grading
from monitor.analysis.grading.sources import voided
from monitor.analysis.tables import DOUBTFUL_CORES, ROUND_QUALITY
from monitor.intake.markers import UNINTERPRETABLE
from monitor.stats.arrays import Floats, Mask
from monitor.stats.exact import ratio

LEAST_VOTES = 3


def doubtful_rows(grading: Grading) -> Columns:
    challenge = grading.challenge
    doubtful = _doubtful(grading)
    return DOUBTFUL_CORES.rows(
        doubtful.sum(),
        **grading.key,
        core=text(challenge.cores)[doubtful],
        case=text(challenge.cases)[doubtful],
        reference=np.where(grading.reference[doubtful] == 1, "positive", "negative"),
        labs=(~np.isnan(grading.errors[doubtful])).sum(axis=1),
        disagreeing=grading.wrong[doubtful].sum(axis=1),
    )


def quality_row(series: Sequence[Grading]) -> Columns:
    """For the last round of `series`."""
    grading = series[-1]
    challenge = grading.challenge
    used = ~voided(challenge)
    reference_lost = np.nan if challenge.reference is None else _lost(challenge.reference[used])
    reused, by_labs, by_reference = _repeats(series)
    return ROUND_QUALITY.rows(
        1,
        **grading.key,
        doubtful_cores=_doubtful(grading).sum(),
        reused_cases=reused,
        repeated_calls=len(by_labs),
        labs_uninterpretable=_lost(challenge.level[used]),
        reference_uninterpretable=reference_lost,
        labs_repeatability=ratio(by_labs.sum(), len(by_labs)),
        reference_repeatability=ratio(by_reference.sum(), len(by_reference)),
    )


def _doubtful(grading: Grading) -> Mask:
    """The cores on which most labs disagree with the reference."""
    labs = (~np.isnan(grading.errors)).sum(axis=1)
    return (2 * grading.wrong.sum(axis=1) > labs) & (labs >= LEAST_VOTES)


def _lost(level: np.ndarray) -> Floats:
    return ratio((level == UNINTERPRETABLE).sum(), (level >= UNINTERPRETABLE).sum())


def _repeats(series: Sequence[Grading]) -> tuple[int, Floats, Floats]:
    """The number of reused cases, and the agreement of each lab and of the reference with their last use."""
    now = series[-1]
    last_use = {case: earlier for earlier in series[:-1] for case in earlier.cases}
    reused = defaultdict(list)
    for case in now.cases:
        if case in last_use:
            reused[last_use[case]].append(case)
    by_labs = [np.empty(0)]
    by_reference = [np.empty(0)]
    for earlier, cases in reused.items():
        _, columns_now, columns_before = np.intersect1d(
            now.challenge.labs, earlier.challenge.labs, return_indices=True
        )
        labs_now = now.calls[:, columns_now]
        labs_before = earlier.calls[:, columns_before]
        by_labs.append(_agreement(_positive(now, labs_now, cases), _positive(earlier, labs_before, cases)))
        reference_now = _positive(now, now.reference, cases)
        by_reference.append(_agreement(reference_now, _positive(earlier, earlier.reference, cases)))
    reused_cases = sum(len(cases) for cases in reused.values())
    return reused_cases, np.concatenate(by_labs), np.concatenate(by_reference)


def _agreement(after: Floats, before: Floats) -> Floats:
    """The chance that a core of each use got the same call, for the pairs in which both were called."""
    agreement = before * after + (1 - before) * (1 - after)
    return agreement[~np.isnan(agreement)]


def _positive(grading: Grading, calls: Floats, cases: Sequence[str]) -> Floats:
    """For each of `cases`, the share of its cores that were called positive."""
    row_of = {case: row for row, case in enumerate(grading.cases)}
    share = ratio(grading.by_case(calls == 1), grading.by_case(~np.isnan(calls)))
    return share[[row_of[case] for case in cases]]
