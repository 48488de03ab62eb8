"""When the request in hand arrived. Deadlines and waits count from then, however long it has queued."""

import datetime as dt
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from monitor.program.tables.base import now


@dataclass(frozen=True)
class Arrival:
    at: dt.datetime = field(default_factory=now)
    monotonic: float = field(default_factory=time.monotonic)


_current: ContextVar[Arrival | None] = ContextVar("arrival", default=None)


@contextmanager
def handling(arrival: Arrival) -> Iterator[None]:
    token = _current.set(arrival)
    try:
        yield
    finally:
        _current.reset(token)


def arrived() -> Arrival:
    """Outside a request, this moment."""
    return _current.get() or Arrival()
