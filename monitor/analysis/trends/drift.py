"""Follow each lab against its peers from round to round, at one cut-off."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from monitor.analysis.columns import Columns, first_note, or_none, text
from monitor.analysis.grading.reference import Grading
from monitor.analysis.reuse import Reuse
from monitor.analysis.rules.kinds import Kind
from monitor.analysis.stored import Checkpoint
from monitor.analysis.tables import DRIFT
from monitor.stats.arrays import Floats, Indices
from monitor.stats.drift.tracker import LEAST_LABS, Reading, Tracker

THRESHOLD = 1  # the tracker scales its evidence so
TOO_FEW = f"Drift is judged against peers, which takes {LEAST_LABS} labs with results."
ERRATIC = "The calls were wrong in both directions, so this round says nothing about a drift in staining."


@dataclass(frozen=True)
class Followed:
    rows: dict[Grading, Columns]  # of the `drift` table, for each fresh round
    checkpoint: Checkpoint | None


def follow_drift(series: Sequence[Grading], reuse: Reuse) -> Followed:
    rows = {}
    judged = []
    for grading in series:
        if grading.challenge.thresholds.educational:
            continue
        if len(_calling(grading)) >= LEAST_LABS:
            judged.append(grading)
        elif reuse.is_fresh(grading.challenge):
            rows[grading] = _unjudged_rows(grading)
    if not judged:
        return Followed(rows, None)

    tracker, already_seen = _resume(judged, reuse)
    round_names = text([grading.challenge.round for grading in judged])
    number_of_lab: dict[str, int] = {}
    for place, grading in enumerate(judged):
        # The tracker knows labs by order of appearance, so the rounds that it has seen are numbered too.
        numbers = [number_of_lab.setdefault(lab, len(number_of_lab)) for lab in grading.challenge.labs]
        if grading is judged[-1]:
            checkpoint = Checkpoint(place, tracker.to_bytes())
        if place < already_seen:
            continue
        reading = _observe(tracker, grading, np.array(numbers))
        if reuse.is_fresh(grading.challenge):
            rows[grading] = _rows(grading, reading, since=round_names[reading.onset])
    return Followed(rows, checkpoint)


def _resume(judged: Sequence[Grading], reuse: Reuse) -> tuple[Tracker, int]:
    """The saved tracker if every round that it saw is unchanged, with the number of those rounds."""
    saved = reuse.checkpoints.get(judged[0].cutoff.name)
    unchanged = sum(not reuse.is_fresh(grading.challenge) for grading in judged)
    # The next checkpoint is taken before the last round, so the tracker must not be past that.
    if saved and saved.rounds <= min(unchanged, len(judged) - 1):
        return Tracker.from_bytes(saved.tracker), saved.rounds
    return Tracker(), 0


def _calling(grading: Grading) -> Indices:
    """The columns of the labs that made any call."""
    return np.flatnonzero(~np.isnan(grading.calls).all(axis=0))


def _observe(tracker: Tracker, grading: Grading, lab_numbers: Indices) -> Reading:
    calling = _calling(grading)
    amounts = _amounts(grading)
    _, case_numbers = np.unique(grading.challenge.cases, return_inverse=True)
    return tracker.observe(
        lab_numbers[calling],
        grading.calls[:, calling],
        None if amounts is None else amounts[:, calling],
        case_numbers,
        grading.challenge.thresholds.drift_false_alarms,
    )


def _amounts(grading: Grading) -> Floats | None:
    """The finest measure that the round has, preferring the marker's own scale."""
    challenge = grading.challenge
    choices = [challenge.percent, challenge.score]
    if challenge.marker.scale not in ("binary", "percent"):
        choices.reverse()
    for choice in choices:
        if choice is not None and not np.isnan(choice).all():
            return choice.astype(float)
    return challenge.level.astype(float) if len(challenge.marker.cutoffs) > 1 else None


def _rows(grading: Grading, reading: Reading, since: np.ndarray) -> Columns:
    labs = text(grading.challenge.labs)[_calling(grading)]
    under = reading.evidence < -THRESHOLD
    over = reading.evidence > THRESHOLD
    return DRIFT.rows(
        len(labs),
        **grading.key,
        lab=labs,
        kind=first_note((under, Kind.UNDER_STAINING), (over, Kind.OVER_STAINING)),
        since=or_none(since, under | over),
        note=first_note((reading.erratic, ERRATIC)),
        evidence=np.where(reading.erratic, np.nan, reading.evidence),
        threshold=THRESHOLD,
        shift=np.where(under | over, reading.shift, np.nan),
        false_alarms=grading.challenge.thresholds.drift_false_alarms,
        used_amounts=reading.used_amounts,
    )


def _unjudged_rows(grading: Grading) -> Columns:
    challenge = grading.challenge
    return DRIFT.rows(
        len(challenge.labs),
        **grading.key,
        lab=challenge.labs,
        kind=None,
        since=None,
        note=TOO_FEW,
        evidence=np.nan,
        threshold=np.nan,
        shift=np.nan,
        false_alarms=challenge.thresholds.drift_false_alarms,
        used_amounts=False,
    )
