"""The process that `workers.long_jobs` starts. It holds its own leases, as any worker does."""

import logging
import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

from sqlalchemy.exc import OperationalError

from monitor.program.core import logs, work
from monitor.program.core.service import Service
from monitor.program.tables.operations import Queue
from workers import jobs
from workers.long_jobs import READY

log = logging.getLogger("workers.long_jobs_child")  # its `__name__` is "__main__"


def main() -> None:
    # systemd signals every process of a service. The parent ends this one, and then hands back its job.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    tell_parent = _line_to_parent()
    settings, log_level, linger_seconds, holder = pickle.load(sys.stdin.buffer)
    logs.start(log_level)
    service = Service(settings, prompt=tell_parent)
    prompted = threading.Event()
    prompted.set()
    threading.Thread(target=_follow_parent, args=(prompted,), name="parent", daemon=True).start()
    try:
        work.is_waiting(service, Queue.LONG)
    except OperationalError:
        log.exception("the database could not be reached")
        sys.exit(1)
    tell_parent(READY)
    while prompted.wait(linger_seconds):
        prompted.clear()
        try:
            jobs.drain(service, Queue.LONG, holder)
        except Exception:  # the database is away or full, and the parent will prompt again
            log.exception("long jobs could not be done")
    service.writer.dispose()


def _line_to_parent() -> Callable[[str], None]:
    """Takes standard output for itself. What a library prints goes to the log's stream."""
    to_parent = os.dup(sys.stdout.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    def tell(word: str) -> None:
        with suppress(BrokenPipeError):  # the parent has ended, and this process is about to
            os.write(to_parent, f"{word}\n".encode())

    return tell


def _follow_parent(prompted: threading.Event) -> None:
    """However the parent ends, the system closes its pipe. So no child is left behind."""
    while os.read(sys.stdin.fileno(), 1024):
        prompted.set()
    os._exit(0)


if __name__ == "__main__":
    main()
