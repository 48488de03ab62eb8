"""Spare the garbage collector work that would find nothing."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collecting_seldom() -> Iterator[None]:
    """Imports and results make many objects and little garbage. Scanning them takes a seventh of a run."""
    usual = gc.get_threshold()
    gc.set_threshold(50_000)
    try:
        yield
    finally:
        gc.freeze()  # so that they are not scanned later, or at exit
        gc.set_threshold(*usual)
