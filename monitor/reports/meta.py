"""The report of a meta-analysis."""

import math
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import pandas as pd

from monitor.analysis.columns import read_estimate
from monitor.analysis.files.meta import MetaAnalysis
from monitor.analysis.trends.pooled import MARGINS, RATIOS
from monitor.documents.document import Block, Callout, Chart, Document, Heading, Paragraph, Table, Tone
from monitor.reports.lab_charts import MOST_FOREST_ROWS, accuracy, forest_chart
from monitor.wording import MISSING, counted, interval, number, percent, percent_as_set

PooledRow = Mapping[str, Any]

AGAINST_TARGET: dict[str, tuple[str, Tone]] = {
    "met": ("meets the {} target", "good"),
    "missed": ("is below the {} target", "bad"),
    "undecided": ("could lie on either side of the {} target", "info"),
}


def describe_meta(result: MetaAnalysis) -> Document:
    [pooled] = result.pooled.to_dict("records")
    blocks: list[Block] = [Callout(note) for note in result.notes]
    if len(result.labs):
        blocks += [
            pooled_table(result.labs, "Each series, pooled over its rounds"),
            Heading("All rows together"),
        ]
    blocks += [_finding(pooled, name) for name in MARGINS]
    shown = (
        f" Only the last {MOST_FOREST_ROWS} rows are drawn." if len(result.studies) > MOST_FOREST_ROWS else ""
    )
    caption = f"Each row with its exact 95% interval, and the pooled value. The target is dashed.{shown}"
    keys = [name for name in ("marker", "lab") if name in result.labs]
    studies = result.studies.assign(round=result.studies[[*keys, "study"]].agg(", ".join, axis=1))
    blocks += [Chart("forest", caption, partial(forest_chart, studies, pooled))]
    blocks += [Heading("Bivariate model"), *_bivariate(pooled)]
    if not len(result.labs):
        blocks += [Heading("The data"), _studies(result.studies)]
    return Document(
        "Pooled sensitivity and specificity",
        f"{counted(len(result.studies), 'row')}; intervals are 95%",
        blocks,
    )


def share(row: PooledRow, name: str) -> str:
    """A proportion with its interval."""
    return interval(read_estimate(row, name), accuracy)


def pooled_table(labs: pd.DataFrame, caption: str) -> Table:
    """Two lines a lab: the headline, with the totals and the worst round that must be read beside it."""
    keys = [name for name in ("marker", "lab") if name in labs]
    rows = [
        [*(row[key] for key in keys), name, share(row, name), *_context(row, name), row[f"{name}_target"]]
        for row in labs.to_dict("records")
        for name in MARGINS
    ]
    return Table(
        [*map(str.capitalize, keys), "Measure", "Pooled (95% interval)", "Right", "Worst round", "Target"],
        rows,
        caption,
    )


def _context(row: PooledRow, name: str) -> tuple[str, str]:
    worst = row[f"{name}_worst_round"]
    return (
        f"{row[f'{name}_correct']}/{row[f'{name}_total']}",
        MISSING if pd.isna(worst) else f"{percent(row[f'{name}_worst'], 0)} in {worst}",
    )


def _finding(row: PooledRow, name: str) -> Callout:
    estimate = read_estimate(row, name)
    if math.isnan(estimate.estimate):
        return Callout(f"{name.capitalize()}: {estimate.note}", "warning")
    words, tone = AGAINST_TARGET[row[f"{name}_target"]]
    totals, worst = _context(row, name)
    sentences = [
        f"{name.capitalize()} is {share(row, name)}, which {words.format(percent_as_set(row['target']))}.",
        f"In all, {totals} were right ({percent(row[f'simple_{name}'])})"
        + ("." if worst == MISSING else f"; the worst was {worst}."),
        estimate.note or "",
    ]
    return Callout(" ".join(filter(None, sentences)), "warning" if estimate.note and tone != "bad" else tone)


def _bivariate(row: PooledRow) -> Iterator[Block]:
    if not math.isnan(row["bivariate_log_likelihood"]):
        rows = [[name.capitalize(), share(row, f"bivariate_{name}")] for name in MARGINS]
        rows += [
            [name.replace("_", " ").capitalize(), interval(read_estimate(row, f"bivariate_{name}"))]
            for name in RATIOS
        ]
        rows += [[f"Variance of logit {name}", number(row[f"bivariate_{name}_variance"])] for name in MARGINS]
        rows += [["Correlation", number(row["bivariate_correlation"])]]
        rows += [["Log-likelihood", number(row["bivariate_log_likelihood"])]]
        yield Table(["Measure", "Estimate (95% interval)"], rows)
    if isinstance(row["bivariate_note"], str):
        yield Paragraph(row["bivariate_note"])


def _studies(studies: pd.DataFrame) -> Table:
    counts = ("tp", "fp", "fn", "tn")
    rows = [
        [row["study"], *(str(row[name]) for name in counts), *(share(row, name) for name in MARGINS)]
        for row in studies.to_dict("records")
    ]
    return Table(["Round or study", *map(str.upper, counts), *map(str.capitalize, MARGINS)], rows)
