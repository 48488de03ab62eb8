"""The report of `plan`."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from monitor.analysis.planning import FOLLOWED, HEALTHY_ROUNDS, POWER, Plan
from monitor.documents.document import Block, Bullets, Callout, Chart, Document, Heading, Paragraph, Table
from monitor.documents.figures import MUTED, svg_chart
from monitor.wording import MISSING, counted, number, percent, percent_as_set

if TYPE_CHECKING:
    from matplotlib.figure import Figure

BASES = {"expected": "about half the time", "assured": f"{POWER:.0%} of the time"}
SUFFERS = {"under_staining": "sensitivity", "over_staining": "specificity"}


def plan_document(plan: Plan) -> Document:
    options = plan.options
    subtitle = (
        f"{options.labs:,} labs, {options.cores} cores ({percent_as_set(options.negative)} negative, "
        f"{percent_as_set(options.weak)} weak positive), {percent_as_set(options.lost)} uninterpretable, "
        f"{'with' if options.percentages else 'no'} percentages"
    )
    return Document("Plan for a round", subtitle, [*_sample_size(plan), *_drift(plan)])


def _sample_size(plan: Plan) -> Iterator[Block]:
    options, rows = plan.options, plan.sample_size.to_dict("records")
    first, target = rows[0], percent_as_set(options.lower_limit)
    yield Heading(f"Cores needed for a lower limit of {target}")
    if pd.isna(first["cores"]):
        yield Callout(f"Sensitivity cannot be shown to be above {target}. {first['note']}", "warning")
    else:
        yield Callout(
            f"A lab that gets {percent(options.accuracy)} right needs "
            f"{counted(first['cases'], 'positive case')} to show a sensitivity of at least {target}. That is "
            f"{counted(first['cores'], 'core')}, or {counted(first['rounds'], 'round')} of this slide. One "
            f"round alone gives a lower limit of {percent(first['one_round_limit'])}."
        )
    yield Table(
        ["Measure", "Reaches the limit", "Cases", "Cores", "Rounds"],
        [
            [row["measure"].capitalize(), BASES[row["basis"]]]
            + [MISSING if pd.isna(row[name]) else f"{row[name]:,}" for name in ("cases", "cores", "rounds")]
            for row in rows
        ],
    )
    yield Paragraph(
        "The limit is the lower end of the exact (Clopper-Pearson) two-sided 95% interval. Cases are those "
        "that count for the measure; cores add the rest of the slide and the uninterpretable calls."
    )


def _drift(plan: Plan) -> Iterator[Block]:
    yield Heading(f"Drift that this slide reveals {POWER:.0%} of the time (simulated)")
    rows = plan.detectable.to_dict("records")
    yield Bullets([_detectable(row) for row in rows if row["rounds"] in (1, FOLLOWED)])
    caption = "The chance that a drift is flagged, by its size. Simulated."
    yield Chart("detection", caption, partial(detection_chart, plan.detection))
    yield Table(
        ["Drift", "Shift", "Effect on the lab", "Caught in 1 round", f"Within {FOLLOWED} rounds"],
        [
            [
                _kind(row),
                number(row["shift"]),
                f"{SUFFERS[row['kind']]} {percent(row['accuracy'], 0)}",
                percent(row["caught_within_1"], 0),
                percent(row[f"caught_within_{FOLLOWED}"], 0),
            ]
            for row in plan.detection.to_dict("records")
        ],
    )
    yield Paragraph(
        "A shift of 1 equals the usual scatter in one core's staining between labs. The drift rule was "
        f"run on synthetic labs that drift after {HEALTHY_ROUNDS} healthy rounds, with false alarms set to "
        f"{percent(plan.options.false_alarms, 2)}. The chances are good to about 10 points."
    )


def _kind(row: dict[Any, Any]) -> str:
    return str(row["kind"]).replace("_", "-").capitalize()


def _detectable(row: dict[Any, Any]) -> str:
    start = f"{_kind(row)}, within {counted(row['rounds'], 'round')}:"
    if pd.isna(row["shift"]):
        return f"{start} none. {row['note']}"
    if pd.isna(row["accuracy"]):
        return f"{start} a shift of {row['shift']:.1f}."
    return (
        f"{start} a shift of {row['shift']:.1f}, which takes {SUFFERS[row['kind']]} from "
        f"{row['healthy_accuracy']:.0%} to {row['accuracy']:.0%}."
    )


@svg_chart
def detection_chart(figure: "Figure", detection: pd.DataFrame) -> None:
    panes = figure.subplots(1, 2, sharey=True)
    for axes, (_, tried) in zip(panes, detection.groupby("kind", sort=False), strict=True):
        for rounds, style in ((FOLLOWED, "o-"), (1, "s--")):
            label = f"within {counted(rounds, 'round')}"
            axes.plot(tried["shift"], 100 * tried[f"caught_within_{rounds}"], style, label=label, ms=4)
        axes.axhline(100 * POWER, color=MUTED, lw=0.8, ls=":")
        axes.set(
            title=_kind(tried.iloc[0].to_dict()), xlabel="Size of the shift", xlim=(0, None), ylim=(0, 103)
        )
    panes[0].set_ylabel("Labs flagged (%)")
    panes[1].legend(loc="lower right")
