"""A rectangle of a matplotlib figure to draw in. Unlike an Axes, it builds no ticks or spines to hide."""

from typing import TYPE_CHECKING, Any

import numpy as np

from monitor.documents.figures import MUTED

if TYPE_CHECKING:
    from matplotlib.figure import Figure

AxisRange = tuple[float, float]


class PlotArea:
    """`inches` is its left, bottom, width and height. `x` and `y` are the data's values at its edges."""

    def __init__(
        self, figure: "Figure", inches: tuple[float, float, float, float], x: AxisRange, y: AxisRange
    ) -> None:
        from matplotlib.transforms import Bbox, TransformedBbox

        self.figure, self.inches, self.x, self.y = figure, inches, x, y
        self._edges = TransformedBbox(Bbox.from_bounds(*inches), figure.dpi_scale_trans)

    def across(self, share: float) -> float:
        """The x at this share of the width."""
        return self.x[0] + share * (self.x[1] - self.x[0])

    def up(self, share: float) -> float:
        """The y at this share of the height."""
        return self.y[0] + share * (self.y[1] - self.y[0])

    def title(self, text: str) -> None:
        self._text(self.across(0), self.up(1 + 0.08 / self.inches[3]), text, size=10, weight="bold")

    def label(self, x: float, y: float, text: str, color: str = MUTED, **style: Any) -> None:
        self._text(x, y, text, color=color, size=8, va="center", **style)

    def lines(self, x0: Any, y0: Any, x1: Any, y1: Any, **style: Any) -> None:
        """Many segments as one line, broken by NaN, and cut off at the edges."""
        if len(x0):
            gaps = np.full(len(x0), np.nan)
            x, y = (np.column_stack([*ends, gaps]).ravel() for ends in ((x0, x1), (y0, y1)))
            self._line(x, y, clip_box=self._edges, **style)

    def points(self, x: Any, y: Any, marker: str, edge: str, fill: str) -> None:
        if len(x):
            size = 8 if marker in "v^" else 4.5
            self._line(x, y, marker=marker, linestyle="", color=edge, mfc=fill, ms=size, zorder=3)

    def polygon(self, x: Any, y: Any, color: str) -> None:
        from matplotlib.patches import Polygon

        corners, scale = np.column_stack(self._in_inches(x, y)), self.figure.dpi_scale_trans
        self.figure.add_artist(Polygon(corners, color=color, zorder=3, transform=scale, clip_box=self._edges))

    def _line(self, x: Any, y: Any, **style: Any) -> None:
        from matplotlib.lines import Line2D

        self.figure.add_artist(Line2D(*self._in_inches(x, y), transform=self.figure.dpi_scale_trans, **style))

    def _text(self, x: float, y: float, text: str, **style: Any) -> None:
        left, bottom = map(float, self._in_inches(x, y))
        self.figure.text(left, bottom, text, transform=self.figure.dpi_scale_trans, **style)

    def _in_inches(self, x: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
        left, bottom, width, height = self.inches
        return (
            left + width * (np.asarray(x) - self.x[0]) / (self.x[1] - self.x[0]),
            bottom + height * (np.asarray(y) - self.y[0]) / (self.y[1] - self.y[0]),
        )
