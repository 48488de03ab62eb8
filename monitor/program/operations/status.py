"""Is the work getting done? One answer for the status page, the metrics and the health checks."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from monitor.program.core import audit_trail, work
from monitor.program.core.access import Actor, require_manager
from monitor.program.rounds.schedule import STEPS
from monitor.program.tables.base import now
from monitor.program.tables.operations import Queue, ScheduledRun, Work

PATIENCE = dt.timedelta(minutes=1)
JOB_TITLES = {name: step.title for name, step in STEPS.items()} | {"sweep": "Re-send waiting work"}


@dataclass(frozen=True)
class QueueStatus:
    queue: Queue
    pending: int
    failed: int
    oldest_seconds: float
    stalled: bool  # work has long been due, and no worker holds any


@dataclass(frozen=True)
class Status:
    queues: list[QueueStatus]
    runs: dict[str, ScheduledRun]

    @property
    def last_tick(self) -> dt.datetime | None:
        return self.runs["close"].checked_at if "close" in self.runs else None

    @property
    def scheduler_stalled(self) -> bool:
        return self.last_tick is None or now() - self.last_tick > PATIENCE


def read(session: Session) -> Status:
    runs = {run.job: run for run in session.scalars(select(ScheduledRun))}
    return Status([_queue(session, queue) for queue in Queue], runs)


def troubled(session: Session) -> Sequence[Work]:
    """Work that has failed for good, then work that will be tried again."""
    query = select(Work).where(Work.error.is_not(None)).order_by(Work.failed_at.is_(None), Work.id)
    return session.scalars(query.limit(200)).all()


def retry_failed(tx: Session, actor: Actor) -> None:
    require_manager(actor)
    for row in tx.scalars(select(Work).where(Work.error.is_not(None)).order_by(Work.id)).all():
        audit_trail.record(tx, actor, "retried work", f"{row.kind} {row.subject_id}")
        work.request(tx, row.kind, row.subject_id)


def _queue(session: Session, queue: Queue) -> QueueStatus:
    alive = Work.failed_at.is_(None)
    pending, failed, oldest, longest_due, held = session.execute(
        select(
            func.count().filter(alive),
            func.count(Work.failed_at),
            func.min(Work.requested_at).filter(alive),
            func.min(Work.due_at).filter(alive),
            func.count().filter(Work.leased_until > now()),
        ).where(Work.queue == queue)
    ).one()
    stalled = bool(longest_due and now() - longest_due > PATIENCE and not held)
    return QueueStatus(queue, pending, failed, (now() - oldest).total_seconds() if oldest else 0, stalled)
