"""Verdicts worked out from docs/methods/grading.md and docs/markers.md, with none of the product's code.

It covers markers with one cut-off, and a case to each core. By harm it takes words and a staff reference,
and slides that have at most two cores without a result, or too many for a verdict.
"""

from dataclasses import dataclass, field
from fractions import Fraction

WORDS = {"P": True, "N": False, "retained": True, "lost": False}
LOSS_IS_ABNORMAL = {"MLH1"}
PASS_MARK = Fraction(9, 10)
LEAST_CALLED = Fraction(6, 10)
CONSENSUS = Fraction(8, 10)
LEAST_VOTERS = 5
MAJORS_THAT_FAIL = 2


@dataclass
class PlainChallenge:
    marker: str
    grading: str
    cores: tuple
    reference: dict | None  # entries by core; without one, every lab votes
    cutoff: int = 1  # percent
    calls: dict = field(default_factory=dict)  # by lab, the entries that count
    excused: set = field(default_factory=set)
    rulings: dict = field(default_factory=dict)  # by core: None if voided, or else whether it is positive
    on_appeal: dict = field(default_factory=dict)  # verdicts by lab

    def verdict(self, lab):
        if lab in self.excused:
            return "no verdict"
        if lab in self.on_appeal:
            return self.on_appeal[lab]
        return self.computed(lab)

    def computed(self, lab):
        if lab not in self.calls:
            return "not submitted"
        right = self.graded()
        judged = self.judged(lab)
        missed = self.missed(lab)
        by_harm = self.grading == "harm"
        hides_loss = self.marker in LOSS_IS_ABNORMAL
        majors = [core for core in missed if hides_loss and not right[core]]
        if by_harm and len(majors) >= MAJORS_THAT_FAIL:
            return "unsatisfactory"
        if not judged or len(judged) < LEAST_CALLED * len(right):
            return "not evaluable"
        if len(judged) - len(missed) < PASS_MARK * len(judged):
            return "unsatisfactory"
        if not by_harm:
            return "satisfactory"
        for side in (True, False) if hides_loss else (True,):
            telling = {core for core in right if right[core] == side}
            if 2 * len(telling & missed) > len(telling & judged):
                return "unsatisfactory"
            if not telling or 2 * len(telling & judged) < len(telling):
                return "not evaluable"
        return "satisfactory"

    def judged(self, lab):
        return {core for core in self.graded() if self.is_positive(self.calls[lab][core]) is not None}

    def missed(self, lab):
        if lab not in self.calls:
            return set()
        right = self.graded()
        return {core for core in self.judged(lab) if self.is_positive(self.calls[lab][core]) != right[core]}

    def graded(self):
        """By core, whether it is positive."""
        if self.reference:
            right = {core: self.is_positive(self.reference[core]) for core in self.cores}
        else:
            right = {core: self.consensus(core) for core in self.cores}
        return {core: side for core, side in (right | self.rulings).items() if side is not None}

    def consensus(self, core):
        votes = [self.is_positive(entries[core]) for entries in self.calls.values()]
        cast = len(votes) - votes.count(None)
        if len(self.calls) < LEAST_VOTERS or cast < 2:
            return None
        return next((side for side in (True, False) if votes.count(side) >= CONSENSUS * cast), None)

    def is_positive(self, entry):
        """None for a core with no result."""
        if entry.endswith("%"):
            return int(entry[:-1]) >= self.cutoff
        return WORDS.get(entry)
