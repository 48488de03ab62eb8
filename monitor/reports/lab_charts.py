"""A lab's history: its GEE coefficient by round, and the forest plot of its accuracy.

A publication draws these for every lab, and matplotlib's cost is per artist. So margins are fixed,
marks are drawn in bulk, and labels are plain text in place of ticks.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from monitor.analysis.columns import read_estimate
from monitor.analysis.trends.gee import SIGNIFICANCE
from monitor.analysis.trends.pooled import MARGINS
from monitor.documents.figures import BLUE, INK, RED, RULE, svg_chart
from monitor.documents.plot_area import PlotArea
from monitor.wording import percent

if TYPE_CHECKING:
    from matplotlib.figure import Figure

WIDTH = 7.0
MOST_LABELS = 14
MOST_FOREST_ROWS = 60
LONGEST_LABEL = 22

HISTORY_KEY = (
    "Below the line the lab called fewer cores positive than the reference (under-staining), and above it "
    "more (over-staining). Bars are 95% intervals, and a filled diamond marks a flagged round."
)


@svg_chart
def history_chart(figure: "Figure", markers: Mapping[str, pd.DataFrame]) -> None:
    """`markers` gives one lab's rows of each marker's `results`. Each cut-off gets a plot."""
    series = _series(markers)
    columns = min(len(series), 2) or 1
    rows = -(-len(series) // columns) or 1
    slanted = any(len(name) > 3 for one in series.values() for name in one["round"])
    below = 0.85 if slanted else 0.5
    height = rows * (2.2 + below)
    _fix_size(figure, height)
    ends = np.abs([end for one in series.values() for end in (*one["gee_low"], *one["gee_high"])])
    reach = float(np.clip(np.ceil(2 * ends[np.isfinite(ends)].max(initial=0)) / 2, 1, 4))
    for place, (title, one) in enumerate(series.items()):
        row, column = divmod(place, columns)
        span = (WIDTH - 0.3) / columns
        box = 0.75 + column * span, (rows - 1 - row) * (2.2 + below) + below, span - 0.55, 1.9
        area = PlotArea(figure, box, (-0.6, len(one) - 0.4), (-1.08 * reach, 1.08 * reach))
        area.title(title)
        _draw_history(area, one, reach, slanted)
        if column == 0:
            words = "← under  ·  staining  ·  over →"
            area.label(area.across(-0.5 / box[2]), 0, words, INK, rotation=90, ha="right")


def history_notes(markers: Mapping[str, pd.DataFrame]) -> list[str]:
    """Sentences for the points of `history_chart` that are not what they seem."""
    notes = []
    for title, rows in _series(markers).items():
        significant, flagged, differs = rows["gee_p"] <= SIGNIFICANCE, rows["flagged"], rows["differs"]
        for applies, note in (
            (rows["gee"] == -np.inf, "every core was called negative, so the point lies off the scale"),
            (rows["gee"] == np.inf, "every core was called positive, so the point lies off the scale"),
            (rows["gee"].isna() & (rows["reported"] > 0), "no coefficient could be estimated"),
            (
                significant & ~differs & ~flagged,
                "the interval misses zero, but no graded core was wrong that way, so there is no flag",
            ),
            (
                differs & ~flagged,
                "the interval misses zero, but the round was educational, or just short of a flag then",
            ),
        ):
            if applies.any():
                named = "round" if applies.sum() == 1 else "rounds"
                notes.append(f"{title}, {named} {', '.join(rows['round'][applies])}: {note}.")
    return notes


def _series(markers: Mapping[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    series = {}
    for marker, rows in markers.items():
        cutoffs = list(dict.fromkeys(rows["cutoff"]))
        if len(cutoffs) == 1:
            series[marker] = rows
        else:
            series |= {f"{marker} ({cutoff})": rows[rows["cutoff"] == cutoff] for cutoff in cutoffs}
    return series


def _draw_history(area: PlotArea, rows: pd.DataFrame, reach: float, slanted: bool) -> None:
    b, low, high, flagged = (rows[name].to_numpy() for name in ("gee", "gee_low", "gee_high", "flagged"))
    x, right = np.arange(len(rows)), len(rows) - 0.4
    area.lines([-0.6] * 2, [-reach, reach], [right] * 2, [-reach, reach], color=RULE, linewidth=0.6)
    area.lines([-0.6], [0], [right], [0], color=INK, linewidth=0.8)
    for chosen, colour, shape, fill in ((~flagged, BLUE, "o", "white"), (flagged, RED, "D", RED)):
        area.lines(x[chosen], low[chosen], x[chosen], high[chosen], color=colour)
        for marker, drawn in ((shape, np.abs(b) <= reach), ("v", b < -reach), ("^", b > reach)):
            area.points(x[chosen & drawn], b[chosen & drawn].clip(-reach, reach), marker, colour, fill)
    for y in (-reach, 0, reach):
        area.label(area.across(-0.02), y, f"{y:+g}".replace("-", "−") if y else "0", ha="right")
    slant = {"rotation": 35, "rotation_mode": "anchor", "ha": "right"} if slanted else {"ha": "center"}
    names = rows["round"].tolist()
    for place in x[:: -max(-(-len(x) // MOST_LABELS), 1)]:
        area.label(place, area.up(-0.06), _short(names[place], 14), **slant)
    if not slanted:
        area.label(area.across(0.5), area.up(-0.17), "Round", ha="center")


@svg_chart
def forest_chart(figure: "Figure", rounds: pd.DataFrame, pooled: Mapping[str, Any]) -> None:
    """`rounds` are one lab's `results` at one cut-off, and `pooled` is its row of `labs`."""
    rounds, target = rounds.iloc[-MOST_FOREST_ROWS:], pooled["target"]
    y, height = np.arange(len(rounds)), 0.2 * (len(rounds) + 2)
    _fix_size(figure, height + 0.65)
    names = [*map(_short, rounds["round"]), "Pooled"]
    margin = 0.25 + 0.07 * max(map(len, names))
    width = (WIDTH - margin - 0.6) / 2
    lowest = np.nanmin(
        [target - 0.1, *(x for name in MARGINS for x in (*rounds[f"{name}_low"], pooled[f"{name}_low"]))]
    )
    ticks = np.linspace(0, 1, 5) if lowest < 0.4 else np.arange(np.floor(10 * lowest), 11) / 10
    for column, name in enumerate(MARGINS):
        overall = read_estimate(pooled, name)
        title = name.capitalize() + (
            f": {accuracy(overall.estimate)} pooled" if overall.estimate >= 0 else ""
        )
        bottom, foot = len(y) + 1.2, len(y) + 0.4
        box = margin + column * (width + 0.35), 0.35, width, height
        area = PlotArea(figure, box, (ticks[0] - 0.01, 1.015), (bottom, -0.8))
        area.title(title)
        area.lines(ticks, [-0.8] * len(ticks), ticks, [bottom] * len(ticks), color=RULE, linewidth=0.6)
        area.lines([target], [-0.8], [target], [bottom], color=INK, linewidth=0.8, linestyle="--")
        area.lines(rounds[f"{name}_low"], y, rounds[f"{name}_high"], y, color=BLUE)
        area.points(rounds[name].to_numpy(), y, "s", BLUE, BLUE)
        corners = [overall.low, overall.estimate, overall.high, overall.estimate]
        area.polygon(corners, foot + np.array([0, 0.4, 0, -0.4]), INK)
        for tick in ticks:
            area.label(tick, bottom + 0.7, f"{tick:.0%}", ha="center")
        if column == 0:
            for place, label in zip([*y, foot], names, strict=True):
                area.label(area.across(-0.03), place, label, ha="right")


def accuracy(share: float) -> str:
    """A lab that made errors is never shown as 100%."""
    return ">99.9%" if 0.999 < share < 1 else percent(share)


def _fix_size(figure: "Figure", height: float) -> None:
    figure.set_layout_engine(None)
    figure.set_size_inches(WIDTH, height)


def _short(label: str, longest: int = LONGEST_LABEL) -> str:
    return label if len(label) <= longest else label[: longest - 1] + "…"
