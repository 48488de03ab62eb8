"""Step the time of day for this process alone. The machine's clock, and monotonic time, stay as they are."""

import datetime as dt
from contextlib import contextmanager
from types import SimpleNamespace
from unittest.mock import patch


@contextmanager
def stepped(offset):
    """`offset()` gives the seconds to add, for the product and for APScheduler."""

    class Stepped(dt.datetime):
        @classmethod
        def now(cls, tz=None):
            return dt.datetime.now(tz) + dt.timedelta(seconds=offset())

    with (
        patch("monitor.program.tables.base.dt", SimpleNamespace(datetime=Stepped, UTC=dt.UTC)),
        patch("apscheduler.schedulers.base.datetime", Stepped),
        patch("apscheduler.executors.base.datetime", Stepped),
    ):
        yield
