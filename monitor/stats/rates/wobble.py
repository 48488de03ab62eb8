"""How far sound labs move from one period to the next: each alone (wobble), and all together (trend)."""

from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from monitor.stats.arrays import Floats, Indices, Mask
from monitor.stats.rates.filter import along_leans, by_group
from monitor.stats.rates.states import AT_FAULT, LEANS, SOUND, STEP, bell, blur

REACH = 15
MOVES = STEP * np.arange(-REACH, REACH + 1)

WOBBLES = np.geomspace(0.06, 0.6, 12)  # SDs in log odds. The grid of leans cannot carry a smaller one.
USUAL_WOBBLE = 0.13
WOBBLE_DOUBT = 0.6  # the prior SD of its logarithm
ODD_SHARE = 0.02  # of periods, which wobble further
ODD_FACTOR = 2.5
ASSUMED = 0.11  # the SD that the least wobble, the drift of leans and their grid's coarseness amount to
MOST_RESTORED = 0.5
WOBBLE_PRIOR = -0.5 * (np.log(WOBBLES / USUAL_WOBBLE) / WOBBLE_DOUBT) ** 2
LENGTHS_DIFFER = 0.35  # the SD of the logarithm of one length's wobble over another's
_ALIKE = bell(np.log(WOBBLES[:, None] / WOBBLES), LENGTHS_DIFFER)

SHIFTS = np.linspace(-1, 1, 101)
FEWEST_FOR_TREND = 5  # labs reporting together; among fewer, one lab's fault would pass for a trend
TREND_SD = 0.02  # a month
LEAP_CHANCE = 0.002  # a month, as when a guideline moves the cut-off
LEAP_SD = 0.4

_LAGS = (np.arange(len(LEANS))[:, None] - np.arange(len(LEANS))) + REACH
_MOVE_OF = _LAGS.clip(0, len(MOVES) - 1)
_WITHIN_REACH = (_LAGS >= 0) & (len(MOVES) > _LAGS)


@dataclass(frozen=True, eq=False)
class Surprise:
    """How well each report is explained."""

    if_moved: Floats  # reports x moves: by a sound lab whose lean moved so for the period
    by_fault: Floats  # reports. A fault explains an outlier, which so teaches nothing about sound labs.

    def log_fit(self, moves: Floats) -> Floats:
        """Of all the reports, under each of several distributions of moves."""
        return np.log(self.if_moved @ moves.T + self.by_fault[:, None]).sum(axis=0)

    def of(self, reports: Mask) -> "Surprise":
        return Surprise(self.if_moved[reports], self.by_fault[reports])


def surprise(predicted: Floats, lean_prior: Floats, likelihood: Floats) -> Surprise:
    expecting = predicted[:, SOUND] * lean_prior[:, None]
    padded = np.zeros((*expecting.shape[:2], len(LEANS) + 2 * REACH))
    padded[:, :, REACH:-REACH] = likelihood[:, SOUND]
    if_moved = np.einsum("rsml,rsl->rm", sliding_window_view(padded, len(LEANS), axis=2), expecting)
    at_fault = np.einsum("rsl,rsl->rl", predicted[:, AT_FAULT], likelihood[:, AT_FAULT])
    return Surprise(if_moved, (at_fault * lean_prior).sum(axis=1))


