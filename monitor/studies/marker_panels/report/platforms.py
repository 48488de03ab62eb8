"""The report on two platforms."""

from functools import partial
from typing import Any

from monitor.documents.document import Block, Bullets, Callout, Chart, Document, Heading, Paragraph, Table
from monitor.sheets.sheet import listed
from monitor.stats.estimate import Estimate
from monitor.studies.marker_panels.platforms import PlatformsResult
from monitor.studies.marker_panels.report.charts import platforms_chart
from monitor.studies.marker_panels.report.marker_panel import MARKERS_SHOWN
from monitor.wording import interval, number, p_value

WEAK = 0.5  # a correlation below which one platform explains under a quarter of the other's variation


def platforms_document(result: PlatformsResult) -> Document:
    (first, second), outcome, markers = result.platforms, result.outcome, result.markers
    shown = markers.sort_values(["p", "correlation"]).head(MARKERS_SHOWN)
    columns = [
        "Marker",
        "Patients",
        "Correlation (95%)",
        f"Effect: {first}",
        f"Effect: {second}",
        "Corrected p",
    ]
    caption = f"{len(shown):,} of {len(markers):,} markers, those whose effects differ most clearly first"
    blocks: list[Block] = [
        _correlation(result),
        _interaction(result),
        Chart("platforms", "Markers that agree lie on the dashed line.", partial(platforms_chart, result)),
        Table(columns, [_row(row) for row in shown.to_dict("records")], caption),
        Paragraph(
            f"An effect is how much higher the marker is where {outcome.column} is {outcome.positive} than "
            f"where it is {outcome.negative}, in standard deviations of that platform. The p-value asks "
            f"whether the two effects differ, with Holm's correction for {markers['p'].count():,} tests."
        ),
    ]
    untested = [
        f"Not tested, because {note}: {listed(list(names))}."
        for note, names in markers.groupby("note")["marker"]
    ]
    if notes := [*untested, *result.notes]:
        blocks += [Heading("About the data"), Bullets(notes)]
    subtitle = f"{first} against {second}; {result.patients:,} patients measured on both"
    return Document("Agreement of two platforms", subtitle, blocks)


def _correlation(result: PlatformsResult) -> Callout:
    weak = list(result.markers["marker"][result.markers["correlation"] < WEAK])
    text = f"The markers' median correlation between the platforms is {number(result.median_correlation)}."
    return Callout(f"{text} It is below {WEAK} for {listed(weak)}.", "warning") if weak else Callout(text)


def _interaction(result: PlatformsResult) -> Callout:
    if not result.markers["p"].count():
        return Callout(
            "There are too few patients to compare the markers' links with the outcome.", "warning"
        )
    if result.differing:
        return Callout(
            f"The link with the outcome depends on the platform for {listed(result.differing)}.", "bad"
        )
    return Callout(
        "No marker's link with the outcome was shown to depend on the platform. "
        "With few patients, a real difference can go unseen."
    )


def _row(row: dict[Any, Any]) -> list[str]:
    correlation = Estimate(row["correlation"], row["correlation_low"], row["correlation_high"])
    effects = [number(row["effect_first"]), number(row["effect_second"])]
    return [row["marker"], f"{row['patients']:,}", interval(correlation), *effects, p_value(row["p_holm"])]
