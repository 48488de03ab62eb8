"""The quality of a round itself: its reference, its slides, and agreement on cases seen before."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from monitor.analysis.columns import text
from monitor.analysis.grading.reference import Grading, voided
from monitor.analysis.tables import Parts, rows
from monitor.intake.markers import UNINTERPRETABLE
from monitor.stats.arrays import Floats
from monitor.stats.exact import ratio

LEAST_VOTES = 3


def assess_round(series: Sequence[Grading], parts: Parts) -> None:
    """Add the rows of the last round of `series` to `parts`."""
    grading = series[-1]
    challenge, used = grading.challenge, ~voided(grading.challenge)
    labs, disagreeing = (~np.isnan(grading.errors)).sum(axis=1), (np.abs(grading.errors) == 1).sum(axis=1)
    doubtful = np.flatnonzero((2 * disagreeing > labs) & (labs >= LEAST_VOTES))
    parts["doubtful_cores"].append(
        rows(
            "doubtful_cores",
            len(doubtful),
            grading,
            core=text(challenge.cores)[doubtful],
            case=text(challenge.cases)[doubtful],
            reference=np.where(grading.reference[doubtful] == 1, "positive", "negative"),
            labs=labs[doubtful],
            disagreeing=disagreeing[doubtful],
        )
    )
    reused, by_labs, by_reference = _repeats(series)
    parts["round_quality"].append(
        rows(
            "round_quality",
            1,
            grading,
            doubtful_cores=len(doubtful),
            reused_cases=reused,
            repeated_calls=len(by_labs),
            labs_uninterpretable=_lost(challenge.level[used]),
            reference_uninterpretable=np.nan
            if challenge.reference is None
            else _lost(challenge.reference[used]),
            labs_repeatability=ratio(by_labs.sum(), len(by_labs)),
            reference_repeatability=ratio(by_reference.sum(), len(by_reference)),
        )
    )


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
    by_labs, by_reference = [np.empty(0)], [np.empty(0)]
    for earlier, cases in reused.items():
        column = {lab: number for number, lab in enumerate(earlier.challenge.labs)}
        before = np.insert(_positive(earlier, cases), -1, np.nan, axis=1)
        before = before[:, [*(column.get(lab, -2) for lab in now.challenge.labs), -1]]
        after = _positive(now, cases)
        agreement = before * after + (1 - before) * (1 - after)
        by_labs.append(agreement[:, :-1].ravel())
        by_reference.append(agreement[:, -1])
    labs, reference = np.concatenate(by_labs), np.concatenate(by_reference)
    return sum(map(len, reused.values())), labs[~np.isnan(labs)], reference[~np.isnan(reference)]


def _positive(grading: Grading, cases: Sequence[str]) -> Floats:
    """Cases x the labs and then the reference: the share of the case's cores that were called positive."""
    row = {case: number for number, case in enumerate(grading.cases)}
    calls = np.column_stack([grading.calls, grading.reference])
    return ratio(grading.by_case(calls == 1), grading.by_case(~np.isnan(calls)))[
        [row[case] for case in cases]
    ]
