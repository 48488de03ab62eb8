"""From each period's chances to flags, and from flags to spells."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from monitor.analysis.rates.result import Basis, CaseMix, RateKind, RateSpell
from monitor.analysis.rates.words import Finding, message
from monitor.intake.rates.periods import ReportingPeriod
from monitor.stats.arrays import Floats, Indices
from monitor.stats.rates.growth import chain
from monitor.stats.rates.onset import trace_back
from monitor.stats.rates.patients import patients_reached
from monitor.stats.rates.readings import Readings
from monitor.stats.rates.runs import summed
from monitor.stats.rates.states import SOUND, TOO_FEW, TOO_MANY

SIDES = {RateKind.TOO_FEW: TOO_FEW, RateKind.TOO_MANY: TOO_MANY}
OVER_AT = 0.15  # the chance of a fault: well below a flag's, so that a lab near the line has one spell
FEWEST_FOR_USUAL = 50  # patients before the onset, for a message to give the lab's own level


def kinds(readings: Readings, tested: Indices) -> np.ndarray:
    """Of each period's flag, or "". A period without patients shows nothing."""
    too_few, too_many = (readings.chances[:, side].sum(axis=1) for side in (TOO_FEW, TOO_MANY))
    is_flagged = (np.maximum(too_few, too_many) >= readings.flag_line) & (tested > 0)
    likelier = np.where(too_few >= too_many, RateKind.TOO_FEW.value, RateKind.TOO_MANY.value)
    return np.where(is_flagged, likelier, "")


class Histories:
    """The labs' periods, by lab and in order, with what was read from each."""

    def __init__(
        self, marker: str, periods: pd.DataFrame, readings: Readings, hindsight: Readings, bases: list[Basis]
    ) -> None:
        """A flag that rests on other labs is traced in `hindsight`, where the lab's whole past does."""
        self.marker, self.readings, self.bases = marker, readings, bases
        self.lab, self.kind = periods["lab"].to_numpy(dtype=object), periods["kind"].to_numpy(dtype=object)
        self.first_month, self.months = periods["first_month"].tolist(), periods["months"].tolist()
        is_first = np.r_[True, self.lab[1:] != self.lab[:-1]]
        last_month = (periods["first_month"] + periods["months"]).to_numpy()
        self.gaps = np.where(is_first, 0, np.diff(last_month, prepend=0))
        starts = np.flatnonzero(is_first)
        self.start = starts[is_first.cumsum() - 1]
        self.stop = np.r_[starts[1:], len(is_first)][is_first.cumsum() - 1]
        self.counts = periods[["tested", "positive"]].to_numpy(dtype=float)
        self.case_mix = periods["case_mix"].to_numpy(dtype=object)
        self.findings: dict[int, Finding] = {}
        self.onset_rows: dict[int, int] = {}
        is_alone = np.array([basis in (Basis.PUBLISHED, Basis.OWN) for basis in bases])
        for kind in SIDES:
            is_flagged = self.kind == kind.value
            self._trace(kind, np.flatnonzero(is_flagged & is_alone), readings)
            self._trace(kind, np.flatnonzero(is_flagged & ~is_alone), hindsight)
        self.messages = {row: message(marker, self.findings[row]) for row in sorted(self.findings)}

    def period(self, row: int) -> ReportingPeriod:
        return ReportingPeriod(self.first_month[row], self.months[row])

    def _trace(self, kind: RateKind, flagged: Indices, readings: Readings) -> None:
        if not len(flagged):
            return
        too_few = kind == RateKind.TOO_FEW
        onsets = trace_back(flagged, chain(too_few=too_few), self.gaps, readings.chances)
        reached = patients_reached(flagged, onsets, readings, self.gaps, self.counts, too_few=too_few)
        counts = np.column_stack([self.counts, self.counts[:, 0] * readings.expected])
        tested, positive, expected = summed(counts, self.gaps, onsets.likeliest, flagged).T
        # An earlier spell is no part of the lab's usual level.
        unflagged = counts * (self.kind == "")[:, None]
        before = summed(unflagged, self.gaps, self.start[flagged], onsets.likeliest)
        before -= unflagged[onsets.likeliest]
        usual = _usual_rates(before, expected / tested)
        # No more patients can have had a false result than had that result.
        reviewed = summed(self.counts, self.gaps, onsets.earliest, flagged)
        most = reviewed[:, 0] - reviewed[:, 1] if too_few else reviewed[:, 1]
        patients = np.minimum(reached, most[:, None]).tolist()
        for place, row in enumerate(flagged.tolist()):
            self.onset_rows[row] = onsets.likeliest[place]
            has_usual = before[place, 0] >= FEWEST_FOR_USUAL and self.bases[row] != Basis.OWN
            self.findings[row] = Finding(
                kind=kind,
                basis=self.bases[row],
                case_mix=CaseMix(self.case_mix[row]),
                onset=self.period(onsets.likeliest[place]),
                earliest_onset=self.period(onsets.earliest[place]),
                period=self.period(row),
                is_from_first_report=onsets.earliest[place] == self.start[row],
                tested=int(tested[place]),
                positive=int(positive[place]),
                expected=float(expected[place] / tested[place]),
                usual=float(usual[place]) if has_usual else None,
                patients=tuple(patients[place]),
            )

    def spells(self) -> Iterator[RateSpell]:
        chances = {kind: self.readings.chances[:, side].sum(axis=1) for kind, side in SIDES.items()}
        after = 0
        for first in self.messages:
            if first < after:
                continue
            kind = self.findings[first].kind
            rest = slice(first, self.stop[first])
            ended = (chances[kind][rest] < OVER_AT) | ~np.isin(self.kind[rest], ["", kind.value])
            after = first + int(ended.argmax()) if ended.any() else self.stop[first]
            yield self._spell(first, after, is_over=bool(ended.any()))

    def _spell(self, first: int, after: int, *, is_over: bool) -> RateSpell:
        last = max(row for row in range(first, after) if row in self.findings)
        finding = self.findings[last]
        low, patients, high = finding.patients
        return RateSpell(
            lab=self.lab[first],
            kind=finding.kind,
            onset=min(finding.onset, self.period(first)),
            earliest_onset=min(finding.earliest_onset, self.period(first)),
            first_flagged=self.period(first),
            last_flagged=self.period(last),
            last_period=self.period(after - 1),
            is_over=is_over,
            patients=patients,
            patients_low=low,
            patients_high=high,
            evidence=self._evidence(slice(self.onset_rows[first], after), SIDES[finding.kind]),
            message=self.messages[last],
        )

    def _evidence(self, rows: slice, side: slice) -> float:
        def log_odds(chances: Floats) -> Floats:
            return np.log(chances[rows, side].sum(axis=1) / chances[rows, SOUND].sum(axis=1))

        return float((log_odds(self.readings.chances) - log_odds(self.readings.before)).sum())


def _usual_rates(before: Floats, expected: Floats) -> Floats:
    """The expected rates, moved by as much as the lab differed from them before the onset."""
    tested, positive, expected_before = before.T
    lean = logit((positive + 0.5) / (tested + 1)) - logit((expected_before + 0.5) / (tested + 1))
    return expit(logit(expected) + lean)
