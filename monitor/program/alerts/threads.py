"""What has been said about an alert. A lab reads only what passed between it and staff."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from monitor.errors import NotFound
from monitor.program.core.access import Actor
from monitor.program.core.database import fetch
from monitor.program.tables.alerts import Alert, AlertEvent, AlertState, EventKind
from monitor.program.tables.people import Role


@dataclass(frozen=True)
class Thread:
    """All that a lab may know of an alert. Its title would tell of other labs, or of an open round."""

    address: int  # the alert in which it began, which stays the same through merges
    marker: str
    is_closed: bool
    events: list[AlertEvent]

    @property
    def awaits_answer(self) -> bool:
        return not self.is_closed and self.events[-1].kind != EventKind.ANSWER


def whole(alert: Alert) -> Alert:
    """The alert to which this one's address leads."""
    while alert.merged_into:
        alert = alert.merged_into
    return alert


def events_of(alert: Alert) -> list[AlertEvent]:
    """With those of its parts, oldest first. Events never move, so a part can leave with its own."""
    events = list(alert.events)
    for part in alert.parts:
        events += events_of(part)
    return sorted(events, key=lambda event: event.id)


def last_with_each_lab(events: Iterable[AlertEvent]) -> dict[int, AlertEvent]:
    return {event.lab_id: event for event in events if event.lab_id}


def progress(events: Sequence[AlertEvent]) -> AlertState:
    """The state of an open alert with these events. It is answered once all that were told have answered."""
    last = {event.kind for event in last_with_each_lab(events).values()}
    if EventKind.REQUEST in last:
        return AlertState.AWAITING_LAB
    if last == {EventKind.ANSWER}:
        return AlertState.ANSWERED
    if last or any(event.kind == EventKind.ACKNOWLEDGED for event in events):
        return AlertState.ACKNOWLEDGED
    return AlertState.NEW


def of_lab(session: Session, actor: Actor) -> list[Thread]:
    """Newest first."""
    return list(_by_alert(session, actor).values())[::-1]


def get(session: Session, actor: Actor, alert_id: int) -> Thread:
    addressed = fetch(session, Alert, alert_id)
    thread = _by_alert(session, actor).get(whole(addressed).id)
    # Another lab's address can lead to the same group, and must not show that it does.
    if thread is None or addressed.lab_id not in (None, actor.lab_id):
        raise NotFound
    return thread


def _by_alert(session: Session, actor: Actor) -> dict[int, Thread]:
    threads: dict[int, Thread] = {}
    if actor.role != Role.LAB or actor.lab_id is None:
        return threads
    for event in session.scalars(select(AlertEvent).filter_by(lab_id=actor.lab_id).order_by(AlertEvent.id)):
        alert = whole(event.alert)
        if alert.id not in threads:
            threads[alert.id] = Thread(event.alert_id, alert.marker.name, alert.closed_at is not None, [])
        threads[alert.id].events.append(event)
    return threads
