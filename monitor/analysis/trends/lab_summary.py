"""Each lab over all its rounds, per cut-off."""

import hashlib
from collections.abc import Sequence

import numpy as np
import pandas as pd
from natsort import natsorted

from monitor.analysis.columns import Columns, repeated, stack, text
from monitor.analysis.grading.reference import Grading
from monitor.analysis.trends.interactions import SCORES, lab_by_round, peer_scores
from monitor.analysis.trends.pooled import RATIOS, RoundCounts, bivariate, headlines, totals


def summarize_labs(gradings: Sequence[Grading], previous: pd.DataFrame | None) -> tuple[Columns, Columns]:
    """The `labs` table, and the fitted models, which a later call takes as `previous`."""
    parts = [
        _summarize([one for one in gradings if one.cutoff.name == name], previous)
        for name in dict.fromkeys(one.cutoff.name for one in sorted(gradings, key=lambda one: one.index))
    ]
    return stack([labs for labs, _ in parts]), stack([models for _, models in parts])


def _summarize(gradings: Sequence[Grading], previous: pd.DataFrame | None) -> tuple[Columns, Columns]:
    scored = [one for one in gradings if one.challenge.labs and not one.challenge.thresholds.educational]
    thresholds = (scored or gradings)[-1].challenge.thresholds
    labs = natsorted(dict.fromkeys(lab for one in scored for lab in one.challenge.labs))
    row = {lab: number for number, lab in enumerate(labs)}
    counts = np.zeros((4, len(labs), max(len(scored), 1)), dtype=np.int64)
    scores = np.zeros((len(SCORES), *counts.shape[1:]))
    for column, grading in enumerate(scored):
        rows = [row[lab] for lab in grading.challenge.labs]
        counts[:, rows, column] = grading.counts
        scores[:, rows, column] = list(peer_scores(grading).values())
    models = _models(counts, thresholds.persistent_window, previous)
    columns = {
        "cutoff": repeated(gradings[0].cutoff.name, len(labs)),
        "lab": text(labs),
        **{name: values for name, values in models.items() if name != "digest"},
        **totals(
            counts, text([one.challenge.round for one in scored] or [None]), models, thresholds.pass_mark
        ),
        **lab_by_round(*scores),
    }
    return columns, models


def _models(counts: RoundCounts, window: int, previous: pd.DataFrame | None) -> Columns:
    """Fit only the series that `previous` has not seen. A series is known by a digest of its counts."""
    series = counts.transpose(1, 2, 0)
    digests = text(
        [hashlib.sha256(one[one.any(axis=1)].tobytes() + b"%d" % window).hexdigest() for one in series]
    )
    known = {} if previous is None else {digest: row for row, digest in enumerate(previous["digest"])}
    source = np.array([known.get(digest, -1) for digest in digests], dtype=int)
    new = source < 0
    fitted = {"digest": digests[new], **_fit(counts[:, new], window)}
    if previous is None:
        return fitted
    source[new] = len(previous) + np.arange(new.sum())
    return {name: np.append(previous[name].to_numpy(), values)[source] for name, values in fitted.items()}


def _fit(counts: RoundCounts, window: int) -> Columns:
    taken_part = counts.sum(axis=0) > 0
    is_recent = taken_part[:, ::-1].cumsum(axis=1)[:, ::-1] <= window
    all_time, recent = headlines(counts, counts * is_recent)
    # Odds and likelihood ratios serve reviews of a test, and tell a lab nothing more.
    both = {name: values for name, values in bivariate(counts).items() if not any(r in name for r in RATIOS)}
    return all_time | {f"recent_{name}": values for name, values in recent.items()} | both
