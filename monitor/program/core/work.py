"""Durable pending work. The database is the truth; a queue message only says "look now".

A use case calls `request` in its own transaction. A worker calls `claim`, keeps its lease with `renew`,
and ends with `finish` or `postpone`. If it dies, the lease runs out and `sweep` prompts another.
If it was stopped on purpose, whoever stopped it calls `hand_back`.

Every submission needs its marker's row of work. So a worker changes that row only by statements that are
each right by themselves, through `Service.write_each`, and holds up nobody if it freezes between two.
"""

import datetime as dt
import secrets
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Update, case, delete, func, literal, or_, select, update
from sqlalchemy.orm import Session

from monitor.program.core.database import lock_limit, upsert
from monitor.program.core.service import Service, prompt_after_commit, settings_of
from monitor.program.tables.base import now
from monitor.program.tables.operations import Queue, Work

MOST_ATTEMPTS = 8
BACKOFF = 3  # each failure multiplies the wait by this
REFIT = "refit"
RATES_REFIT = "rates_refit"
REFITS = (REFIT, RATES_REFIT)
IMPORT = "history_import"  # stored in rows of pending work, so it keeps its name
LONG_JOBS = ("cohort_report", "claim_audit", "impact", IMPORT, "cut_scans")
QUEUES = dict.fromkeys(REFITS, Queue.REFITS) | dict.fromkeys(LONG_JOBS, Queue.LONG)  # the rest is background
# A long job that exhausts the memory does so every time, and starves the machine while it tries.
# So it is given up at the second death: the first may have had another cause.
MOST_FATAL_ATTEMPTS = 2
WORKER_DIED = "The worker stopped while it did this, perhaps for want of memory."
GIVEN_UP = (
    "The worker stopped again while it did this, so it was given up. It may need more memory than the "
    "server has. Ask the operator to look at the log before you try again."
)
NOT_STARTED = "The process that does this could not start"

CLOCK_SLACK = dt.timedelta(minutes=1)

_RELEASED: dict[str, object] = {"lease": None, "leased_until": None, "progress": 0}


@dataclass
class Lease:
    """A worker's hold on one row of work. A handler may set `progress`, from 0 to 1."""

    id: int
    kind: str
    subject_id: int
    requests: int  # when it was taken: any more by the end mean that it has to run again
    attempts: int
    token: str  # no longer the row's, once another worker has taken over
    progress: float = 0
    follows_death: bool = False  # the last attempt ended without a word


def request(tx: Session, kind: str, subject_id: int) -> None:
    """Asking again before the work is done makes one more run at most."""
    request_each(tx, kind, [subject_id])


def request_each(tx: Session, kind: str, subject_ids: Sequence[int]) -> None:
    if not subject_ids:
        return
    queue = QUEUES.get(kind, Queue.BACKGROUND)
    # Work that is already due keeps its place in the queue; work that was postponed is due again.
    due_at = case((Work.due_at < now(), Work.due_at), else_=literal(now(), Work.due_at.type))
    again = {
        "requests": Work.requests + 1,
        "due_at": due_at,
        # The inputs have changed, so work that failed deserves a fresh start.
        "attempts": 0,
        "failed_at": None,
        "error": None,
    }
    statement = upsert(tx, Work).on_conflict_do_update(index_elements=["kind", "subject_id"], set_=again)
    rows = [{"kind": kind, "subject_id": subject_id, "queue": queue} for subject_id in subject_ids]
    tx.flush()  # the connection would not see what the session has yet to write
    tx.connection().execute(statement, rows)
    prompt_after_commit(tx, queue)


def pending(session: Session, kind: str, subject_id: int) -> Work | None:
    return session.scalar(select(Work).filter_by(kind=kind, subject_id=subject_id))


def sweep(service: Service) -> bool:
    """Prompt again for all that waits, so that a lost message or a dead worker costs only time."""
    with service.read() as session:
        queues = session.scalars(select(Work.queue).where(*_ready(session)).distinct()).all()
    for queue in queues:
        service.prompt(queue)
    return bool(queues)


def is_waiting(service: Service, queue: Queue) -> bool:
    """Whether a worker would find something to take."""
    with service.read() as session:
        ready = select(Work.id).where(Work.queue == queue, *_ready(session))
        return session.scalar(ready.limit(1)) is not None


def new_holder() -> str:
    """A name for one process, with which its leases begin."""
    return secrets.token_hex(8)


