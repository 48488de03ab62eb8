"""What an analysis has to say to the alert inbox. It is worked out before any row is locked."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from monitor.analysis.challenge import ChallengeCalls
from monitor.analysis.grading.judgement import Verdict
from monitor.analysis.rules.flags import Concern, Flag
from monitor.analysis.rules.kinds import Kind, Level
from monitor.analysis.stored import MarkerAnalysis
from monitor.documents.rows import as_tuples
from monitor.intake.panel import GradeState
from monitor.program.tables.alerts import lab_subject

RECENT_ROUNDS = 2  # the latest may be half filled

SlideKey = tuple[str, str]  # a round's name and a lab's code


@dataclass(frozen=True)
class RoundOutcome:
    """How one lab did in one round."""

    verdict: str
    errors: int  # cases that were wrong or withheld
    major_errors: int  # a stain that a panel failed counts as one, so that it is news after wrong calls


class Outcomes(Mapping[SlideKey, RoundOutcome]):
    """Each is made when it is asked for, since alerts concern few of a program's slides."""

    def __init__(self, analysis: MarkerAnalysis) -> None:
        verdicts = analysis.verdicts
        self._table = verdicts
        self._round_numbers, self._rounds = pd.factorize(verdicts["round"])
        self._rows_by_round: dict[str, dict[str, int]] = {}
        self._verdicts = verdicts["verdict"].to_numpy()
        self._errors = verdicts["error_cases"].to_numpy() + verdicts["withheld_cases"].to_numpy()
        self._majors = verdicts["major_cases"].to_numpy()
        grades = as_tuples(analysis.tables["panel"], "round", "lab", "repeat", "state", "sufficient")
        self._failed_stains = {
            (round_name, lab)
            for round_name, lab, is_repeat, state, sufficient in grades
            if state == GradeState.GRADED and not (sufficient or is_repeat)
        }

    def __getitem__(self, key: SlideKey) -> RoundOutcome:
        round_name, lab = key
        row = self._rows_in(round_name)[lab]
        majors = int(self._majors[row]) + (key in self._failed_stains)
        return RoundOutcome(self._verdicts[row], int(self._errors[row]), majors)

    def __iter__(self) -> Iterator[SlideKey]:
        return as_tuples(self._table, "round", "lab")

    def __len__(self) -> int:
        return len(self._table)

    def _rows_in(self, round_name: str) -> dict[str, int]:
        """By lab. A round that has no verdicts raises KeyError."""
        if round_name not in self._rows_by_round:
            rows = np.flatnonzero(self._round_numbers == self._rounds.get_loc(round_name))
            labs = self._table["lab"].array[rows].tolist()
            self._rows_by_round[round_name] = dict(zip(labs, rows.tolist(), strict=True))
        return self._rows_by_round[round_name]


def subject_of(concern: Concern) -> str:
    return lab_subject(concern.lab) if concern.lab else f"group:{concern.group}"


def labs_of(concern: Concern) -> tuple[str, ...]:
    return (concern.lab,) if concern.lab else concern.labs


def labs_in_trouble(concern: Concern) -> set[str]:
    """Those with a flag of their own to act on. A bad lot lists the labs that got away with it too."""
    return {flag.lab for flag in concern.flags if flag.lab and flag.level == Level.ACT}


