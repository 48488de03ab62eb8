"""Hold one reference lab's word against the other labs'. Its own stain can fail, on a slide or on a core."""

from dataclasses import dataclass

import numpy as np

from monitor.analysis.challenge import ChallengeCalls
from monitor.analysis.grading.camps import LARGEST_MINORITY, Split, rests_on_one_lab
from monitor.analysis.grading.severity import ERROR, MAJOR, ErrorTally, Ranks, falls_short, worst_by_case
from monitor.analysis.grading.sources import overridden
from monitor.stats.arrays import Mask

FEWEST_TO_CONTEST = 2  # labs; against one other, a reference lab's word stands


@dataclass(frozen=True, eq=False)
class Doubts:
    """What one reference lab's call is not enough for."""

    contested: Mask  # per core: most of the other labs disagree, so it is ungraded
    majors: Mask  # cores x labs: they count as plain errors
    outvoted: Mask  # cores x labs: its dissent from the other reference labs and most labs is not counted

    @classmethod
    def none(cls, challenge: ChallengeCalls) -> "Doubts":
        nowhere = np.zeros(challenge.level.shape, dtype=bool)
        return cls(np.zeros(len(challenge.cores), dtype=bool), nowhere, nowhere)


@dataclass(frozen=True, eq=False)
class SecondOpinion:
    """The calls, as the reference labs would grade them and as the other sound labs' median would."""

    voters: Mask  # per lab, as is `others`
    others: Mask
    called: Mask  # cores x labs, as are the rest
    by_reference: Ranks
    by_others: Ranks
    direction: Ranks  # from the reference
    wrong: Mask  # against the reference, under the round's way of grading

    def split(self, challenge: ChallengeCalls) -> Split | None:
        """The only reference lab against the others, if too many of them fail on its word alone.

        Among many labs, one whose stain is off need not stand far enough out to be found as a camp.
        """
        lone = self.voters & self.called.any(axis=0)
        if not rests_on_one_lab(challenge, lone):
            return None
        fail, fail_anyway = (
            ErrorTally.of(worst_by_case(challenge.cases, ranks)).fails(challenge.thresholds)
            for ranks in (self.by_reference, self.by_others)
        )
        on_its_word = (self.others & fail & ~fail_anyway).sum()
        if on_its_word < FEWEST_TO_CONTEST or on_its_word <= LARGEST_MINORITY * self.others.sum() + 1e-9:
            return None
        others_report_more = self.direction[:, self.others].sum() > 0
        return Split(lone, self.others) if others_report_more else Split(self.others, lone)

    def doubts(self, challenge: ChallengeCalls) -> Doubts:
        """One slip would otherwise cost every lab an error, and fail those that had none to spare."""
        opinions = self.called[:, self.others].sum(axis=1)
        against = self.wrong[:, self.others].sum(axis=1)
        on_one_word = (self.called[:, self.voters].sum(axis=1) == 1) & ~overridden(challenge)
        checked = on_one_word & (opinions >= FEWEST_TO_CONTEST)
        unconfirmed = (self.by_reference == MAJOR) & (self.by_others < MAJOR)
        contested = checked & (2 * against > opinions)
        return Doubts(contested, checked[:, None] & unconfirmed, self._outvoted(challenge))

    def _outvoted(self, challenge: ChallengeCalls) -> Mask:
        """Among a few reference labs, one with a weak stain would ungrade the very cores that it missed."""
        dissenting = self.by_others >= ERROR
        opinions = self.called[:, self.others].sum(axis=1)
        agreeing = opinions - dissenting[:, self.others].sum(axis=1)
        agreed = ~falls_short(agreeing, opinions, challenge.thresholds.consensus)
        firm = agreed & (opinions >= FEWEST_TO_CONTEST)
        alone = (dissenting[:, self.voters].sum(axis=1) == 1) & (self.called[:, self.voters].sum(axis=1) > 1)
        return dissenting & self.voters & (firm & alone)[:, None]
