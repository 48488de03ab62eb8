"""Rule `drift`: run the tracker over one cut-off's rounds, and put its findings into words."""

from collections.abc import Sequence, Set

import numpy as np

from monitor.analysis.columns import Columns, first_note, text
from monitor.analysis.grading.reference import Grading
from monitor.analysis.rules.flags import OVER_STAINING, UNDER_STAINING, Flag
from monitor.analysis.tables import Parts, rows
from monitor.stats.arrays import Floats
from monitor.stats.drift.tracker import LEAST_LABS, Reading, Tracker
from monitor.wording import lab_name

MARKED = 1.5  # a shift beyond this is no longer called mild
TOO_FEW = f"Drift is judged against peers, which takes {LEAST_LABS} labs with results."
ERRATIC = "The calls were wrong in both directions, so this round says nothing about a drift in staining."


def follow_drift(
    series: Sequence[Grading], fresh: Set[str], checkpoint: tuple[int, bytes] | None, parts: Parts
) -> list[Flag]:
    """Flag the rounds named in `fresh`, which come last, and add their rows to `parts`.

    A checkpoint is the tracker as it was before the latest round, with the number of rounds that it had seen.
    """
    counted = _counted(series, fresh, parts)
    names = text([grading.challenge.round for grading, _ in counted])
    done, tracker = 0, Tracker()
    if checkpoint and checkpoint[0] <= min(len(set(names) - fresh), len(names) - 1):
        done, tracker = checkpoint[0], Tracker.from_bytes(checkpoint[1])
    numbers: dict[str, int] = {}
    flags: list[Flag] = []
    for index, (grading, calling) in enumerate(counted):
        labs = [numbers.setdefault(lab, len(numbers)) for lab in grading.challenge.labs]
        if index == len(counted) - 1:
            saved = {"cutoff": grading.cutoff.name, "rounds": index, "tracker": tracker.to_bytes()}
            parts["_trackers"].append({name: np.array([value], object) for name, value in saved.items()})
        if index >= done:
            reading = _observe(tracker, grading, np.array(labs), calling)
            if grading.challenge.round in fresh:
                parts["drift"].append(part := _rows(grading, calling, reading, names[reading.onset]))
                flags += [
                    _flag(grading, part, lab) for lab in np.flatnonzero(np.abs(reading.evidence) > 1).tolist()
                ]
    return flags


def _counted(series: Sequence[Grading], fresh: Set[str], parts: Parts) -> list[tuple[Grading, np.ndarray]]:
    """The rounds that can be judged, each with the labs that made a call."""
    counted = []
    for grading in series:
        if grading.challenge.thresholds.educational:
            continue
        calling = np.flatnonzero(~np.isnan(grading.calls).all(axis=0))
        if len(calling) >= LEAST_LABS:
            counted.append((grading, calling))
        elif grading.challenge.round in fresh:
            parts["drift"].append(_unjudged(grading))
    return counted


def _observe(tracker: Tracker, grading: Grading, labs: np.ndarray, calling: np.ndarray) -> Reading:
    amounts = _amounts(grading)
    return tracker.observe(
        labs[calling],
        grading.calls[:, calling],
        None if amounts is None else amounts[:, calling],
        np.unique(grading.challenge.cases, return_inverse=True)[1],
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


def _rows(grading: Grading, calling: np.ndarray, reading: Reading, since: np.ndarray) -> Columns:
    labs = text(grading.challenge.labs)[calling]
    flagged = np.abs(reading.evidence) > 1
    kind = first_note((reading.evidence < -1, UNDER_STAINING), (reading.evidence > 1, OVER_STAINING))
    return rows(
        "drift",
        len(labs),
        grading,
        lab=labs,
        kind=kind,
        since=np.where(flagged, since, text([None])),
        note=first_note((reading.erratic, ERRATIC)),
        evidence=np.where(reading.erratic, np.nan, reading.evidence),
        threshold=1,
        shift=np.where(flagged, reading.shift, np.nan),
        false_alarms=grading.challenge.thresholds.drift_false_alarms,
        used_amounts=reading.used_amounts,
    )


def _unjudged(grading: Grading) -> Columns:
    blank = dict.fromkeys(("kind", "since", "evidence", "threshold", "shift", "used_amounts"))
    challenge = grading.challenge
    rate = challenge.thresholds.drift_false_alarms
    return rows(
        "drift", len(challenge.labs), grading, lab=challenge.labs, note=TOO_FEW, false_alarms=rate, **blank
    )


def _flag(grading: Grading, part: Columns, lab: int) -> Flag:
    row = {name: values[lab] for name, values in part.items()}
    under = row["kind"] == UNDER_STAINING
    measure = "percentages" if grading.challenge.marker.scale in ("binary", "percent") else "scores"
    message = (
        f"{lab_name(row['lab'])} has drifted towards {row['kind'].replace('_', '-')} {grading.subject} since "
        f"about round {row['since']}: its calls{f' and {measure}' if row['used_amounts'] else ''} show "
        f"{'markedly' if abs(row['shift']) > MARKED else 'somewhat'} {'less' if under else 'more'} staining "
        "than its peers' on the same cores."
    )
    names = ("evidence", "threshold", "since", "shift", "used_amounts", "false_alarms")
    evidence = {name: row[name] for name in names}
    return Flag(row["round"], row["cutoff"], row["lab"], "drift", row["kind"], message, evidence)
