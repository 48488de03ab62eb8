"""An alert as staff from a lab see it: its findings as last published, and all that people have done."""

from collections.abc import Iterable, Mapping

from sqlalchemy import select
from sqlalchemy.orm import Session
from sqlalchemy.orm.attributes import set_committed_value

from monitor.program.alerts import from_rates, moves
from monitor.program.core.access import Actor
from monitor.program.tables.alerts import (
    BY_REFITS,
    Alert,
    AlertEvent,
    AlertFlag,
    AlertSlide,
    AlertState,
    EventKind,
    PublishedAlert,
)
from monitor.program.tables.rounds import Round

SHARED = ("id", "marker_id", "subject", "lab_id", "assignee_id")


def seen_by(session: Session, actor: Actor, alerts: Iterable[Alert]) -> list[Alert]:
    """Of alerts that the policy lets this person see."""
    return [alert if actor.sees_unpublished else stand_in(session, alert) for alert in alerts]


def whole_id(session: Session, alert_id: int) -> int:
    """The alert to which this one's address led when it was published."""
    while (copy := session.get(PublishedAlert, alert_id)) and copy.merged_into_id:
        alert_id = copy.merged_into_id
    return alert_id


def stand_in(session: Session, alert: Alert) -> Alert:
    """It is in no session, so changing it stores nothing."""
    copy = session.get_one(PublishedAlert, alert.id)
    joined = next((event for event in alert.events if event.kind == EventKind.JOINED), None)
    events = _since(joined, alert.events) if joined else alert.events
    flags = _flags(session, copy)
    # A correction may have raised the alert long before the first round that it shows.
    first_published = min(filter(None, (flag.round.published_at for flag in flags)), default=alert.raised_at)
    seen = Alert(
        raised_at=max(joined.at if joined else alert.raised_at, first_published),
        **{name: getattr(alert, name) for name in SHARED},
        **{name: getattr(copy, name) for name in PublishedAlert.COPIED},
    )
    parts = session.scalars(
        select(Alert).join(Alert.published).where(PublishedAlert.merged_into_id == alert.id)
    )
    related = {
        "marker": alert.marker,
        "lab": alert.lab,
        "assignee": alert.assignee,
        "flags": flags,
        "slides": [
            AlertSlide(round_id=one.round_id, round=one.round, lab_id=one.lab_id, lab=one.lab)
            for one in copy.slides
        ],
        "rates": None,
        "events": [one for one in events if _is_shown(one)],
        "parts": [stand_in(session, part) for part in parts.all()],
    }
    for name, value in related.items():
        set_committed_value(seen, name, value)
    return seen


def change(tx: Session, alert: Alert, values: Mapping[str, object]) -> None:
    """Make a person's change to an alert, or to its stand-in, and to both of the rows behind it."""
    stored = tx.get_one(Alert, alert.id)
    if stored is not alert and stored.state == AlertState.CLEARED and alert.closed_at is None:
        moves.reopen(tx, stored)  # a correction cleared it only because nobody had worked on it
    for row in (alert, stored, tx.get(PublishedAlert, alert.id)):
        if row is None:
            continue
        # A refit may have set one row aside and not the other. Only closing it overrides that.
        keeps_state = row.closed_at is not None and "closed_at" not in values
        for name, value in values.items():
            if hasattr(row, name) and not (name == "state" and keeps_state):
                setattr(row, name, value)


def keep_open_for_unseen(tx: Session, closed: Alert) -> None:
    """Closing a stand-in settles what it showed. Impartial staff judge corrections since, and rates."""
    stored = tx.get_one(Alert, closed.id)
    if _findings(stored) - _findings(closed):
        why = "It was closed on the published results, by someone who could not see the corrections since."
        moves.reopen(tx, stored, why)
    elif stored is not closed and stored.rates:
        from_rates.move_to_own_alert(tx, stored, stored.rates)


def _since(joined: AlertEvent, events: Iterable[AlertEvent]) -> list[AlertEvent]:
    """All that was said before a round joined the alert was about rates, and so are the answers to it."""
    later = [event for event in events if event.id > joined.id]
    told = [event.id for event in later if event.kind in (EventKind.WARNING, EventKind.REQUEST)]
    return [event for event in later if event.lab_id is None or (told and event.id >= told[0])]


def _is_shown(event: AlertEvent) -> bool:
    """Refits' notes follow every result, published or not."""
    return bool(event.author_id) or event.kind not in BY_REFITS


def _findings(alert: Alert) -> set[tuple[int, str, str]]:
    return {(flag.round_id, flag.lab, flag.message) for flag in alert.flags if flag.gone_at is None}


def _flags(session: Session, copy: PublishedAlert) -> list[AlertFlag]:
    """Without those of a round whose import has been undone."""
    flags = []
    for flag in copy.flags.root:
        if round_ := session.get(Round, flag.round_id):
            flags.append(AlertFlag(**flag.model_dump(), round=round_))
    return flags
