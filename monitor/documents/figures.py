"""The look that all charts share."""

import io
import threading
from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Concatenate, ParamSpec

if TYPE_CHECKING:
    from matplotlib.figure import Figure

INK, MUTED, RULE = "#1d2733", "#566273", "#d5dbe3"
BLUE, ORANGE, GREEN, RED = "#1f5f99", "#b45309", "#1b6e4b", "#b3261e"

STYLE = {
    "font.family": ["DejaVu Sans", "sans-serif"],
    "font.size": 9,
    "text.color": INK,
    "text.parse_math": False,  # a "$" in a lab's name is text
    "axes.edgecolor": MUTED,
    "axes.labelcolor": INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.prop_cycle": f"cycler(color={[BLUE, ORANGE, GREEN, RED, MUTED]})",
    "grid.color": RULE,
    "legend.frameon": False,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "svg.fonttype": "none",
    "svg.hashsalt": "stainwatch",  # the same data gives the same bytes
}

P = ParamSpec("P")
_drawing = threading.Lock()  # matplotlib's settings are global, and requests share a process


def svg_chart(draw: Callable[Concatenate["Figure", P], None]) -> Callable[P, str]:
    """Turn `draw(figure, ...)` into a function of the remaining arguments that returns SVG."""

    @wraps(draw)
    def render(*args: P.args, **kwargs: P.kwargs) -> str:
        # Loaded here because it takes most of a second, and most commands draw nothing.
        import matplotlib
        from matplotlib.figure import Figure

        svg = io.StringIO()
        with _drawing, matplotlib.rc_context(STYLE):  # type: ignore[arg-type]
            figure = Figure(figsize=(7, 3.2), layout="constrained")
            draw(figure, *args, **kwargs)
            figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
        return svg.getvalue()

    return render
