"""What staff and labs do about an alert."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from monitor.analysis.rules.kinds import FOLLOW_UP
from monitor.errors import Conflict, InputError, NotFound
from monitor.program.alerts.inbox import visible_to
from monitor.program.core import audit_trail, mail
from monitor.program.core.access import Actor, require_impartial
from monitor.program.core.database import fetch
from monitor.program.core.service import settings_of
from monitor.program.rounds import slides
from monitor.program.tables.alerts import Alert, AlertEvent, AlertFlag, AlertState, EventKind
from monitor.program.tables.base import now
from monitor.program.tables.people import Role, User
from monitor.program.tables.rounds import Round, RoundState
from monitor.wording import lab_name

# Fixed words, so that nobody can put a core's answer in it.
WARNING = (
    "Early warning, before round {rounds} is published: {title}. Patients' results may be affected. "
    "Check your {marker} controls, reagent lots and recent changes now, and consider sending patients' "
    "{marker} tests elsewhere until you have found the cause. Your {marker} results for this round are "
    "locked. The details will follow in your report."
)
SHARED_WITH_LAB = (EventKind.WARNING, EventKind.REQUEST, EventKind.ANSWER)


def get(session: Session, actor: Actor, alert_id: int) -> Alert:
    alert = fetch(session, Alert, alert_id)
    if not _sees(session, actor, alert_id):
        raise NotFound
    return alert


def flagged_rounds(alert: Alert, *, published: bool) -> list[Round]:
    rounds = dict.fromkeys(flag.round for flag in alert.flags if flag.gone_at is None)
    return [round_ for round_ in rounds if (round_.state == RoundState.PUBLISHED) == published]


def follow_up(tx: Session, actor: Actor, slide_id: int, reason: str) -> Alert:
    """Raise an alert where no rule did: a lab can fail, or send nothing, without standing out."""
    require_impartial(actor)
    slide = slides.lock(tx, slide_id)
    lab, marker, round_ = slide.lab, slide.challenge.marker, slide.challenge.round
    if round_.state == RoundState.DRAFT:
        raise Conflict("This round has not opened yet.")
    topic = {"marker_id": marker.id, "subject": f"lab:{lab.code}", "kind": FOLLOW_UP}
    alert = tx.scalar(select(Alert).filter_by(**topic, closed_at=None).with_for_update())
    alert = alert or Alert(**topic, lab=lab, title=f"{lab_name(lab.code)} needs a follow-up on {marker.name}")
    if all(flag.round_id != round_.id for flag in alert.flags):
        flag = AlertFlag(round=round_, cutoff="", rule=FOLLOW_UP, message=_required(reason), evidence={})
        alert.flags.append(flag)
    tx.add(alert)
    tx.flush()
    _note(tx, actor, alert, EventKind.EVIDENCE, f"Round {round_.name}: {_required(reason)}")
    return alert


def acknowledge(tx: Session, actor: Actor, alert_id: int) -> None:
    alert = _open(tx, actor, alert_id)
    if alert.state == AlertState.NEW:
        _note(tx, actor, alert, EventKind.ACKNOWLEDGED, state=AlertState.ACKNOWLEDGED)


def assign(tx: Session, actor: Actor, alert_id: int, user_id: int | None) -> None:
    alert = _open(tx, actor, alert_id)
    user = None if user_id is None else fetch(tx, User, user_id)
    if user and not (user.active and Actor.of(user).manages and Actor.of(user).judges(alert.lab_id)):
        raise InputError("Assign it to an active coordinator or administrator from outside this lab.")
    if user and not _sees(tx, Actor.of(user), alert_id):
        raise InputError(f"{user.name} belongs to a lab, and cannot see this alert at present.")
    if user_id == alert.assignee_id:
        return
    _note(tx, actor, alert, EventKind.ASSIGNED, user.name if user else "Nobody", assignee_id=user_id)
    if user and user.id != actor.id:
        link = settings_of(tx).link(f"/staff/alerts/{alert.id}")
        mail.send(tx, [user.email], f"Assigned to you: {alert.title}", link)


def comment(tx: Session, actor: Actor, alert_id: int, text: str) -> None:
    _note(tx, actor, get(tx, actor, alert_id), EventKind.COMMENT, _required(text))


def dismiss(tx: Session, actor: Actor, alert_id: int, reason: str) -> None:
    closing = {"state": AlertState.DISMISSED, "closed_at": now()}
    _note(tx, actor, _open(tx, actor, alert_id), EventKind.DISMISSED, _required(reason), **closing)


def resolve(tx: Session, actor: Actor, alert_id: int, outcome: str) -> None:
    closing = {"state": AlertState.RESOLVED, "closed_at": now()}
    _note(tx, actor, _open(tx, actor, alert_id), EventKind.RESOLVED, _required(outcome), **closing)


def warn_lab(tx: Session, actor: Actor, alert_id: int, reason: str) -> None:
    """The one thing that a lab may hear before publication, because it is still testing patients."""
    alert = _open(tx, actor, alert_id)
    rounds = flagged_rounds(alert, published=False)
    if alert.lab_id is None or not rounds:
        raise Conflict("An early warning is for one lab's results in a round that is not published yet.")
    for round_ in rounds:
        for slide in slides.of_round(tx, round_.id, alert.lab_id):
            if slide.challenge.marker_id == alert.marker_id:
                slides.freeze_results(tx, actor, slide, _required(reason))
    text = warning_text(alert)
    state = AlertState.ACKNOWLEDGED if alert.state == AlertState.NEW else alert.state
    _note(tx, actor, alert, EventKind.WARNING, text, state=state)
    _mail_lab(tx, alert, f"Early warning about your {alert.marker.name} results", text)


def warning_text(alert: Alert) -> str:
    names = " and ".join(round_.name for round_ in flagged_rounds(alert, published=False))
    return WARNING.format(rounds=names, title=alert.title, marker=alert.marker.name)


def request_action(tx: Session, actor: Actor, alert_id: int, text: str) -> None:
    alert = _open(tx, actor, alert_id)
    if alert.lab_id is None:
        raise Conflict("This alert is about a group of labs. Ask each lab from its own alert.")
    if not flagged_rounds(alert, published=True):
        raise Conflict("This has to wait for publication. Until then you can send an early warning.")
    _note(tx, actor, alert, EventKind.REQUEST, _required(text), state=AlertState.AWAITING_LAB)
    _mail_lab(tx, alert, f"Corrective action requested for {alert.marker.name}", text)


def record_answer(tx: Session, actor: Actor, alert_id: int, text: str) -> None:
    """By the lab, or by staff who had the answer by phone or letter."""
    alert = _locked_open(tx, (get if actor.manages else get_shared)(tx, actor, alert_id).id)
    if not shared_events(alert):
        raise Conflict("The lab has not been asked anything yet.")
    _note(tx, actor, alert, EventKind.ANSWER, _required(text), state=AlertState.ANSWERED)
    if not actor.manages:
        link = settings_of(tx).link(f"/staff/alerts/{alert.id}")
        mail.send(tx, mail.coordinator_addresses(tx), f"The lab has answered: {alert.title}", link)


def shared_with(session: Session, actor: Actor) -> Sequence[Alert]:
    """The alerts that a lab has been told of, newest first. Show it only their `shared_events`."""
    told = Alert.events.any(AlertEvent.kind.in_(SHARED_WITH_LAB))
    query = select(Alert).where(Alert.lab_id == actor.lab_id, told).order_by(Alert.id.desc())
    return session.scalars(query).all() if actor.role == Role.LAB else []


def shared_events(alert: Alert) -> list[AlertEvent]:
    return [event for event in alert.events if event.kind in SHARED_WITH_LAB]


def awaits_answer(alert: Alert) -> bool:
    return alert.closed_at is None and shared_events(alert)[-1].kind != EventKind.ANSWER


def get_shared(session: Session, actor: Actor, alert_id: int) -> Alert:
    for alert in shared_with(session, actor):
        if alert.id == alert_id:
            return alert
    raise NotFound


def _sees(session: Session, actor: Actor, alert_id: int) -> bool:
    return session.scalar(select(Alert.id).where(Alert.id == alert_id, visible_to(actor))) is not None


def _open(tx: Session, actor: Actor, alert_id: int) -> Alert:
    return _locked_open(tx, get(tx, actor, alert_id).id)


def _locked_open(tx: Session, alert_id: int) -> Alert:
    alert = fetch(tx, Alert, alert_id, lock=True)
    if alert.closed_at:
        raise Conflict("This alert is closed.")
    return alert


def _required(text: str) -> str:
    if not text.strip():
        raise InputError("Write a few words first.")
    return text.strip()


def _note(tx: Session, actor: Actor, alert: Alert, kind: EventKind, text: str = "", **values: object) -> None:
    before = {name: getattr(alert, name) for name in values}
    for name, value in values.items():
        setattr(alert, name, value)
    tx.add(AlertEvent(alert_id=alert.id, kind=kind, text=text, author_id=actor.id))
    subject, after = f"Alert {alert.id}: {alert.title}", values | {"text": text}
    audit_trail.record(tx, actor, f"alert: {kind}", subject, before=before, after=after, lab_id=alert.lab_id)


def _mail_lab(tx: Session, alert: Alert, subject: str, text: str) -> None:
    if alert.lab_id:
        body = f"{text}\n\nAnswer here:\n{settings_of(tx).link('/lab/actions')}"
        mail.send(tx, mail.lab_addresses(tx, alert.lab_id), subject, body)
