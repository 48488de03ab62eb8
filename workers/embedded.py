"""Both workers and the scheduler, as threads of the web server's process. Long jobs run in its child."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

from monitor.program.core import work
from monitor.program.core.service import Service
from monitor.program.tables.operations import Queue
from workers import jobs
from workers.long_jobs import running_long_jobs
from workers.scheduler import run_scheduler
from workers.worker import run_background_worker, run_refit_worker

log = logging.getLogger(__name__)


@contextmanager
def running_embedded(service: Service) -> Iterator[None]:
    """Work that is cut off at exit is handed back, and runs after the next start."""
    stopping = threading.Event()
    holder = work.new_holder()
    with ExitStack() as stack:
        stack.callback(jobs.hand_back, service, holder)  # last, so that the threads have no time to take more
        prompt_long_jobs = stack.enter_context(running_long_jobs(service))
        workers = {
            Queue.REFITS: partial(run_refit_worker, service, holder),
            Queue.BACKGROUND: partial(run_background_worker, service, holder, prompt_long_jobs),
        }
        for queue, run in workers.items():
            arguments = (service, queue, run, stopping)
            threading.Thread(target=_keep_working, args=arguments, name=queue.value, daemon=True).start()
        scheduler = threading.Thread(
            target=run_scheduler, args=(service, stopping), name="scheduler", daemon=True
        )
        scheduler.start()
        try:
            yield
        finally:
            stopping.set()
            scheduler.join()


def _keep_working(service: Service, queue: Queue, run: Callable[[], int], stopping: threading.Event) -> None:
    """Nothing else would restart a thread, and the site would go on taking results and raise no alert."""
    while True:
        try:
            run()
        except BaseException:  # a library's sys.exit or a Rust panic is no Exception
            log.exception("a worker crashed", extra={"queue": queue})
        if stopping.wait(service.settings.poll_seconds):
            return
        log.error("a worker stopped, and is started again", extra={"queue": queue})
