"""Both workers and the scheduler, as threads of the web server's process."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from monitor.program.core.service import Service
from monitor.program.tables.operations import Queue
from workers.scheduler import run_scheduler
from workers.worker import run_worker

log = logging.getLogger(__name__)


@contextmanager
def running_embedded(service: Service) -> Iterator[None]:
    """Work that is cut off at exit is still pending, and runs after the next start."""
    stopping = threading.Event()
    for queue in Queue:
        worker = threading.Thread(
            target=_keep_working, args=(service, queue, stopping), name=queue.value, daemon=True
        )
        worker.start()
    scheduler = threading.Thread(
        target=run_scheduler, args=(service, stopping), name="scheduler", daemon=True
    )
    scheduler.start()
    try:
        yield
    finally:
        stopping.set()
        scheduler.join()


def _keep_working(service: Service, queue: Queue, stopping: threading.Event) -> None:
    """Nothing else would restart a thread, and the site would go on taking results and raise no alert."""
    while True:
        try:
            run_worker(service, queue)
        except BaseException:  # a library's sys.exit or a Rust panic is no Exception
            log.exception("a worker crashed", extra={"queue": queue})
        if stopping.wait(service.settings.poll_seconds):
            return
        log.error("a worker stopped, and is started again", extra={"queue": queue})
