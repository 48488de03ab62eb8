"""The two kinds of Celery worker. Each does one piece of a queue's work at a time; start more to do more."""

import gc
import logging
import threading
from collections.abc import Callable
from functools import partial
from pkgutil import resolve_name

from monitor.program.core import work
from monitor.program.core.service import Service
from monitor.program.tables.operations import Queue
from workers import jobs
from workers.celery_app import Answers, create_worker_app
from workers.long_jobs import running_long_jobs

log = logging.getLogger(__name__)


def run_worker(service: Service, queue: Queue) -> int:
    """As a process of its own. The background worker sees to the long queue too."""
    holder = work.new_holder()
    try:
        if queue == Queue.REFITS:
            # A refit makes many objects, and few that only a collection can free.
            gc.set_threshold(50_000)
            return _off_main_thread(partial(run_refit_worker, service, holder))
        with running_long_jobs(service) as prompt_long_jobs:
            return _off_main_thread(partial(run_background_worker, service, holder, prompt_long_jobs))
    except (SystemExit, KeyboardInterrupt):  # not after a crash, which counts against the work
        jobs.hand_back(service, holder)
        raise


def _off_main_thread(run: Callable[[], int]) -> int:
    """A signal to stop is raised in the main thread. Inside a task, Celery would take it for a failure."""
    exit_codes: list[int] = []
    thread = threading.Thread(target=lambda: exit_codes.append(run()), name="worker", daemon=True)
    thread.start()
    thread.join()
    return exit_codes[0] if exit_codes else 1


def run_refit_worker(service: Service, holder: str) -> int:
    for kind in work.REFITS:  # now, so that the first alert does not wait for pandas to load
        resolve_name(jobs.HANDLERS[kind])
    gc.freeze()  # a full collection would otherwise walk the libraries' objects in the middle of a refit
    return _answer_prompts(service, {Queue.REFITS: partial(jobs.drain, service, Queue.REFITS, holder)})


def run_background_worker(service: Service, holder: str, prompt_long_jobs: Callable[[], None]) -> int:
    drain = partial(jobs.drain, service, Queue.BACKGROUND, holder)
    return _answer_prompts(service, {Queue.BACKGROUND: drain, Queue.LONG: prompt_long_jobs})


def _answer_prompts(service: Service, answers: Answers) -> int:
    """Returns an exit code: Celery logs the error that ends a worker, and does not raise it."""
    app = create_worker_app(service.settings, answers)
    app.set_current()  # Celery looks tasks up in the current app, which is per thread
    queues = [queue.value for queue in answers]
    worker = app.WorkController(
        pool_cls="solo",
        concurrency=1,
        queues=queues,
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
        ready_callback=lambda _: log.info("worker ready", extra={"queue": queues[0]}),
    )
    worker.start()
    return int(worker.exitcode or 0)