@dataclass(frozen=True, eq=False)
class Movement:
    """What the reports so far say of both."""

    fits: dict[int, Floats] = field(default_factory=dict)  # by a period's length: of each of `WOBBLES`
    shift: float = 0  # of all labs, in the latest month
    doubt: float = 0  # the variance of the program's level, as of `month`
    month: int = 0

    def after(
        self, month: int, surprise: Surprise, lengths: Indices, teaching: Mask, awaited: int
    ) -> "Movement":
        """Only a lab with a past, and with patients now, is `teaching`.

        The first labs to report may share a fault, so no move is put down to all while more are `awaited`.
        """
        lessons = {
            length: surprise.of(teaching & (lengths == length)) for length in np.unique(lengths).tolist()
        }
        shift, doubt, since = 0.0, self.doubt, self.month or month
        if teaching.sum() >= max(FEWEST_FOR_TREND, awaited):
            log_fit = np.zeros(len(SHIFTS))
            for length, lesson in lessons.items():
                log_fit += lesson.log_fit(_shifted_moves(round(self._wobble(length), 2)))
            shift, doubt = _common_shift(log_fit, doubt, month - since)
            since = month
        moves = _moves(shift, WOBBLES[:, None])
        fits = {length: self.fits.get(length, 0) + one.log_fit(moves) for length, one in lessons.items()}
        return Movement(self.fits | fits, shift, doubt, since)

    def wobbled(self, likelihood: Floats, lengths: Indices, steadiness: Floats) -> Floats:
        """From a likelihood of the period's lean to one of the lasting lean."""
        moves = _moves(self.shift, WOBBLES[:, None])

        def summed(length: int, table: Floats) -> Floats:
            result = np.empty_like(table)
            kernels = _kernels(self._weights(length) @ moves, steadiness)
            np.matmul(table.swapaxes(0, 1), kernels, out=result.swapaxes(0, 1))
            return result

        return by_group(summed, lengths, likelihood)

    def wobbles(self, lengths: Indices) -> Floats:
        distinct, place = np.unique(lengths, return_inverse=True)
        return np.array([self._wobble(length) for length in distinct.tolist()])[place]

    def _wobble(self, length: int) -> float:
        return float(np.sqrt(self._weights(length) @ WOBBLES**2))

    def _weights(self, length: int) -> Floats:
        """A length starts from the others' wobble. Or else the first lab to send quarters would set theirs,
        and its fault would pass for it.
        """
        prior = WOBBLE_PRIOR
        if others := [fit for other, fit in self.fits.items() if other != length]:
            prior = np.log(_shares(WOBBLE_PRIOR + sum(others)) @ _ALIKE)
        return _shares(prior + self.fits.get(length, 0))


def _shares(logs: Floats) -> Floats:
    weights = np.exp(logs - logs.max())
    return weights / weights.sum()


@lru_cache(maxsize=64)
def _shifted_moves(wobble: float) -> Floats:
    return _moves(SHIFTS[:, None], wobble)


def _moves(shift: Floats | float, wobble: Floats | float) -> Floats:
    return (1 - ODD_SHARE) * bell(MOVES - shift, wobble) + ODD_SHARE * bell(
        MOVES - shift, ODD_FACTOR * wobble
    )


def _kernels(distribution: Floats, steadiness: Floats) -> Floats:
    """States x the period's lean x the lasting lean.

    A fault damps the wobble. Some wobble is assumed and not learned, so that much is restored in its states.
    Otherwise a large sound lab would seem at fault merely for being steady.
    """
    restored = np.minimum(ASSUMED * np.sqrt(np.maximum(steadiness - 1, 0)), MOST_RESTORED)
    return along_leans(_restoring(tuple(np.ceil(restored * 50) / 50)), _WITHIN_REACH * distribution[_MOVE_OF])


@lru_cache(maxsize=16)
def _restoring(sds: tuple[float, ...]) -> Floats:
    return np.stack([blur(sd) for sd in sds])


def _common_shift(log_fit: Floats, doubt: float, months: int) -> tuple[float, float]:
    """The mean and variance of all labs' move. `doubt` is the variance that was left `months` ago."""
    leap = min(LEAP_CHANCE * months, 0.1)
    prior = (1 - leap) * bell(SHIFTS, np.sqrt(doubt + months * TREND_SD**2)) + leap * bell(SHIFTS, LEAP_SD)
    weights = prior * np.exp(log_fit - log_fit.max())
    weights /= weights.sum()
    shift = float(weights @ SHIFTS)
    return shift, float(weights @ (SHIFTS - shift) ** 2)
