"""When a lab's faults began and ended, and so which of its patients to review."""

import datetime as dt
import json
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import pandas as pd

from monitor.analysis.grading.judgement import Verdict
from monitor.analysis.once import once_for_each
from monitor.analysis.rules.kinds import Kind, Level
from monitor.analysis.stored import MarkerAnalysis
from monitor.documents.rows import as_tuples
from monitor.wording import day_in_full, the_round

RECENT_ROUNDS = 5


@dataclass(frozen=True)
class Landmark:
    """A round in which the lab was sound."""

    round: str
    date: dt.date | None  # an imported round may have none

    def __str__(self) -> str:
        day = day_in_full(self.date) if self.date else "a date not on record"
        return f"{day} ({the_round(self.round)})"


@dataclass(frozen=True)
class FaultSpell:
    rounds: tuple[str, ...]  # from the onset
    sound_before: Landmark | None  # None if the lab had no sound round before it
    sound_after: Landmark | None  # None while it lasts

    @property
    def review_dates(self) -> dict[str, str | None]:
        """For files and the API. An end is None if it is open, or its round has no date."""
        ends = {"review_from": self.sound_before, "review_until": self.sound_after}
        return {name: end.date.isoformat() if end and end.date else None for name, end in ends.items()}

    @property
    def review_period(self) -> str:
        """Follows "patients tested". A fault can begin the day after a sound slide was stained.

        That may be weeks before the round's date, and only the lab has it on record.
        """
        if self.sound_before:
            start = f"from the day on which the last sound slide was stained, before {self.sound_before},"
        else:
            start = "from the assay's last validation (no sound round is on record before this)"
        end = f"until the next sound result, on {self.sound_after}" if self.sound_after else "until now"
        return f"{start} {end}"


class Faults:
    """A round is troubled if the lab failed it, or is in a concern that calls for action.

    It is sound if the lab passed with no such concern. Any other, such as an educational one, neither
    begins nor ends a fault.
    """

    def __init__(self, analysis: MarkerAnalysis, labs: Collection[str]) -> None:
        dates = as_tuples(analysis.rounds, "round", "date")
        self._dates = {name: dt.date.fromisoformat(day) if pd.notna(day) else None for name, day in dates}
        self._place = {name: place for place, name in enumerate(self._dates)}
        self._troubled = set(_in_concerns(analysis))
        self._judged: dict[str, list[str]] = defaultdict(list)
        for name, lab, verdict in as_tuples(analysis.rows("verdicts", "round", "lab", "verdict", lab=labs)):
            if verdict == Verdict.UNSATISFACTORY:
                self._troubled.add((lab, name))
            if verdict == Verdict.SATISFACTORY or (lab, name) in self._troubled:
                self._judged[lab].append(name)
        self._drifting_since: dict[tuple[str, str], list[str]] = defaultdict(list)
        for lab, name, since in as_tuples(analysis.rows("drift", "lab", "round", "since", lab=labs)):
            if isinstance(since, str):
                self._drifting_since[lab, name].append(since)

    def recent_rounds(self, lab: str) -> Sequence[str]:
        return self._judged[lab][-RECENT_ROUNDS:]

    def latest(self, lab: str) -> FaultSpell | None:
        return next(iter(self._newest_first(lab)), None)

    def recent(self, lab: str) -> FaultSpell | None:
        """The latest fault, unless the lab has been sound for long since."""
        fault = self.latest(lab)
        return fault if fault and fault.rounds[-1] in self.recent_rounds(lab) else None

    def during(self, lab: str, round_name: str) -> FaultSpell | None:
        return next((fault for fault in self._newest_first(lab) if round_name in fault.rounds), None)

    def _newest_first(self, lab: str) -> list[FaultSpell]:
        faults = []
        earlier = list(self._judged[lab])
        sound_after = None
        while earlier:
            if (lab, earlier[-1]) not in self._troubled:
                sound_after = self._landmark(earlier.pop())
                continue
            rounds: list[str] = []
            onset = self._place[earlier[-1]]
            # A drift is flagged some rounds after it began, so rounds that looked sound can be part of it.
            while earlier and ((lab, earlier[-1]) in self._troubled or self._place[earlier[-1]] >= onset):
                rounds.insert(0, earlier.pop())
                began = [rounds[0], *self._drifting_since[lab, rounds[0]]]
                onset = min(onset, *(self._place[name] for name in began))
            faults.append(
                FaultSpell(tuple(rounds), self._landmark(earlier[-1]) if earlier else None, sound_after)
            )
        return faults

    def _landmark(self, round_name: str) -> Landmark:
        return Landmark(round_name, self._dates[round_name])


@once_for_each
def _in_concerns(analysis: MarkerAnalysis) -> Collection[tuple[str, str]]:
    """Pairs of lab and round. A split lists both camps, and blames neither."""
    pairs: set[tuple[str, str]] = set()
    concerns = analysis.rows("concerns", "round", "lab", "labs", "kind", level=Level.ACT)
    for name, lab, group, kind in as_tuples(concerns):
        if kind != Kind.LABS_SPLIT:
            members = [lab] if pd.notna(lab) else json.loads(group)
            pairs.update((member, name) for member in members)
    return pairs
