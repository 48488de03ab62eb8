"""What falls due with time. Each step rechecks under the round's lock, so it happens once however many
schedulers run, and however long they were down."""

import datetime as dt
import logging
from collections.abc import Callable
from dataclasses import dataclass

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from monitor.program.core import audit_trail
from monitor.program.core.access import SCHEDULER, Actor
from monitor.program.core.database import fetch, upsert
from monitor.program.core.service import Service
from monitor.program.core.waits import BRIEF_SECONDS
from monitor.program.rounds import notices, rounds, slides
from monitor.program.tables.base import now
from monitor.program.tables.operations import ScheduledRun
from monitor.program.tables.rounds import Round, RoundState
from monitor.wording import round_title

log = logging.getLogger(__name__)

REMINDER_LEAD = dt.timedelta(days=3)
CLOCK_TOLERANCE = dt.timedelta(seconds=10)  # between two machines, or two readings on one
# The run that notes the clock's last step back: from `acted_at` to `checked_at`.
CLOCK_STEP = "clock step"


@dataclass(frozen=True)
class ScheduledStep:
    title: str
    due: Callable[[Session], list[int]]  # round ids
    act: Callable[[Session, Actor, int], None]


@dataclass
class Outcome:
    acted: bool = False
    failed: bool = False


def _rounds(session: Session, state: RoundState, *when: ColumnElement[bool]) -> list[Round]:
    return list(session.scalars(select(Round).where(Round.state == state, *when)))


def _due_to_open(session: Session) -> list[int]:
    return [draft.id for draft in _rounds(session, RoundState.DRAFT, Round.opens_at <= now())]


def _due_for_reminder(session: Session) -> list[int]:
    """Three days before the deadline, or half-way through a round shorter than six."""
    waiting = _rounds(session, RoundState.OPEN, Round.reminded_at.is_(None), Round.deadline > now())
    return [
        one.id
        for one in waiting
        if one.deadline and one.opens_at and one.deadline - now() <= min(REMINDER_LEAD, now() - one.opens_at)
    ]


def _due_to_close(session: Session) -> list[int]:
    return [round_.id for round_ in _rounds(session, RoundState.OPEN, Round.deadline <= now())]


def _with_absentees(session: Session) -> list[int]:
    return sorted({slide.challenge.round_id for slide in slides.overdue(session)})


def _remind(tx: Session, actor: Actor, round_id: int) -> None:
    round_ = fetch(tx, Round, round_id)
    sent = {"reminded_at": now()}
    audit_trail.change(tx, actor, "sent reminders", round_title(round_.name), round_, sent, round_id=round_id)
    notices.reminder(tx, round_)


STEPS = {
    "open": ScheduledStep("Open rounds", _due_to_open, rounds.open_on_time),
    "remind": ScheduledStep("Remind labs that have not submitted", _due_for_reminder, _remind),
    "close": ScheduledStep("Close rounds and start their final analysis", _due_to_close, rounds.close_round),
    "absent": ScheduledStep("Mark non-participation", _with_absentees, slides.mark_absent),
}


def tick(service: Service) -> None:
    """A step that failed is not noted as run, so that the health checks come to see it."""
    outcomes = {name: _run(service, step) for name, step in STEPS.items()}
    with service.write(wait=BRIEF_SECONDS) as tx:
        _note_clock_step(tx)
        for name, outcome in outcomes.items():
            if not outcome.failed:
                note_run(tx, name, acted=outcome.acted)


def note_run(tx: Session, job: str, *, acted: bool) -> None:
    _store_run(tx, job, {"checked_at": now()} | ({"acted_at": now()} if acted else {}))


def _note_clock_step(tx: Session) -> None:
    """Before this poll's times replace the only sign of it."""
    last = tx.scalar(select(func.max(ScheduledRun.checked_at)).where(ScheduledRun.job.in_(STEPS)))
    if last and last > now() + CLOCK_TOLERANCE:
        log.error("the clock has gone back", extra={"seconds": round((last - now()).total_seconds())})
        _store_run(tx, CLOCK_STEP, {"checked_at": now(), "acted_at": last})


def _store_run(tx: Session, job: str, times: dict[str, dt.datetime]) -> None:
    row = upsert(tx, ScheduledRun).values(job=job, **times)
    tx.execute(row.on_conflict_do_update(index_elements=["job"], set_=times))


def _run(service: Service, step: ScheduledStep) -> Outcome:
    with service.read() as session:
        due = step.due(session)
    outcome = Outcome()
    for round_id in due:
        try:
            with service.write(wait=BRIEF_SECONDS) as tx:  # the next poll tries again
                fetch(tx, Round, round_id, lock=True)
                if round_id in step.due(tx):
                    step.act(tx, SCHEDULER, round_id)
                    outcome.acted = True
        except Exception:  # one round's trouble must not keep another from closing
            log.exception("scheduled step failed", extra={"step": step.title, "round": round_id})
            outcome.failed = True
    return outcome
