"""Each lab's accuracy in one round, at one cut-off."""

import numpy as np
from numpy.typing import ArrayLike

from monitor.analysis.columns import Columns, estimate_columns, first_note
from monitor.analysis.grading.reference import Grading
from monitor.analysis.grading.sources import voided
from monitor.intake.markers import NOT_REPORTED, UNINTERPRETABLE
from monitor.stats.agreement import kappa
from monitor.stats.exact import clustered_limits, ratio

NOTHING_GRADED = "The lab called no graded core."


def count_calls(grading: Grading) -> Columns:
    """What is counted per lab. The estimates follow from these columns alone."""
    labs = len(grading.challenge.labs)
    used = ~voided(grading.challenge)
    level = grading.challenge.level[used]
    lost = level == UNINTERPRETABLE
    reported = level != NOT_REPORTED
    # Per core and lab, the share of the other labs that could not interpret it.
    lost_by_peers = ratio(lost.sum(axis=1)[:, None] - lost, reported.sum(axis=1)[:, None] - reported)
    compared = reported & ~np.isnan(lost_by_peers)
    tp, fn, fp, tn = grading.counts
    positive_pairs, negative_pairs = grading.margin_pairs
    return {
        "tp": tp,
        "fn": fn,
        "fp": fp,
        "tn": tn,
        "uninterpretable": lost.sum(axis=0),
        "not_reported": (~reported).sum(axis=0),
        "reported": reported.sum(axis=0),
        "graded": np.full(labs, grading.graded.sum()),
        "graded_positive": np.full(labs, (grading.reference == 1).sum()),
        "positive_pairs": positive_pairs,
        "negative_pairs": negative_pairs,
        "graded_pairs": grading.graded_pairs,
        "reported_pairs": grading.pairs_among((grading.challenge.level != NOT_REPORTED) & used[:, None]),
        "peers_uninterpretable": ratio(lost_by_peers.sum(axis=0, where=compared), compared.sum(axis=0)),
        "central_read": ~np.isnan(grading.central_errors).all(axis=0),
        "staining_errors": (grading.wrong & (np.abs(grading.central_errors) == 1)).sum(axis=0),
        "reading_errors": (grading.wrong & (grading.central_errors == 0)).sum(axis=0),
    }


def estimate_accuracy(counts: Columns) -> Columns:
    tp, fn, fp, tn = (counts[name] for name in ("tp", "fn", "fp", "tn"))
    called = tp + fn + fp + tn
    agreement = kappa(np.array([[tp, fn, fp, tn]]), counts["graded_pairs"])
    return {
        **margin_columns(tp, fn, fp, tn, counts["positive_pairs"], counts["negative_pairs"]),
        **_proportion("concordance", tp + tn, called, counts["graded_pairs"], NOTHING_GRADED),
        **estimate_columns("kappa", *agreement),
        "kappa_note": first_note(
            (called == 0, NOTHING_GRADED),
            (np.isnan(agreement[0]), "The lab and the reference gave one and the same call throughout."),
        ),
        **_proportion(
            "uninterpretable_share",
            counts["uninterpretable"],
            counts["reported"],
            counts["reported_pairs"],
            "No core was reported.",
        ),
        # The worst case takes every graded core left blank or uninterpretable as wrong.
        "worst_concordance": ratio(tp + tn, counts["graded"]),
        "worst_sensitivity": ratio(tp, counts["graded_positive"]),
        "worst_specificity": ratio(tn, counts["graded"] - counts["graded_positive"]),
    }


def margin_columns(
    tp: np.ndarray,
    fn: np.ndarray,
    fp: np.ndarray,
    tn: np.ndarray,
    positive_pairs: ArrayLike = 0,
    negative_pairs: ArrayLike = 0,
) -> Columns:
    return {
        **_proportion(
            "sensitivity", tp, tp + fn, positive_pairs, "No case that is graded positive was called."
        ),
        **_proportion(
            "specificity", tn, tn + fp, negative_pairs, "No case that is graded negative was called."
        ),
    }


def _proportion(name: str, part: np.ndarray, whole: np.ndarray, pairs: ArrayLike, if_empty: str) -> Columns:
    columns = estimate_columns(name, ratio(part, whole), *clustered_limits(part, whole, pairs))
    return columns | {f"{name}_note": first_note((whole == 0, if_empty))}
