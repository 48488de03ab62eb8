"""Stainwatch from Python. These names are the whole public interface.

Each function takes a path or a DataFrame, and raises `InputError` for input that it cannot use.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from monitor.errors import InputError

if TYPE_CHECKING:
    from stainwatch.api.calibration import calibrate
    from stainwatch.api.labs import analyze, meta
    from stainwatch.api.marker_panels import audit, platforms, select
    from stainwatch.api.planning import plan, simulate
    from stainwatch.api.prognosis import predict, prognosis

__all__ = [
    "InputError",
    "analyze",
    "audit",
    "calibrate",
    "meta",
    "plan",
    "platforms",
    "predict",
    "prognosis",
    "select",
    "simulate",
]

# Loaded on first use: pandas and SciPy would add a second to every command.
_MODULES = {
    "analyze": "labs",
    "audit": "marker_panels",
    "calibrate": "calibration",
    "meta": "labs",
    "plan": "planning",
    "platforms": "marker_panels",
    "predict": "prognosis",
    "prognosis": "prognosis",
    "select": "marker_panels",
    "simulate": "planning",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'stainwatch' has no attribute {name!r}")
    return getattr(import_module(f"stainwatch.api.{_MODULES[name]}"), name)
