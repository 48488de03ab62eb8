"""Meta-analysis of 2x2 tables: one lab's rounds, or published studies."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from monitor.analysis.columns import text, to_frame
from monitor.analysis.grading.accuracy import margin_columns
from monitor.analysis.json_rows import json_rows
from monitor.analysis.thresholds import Thresholds
from monitor.analysis.trends.pooled import COUNTED, RoundCounts, bivariate, headlines, totals
from monitor.errors import InputError
from monitor.sheets.header import SUMMARY_ROWS
from monitor.sheets.sheet import key, listed
from monitor.sheets.source import Source
from monitor.sheets.table import SheetTable, read_table

COUNTS = {
    "tp": ["true positive", "true positives", "true pos"],
    "fn": ["false negative", "false negatives", "false neg"],
    "fp": ["false positive", "false positives", "false pos"],
    "tn": ["true negative", "true negatives", "true neg"],
}
LABELS = {"study": ["round", "author", "study name", "name", "id"], "lab": ["laboratory"], "marker": []}
TOTAL_ROW = SUMMARY_ROWS | {"all"}
MOST_ROWS = 20_000
LARGEST_COUNT = 10**9


@dataclass(frozen=True, eq=False)
class MetaAnalysis:
    studies: pd.DataFrame  # the rows as read, with their exact intervals
    pooled: pd.DataFrame  # one row, over all studies
    labs: pd.DataFrame  # a row per lab and marker, if the file holds several
    notes: tuple[str, ...]

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {"pooled": self.pooled, "studies": self.studies}
        return tables | {"labs": self.labs} if len(self.labs) else tables

    def to_dict(self) -> dict[str, Any]:
        [pooled] = map(_nest, json_rows(self.pooled))
        labs = list(map(_nest, json_rows(self.labs)))
        return pooled | {"studies": json_rows(self.studies), "labs": labs, "notes": list(self.notes)}


def _nest(record: dict[str, Any]) -> dict[str, Any]:
    names = [name for name in record if name.startswith("bivariate_")]
    model = {name.removeprefix("bivariate_"): record.pop(name) for name in names}
    return record | {"bivariate": model}


def meta_analyze(source: Source, sheet: str | None = None) -> MetaAnalysis:
    studies, notes = _read(read_table(source, COUNTS, LABELS, sheet=sheet))
    target = Thresholds().pass_mark
    keys = [name for name in ("marker", "lab") if name in studies and studies[name].nunique() > 1]
    labs = pd.DataFrame()
    if keys:
        groups = studies.groupby(keys, sort=False)
        labs = pd.concat(
            [groups.size().index.to_frame(index=False), _pool([one for _, one in groups], target)], axis=1
        )
        notes.append(
            f"The file holds {len(labs)} series, by {' and '.join(keys)}. Each is pooled on its own under "
            "“labs”; the overall figures mix them all."
        )
    intervals = to_frame(margin_columns(*studies[list(COUNTS)].to_numpy().T))
    return MetaAnalysis(pd.concat([studies, intervals], axis=1), _pool([studies], target), labs, tuple(notes))


def _read(table: SheetTable) -> tuple[pd.DataFrame, list[str]]:
    if len(table) > MOST_ROWS:
        raise InputError(f"The file has {len(table):,} rows, and at most {MOST_ROWS:,} can be pooled.")
    with table.checking():
        counts = {name: table.counts(name) for name in COUNTS}
        for name, values in counts.items():
            table.refuse(values > LARGEST_COUNT, name, "This is too large to be a count of cases.")
    labels = {name: table.text(name, blank_ok=True) for name in LABELS if name in table}
    given = labels.pop("study", [""] * len(table))
    names = text([label or f"row {number}" for number, label in enumerate(given, 1)])
    studies = to_frame({"study": names, **labels, **counts})
    if not any(values.any() for values in counts.values()):
        raise InputError("There is nothing to pool: the file has no count above 0.")
    summed = _total_rows(
        np.column_stack(list(counts.values())), list(zip(given, *labels.values(), strict=True))
    )
    notes = (
        [f"Left out for being totals of other rows: {listed(studies['study'][summed].tolist())}."]
        if summed.any()
        else []
    )
    return studies[~summed].reset_index(drop=True), notes


def _total_rows(counts: RoundCounts, labels: list[tuple[str, ...]]) -> np.ndarray:
    """Rows labelled as totals, or unnamed among named ones, that add up a series or the whole table."""
    some_named = any(name for name, *_ in labels)
    suspect = np.array(
        [(some_named and not row[0]) or any(key(one) in TOTAL_ROW for one in row) for row in labels]
    )
    running = np.cumsum(np.vstack([np.zeros_like(counts[0]), counts * ~suspect[:, None]]), axis=0)
    rows = np.flatnonzero(suspect)
    edges = running[[0, *rows, -1]]
    above, below = edges[1:-1] - edges[:-2], edges[2:] - edges[1:-1]
    named = np.array([any(key(one) in TOTAL_ROW for one in labels[row]) for row in rows], bool)
    adds_up = np.any([(counts[rows] == sums).all(axis=1) for sums in (above, below, running[-1])], axis=0)
    # An unnamed row that equals the single row beside it is a second study with the same counts.
    twin = np.any(
        [(counts[rows] == counts[near % len(counts)]).all(axis=1) for near in (rows - 1, rows + 1)], axis=0
    )
    suspect[rows] = adds_up & (named | ~twin)
    return suspect


def _pool(groups: list[pd.DataFrame], target: float) -> pd.DataFrame:
    if len(groups) * max(map(len, groups)) > 50 * MOST_ROWS:
        raise InputError("The labs' series differ too much in length to be pooled together. Split the file.")
    counts: RoundCounts = np.zeros((len(COUNTED), len(groups), max(map(len, groups))), dtype=np.int64)
    names = np.full(counts.shape[1:], None, dtype=object)
    for row, group in enumerate(groups):
        counts[: len(COUNTS), row, : len(group)] = group[list(COUNTS)].to_numpy().T
        names[row, : len(group)] = group["study"]
    [headline] = headlines(counts)
    return to_frame(headline | totals(counts, names, headline, target) | bivariate(counts))