@dataclass
class AlertFacts:
    rounds: dict[str, ChallengeCalls] = field(default_factory=dict)  # those that count, oldest first
    outcomes: Mapping[SlideKey, RoundOutcome] = field(default_factory=dict)
    to_act_on: dict[str, list[Concern]] = field(default_factory=dict)  # by subject, oldest round first
    watched: dict[str, list[Concern]] = field(default_factory=dict)  # likewise
    flags: dict[SlideKey, list[Flag]] = field(default_factory=dict)  # at either level
    in_trouble: set[SlideKey] = field(default_factory=set)  # alone or in a group
    split_rounds: set[str] = field(default_factory=set)

    def rounds_after(self, round_name: str) -> list[str]:
        names = list(self.rounds)
        return names[names.index(round_name) + 1 :] if round_name in names else []

    def is_recent(self, concern: Concern) -> bool:
        return len(self.rounds_after(concern.round)) < RECENT_ROUNDS

    def failed(self, round_name: str, lab: str) -> bool:
        return self._verdict(round_name, lab) == Verdict.UNSATISFACTORY

    def recovered(self, round_name: str, labs: Sequence[str]) -> bool:
        """Whether a later round was judged, and found most of these labs sound."""
        for later in self.rounds_after(round_name):
            sound = [lab for lab in labs if self._is_sound(later, lab)]
            if 2 * len(sound) > len(labs):
                return True
        return False

    def digest(self, round_name: str, lab: str) -> str:
        """Of a lab's calls and grade, to tell results that were sent later from the same ones judged anew."""
        challenge = self.rounds[round_name]
        digest = hashlib.sha256()
        if lab in challenge.labs:
            column = challenge.labs.index(lab)
            for calls in (challenge.level, challenge.percent, challenge.score):
                # Only stated values, since another lab's first percentage adds a whole array of blanks.
                stated = [] if calls is None else calls[:, column][calls[:, column] >= 0].tolist()
                digest.update(repr(stated).encode())
        if challenge.panel and (grade := challenge.panel.grades.get(lab)) and grade.is_settled:
            digest.update(repr((grade.band, grade.score, [str(one) for one in grade.faults])).encode())
        return digest.hexdigest()[:16]

    def _verdict(self, round_name: str, lab: str) -> str | None:
        outcome = self.outcomes.get((round_name, lab))
        return outcome.verdict if outcome else None

    def _is_sound(self, round_name: str, lab: str) -> bool:
        if round_name in self.split_rounds or (round_name, lab) in self.in_trouble:
            return False
        return self._verdict(round_name, lab) == Verdict.SATISFACTORY


def gather_facts(analysis: MarkerAnalysis | None, challenges: Sequence[ChallengeCalls]) -> AlertFacts:
    """`analysis` is fresh from `challenges`: a stored one no longer has its concerns as objects."""
    facts = AlertFacts()
    if analysis is None:
        return facts
    for challenge in challenges:
        if challenge.participants and not challenge.thresholds.educational:
            facts.rounds[challenge.round] = challenge
    facts.outcomes = Outcomes(analysis)

    for concern in analysis.state.concerns:
        by_subject = facts.to_act_on if concern.level == Level.ACT else facts.watched
        by_subject.setdefault(subject_of(concern), []).append(concern)
        facts.in_trouble.update((concern.round, lab) for lab in labs_in_trouble(concern))
        if concern.kind == Kind.LABS_SPLIT:
            facts.split_rounds.add(concern.round)
    for flag in analysis.raised:
        if flag.lab:
            facts.flags.setdefault((flag.round, flag.lab), []).append(flag)
    _join_renamed_groups(facts)
    return facts


def _join_renamed_groups(facts: AlertFacts) -> None:
    """Labs that are "many labs" in one round and a lot in the next have one problem, under the later name."""
    first_named_in: dict[str, list[str]] = defaultdict(list)
    for subject, concerns in facts.to_act_on.items():
        if concerns[0].lab is None and concerns[0].kind != Kind.LABS_SPLIT:
            first_named_in[concerns[0].round].append(subject)

    groups: list[str] = []  # those named in earlier rounds
    for round_name in facts.rounds:
        for subject in first_named_in[round_name]:
            concerns = facts.to_act_on[subject]
            former = next((one for one in groups if _goes_on(facts, one, concerns[0])), None)
            if former:
                groups.remove(former)
                facts.to_act_on[subject] = facts.to_act_on.pop(former) + concerns
        groups += first_named_in[round_name]


def _goes_on(facts: AlertFacts, subject: str, concern: Concern) -> bool:
    """Whether `concern` takes up, in the very next round, where the group `subject` left off."""
    last = facts.to_act_on[subject][-1]
    if last.kind != concern.kind or facts.rounds_after(last.round)[:1] != [concern.round]:
        return False
    return mostly_shared(set(last.labs), set(concern.labs))


def mostly_shared(labs: set[str], others: set[str]) -> bool:
    """Of the smaller group, since a lot's labs are some of its clone's."""
    return 2 * len(labs & others) > min(len(labs), len(others))
