"""Accuracy pooled over a lab's rounds, or over published studies.

Counts are arrays of `COUNTED` x series x rounds.
"""

import numpy as np
from numpy.typing import NDArray

from monitor.analysis.columns import Columns, estimate_columns, first_note, or_none
from monitor.stats.bivariate import fit_bivariate
from monitor.stats.exact import clustered_limits, ratio
from monitor.stats.pooling import DISAGREEING_SPREAD, pool

COUNTED = ("tp", "fn", "fp", "tn", "positive_pairs", "negative_pairs")  # as the table of results has them
MARGINS = ("sensitivity", "specificity")
RATIOS = ("diagnostic_odds_ratio", "positive_likelihood_ratio", "negative_likelihood_ratio")
LEAST_BIVARIATE_ROUNDS = 4

RoundCounts = NDArray[np.int64]


def margins(counts: RoundCounts) -> tuple[RoundCounts, RoundCounts]:
    """Right calls and all calls, each (positive cores, negative cores) x series x rounds."""
    tp, fn, fp, tn, *_ = counts
    return np.array([tp, tn]), np.array([tp + fn, tn + fp])


def margin_pairs(counts: RoundCounts) -> RoundCounts:
    """The pairs of those calls that are on one case in one round, in the same shape."""
    return counts[-len(MARGINS) :]


def headlines(*scopes: RoundCounts) -> list[Columns]:
    """The interval to report for each margin. Scopes are fitted together because they share tables."""
    counts = np.stack(scopes, axis=1)
    right, total = margins(counts)  # each is margins x scopes x series x rounds
    every_series = (int(np.prod(right.shape[:-1])), right.shape[-1])
    pairs = margin_pairs(counts).sum(axis=-1).ravel()
    pooled = pool(right.reshape(every_series), total.reshape(every_series), pairs)
    values = np.reshape([pooled.estimate, pooled.low, pooled.high, pooled.spread], (4, *right.shape[:-1]))
    found: list[Columns] = [{} for _ in scopes]
    for scope, margin in np.ndindex(len(scopes), len(MARGINS)):
        name = MARGINS[margin]
        estimate, low, high, spread = values[:, margin, scope]
        note = first_note(
            (np.isnan(estimate), f"No data: no {('positive', 'negative')[margin]} case was called."),
            (
                spread > DISAGREEING_SPREAD,
                "Rounds disagree, so this describes a middling one. See the worst.",
            ),
        )
        found[scope] |= estimate_columns(name, estimate, low, high)
        found[scope] |= {f"{name}_note": note, f"{name}_spread": spread}
    return found


def bivariate(counts: RoundCounts) -> Columns:
    """The bivariate model, for the series that can support it."""
    right, total = margins(counts)
    too_few = (total.sum(axis=0) > 0).sum(axis=1) < LEAST_BIVARIATE_ROUNDS
    one_sided = ((right.sum(axis=2) == 0) | (right.sum(axis=2) == total.sum(axis=2))).any(axis=0)
    rows = np.flatnonzero(~too_few & ~one_sided)
    estimates = np.full((len(MARGINS) + len(RATIOS), 3, len(too_few)), np.nan)
    details = np.full((4, len(too_few)), np.nan)
    if rows.size:
        fit = fit_bivariate(right[:, rows], total[:, rows])
        kept = fit.converged
        ratios = fit.ratios()
        found = np.array([fit.accuracy(0), fit.accuracy(1), *(ratios[name] for name in RATIOS)])
        estimates[..., rows[kept]] = found[..., kept]
        details[:, rows[kept]] = np.array([fit.log_likelihood, fit.correlation, *fit.variance.T])[:, kept]
    log_likelihood, correlation, *variances = details
    columns = {"bivariate_log_likelihood": log_likelihood, "bivariate_correlation": correlation}
    for name, values in zip((*MARGINS, *RATIOS), estimates, strict=True):
        columns |= estimate_columns(f"bivariate_{name}", *values)
    columns |= {f"bivariate_{name}_variance": one for name, one in zip(MARGINS, variances, strict=True)}
    columns["bivariate_note"] = first_note(
        (too_few, f"The bivariate model needs {LEAST_BIVARIATE_ROUNDS} or more rounds."),
        (one_sided, "The bivariate model needs right and wrong calls on both positive and negative cases."),
        (np.isnan(log_likelihood), "The bivariate model did not converge."),
        (np.isnan(correlation), "A variance between rounds is 0, so the correlation is not defined."),
        (np.abs(correlation) > 0.999, "The correlation between sensitivity and specificity is at its limit."),
    )
    return columns


def totals(counts: RoundCounts, rounds: NDArray, headline: Columns, target: float) -> Columns:
    """What must be read beside a headline: the simple totals, the worst round, and the target.

    `rounds` holds the rounds' names, for all series or for each.
    """
    series = np.arange(counts.shape[1])
    names = np.broadcast_to(rounds, counts.shape[1:])
    columns = {"rounds": (counts.sum(axis=0) > 0).sum(axis=1), "target": np.full(len(series), target)}
    for name, right, total, pairs in zip(MARGINS, *margins(counts), margin_pairs(counts), strict=True):
        correct = right.sum(axis=1)
        called = total.sum(axis=1)
        limits = clustered_limits(correct, called, pairs.sum(axis=1))
        by_round = ratio(right, total)
        worst = np.where(total > 0, by_round, np.inf).argmin(axis=1)
        columns |= {
            f"{name}_correct": correct,
            f"{name}_total": called,
            f"{name}_method": first_note((headline[f"{name}_spread"] >= 0, "profile"), (called > 0, "exact")),
            f"{name}_target": first_note(
                (headline[f"{name}_low"] >= target, "met"),
                (headline[f"{name}_high"] < target, "missed"),
                (called >= 0, "undecided"),
            ),
            f"{name}_worst": by_round[series, worst],
            f"{name}_worst_round": or_none(names[series, worst], correct < called),
            **estimate_columns(f"simple_{name}", ratio(correct, called), *limits),
        }
    return columns
