"""Hazard ratios, baselines, survival and a patient's risk."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from monitor.documents.figures import BLUE, GREEN, INK, MUTED, ORANGE, svg_chart
from monitor.stats.estimate import Estimate
from monitor.studies.factors import term_label
from monitor.studies.prognosis.report.wording import KIND_LABELS, time_axis

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

LONGEST_LABEL = 36
LINES = ((BLUE, "-"), (ORANGE, "--"), (GREEN, ":"))


@svg_chart
def hazard_ratio_chart(figure: "Figure", models: Mapping[str, Mapping[str, Estimate]]) -> None:
    terms = list(next(iter(models.values())))
    figure.set_size_inches(7, 1.2 + 0.34 * len(terms))
    axes = figure.subplots()
    styles = zip((-0.22, 0, 0.22), (BLUE, ORANGE, MUTED), "os^", strict=True)
    for (name, effects), (offset, colour, mark) in zip(models.items(), styles, strict=True):
        ratio, low, high = np.exp([(one.estimate, one.low, one.high) for one in effects.values()]).T
        rows = np.arange(len(terms)) + offset
        axes.hlines(rows, low, high, color=colour, linewidth=1)
        axes.plot(ratio, rows, mark, color=colour, markersize=4, label=name)
    axes.axvline(1, linestyle="--", linewidth=1, color=MUTED)
    axes.set_yticks(range(len(terms)), [term_label(term)[:LONGEST_LABEL] for term in terms])
    axes.plot([0.5, 2], [0, 0], alpha=0)  # gives the axis a range even if no term has a ratio
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set(ylim=(len(terms) - 0.5, -0.5), xlabel="Hazard ratio")
    figure.legend(loc="outside upper center", ncols=3)


@svg_chart
def baseline_chart(figure: "Figure", curves: pd.DataFrame, unit: str | None, gap_time: bool) -> None:
    figure.set_size_inches(7, 2.8)
    for axes, event, colour in zip(
        figure.subplots(1, 2), ("recurrence", "death"), (BLUE, ORANGE), strict=True
    ):
        time, *hazard = _curve(curves, f"{event}_baseline")
        _band(axes, time, np.exp(-np.array(hazard)), colour)
        clock = time_axis(unit) + (" or the last recurrence" if gap_time and event == "recurrence" else "")
        title = "Free of recurrence" if event == "recurrence" else "Alive"
        axes.set(title=title, xlabel=clock, ylabel="%", xlim=(0, None), ylim=(0, 100))


@svg_chart
def survival_chart(figure: "Figure", curves: pd.DataFrame, unit: str | None) -> None:
    axes = figure.subplots()
    time, *observed = _curve(curves, "kaplan_meier")
    _band(axes, time, np.array(observed), INK, label="Kaplan-Meier")
    time, modelled, *_ = _curve(curves, "model_survival")
    axes.plot(time, 100 * modelled, "--", color=ORANGE, label="Joint model, averaged over the cohort")
    axes.set(xlabel=time_axis(unit), ylabel="Alive (%)", xlim=(0, None), ylim=(0, 100))
    axes.legend(loc="lower left")


@svg_chart
def risk_chart(
    figure: "Figure",
    times: np.ndarray,
    risks: Mapping[Any, np.ndarray],
    recurrences: Sequence[float] | np.ndarray,
    unit: str | None,
    label: str,
) -> None:
    # Drawn while a user waits, and working out a layout would double the time.
    figure.set_layout_engine(None)
    axes = figure.add_axes((0.09, 0.15, 0.88, 0.74))
    axes.locator_params(nbins=5)
    for (kind, risk), (colour, dashes) in zip(risks.items(), LINES, strict=True):
        _band(axes, times, risk, colour, label=KIND_LABELS[kind], linestyle=dashes)
    if len(recurrences):
        axes.plot(recurrences, np.zeros(len(recurrences)), "^", color=INK, clip_on=False, label="Recurrence")
    axes.set(xlabel=time_axis(unit), ylabel=label, xlim=(times[0], times[-1]), ylim=(0, None))
    axes.set_ylim(top=min(100, axes.get_ylim()[1]))
    figure.legend(loc="upper center", ncols=4, columnspacing=1, handletextpad=0.5, fontsize=8)


def _curve(curves: pd.DataFrame, name: str) -> np.ndarray:
    return curves.loc[curves["curve"] == name, ["time", "estimate", "low", "high"]].to_numpy(float).T


def _band(axes: "Axes", times: np.ndarray, shares: np.ndarray, colour: str, **line: Any) -> None:
    estimate, low, high = 100 * shares
    axes.fill_between(times, low, high, color=colour, alpha=0.12, linewidth=0)
    axes.plot(times, estimate, color=colour, **line)
