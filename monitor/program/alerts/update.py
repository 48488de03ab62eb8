"""Bring a marker's alerts in line with a new analysis, without touching what staff have done."""

from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session, selectinload

from monitor.analysis.rules.flags import Flag
from monitor.analysis.rules.kinds import FOLLOW_UP, Urgency
from monitor.program.alerts.facts import AlertFacts, Topic, title_of
from monitor.program.core import audit_trail, mail
from monitor.program.core.access import REFIT
from monitor.program.core.service import settings_of
from monitor.program.tables.alerts import Alert, AlertEvent, AlertFlag, EventKind, Standing
from monitor.program.tables.base import now
from monitor.program.tables.people import Lab
from monitor.program.tables.rounds import ProgramMarker, Round

FlagKey = tuple[int, str, str]  # round id, cut-off and rule


def update_alerts(tx: Session, marker_id: int, facts: AlertFacts) -> None:
    marker = tx.get_one(ProgramMarker, marker_id)
    rounds = {round_.name: round_ for round_ in tx.scalars(select(Round))}
    open_alerts = _lock_open_alerts(tx, marker_id)
    settled = _settled_rounds(tx, marker_id)
    for topic in sorted(facts.flags.keys() | open_alerts.keys()):
        flags = {
            (rounds[flag.round].id, flag.cutoff, flag.rule): flag
            for flag in facts.flags.get(topic, [])
            if flag.round in rounds and rounds[flag.round].id not in settled[topic]
        }
        live = any(not rounds[flag.round].imported for flag in flags.values())
        alert = open_alerts.get(topic)
        # Imported history raises an alert only for a problem that is still going on.
        if alert is None and (live or any(map(facts.is_current, flags.values()))):
            alert = _raise(tx, marker, topic, next(iter(flags.values())))
        if alert is None:
            continue
        _gather(tx, alert, flags)
        _assess(alert, list(flags.values()), facts)
        if live and alert.urgency == Urgency.URGENT and alert.mailed_at is None:
            _mail_coordinators(tx, alert)


def _lock_open_alerts(tx: Session, marker_id: int) -> dict[Topic, Alert]:
    query = select(Alert).filter_by(marker_id=marker_id, closed_at=None).order_by(Alert.id)
    query = query.where(Alert.kind != FOLLOW_UP)
    found = tx.scalars(query.options(selectinload(Alert.flags)).with_for_update(key_share=True))
    return {(alert.subject, alert.kind): alert for alert in found}


def _settled_rounds(tx: Session, marker_id: int) -> dict[Topic, set[int]]:
    """Rounds whose flags staff have dismissed or resolved. Those never raise the alert again."""
    query = select(Alert.subject, Alert.kind, AlertFlag.round_id).join(Alert.flags)
    closed = query.where(
        Alert.marker_id == marker_id, Alert.closed_at.is_not(None), AlertFlag.gone_at.is_(None)
    )
    settled = defaultdict(set)
    for subject, kind, round_id in tx.execute(closed):
        settled[subject, kind].add(round_id)
    return settled


def _raise(tx: Session, marker: ProgramMarker, topic: Topic, flag: Flag) -> Alert | None:
    lab_id = tx.scalar(select(Lab.id).filter_by(code=flag.lab)) if flag.lab else None
    if flag.lab and lab_id is None:  # recoded or removed since the snapshot; the next refit knows
        return None
    subject, kind = topic
    alert = Alert(marker=marker, subject=subject, kind=kind, lab_id=lab_id, title=title_of(flag, marker.name))
    alert.flags = []
    tx.add(alert)
    tx.flush()
    audit_trail.record(
        tx, REFIT, "raised alert", f"Alert {alert.id}", after={"title": alert.title}, lab_id=lab_id
    )
    return alert


def _gather(tx: Session, alert: Alert, flags: dict[FlagKey, Flag]) -> None:
    stored = {(row.round_id, row.cutoff, row.rule): row for row in alert.flags}
    known_rounds = {row.round_id for row in alert.flags}
    for key, row in stored.items():
        row.gone_at = None if key in flags else row.gone_at or now()
    for key, flag in flags.items():
        if key not in stored:
            stored[key] = AlertFlag(round_id=key[0], cutoff=flag.cutoff, rule=flag.rule)
            alert.flags.append(stored[key])
        stored[key].message, stored[key].evidence = flag.message, dict(flag.evidence)
    if known_rounds:
        for name in dict.fromkeys(flag.round for key, flag in flags.items() if key[0] not in known_rounds):
            tx.add(AlertEvent(alert_id=alert.id, kind=EventKind.EVIDENCE, text=f"Flagged in round {name}."))


def _assess(alert: Alert, flags: Sequence[Flag], facts: AlertFacts) -> None:
    if not flags:
        alert.standing = Standing.GONE
        return
    alert.standing = Standing.CURRENT if any(map(facts.is_current, flags)) else Standing.RECOVERED
    alert.urgency = facts.urgency(list(flags))


def _mail_coordinators(tx: Session, alert: Alert) -> None:
    alert.mailed_at = now()
    body = f"{alert.title}.\n\nSee the evidence:\n{settings_of(tx).link(f'/staff/alerts/{alert.id}')}"
    mail.send(tx, mail.coordinator_addresses(tx), f"Urgent: {alert.title}", body)
