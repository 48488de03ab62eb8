"""Each lab over all its rounds, per cut-off."""

import hashlib
from collections.abc import Sequence
from itertools import chain

import numpy as np
import pandas as pd
from natsort import natsorted

from monitor.analysis.columns import Columns, repeated, stack, text, to_frame
from monitor.analysis.grading.reference import Grading
from monitor.analysis.trends.interactions import SCORES, lab_by_round, peer_scores
from monitor.analysis.trends.pooled import COUNTED, RATIOS, RoundCounts, bivariate, headlines, totals


def summarize_labs(
    gradings: Sequence[Grading], previous: pd.DataFrame | None
) -> tuple[Columns, pd.DataFrame]:
    """The `labs` table, and the fitted models, which a later call takes as `previous`."""
    lab_parts = []
    model_parts = []
    lowest_first = sorted(gradings, key=lambda grading: grading.index)
    for cutoff in dict.fromkeys(grading.cutoff.name for grading in lowest_first):
        series = [grading for grading in gradings if grading.cutoff.name == cutoff]
        labs, models = _summarize(series, previous)
        lab_parts.append(labs)
        model_parts.append(models)
    return stack(lab_parts), to_frame(stack(model_parts))


def _summarize(gradings: Sequence[Grading], previous: pd.DataFrame | None) -> tuple[Columns, Columns]:
    scored = [one for one in gradings if one.challenge.labs and not one.challenge.thresholds.educational]
    thresholds = (scored or gradings)[-1].challenge.thresholds
    labs = natsorted(dict.fromkeys(chain.from_iterable(one.challenge.labs for one in scored)))
    row = {lab: number for number, lab in enumerate(labs)}
    counts = np.zeros((len(COUNTED), len(labs), max(len(scored), 1)), dtype=np.int64)
    scores = np.zeros((len(SCORES), *counts.shape[1:]))
    for column, grading in enumerate(scored):
        rows = np.array([row[lab] for lab in grading.challenge.labs])
        counts[:, rows, column] = np.vstack([grading.counts, grading.margin_pairs])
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
    digests = text(_digests(counts, window))
    if previous is None:
        return {"digest": digests, **_fit(counts, window)}
    row_of = {digest: row for row, digest in enumerate(previous["digest"])}
    rows = np.array([row_of.get(digest, -1) for digest in digests], dtype=int)
    new = rows < 0
    fitted = {"digest": digests[new], **_fit(counts[:, new], window)}
    # The new fits go below the previous ones, and each lab then takes its row.
    rows[new] = len(previous) + np.arange(new.sum())
    return {name: np.append(previous[name].to_numpy(), values)[rows] for name, values in fitted.items()}


def _digests(counts: RoundCounts, window: int) -> list[str]:
    """Of each lab's counts. Rounds that it missed are left out, so a new round refits only its own labs."""
    by_lab = np.ascontiguousarray(counts.transpose(1, 2, 0))
    took_part = counts.sum(axis=0) > 0
    taken = (own[took_part[lab]] for lab, own in enumerate(by_lab))
    return [hashlib.sha256(own.tobytes() + str(window).encode()).hexdigest() for own in taken]


def _fit(counts: RoundCounts, window: int) -> Columns:
    taken_part = counts.sum(axis=0) > 0
    rounds_from_the_end = taken_part[:, ::-1].cumsum(axis=1)[:, ::-1]
    all_time, recent = headlines(counts, counts * (rounds_from_the_end <= window))
    columns = all_time | {f"recent_{name}": values for name, values in recent.items()}
    for name, values in bivariate(counts).items():
        # Odds and likelihood ratios serve reviews of a test, and tell a lab nothing more.
        if not any(ratio in name for ratio in RATIOS):
            columns[name] = values
    return columns
