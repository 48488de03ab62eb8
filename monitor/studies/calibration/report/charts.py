"""The calibration plot, and the gap between prediction and outcome in each subgroup."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from monitor.documents.figures import BLUE, MUTED, ORANGE, RULE, svg_chart
from monitor.studies.calibration.result import Bin, Subgroup

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LONGEST_LABEL = 40


@svg_chart
def calibration_chart(figure: "Figure", panels: Mapping[str, Sequence[Bin]]) -> None:
    figure.set_size_inches(7, 3.7)
    row = figure.subplots(1, len(panels), squeeze=False)[0]
    for axes, (title, bins), colour in zip(row, panels.items(), (BLUE, ORANGE), strict=False):
        points = [
            (one.n, one.predicted, one.observed.estimate, one.observed.low, one.observed.high) for one in bins
        ]
        n, predicted, observed, low, high = np.array(points).T * [[1], [100], [100], [100], [100]]
        axes.plot([0, 100], [0, 100], linestyle="--", linewidth=1, color=MUTED)
        axes.vlines(predicted, low, high, color=colour, linewidth=1, alpha=0.6)
        axes.scatter(predicted, observed, s=8 + 60 * n / n.max(), color=colour, zorder=3, clip_on=False)
        axes.set(title=title, xlim=(0, 100), ylim=(0, 100), aspect="equal")
        axes.set(xlabel="Predicted survival (%)", ylabel="Observed survival (%)")


@svg_chart
def subgroup_chart(figure: "Figure", subgroups: Sequence[Subgroup]) -> None:
    figure.set_size_inches(7, 0.9 + 0.19 * len(subgroups))
    axes = figure.subplots()
    groups = [one.calibration for one in subgroups]
    gaps = [
        np.subtract((one.observed.estimate, one.observed.low, one.observed.high), one.predicted)
        for one in groups
    ]
    gap, low, high = 100 * np.array(gaps).T
    rows = np.arange(len(groups))
    for row in rows[1:]:
        if subgroups[row].factor != subgroups[row - 1].factor:
            axes.axhline(row - 0.5, color=RULE, linewidth=0.6)
    axes.axvline(0, linestyle="--", linewidth=1, color=MUTED)
    axes.hlines(rows, low, high, color=BLUE, linewidth=1)
    axes.plot(gap, rows, "o", markersize=4, color=BLUE)
    axes.set_yticks(rows, [f"{one.factor}: {one.level}"[:LONGEST_LABEL] for one in subgroups])
    axes.set(ylim=(len(rows) - 0.5, -0.5), xlabel="Observed minus predicted survival (percentage points)")
