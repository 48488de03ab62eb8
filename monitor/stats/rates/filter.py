"""The forward filter over one lab's states and leans, for many labs at once.

Its tables are labs x states x leans. They leave out the prior of the lean, which is multiplied in when they
are read, so that what the program learns of its spread applies to a lab's whole past.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import expit

from monitor.stats.arrays import Floats, Indices
from monitor.stats.rates import odd_shape, states, uneven_stain
from monitor.stats.rates.states import LEANS, STATES, STRETCHES

LEAST_LOG = -60.0  # no one report rules a state out by more, so that nothing underflows
LEAST_EVIDENCE = 1e-30
RUNG_INFORMATION = 25.0


def log_likelihood(
    tested: Floats, positive: Floats, baseline: Floats, overall: float, stretch: float = 1
) -> Floats:
    """Binomial, over the strata. A lab that misses a share f of positives has the rate p(1 - f) in each.

    `baseline` is strata x states.
    """
    missed, added = (share[:, None] for share in states.wrong_shares(overall, stretch))
    log_odds = baseline[:, :, None] + LEANS
    truly, truly_not = expit(log_odds), expit(-log_odds)
    called = truly * (1 - missed) + truly_not * added
    not_called = truly_not * (1 - added) + truly * missed
    logs = np.log(np.concatenate([called, not_called])).reshape(2 * len(baseline), -1)
    return (np.hstack([positive, tested - positive]) @ logs).reshape(-1, STATES, len(LEANS))


def log_likelihood_between_rungs(
    tested: Floats, positive: Floats, baseline: Floats, overall: float, contrast: Floats
) -> Floats:
    """For labs at fault, since a fault may have any size and shape.

    One between two rungs would fit badly every month, until a sound lab with an extreme lean fitted better
    and the spell wrongly ended. So wide rungs stretch, and a report counts for only what that resolves.
    """
    information = (positive * (tested - positive) / np.maximum(tested, 1e-9)).sum(axis=1, keepdims=True)
    weight = 1 / np.maximum(information / RUNG_INFORMATION, 1)
    tested, positive = weight * tested, weight * positive
    logs, *others = (log_likelihood(tested, positive, baseline, overall, one) for one in STRETCHES)
    logs[:, states.WIDE_RUNGS] = np.max([logs, *others], axis=0)[:, states.WIDE_RUNGS]
    for stain, way in states.UNEVEN_STAINS:
        logs[:, stain] = uneven_stain.best_log_likelihood(
            tested, positive, baseline[:, 0], contrast, logs[:, states.SOUND], way
        )
    logs[:, states.RAISED] = logs[:, states.STRONG_STAIN]  # whose shapes now include theirs
    odd = odd_shape.log_likelihood(tested, positive, baseline[:, 0])
    logs[:, odd_shape.RUNGS] = np.maximum(logs[:, odd_shape.RUNGS], odd)
    return logs


def best_within_step(logs: Floats) -> Floats:
    """At each lean of the grid, the highest log likelihood within half a step, by a parabola.

    A large lab whose lean lies between two points fits both a little badly, month after month. Some fault on
    another lean would happen to fit better, and would in time be believed.
    """
    before, at, after = logs[:, :, :-2], logs[:, :, 1:-1], logs[:, :, 2:]
    slope = (after - before) / 2
    bend = np.maximum(2 * at - before - after, 1e-9)
    move = np.clip(slope / bend, -0.5, 0.5)
    best = logs.copy()
    best[:, :, 1:-1] += slope * move - bend * move**2 / 2
    return best


def scaled(logs: Floats) -> Floats:
    """The likelihood, with each lab's greatest at 1. It overwrites `logs`."""
    logs -= logs.max(axis=(1, 2), keepdims=True)
    return np.exp(np.maximum(logs, LEAST_LOG, out=logs), out=logs)


def steadiness(baseline: Floats, patients: Floats, overall: float) -> Floats:
    """By state: what a report tells of a sound lab's lean, over what it tells in that state."""
    missed, added = states.wrong_shares(overall)
    rates, negatives = expit(baseline)[:, None], expit(-baseline)[:, None]
    called, not_called = rates * (1 - missed) + negatives * added, negatives * (1 - added) + rates * missed
    slope = rates * negatives * (1 - missed - added)
    information = (patients + 1e-9) @ (slope**2 / (called * not_called))
    return information[0] / information


def along_leans(table: Floats, kernel: Floats) -> Floats:
    return (table.reshape(-1, len(LEANS)) @ kernel).reshape(table.shape)


def predict(evidence: Floats, gaps: Indices, starting: Floats, weights: Floats) -> Floats:
    """After each lab's gap, in months. A gap of 0 marks its first report. `weights` go on the states."""

    def after(gap: int, before: Floats) -> Floats:
        if gap == 0:
            return np.ones_like(before) * starting[:, None] * weights
        moved = (weights * states.transition(gap)).T @ before
        return along_leans(moved, states.blur(states.LEAN_DRIFT * gap**0.5))

    return by_group(after, gaps, evidence)


def by_group(work: Callable[[int, Floats], Floats], groups: Indices, table: Floats) -> Floats:
    """Mostly there is one group, and then nothing is copied."""
    if (groups == groups[0]).all():
        return work(int(groups[0]), table)
    result = np.empty_like(table)
    for group in np.unique(groups).tolist():
        result[groups == group] = work(group, table[groups == group])
    return result


def update(predicted: Floats, likelihood: Floats) -> Floats:
    """It overwrites `likelihood`."""
    evidence = np.multiply(predicted, likelihood, out=likelihood)
    evidence /= evidence.max(axis=(1, 2), keepdims=True)
    return np.maximum(evidence, LEAST_EVIDENCE, out=evidence)


def chances(evidence: Floats, lean_prior: Floats) -> Floats:
    """Labs x states."""
    weights = (evidence @ lean_prior[:, :, None])[:, :, 0]
    return weights / weights.sum(axis=1, keepdims=True)


def mean_leans(evidence: Floats, lean_prior: Floats) -> Floats:
    """Labs x states: the lab's lean, if it is in that state."""
    moments = evidence @ np.stack([lean_prior, lean_prior * LEANS], axis=2)
    return moments[:, :, 1] / moments[:, :, 0]


def sound_lean(evidence: Floats, lean_prior: Floats) -> tuple[Floats, Floats]:
    """The mean and SD of each lab's lean, if it is sound."""
    weights = evidence[:, states.SOUND].sum(axis=1) * lean_prior
    total, first, second = ((weights * LEANS**power).sum(axis=1) for power in range(3))
    mean = first / total
    return mean, np.sqrt(np.maximum(second / total - mean**2, 0))


def blurred(table: Floats, sds: Floats) -> Floats:
    """Each lab's leans, by its own SD. It overwrites `table`."""
    for sd in set(sds[sds > 0].tolist()):
        table[sds == sd] = along_leans(table[sds == sd], states.blur(sd))
    return table
