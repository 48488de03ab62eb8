"""One year's funnel: each lab's adjusted rate against its number of patients. For staff alone."""

from collections.abc import Collection
from typing import TYPE_CHECKING, Any

import pandas as pd

from monitor.documents.figures import BLUE, INK, MUTED, ORANGE, RED, WIDTH, svg_chart
from monitor.documents.rows import as_tuples

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

HEIGHT = 3.8  # inches
MOST_LABELS = 20
LONGEST_LABEL = 14
CROWD = 150  # labs; more are drawn smaller
SIZE = "adjusted_tested"
SHORTEST_LINE = 1.2  # the largest lab over the smallest, under which the limits are marked at each lab
PATIENT_TICKS = [first * 10**power for power in range(8) for first in (1, 2, 5)]
LETTER_WIDTH, LINE_HEIGHT = 5.5, 8.0  # points, of a label


def is_outside(funnel: pd.DataFrame, limits: str = "998") -> pd.Series:
    """`limits` is "95" or "998"."""
    return (funnel["adjusted"] < funnel[f"low_{limits}"]) | (funnel["adjusted"] > funnel[f"high_{limits}"])


@svg_chart
def funnel_chart(
    figure: "Figure", funnel: pd.DataFrame, marker: str, flagged: Collection[str], width: float = WIDTH
) -> None:
    """`funnel` holds one year's rows, at least one, and `flagged` the labs that were flagged in it."""
    figure.set_size_inches(width, HEIGHT)
    axes = figure.subplots()
    funnel = funnel.sort_values(SIZE, kind="stable")
    is_flagged = funnel["lab"].isin(flagged)
    is_stray = is_outside(funnel) & ~is_flagged
    is_crowded = len(funnel) > CROWD

    _draw_limits(axes, funnel)
    for chosen, shape, colour, size, label in (
        (~is_flagged & ~is_stray, "o", BLUE, 2 if is_crowded else 4, "A lab"),
        (is_stray, "s", ORANGE, 3.5 if is_crowded else 4.5, "Outside, not flagged"),
        (is_flagged, "D", RED, 3.5 if is_crowded else 5, "Flagged in the year"),
    ):
        if chosen.any():
            labs = funnel[chosen]
            axes.plot(labs[SIZE], labs["adjusted"], shape, color=colour, ms=size, mew=0, label=label)
    _label_axes(axes, funnel, marker, most=int(1.5 * width))
    figure.legend(loc="outside lower center", ncols=3 if width >= WIDTH else 2, fontsize=8)
    figure.draw_without_rendering()  # names are placed where there is room, so the layout comes first
    _name_labs(axes, pd.concat([_farthest_first(funnel[chosen]) for chosen in (is_flagged, is_stray)]))


def _draw_limits(axes: "Axes", funnel: pd.DataFrame) -> None:
    """Through every lab's own limits. They would zigzag with case mix, were its patients not adjusted too."""
    size = funnel[SIZE]
    ends: dict[str, Any] = {"marker": "_", "ms": 8} if size.max() < SHORTEST_LINE * size.min() else {}
    axes.axhline(funnel["target"].median(), color=MUTED, lw=0.8, label="Expected")
    for limits, dashes, label in (("95", ":", "95% limits"), ("998", "--", "99.8% limits")):
        axes.plot(size, funnel[f"low_{limits}"], color=INK, lw=0.8, ls=dashes, label=label, **ends)
        axes.plot(size, funnel[f"high_{limits}"], color=INK, lw=0.8, ls=dashes, **ends)


def _label_axes(axes: "Axes", funnel: pd.DataFrame, marker: str, most: int) -> None:
    from matplotlib.ticker import PercentFormatter

    fewest = funnel[SIZE].min() / 1.6
    largest = funnel[SIZE].max() * 1.6
    ticks = [tick for tick in PATIENT_TICKS if fewest <= tick <= largest]
    ticks = ticks[:: -(-len(ticks) // most)]
    axes.set_xscale("log")
    axes.minorticks_off()
    axes.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
    axes.set(xlim=(fewest, largest), xlabel="Patients in the year, adjusted for case mix")
    axes.set_ylabel(f"{marker}-positive, adjusted for case mix")
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.locator_params(axis="y", steps=[1, 2, 5, 10])
    axes.tick_params(labelsize=8)


def _farthest_first(labs: pd.DataFrame) -> pd.DataFrame:
    distance = (labs["adjusted"] - labs["target"]).abs() / (labs["high_998"] - labs["low_998"])
    return labs.loc[distance.sort_values(ascending=False, kind="stable").index]


def _name_labs(axes: "Axes", labs: pd.DataFrame) -> None:
    """A name that would cover another name, or one of these labs, is left to the table."""
    from matplotlib.transforms import Bbox

    to_points = 72 / axes.figure.dpi
    right_edge = axes.bbox.x1 * to_points
    points = axes.transData.transform(labs[[SIZE, "adjusted"]].to_numpy()) * to_points
    taken = [Bbox.from_bounds(x - 2, y - 2, 4, 4) for x, y in points]
    named = as_tuples(labs.iloc[:MOST_LABELS], "lab", SIZE, "adjusted")
    for (lab, tested, adjusted), (x, y) in zip(named, points, strict=False):
        name = lab if len(lab) <= LONGEST_LABEL else f"…{lab[1 - LONGEST_LABEL :]}"
        length = LETTER_WIDTH * len(name)
        for offset in ((5, -3), (-5 - length, -3), (-length / 2, -12), (-length / 2, 6)):
            box = Bbox.from_bounds(x + offset[0], y + offset[1], length, LINE_HEIGHT)
            if box.x1 <= right_edge and not box.count_overlaps(taken):
                taken.append(box)
                axes.annotate(
                    name, (tested, adjusted), offset, textcoords="offset points", size=8, in_layout=False
                )
                break
