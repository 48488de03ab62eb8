"""One lab across all rounds. Nothing here names another lab or a case, so the lab itself may see it."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import pandas as pd

from monitor.analysis.grading.verdicts import Verdict
from monitor.analysis.rules.catalogue import rule_label
from monitor.analysis.stored import MarkerAnalysis
from monitor.analysis.trends.interactions import lab_by_marker
from monitor.documents.document import Block, Bullets, Chart, Heading, Paragraph, Table
from monitor.documents.rows import as_dicts
from monitor.reports.lab_charts import HISTORY_KEY, forest_chart, history_chart, history_notes
from monitor.reports.meta import share
from monitor.reports.trends import lab_trend_blocks
from monitor.wording import MISSING, number, p_value, percent

SIGNIFICANCE = 0.05
TARGETS = {"met": "Met", "missed": "Missed", "undecided": "Undecided"}


def history_blocks(analyses: Sequence[MarkerAnalysis], lab: str) -> list[Block]:
    """Empty for a lab with no results."""
    results = {one.marker: rows for one in analyses if len(rows := _own(one.results, lab))}
    if not results:
        return []
    taken = [one for one in analyses if one.marker in results]
    blocks = [Heading("Staining against the reference"), *bias_blocks(results), *_between_markers(taken, lab)]
    for number_, analysis in enumerate(taken):
        blocks += _marker(analysis, results[analysis.marker], lab, f"forest-{number_}")
    return blocks


def bias_blocks(results: Mapping[str, pd.DataFrame]) -> Iterator[Block]:
    """`results` holds one lab's rows by marker."""
    yield Chart("history", HISTORY_KEY, partial(history_chart, results))
    if notes := history_notes(results):
        yield Bullets(notes)


def _own(table: pd.DataFrame, lab: str) -> pd.DataFrame:
    return table[table["lab"] == lab]


def _between_markers(analyses: Sequence[MarkerAnalysis], lab: str) -> Iterator[Block]:
    for row in as_dicts(_own(lab_by_marker(analyses), lab)):
        if row["p"] <= SIGNIFICANCE:
            yield Paragraph(
                f"Beside its peers, this lab stains {row['lowest']} more weakly than {row['highest']} "
                f"(p-value {p_value(row['p'])}). That points to one antibody or protocol, and away from what "
                "they share, such as fixation or the reader."
            )


def _marker(analysis: MarkerAnalysis, results: pd.DataFrame, lab: str, chart: str) -> Iterator[Block]:
    marker, verdicts = analysis.marker, _own(analysis.verdicts, lab)
    yield Heading(f"{marker} by round")
    yield _by_round(results, _own(analysis.flags, lab))
    if verdicts["weighted_kappa"].notna().any():
        rows = [[row["round"], number(row["weighted_kappa"])] for row in as_dicts(verdicts)[::-1]]
        yield Table(["Round", "Weighted kappa"], rows, f"{marker}: agreement on the whole scale")
    counting = results[~results["educational"] & (results["verdict"] != Verdict.NOT_SUBMITTED)]
    pooled_rows = as_dicts(_own(analysis.labs, lab))
    for index, pooled in enumerate(pooled_rows):
        subject = f"{marker} ({pooled['cutoff']})" if len(pooled_rows) > 1 else marker
        yield Heading(f"{subject} accuracy over all rounds")
        rounds = counting[counting["cutoff"] == pooled["cutoff"]] if len(pooled_rows) > 1 else counting
        yield from _pooled(subject, pooled, rounds, f"{chart}-{index}")
    yield from lab_trend_blocks(marker, analysis.tables, lab)


def _by_round(results: pd.DataFrame, flags: pd.DataFrame) -> Table:
    rules: dict[tuple[str, str], list[str]] = {}
    for round_, cutoff, rule in zip(flags["round"], flags["cutoff"], flags["rule"], strict=True):
        rules.setdefault((round_, cutoff), []).append(rule_label(rule))
    several = results["cutoff"].nunique() > 1
    rows = [
        [
            f"{row['round']} ({row['cutoff']})" if several else row["round"],
            "No verdict (educational)" if row["educational"] else row["verdict"].capitalize(),
            percent(row["concordance"]),
            *(str(row[name]) for name in ("fn", "fp", "uninterpretable")),
            number(row["kappa"]),
            "; ".join(rules.get((row["round"], row["cutoff"]), [MISSING])),
        ]
        for row in as_dicts(results)[::-1]
    ]
    errors = ["False negatives", "False positives", "Uninterpretable"]
    return Table(["Round", "Verdict", "Concordance", *errors, "Kappa", "Flags"], rows)


def _pooled(subject: str, pooled: Mapping[str, Any], rounds: pd.DataFrame, chart: str) -> Iterator[Block]:
    margins = ("sensitivity", "specificity")
    lines = {
        "Typical round": lambda name: share(pooled, name),
        "Recent rounds": lambda name: share(pooled, f"recent_{name}"),
        "Right calls": lambda name: f"{pooled[f'{name}_correct']:,} of {pooled[f'{name}_total']:,}",
        "Worst round": lambda name: _worst(pooled, name),
        f"Target of {percent(pooled['target'], 0)}": lambda name: TARGETS.get(
            pooled[f"{name}_target"], MISSING
        ),
    }
    if pd.notna(pooled["bivariate_sensitivity"]):
        lines["Bivariate model"] = lambda name: share(pooled, f"bivariate_{name}")
    rows = [[label, *map(spell, margins)] for label, spell in lines.items()]
    yield Table(["Measure", "Sensitivity (positive cores)", "Specificity (negative cores)"], rows)
    notes = [f"{name.capitalize()}: {note}" for name in margins if pd.notna(note := pooled[f"{name}_note"])]
    if pooled["lab_by_round_p"] <= SIGNIFICANCE:
        p = p_value(pooled["lab_by_round_p"])
        notes.append(f"Beside its peers, the lab's staining changed between rounds (p-value {p}).")
    if notes:
        yield Bullets(notes)
    caption = f"{subject}: sensitivity and specificity in each round and pooled, with 95% intervals."
    yield Chart(chart, caption, partial(forest_chart, rounds, pooled))


def _worst(pooled: Mapping[str, Any], name: str) -> str:
    worst = pooled[f"{name}_worst"]
    return f"{percent(worst)}, in round {pooled[f'{name}_worst_round']}" if worst < 1 else MISSING
