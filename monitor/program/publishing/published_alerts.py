"""Keep a copy of each alert as published results alone make it, for staff from a lab.

Refits follow a correction at once. Hiding the alerts until its amendment would itself tell of it, and so
would a copy that fell behind meanwhile.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session, selectinload

from monitor.program.core import work
from monitor.program.publishing import publications
from monitor.program.tables.alerts import (
    Alert,
    AlertFlag,
    AlertState,
    PublishedAlert,
    PublishedAlertSlide,
    PublishedFlag,
    PublishedFlags,
)
from monitor.program.tables.analyses import Analysis, Scope
from monitor.program.tables.rounds import Challenge, ProgramMarker, Round, RoundState

WORK = "published_alerts"  # see monitor/program/published_refits.py


@dataclass(frozen=True)
class Copy:
    """Plain values, which outlast a rollback."""

    alert_id: int
    subject: str
    lab_id: int | None
    columns: dict[str, Any]
    flags: list[PublishedFlag]
    slides: list[tuple[int, int]]  # the ids of a round and a lab


def catch_up(tx: Session, marker_id: int) -> None:
    """Call this after a refit and after a publication."""
    if not is_at_rest(tx, marker_id):
        return
    if awaits_amendment(tx, marker_id):
        work.request(tx, WORK, marker_id)
    else:
        store(tx, copies_of(lock_alerts(tx, marker_id)))


def is_at_rest(session: Session, marker_id: int) -> bool:
    """If not, the publication or the refit that is due will call `catch_up` again."""
    rounds = select(Round).join(Challenge).where(Challenge.marker_id == marker_id)
    if any(one.is_under_way for one in session.scalars(rounds).all()):
        return False
    analysed = select(Analysis.revision).filter_by(marker_id=marker_id, scope=Scope.PROVISIONAL)
    return session.scalar(analysed) == session.scalar(select(ProgramMarker.revision).filter_by(id=marker_id))


def awaits_amendment(session: Session, marker_id: int) -> bool:
    return any(publications.changed_since_published(session, one) for one in _challenges(session, marker_id))


def lock_alerts(tx: Session, marker_id: int) -> Sequence[Alert]:
    """The locks keep out a person's change, which is made to both the alert and its copy."""
    query = select(Alert).filter_by(marker_id=marker_id).order_by(Alert.id)
    query = query.options(*map(selectinload, (Alert.flags, Alert.slides, Alert.published, Alert.rates)))
    return tx.scalars(query.with_for_update(key_share=True)).all()


def copies_of(alerts: Iterable[Alert]) -> list[Copy]:
    copies = []
    for alert in alerts:
        if flags := _flags(alert):
            slides = [(one.round_id, one.lab_id) for one in alert.slides]
            copies.append(Copy(alert.id, alert.subject, alert.lab_id, _without_rates(alert), flags, slides))
    return copies


def store(tx: Session, copies: Iterable[Copy]) -> None:
    for copy in copies:
        alert = tx.get_one(Alert, copy.alert_id)
        row = alert.published or PublishedAlert()
        for name, value in copy.columns.items():
            setattr(row, name, value)
        row.flags = PublishedFlags(copy.flags)
        row.slides = [PublishedAlertSlide(round_id=round_id, lab_id=lab) for round_id, lab in copy.slides]
        alert.published = row


def _flags(alert: Alert) -> list[PublishedFlag]:
    """One that came and went between two publications rested on results that were never published."""
    earlier = {_key(flag): flag for flag in alert.published.flags.root} if alert.published else {}
    is_part = alert.state == AlertState.MERGED  # all its flags are gone, and the whole shows its notes
    flags = []
    for flag in alert.flags:
        if flag.round.state != RoundState.PUBLISHED:
            continue  # a cancelled round leaves flags behind
        if flag.gone_at is None or is_part:
            flags.append(PublishedFlag.model_validate(flag))
        elif shown := earlier.get(_key(flag)):
            flags.append(shown.model_copy(update={"gone_at": shown.gone_at or flag.gone_at}))
    return flags


def _key(flag: AlertFlag | PublishedFlag) -> tuple[int, str, str, str]:
    return flag.round_id, flag.lab, flag.cutoff, flag.rule


def _without_rates(alert: Alert) -> dict[str, object]:
    """The columns to copy, as they would be if the lab sent no counts of its patients."""
    values = {name: getattr(alert, name) for name in PublishedAlert.COPIED}
    if alert.rates and alert.rates.of_rounds:
        values |= dict(alert.rates.of_rounds)
        if alert.rates.rounds_cleared_at and not alert.closed_at:
            values |= {"state": AlertState.CLEARED, "closed_at": alert.rates.rounds_cleared_at}
    return values


def _challenges(session: Session, marker_id: int) -> Sequence[Challenge]:
    return session.scalars(select(Challenge).filter_by(marker_id=marker_id)).all()
