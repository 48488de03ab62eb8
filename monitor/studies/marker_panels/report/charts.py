"""Charts of a panel's validation, of an audit, and of two platforms."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from sklearn.metrics import roc_curve

from monitor.documents.figures import BLUE, INK, MUTED, ORANGE, RULE, svg_chart
from monitor.studies.marker_panels.claim_audit import AuditResult
from monitor.studies.marker_panels.platforms import LEVEL, PlatformsResult
from monitor.studies.marker_panels.run import MarkerPanelResult

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_POINTS = 1500
LONGEST_LABEL = 30


@svg_chart
def validation_chart(figure: "Figure", result: MarkerPanelResult) -> None:
    roc, shuffles = figure.subplots(1, 2, width_ratios=(1, 1.4))
    roc.plot([0, 100], [0, 100], color=RULE, linewidth=1)
    roc.plot(*_roc(result.scores), color=BLUE, label="Cross-validation", clip_on=False)
    if result.held_out and result.held_out.scores["outcome"].nunique() == 2:
        roc.plot(*_roc(result.held_out.scores), "--", color=ORANGE, label="Held-out set", clip_on=False)
    roc.set(title="ROC curve", xlabel="False positives (%)", ylabel="Sensitivity (%)")
    roc.set(xlim=(0, 100), ylim=(0, 100))
    roc.legend(loc="lower right")
    shuffles.hist(result.null_aucs, np.linspace(0, 1, 41), color=RULE, edgecolor=MUTED, label="Shuffled")
    shuffles.axvline(result.performance.auc.estimate, color=BLUE, linewidth=2, label="Real", clip_on=False)
    shuffles.set(title="Real against shuffled outcomes", xlabel="AUC", ylabel="Shuffles", xlim=(0, 1))
    shuffles.legend(loc="upper left")


def _roc(scores: pd.DataFrame) -> np.ndarray:
    return 100 * np.array(roc_curve(scores["outcome"], scores["score"])[:2])


@svg_chart
def audit_chart(figure: "Figure", result: AuditResult) -> None:
    axes, shares = figure.subplots(), 100 * result.distribution
    edges = 100 * (np.arange(result.study.test + 2) - 0.5) / result.study.test
    axes.stairs(shares["best"], edges, fill=True, color=ORANGE, alpha=0.7, label="The best model")
    axes.stairs(shares["single"], edges, color=BLUE, linewidth=1.5, label="A model named beforehand")
    if result.claimed is not None:
        axes.axvline(100 * result.claimed, color=INK, linestyle="--", label="The claim", clip_on=False)
    axes.set(xlabel="Accuracy on the test set (%)", ylabel="Studies on noise (%)", xlim=(0, 100))
    axes.legend(loc="upper left")


@svg_chart
def platforms_chart(figure: "Figure", result: PlatformsResult) -> None:
    spread, effects = figure.subplots(1, 2)
    markers = result.markers
    spread.hist(markers["correlation"].dropna(), np.linspace(-1, 1, 41), color=BLUE)
    spread.set(title="Correlation between the platforms", xlabel="Correlation", ylabel="Markers")
    spread.locator_params(axis="y", integer=True)
    effects.axline((0, 0), slope=1, color=MUTED, linestyle="--", linewidth=1)
    differs = markers["p_holm"] < LEVEL
    for rows, style, label in ((~differs, ".", "No difference shown"), (differs, "x", "Differs")):
        shown = markers[rows][:: 1 + rows.sum() // MOST_POINTS]
        effects.plot(shown["effect_first"], shown["effect_second"], style, label=label)
    first, second = (name[:LONGEST_LABEL] for name in result.platforms)
    effects.set(title="Difference between the outcomes, in SDs", xlabel=first, ylabel=second)
    effects.legend()
