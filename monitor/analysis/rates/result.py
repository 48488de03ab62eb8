"""What one marker's positivity rates show."""

from dataclasses import dataclass
from enum import StrEnum

import pandas as pd

from monitor.intake.rates.periods import ReportingPeriod


class RateKind(StrEnum):
    TOO_FEW = "too_few"
    TOO_MANY = "too_many"


class Basis(StrEnum):
    """Where the expected rates come from."""

    PUBLISHED = "published"  # too few labs have reported to learn from
    BOTH = "both"  # published rates still carry weight
    PROGRAM = "program"
    OWN = "own"  # too few labs, and no published rate: a lab is compared only with its own past


class CaseMix(StrEnum):
    """Which patients a period's expected rate is for."""

    GIVEN = "given"  # its counts are split by grade or age
    EARLIER = "earlier"  # they are totals, and the lab's earlier counts were split
    UNKNOWN = "unknown"  # the lab has sent only totals


@dataclass(frozen=True)
class RateSpell:
    """A run of periods in which one lab had too few, or too many, positives."""

    lab: str
    kind: RateKind
    onset: ReportingPeriod  # the likeliest
    earliest_onset: ReportingPeriod  # from when to review patients
    first_flagged: ReportingPeriod
    last_flagged: ReportingPeriod
    last_period: ReportingPeriod  # the latest that it covers
    is_over: bool  # later periods speak against it
    patients: float  # given the wrong result since the onset, with a 90% range
    patients_low: float
    patients_high: float
    evidence: float  # the log likelihood ratio of its periods, which each further bad one raises
    message: str  # for the lab and for staff alike, so it names no other lab and counts none

    def share_left_by(self, later: "RateSpell") -> float:
        """Of its patients, by their months: those whom a later spell of its lab does not count again."""
        if later.kind != self.kind:
            return 1
        months = self.last_flagged.last_month + 1 - self.onset.first_month
        months_before = max(later.onset.first_month - self.onset.first_month, 0)
        return min(months_before / months, 1)


@dataclass(frozen=True, eq=False)
class RatesAnalysis:
    """Each table names a period by `first_month` and `months`, and is sorted by lab and period.

    A period's rows, in any table, rest only on periods that ended no later than it did.
    """

    marker: str
    # A row per lab and period: lab, first_month, months, tested, positive, and
    #   expected, low, high: the rate for its case mix, and the band that holds 95% of sound labs
    #   chance_too_few, chance_too_many: that the lab has such a fault by then
    #   kind: a `RateKind` where it is flagged, or else ""
    #   case_mix: a `CaseMix`
    periods: pd.DataFrame
    # A row per flagged period: lab, first_month, months, kind, message.
    flags: pd.DataFrame
    # A row per month in which a period ended: last_month, basis, labs, spread (in log odds), rate.
    # Under five labs, `rate` is an average over those labs, so it is for staff alone.
    program: pd.DataFrame
    # A row per calendar year and lab: year, lab, tested, positive, expected, adjusted (its rate with the
    # program's case mix), target, and the limits low_95, high_95, low_998, high_998 on that scale.
    # The limits depend only on adjusted_tested: the patients of that mix whose rate would be as precise.
    funnel: pd.DataFrame
    spells: tuple[RateSpell, ...]  # by lab, oldest first


def last_months(periods: pd.DataFrame) -> dict[str, int]:
    """By lab, the end of its latest period among these rows of `RatesAnalysis.periods`."""
    last_month = periods["first_month"] + periods["months"] - 1
    return dict(last_month.groupby(periods["lab"]).max().to_dict())
