"""One lab's statistics over all rounds. They name no other lab and no case, so the lab may see them."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import pandas as pd

from monitor.analysis.grading.judgement import Verdict
from monitor.analysis.rules.catalogue import rule_label
from monitor.analysis.stored import MarkerAnalysis
from monitor.analysis.trends.interactions import lab_by_marker
from monitor.analysis.trends.pooled import MARGINS
from monitor.documents.document import Block, Bullets, Chart, Folded, Heading, Paragraph, Table
from monitor.documents.rows import as_dicts
from monitor.intake.markers import Marker
from monitor.reports.lab_charts import HISTORY_KEY, accuracy, forest_chart, history_chart, history_notes
from monitor.reports.marker_words import sides
from monitor.reports.meta import share
from monitor.reports.trends import lab_trend_blocks
from monitor.wording import MISSING, number, p_value, percent, percent_as_set, the_round

SIGNIFICANCE = 0.05
TARGETS = {"met": "Above it", "missed": "Below it", "undecided": "Too close to tell"}
MODELS = {  # the prefix of each one's columns
    "A typical round, which gives less weight to an odd one (95% interval)": "",
    "A typical recent round": "recent_",
    "A typical round, by the bivariate model": "bivariate_",
}


def history_blocks(latest: Sequence[tuple[MarkerAnalysis, Marker]], lab: str) -> list[Block]:
    """Sections for each marker in which the lab's calls were graded, and one that compares them.

    `latest` pairs each marker's analysis with its definition in the lab's latest round. Several markers are
    folded, since each runs to several screens.
    """
    analyses = [analysis for analysis, _ in latest]
    markers = {analysis.marker: definition for analysis, definition in latest}
    on_calls = {one.marker: one.on_calls(one.rows("results", lab=lab)) for one in analyses}
    results = {marker: rows for marker, rows in on_calls.items() if len(rows)}
    if not results:
        return []
    taken = [one for one in analyses if one.marker in results]
    is_folded = len(taken) > 1
    blocks: list[Block] = [Heading("Marker by marker")] if is_folded else []
    for place, analysis in enumerate(taken):
        marker = analysis.marker
        detail = list(_marker(analysis, markers[marker], results[marker], lab, f"forest-{place}"))
        fold = Folded(f"{marker}: accuracy, drift and comparison with peers", detail)
        blocks += [fold] if is_folded else detail
    ordered = [one for one in taken if markers[one.marker].scale != "nominal"]  # a pattern is never "lower"
    comparison = [*bias_blocks(results), *_between_markers(ordered, lab)]
    return [*blocks, Heading("Which way the calls err, round by round"), *comparison]


def bias_blocks(results: Mapping[str, pd.DataFrame]) -> Iterator[Block]:
    """`results` holds one lab's rows by marker."""
    yield Chart("history", HISTORY_KEY, partial(history_chart, results))
    if notes := history_notes(results):
        yield Bullets(notes)


def _between_markers(analyses: Sequence[MarkerAnalysis], lab: str) -> Iterator[Block]:
    for row in as_dicts(lab_by_marker(analyses, lab)):
        if row["p"] <= SIGNIFICANCE:
            yield Paragraph(
                f"Beside its peers, this lab reports {row['lowest']} lower than it does {row['highest']} "
                f"(p-value {p_value(row['p'])}). That points to one antibody or protocol, and away from what "
                "they share, such as fixation or the reader."
            )


def _marker(
    analysis: MarkerAnalysis, definition: Marker, results: pd.DataFrame, lab: str, chart: str
) -> Iterator[Block]:
    marker = analysis.marker
    all_verdicts = analysis.rows("verdicts", lab=lab)
    verdicts = analysis.on_calls(all_verdicts)
    latest_verdict = all_verdicts["verdict"].iloc[-1]
    words = sides(definition)
    yield Heading(f"{marker} by round")
    yield _by_round(results, analysis.rows("flags", lab=lab), words)
    if verdicts["weighted_kappa"].notna().any():
        rows = [[row["round"], number(row["weighted_kappa"])] for row in as_dicts(verdicts)[::-1]]
        yield Table(["Round", "Weighted kappa"], rows, f"{marker}: agreement on the whole scale")
    counting = results[~results["educational"] & (results["verdict"] != Verdict.NOT_SUBMITTED)]
    pooled_rows = as_dicts(analysis.rows("labs", lab=lab))
    for index, pooled in enumerate(pooled_rows):
        subject = f"{marker} ({pooled['cutoff']})" if len(pooled_rows) > 1 else marker
        yield from accuracy_blocks(subject, pooled, words, latest_verdict)
        rounds = counting[counting["cutoff"] == pooled["cutoff"]] if len(pooled_rows) > 1 else counting
        caption = f"{subject}: sensitivity and specificity in each round and pooled, with 95% intervals."
        yield Chart(f"{chart}-{index}", caption, partial(forest_chart, rounds, pooled))
    yield from lab_trend_blocks(definition, analysis.tables, lab)


def _by_round(results: pd.DataFrame, flags: pd.DataFrame, words: tuple[str, str]) -> Table:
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
    errors = [*(f"Wrongly {word}" for word in words), "Uninterpretable"]
    caption = "These count every core on the wrong side of a cut-off, whether it was tolerated or not."
    return Table(["Round", "Verdict", "Calls that agree", *errors, "Kappa", "Flags"], rows, caption)


def accuracy_blocks(
    subject: str, pooled: Mapping[str, Any], words: tuple[str, str], latest_verdict: str
) -> Iterator[Block]:
    """`pooled` is a lab's row of `labs`, or the part of it that a report holds."""
    yield Heading(f"{subject} accuracy over all rounds")
    if latest_verdict == Verdict.UNSATISFACTORY:
        yield Paragraph("The latest round is unsatisfactory. Figures over all rounds can hide a new fault.")
    lines = {
        "All rounds added up": [_added_up(pooled, name) for name in MARGINS],
        "Worst round": [_worst(pooled, name) for name in MARGINS],
    }
    for label, prefix in MODELS.items():
        if any(pd.notna(pooled.get(prefix + name)) for name in MARGINS):
            lines[label] = [share(pooled, prefix + name) for name in MARGINS]
    if latest_verdict != Verdict.UNSATISFACTORY:
        target = f"A typical round, against {percent_as_set(pooled['target'])}"
        lines[target] = [TARGETS.get(pooled[f"{name}_target"], MISSING) for name in MARGINS]
    negative, positive = words
    columns = ["Measure", f"Sensitivity: {positive} cores found", f"Specificity: {negative} cores found"]
    yield Table(columns, [[label, *cells] for label, cells in lines.items()])

    notes = [f"{name.capitalize()}: {note}" for name in MARGINS if pd.notna(note := pooled[f"{name}_note"])]
    if pooled.get("lab_by_round_p", 1) <= SIGNIFICANCE:
        p = p_value(pooled["lab_by_round_p"])
        notes.append(f"Beside its peers, the lab's results changed between rounds (p-value {p}).")
    if notes:
        yield Bullets(notes)


def _added_up(pooled: Mapping[str, Any], name: str) -> str:
    right = pooled[f"{name}_correct"]
    total = pooled[f"{name}_total"]
    return f"{right:,} of {total:,} ({accuracy(right / total)})" if total else MISSING


def _worst(pooled: Mapping[str, Any], name: str) -> str:
    worst = pooled[f"{name}_worst"]
    return f"{percent(worst)}, in {the_round(pooled[f'{name}_worst_round'])}" if worst < 1 else MISSING
