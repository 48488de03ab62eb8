"""Charts of a lab's drift and calibration, and of the rounds' quality.

The first two are drawn for every lab, so their margins are fixed: laying out doubles the time.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from monitor.documents.figures import BLUE, INK, MUTED, ORANGE, RED, RULE, svg_chart

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

REACH = 3  # thresholds; evidence beyond this is drawn at the edge
MOST_LABELS, LONGEST_LABEL = 14, 14
PERCENTS = (0, 25, 50, 75, 100)


@svg_chart
def drift_chart(figure: "Figure", track: pd.DataFrame, words: tuple[str, str]) -> None:
    """`track` is one lab's rows of `drift` at one cut-off, whose two sides are `words`."""
    rounds, evidence = track["round"].tolist(), track["evidence"].to_numpy().clip(-REACH, REACH)
    axes = _fixed_axes(figure, 3.0, left=0.15, bottom=0.27 if _slanted(rounds) else 0.15)
    x, flagged = np.arange(len(rounds)), track["kind"].notna().to_numpy()
    axes.axhspan(-1, 1, color=RULE, alpha=0.4, lw=0)
    axes.hlines([-1, 1], -0.5, len(x) - 0.5, color=RED, lw=1, ls="--")
    axes.plot(x, evidence, "o-", color=BLUE, mfc="white", ms=4, lw=1.2)
    axes.plot(x[flagged], evidence[flagged], "D", color=RED, ms=6)
    if flagged.any() and (since := track["since"][flagged].iloc[-1]) in rounds:
        at = rounds.index(since) - 0.4
        axes.axvline(at, color=INK, lw=0.8, ls=":")
        height = -np.sign(evidence[flagged][-1]) * (REACH - 0.5)
        offset, side = (-4, "right") if at > len(x) / 2 else (4, "left")
        axes.annotate("likely onset", (at, height), (offset, 0), textcoords="offset points", ha=side)
    labels = [f"More often\n{words[0]}", "Limit", "Like its peers", "Limit", f"More often\n{words[1]}"]
    axes.set_yticks([0.6 - REACH, -1, 0, 1, REACH - 0.6], labels)
    axes.tick_params(axis="y", length=0)
    axes.set_ylim(-REACH - 0.25, REACH + 0.25)
    _label_rounds(axes, rounds)


@svg_chart
def calibration_chart(figure: "Figure", curve: pd.DataFrame, line: pd.Series, positive: str) -> None:
    """One lab's rows of `lab_curves`, and its row of `lab_calibration`."""
    axes = _fixed_axes(figure, 3.2, left=0.1, bottom=0.15, right=0.62)
    axes.plot([0, 100], [0, 100], color=MUTED, lw=0.8, ls="--", label="Same as its peers")
    intercept, slope = line["slope_intercept"], line["slope"]
    if pd.isna(slope):
        intercept, slope = line["intercept"], 1
    if pd.notna(intercept):
        rate = expit(np.linspace(-6, 6, 49))
        axes.plot(
            100 * rate, 100 * expit(intercept + slope * logit(rate)), color=ORANGE, label="Fitted curve"
        )
    peers, called, low, high = 100 * curve[["peers", "called", "called_low", "called_high"]].to_numpy().T
    axes.vlines(peers, low, high, color=BLUE, lw=1)
    axes.plot(peers, called, "o", color=BLUE, ms=5, label="This lab, with 95% intervals")
    axes.set(xlim=(-3, 103), ylim=(-3, 103), xticks=PERCENTS, yticks=PERCENTS)
    axes.set(xlabel=f"Peers that called the core {positive} (%)", ylabel=f"Called {positive} by this lab (%)")
    axes.legend(loc="upper left", bbox_to_anchor=(1.03, 1))


@svg_chart
def quality_chart(figure: "Figure", quality: pd.DataFrame) -> None:
    """`quality` is the rows of `round_quality` at one cut-off."""
    axes, x = figure.subplots(), np.arange(len(quality))
    axes.plot(x, 100 * quality["labs_uninterpretable"], "o-", ms=4, label="Labs")
    if quality["reference_uninterpretable"].notna().any():
        axes.plot(x, 100 * quality["reference_uninterpretable"], "s--", ms=4, label="Reference")
    axes.set(ylabel="Uninterpretable (%)", ylim=(0, max(axes.get_ylim()[1], 5)))
    axes.grid(axis="y")
    figure.legend(loc="outside upper right", ncols=2)
    _label_rounds(axes, quality["round"].tolist())


def _fixed_axes(figure: "Figure", height: float, left: float, bottom: float, right: float = 0.98) -> "Axes":
    figure.set_layout_engine(None)
    figure.set_figheight(height)
    return figure.add_axes((left, bottom, right - left, 0.97 - bottom))


def _slanted(rounds: Sequence[str]) -> bool:
    return max(map(len, rounds)) * min(len(rounds), MOST_LABELS) > 60


def _label_rounds(axes: "Axes", rounds: Sequence[str]) -> None:
    shown = range(len(rounds) - 1, -1, -len(rounds) // MOST_LABELS)
    names = [name if len(name) <= LONGEST_LABEL else f"…{name[1 - LONGEST_LABEL :]}" for name in rounds]
    slant: dict[str, Any] = {"rotation": 25, "ha": "right"} if _slanted(rounds) else {}
    axes.set_xticks(shown, [names[place] for place in shown], **slant)
    axes.set(xlabel="Round", xlim=(-0.5, len(rounds) - 0.5))
