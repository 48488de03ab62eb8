"""Whether a lab's positivity rate has come back after a change, from the patients tested since."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import bdtr, bdtrc, betaln, expit, logit, ndtr

FEWEST_PATIENTS = 100
# In log odds. Part of a gross fault is still a fault, so the counts must rule out halved or doubled odds.
LARGEST_FAULT = math.log(2)
SMALLEST_SPREAD = 1e-3
OUTSIDE_BAND = 0.025  # in each tail
# Stricter than the band, since the counts are looked at again with every period.
FAR_OUTSIDE_BAND = 0.005
FAULT_RULED_OUT = 0.01


@dataclass(frozen=True)
class Pooled:
    tested: int
    positive: int
    expected: float  # the rate for their case mix

    @property
    def shift(self) -> float:
        """From the expected rate, in log odds."""
        rate = (self.positive + 0.5) / (self.tested + 1)
        return float(logit(rate) - logit(self.expected))


@dataclass(frozen=True)
class Fault:
    way: int  # -1 for too few positives, and 1 for too many
    during: Pooled | None = None  # the lab's counts while it had it


def has_recovered(since: Pooled, spread: float, faults: Sequence[Fault], *, is_flagged: bool) -> bool | None:
    """None while the counts fit both a sound lab and a faulty one.

    `spread` is that of sound labs, in log odds, and `faults` are those to rule out.
    """
    if since.tested < FEWEST_PATIENTS:
        return None
    tail = _tail_among_sound_labs(since, spread)
    if tail < (OUTSIDE_BAND if is_flagged else FAR_OUTSIDE_BAND):
        return False
    if tail >= OUTSIDE_BAND and not is_flagged and all(_rules_out(since, fault) for fault in faults):
        return True
    return None


def _tail_among_sound_labs(since: Pooled, spread: float) -> float:
    """Beta-binomial. A beta with a + b = 1 / (spread² p q) has about that spread in log odds."""
    rate = since.expected
    weight = 1 / (max(spread, SMALLEST_SPREAD) ** 2 * rate * (1 - rate))
    positive = np.arange(since.tested + 1)
    negative = since.tested - positive
    ways = -betaln(positive + 1, negative + 1)
    log_chances = ways + betaln(positive + weight * rate, negative + weight * (1 - rate))
    chances = np.exp(log_chances - log_chances.max())
    smaller_tail = min(chances[: since.positive + 1].sum(), chances[since.positive :].sum())
    return float(smaller_tail / chances.sum())


def _rules_out(since: Pooled, fault: Fault) -> bool:
    faulty_rate = expit(logit(since.expected) + fault.way * LARGEST_FAULT)
    if fault.way < 0:
        chance = bdtrc(since.positive - 1, since.tested, faulty_rate)
    else:
        chance = bdtr(since.positive, since.tested, faulty_rate)
    if chance >= FAULT_RULED_OUT:
        return False
    return fault.during is None or _chance_if_unchanged(since, fault.during, fault.way) < FAULT_RULED_OUT


def _chance_if_unchanged(since: Pooled, during: Pooled, way: int) -> float:
    """Of a move back as large as this one.

    The spell's rate is a sample too. It is often worse than the fault, since bad luck helps to raise a flag.
    """
    unchanged = expit(logit(since.expected) + during.shift)
    sd = math.sqrt(unchanged * (1 - unchanged) * (1 / since.tested + 1 / during.tested))
    return float(ndtr(way * (since.positive / since.tested - unchanged) / sd))
