"""Let a command tidy up when it is told to stop."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

STOP_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
KILLED_BY_SIGNAL = 128  # a shell reports this plus the signal's number


@contextmanager
def unwinding_on_stop(*, is_failure: bool = True) -> Iterator[None]:
    """By default these signals end Python at once, without running any `finally`.

    For a service, which has no other way to end, being stopped is no failure.
    """

    def unwind(number: int, _frame: object) -> None:
        raise SystemExit(KILLED_BY_SIGNAL + number if is_failure else 0)

    # One that is ignored, as under nohup, stays so.
    fatal = [number for number in STOP_SIGNALS if signal.getsignal(number) == signal.SIG_DFL]
    for number in fatal:
        signal.signal(number, unwind)
    try:
        yield
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)
