"""Each lab's accuracy in one round, at one cut-off."""

import numpy as np

from monitor.analysis.columns import Columns, estimate_columns, first_note
from monitor.analysis.grading.reference import Grading
from monitor.analysis.grading.sources import voided
from monitor.intake.markers import NOT_REPORTED, UNINTERPRETABLE
from monitor.stats.agreement import kappa
from monitor.stats.exact import clopper_pearson, ratio

NOTHING_GRADED = "The lab called no graded core."


def count_calls(grading: Grading) -> Columns:
    """What is counted per lab. The estimates follow from these columns alone."""
    labs = len(grading.challenge.labs)
    level = grading.challenge.level[~voided(grading.challenge)]
    lost = level == UNINTERPRETABLE
    reported = level != NOT_REPORTED
    # Per core and lab, the share of the other labs that could not interpret it.
    lost_by_peers = ratio(lost.sum(axis=1)[:, None] - lost, reported.sum(axis=1)[:, None] - reported)
    compared = reported & ~np.isnan(lost_by_peers)
    tp, fn, fp, tn = grading.counts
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
        "peers_uninterpretable": ratio(lost_by_peers.sum(axis=0, where=compared), compared.sum(axis=0)),
        "central_read": ~np.isnan(grading.central_errors).all(axis=0),
        "staining_errors": (grading.wrong & (np.abs(grading.central_errors) == 1)).sum(axis=0),
        "reading_errors": (grading.wrong & (grading.central_errors == 0)).sum(axis=0),
    }


def estimate_accuracy(counts: Columns) -> Columns:
    tp, fn, fp, tn = (counts[name] for name in ("tp", "fn", "fp", "tn"))
    called = tp + fn + fp + tn
    agreement = kappa(np.array([[tp, fn, fp, tn]]))
    return {
        **margin_columns(tp, fn, fp, tn),
        **_proportion("concordance", tp + tn, called, NOTHING_GRADED),
        **estimate_columns("kappa", *agreement),
        "kappa_note": first_note(
            (called == 0, NOTHING_GRADED),
            (np.isnan(agreement[0]), "The lab and the reference gave one and the same call throughout."),
        ),
        **_proportion(
            "uninterpretable_share", counts["uninterpretable"], counts["reported"], "No core was reported."
        ),
        # The worst case takes every graded core left blank or uninterpretable as wrong.
        "worst_concordance": ratio(tp + tn, counts["graded"]),
        "worst_sensitivity": ratio(tp, counts["graded_positive"]),
        "worst_specificity": ratio(tn, counts["graded"] - counts["graded_positive"]),
    }


def margin_columns(tp: np.ndarray, fn: np.ndarray, fp: np.ndarray, tn: np.ndarray) -> Columns:
    return {
        **_proportion("sensitivity", tp, tp + fn, "No case that is graded positive was called."),
        **_proportion("specificity", tn, tn + fp, "No case that is graded negative was called."),
    }


def _proportion(name: str, part: np.ndarray, whole: np.ndarray, if_empty: str) -> Columns:
    columns = estimate_columns(name, ratio(part, whole), *clopper_pearson(part, whole))
    return columns | {f"{name}_note": first_note((whole == 0, if_empty))}