def claim(service: Service, queue: Queue, holder: str = "") -> Lease | None:
    """The work that has been due longest, or None when there is none.

    A row that someone has locked is passed over: their commit, or else the sweep, prompts again.
    `holder` names this worker for `hand_back`.
    """
    # Work whose worker died goes behind all that was waiting, in case it kills the next one too.
    due_since = func.coalesce(Work.leased_until, Work.due_at)
    while is_waiting(service, queue):  # most prompts in a burst find nothing, and need no write lock
        with service.write_each() as tx:
            longest_due = select(Work).where(Work.queue == queue, *_ready(tx)).order_by(due_since)
            row = tx.scalar(longest_due.where(lock_limit(tx)).limit(1).with_for_update(skip_locked=True))
            if row is None:
                return None
            if lease := _take(tx, row, holder):
                return lease
    return None


def _take(tx: Session, row: Work, holder: str) -> Lease | None:
    """None if another worker was quicker, or if the work is given up."""
    as_read = update(Work).where(
        Work.id == row.id, Work.attempts == row.attempts, lock_limit(tx), *_ready(tx)
    )
    as_read = as_read.execution_options(synchronize_session=False)
    follows_death = row.lease is not None
    if follows_death:
        as_read = as_read.values(error=WORKER_DIED)
        if row.attempts >= (MOST_FATAL_ATTEMPTS if row.kind in LONG_JOBS else MOST_ATTEMPTS):
            tx.execute(as_read.values(failed_at=now(), error=GIVEN_UP))
            return None
    elif row.error and row.error.startswith(NOT_STARTED):
        as_read = as_read.values(error=None)
    attempts = row.attempts + 1  # counted now, in case the work kills its worker
    token = holder + secrets.token_hex(8)
    taking = as_read.values(attempts=attempts, lease=token, leased_until=_lease_end(tx))
    requests = tx.scalar(taking.returning(Work.requests))
    if requests is None:
        return None
    return Lease(row.id, row.kind, row.subject_id, requests, attempts, token, follows_death=follows_death)


def renew(tx: Session, lease: Lease) -> None:
    tx.execute(_while_held(tx, lease).values(leased_until=_lease_end(tx), progress=lease.progress))


def finish(tx: Session, lease: Lease) -> None:
    """Remove the row, or, if it was requested again meanwhile, send it to the back of the queue."""
    done = delete(Work).filter_by(id=lease.id, lease=lease.token, requests=lease.requests)
    tx.execute(done.where(lock_limit(tx)))
    tx.execute(_while_held(tx, lease).values(due_at=now(), requested_at=now(), error=None, **_RELEASED))


def postpone(tx: Session, lease: Lease, error: str) -> None:
    """Try again later, or after the last attempt leave it for staff to see."""
    released = _while_held(tx, lease).values(error=error, **_RELEASED)
    if lease.attempts >= MOST_ATTEMPTS:
        tx.execute(released.values(failed_at=now()))
        return
    wait = dt.timedelta(seconds=settings_of(tx).retry_seconds * BACKOFF ** (lease.attempts - 1))
    tx.execute(released.values(due_at=now() + wait))


def hand_back(tx: Session, holder: str) -> None:
    """For a worker that was stopped on purpose. Its work is free at once, and the attempt does not count."""
    held = update(Work).where(Work.lease.startswith(holder), Work.failed_at.is_(None), lock_limit(tx))
    uncounted = case((Work.attempts > 0, Work.attempts - 1), else_=0)  # a new request has set it to 0
    tx.execute(held.values(attempts=uncounted, **_RELEASED))


def note_not_started(tx: Session, queue: Queue, why: str) -> None:
    """Tell staff why the queue's work waits. It is not at fault, so it stays due for any other worker."""
    waiting = update(Work).where(Work.queue == queue, lock_limit(tx), *_ready(tx))
    noting = waiting.values(error=f"{NOT_STARTED}: {why}")
    tx.execute(noting.execution_options(synchronize_session=False))


def is_held(session: Session) -> ColumnElement[bool]:
    """A lease that ends later than a new one would was taken before the clock was set back."""
    latest = _lease_end(session) + CLOCK_SLACK
    return Work.leased_until.is_not(None) & Work.leased_until.between(now(), latest)


def _ready(session: Session) -> tuple[ColumnElement[bool], ...]:
    """The conditions on work that a worker may take now."""
    # Only a failure postpones work. Any other is due, whatever the clock has done since.
    due = or_(Work.due_at <= now(), Work.error.is_(None))
    return Work.failed_at.is_(None), due, ~is_held(session)


def _while_held(tx: Session, lease: Lease) -> Update:
    """An update that does nothing if the lease ran out and another worker took the row."""
    return update(Work).filter_by(id=lease.id, lease=lease.token).where(lock_limit(tx))


def _lease_end(tx: Session) -> dt.datetime:
    return now() + dt.timedelta(seconds=settings_of(tx).lease_seconds)
