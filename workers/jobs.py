"""Run pending work. Every handler is safe to run twice, late or beside itself."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pkgutil import resolve_name

from sqlalchemy.exc import OperationalError

from monitor.program.core import work
from monitor.program.core.service import Service
from monitor.program.tables.operations import Queue

log = logging.getLogger(__name__)

A_FEW = 1  # requests during one refit; more make a rush
REST_RATIO = 10  # in a rush, a refit may be followed by a rest this many times as long
LONGEST_REST = 10  # seconds
LULL_SECONDS = 0.75  # this long without a request ends the rush
LONGEST_ERROR = 500  # characters

Handler = Callable[[Service, work.Lease], None]

# Named rather than imported, so that a refit worker never loads the PDF or machine-learning libraries.
HANDLERS = {
    work.REFIT: "monitor.program.refits:refit",
    work.RATES_REFIT: "monitor.program.rates_refits:refit",
    "published_alerts": "monitor.program.published_refits:refit",
    "mail": "monitor.program.core.smtp:deliver",
    "publish": "monitor.program.publishing.build:publish",
    "publish_part": "monitor.program.publishing.printing:take_part",
    "snapshot": "monitor.program.publishing.snapshots:snapshot_imports",
    "history_import": "monitor.program.imports.imports:run_import",
    "cohort_report": "monitor.program.cohorts.build:build",
    "claim_audit": "monitor.program.cohorts.claim_audits:simulate",
    "impact": "monitor.program.cohorts.impact:update",
    "cut_scans": "monitor.program.scans.cutting:cut_scans",
    "name_scans": "monitor.program.scans.naming:name_scans",
}


def drain(service: Service, queue: Queue, holder: str = "") -> None:
    """Do the queue's work until none is ready. One prompt can thus stand for any number of requests."""
    while lease := work.claim(service, queue, holder):
        started = time.perf_counter()
        _run(service, lease)
        seconds = time.perf_counter() - started
        if lease.kind in work.REFITS:
            _rest_in_a_rush(service, lease, longest=min(REST_RATIO * seconds, LONGEST_REST))


def hand_back(service: Service, holder: str) -> None:
    """When a process is stopped on purpose, whatever it was doing."""
    try:
        with service.write_each() as tx:
            work.hand_back(tx, holder)
    except OperationalError:  # so its leases run out, as after a death
        log.exception("work could not be handed back")


def _rest_in_a_rush(service: Service, lease: work.Lease, longest: float) -> None:
    """While results pour in, each refit is out of date when it ends, and slows the site that takes them.

    So the next waits for the first lull, or for `longest` seconds.
    """
    until = time.monotonic() + longest
    seen = lease.requests + A_FEW
    while time.monotonic() < until:
        requests = _requests(service, lease)
        if requests <= seen:
            return
        seen = requests
        time.sleep(LULL_SECONDS)


def _requests(service: Service, lease: work.Lease) -> int:
    with service.read() as session:
        row = work.pending(session, lease.kind, lease.subject_id)
        return row.requests if row else 0


def _run(service: Service, lease: work.Lease) -> None:
    fields = {"work": lease.id, "kind": lease.kind, "subject": lease.subject_id, "attempt": lease.attempts}
    started = time.perf_counter()
    try:
        handler: Handler = resolve_name(HANDLERS[lease.kind])
        with _keeping_lease(service, lease):
            handler(service, lease)
    except Exception as error:  # whatever went wrong, it must not hold up the rest of the queue
        log.exception("work failed", extra=fields)
        with service.write_each() as tx:
            work.postpone(tx, lease, f"{type(error).__name__}: {error}"[:LONGEST_ERROR])
    else:
        seconds = round(time.perf_counter() - started, 3)
        log.info("work done", extra=fields | {"seconds": seconds})
        with service.write_each() as tx:
            work.finish(tx, lease)


@contextmanager
def _keeping_lease(service: Service, lease: work.Lease) -> Iterator[None]:
    """Leases can be short, and a dead worker quickly replaced, because a live one keeps renewing."""
    done = threading.Event()
    # Several beats to a lease, so that one can be missed; at least one a second, to show progress.
    interval = min(1, service.settings.lease_seconds / 4)

    def beat() -> None:
        while not done.wait(interval):
            try:
                with service.write_each() as tx:
                    work.renew(tx, lease)
            except OperationalError:
                log.warning("could not renew a lease", extra={"work": lease.id})

    thread = threading.Thread(target=beat, name="lease", daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
