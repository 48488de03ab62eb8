"""What staff and labs do about an alert."""

from collections.abc import Callable, Iterable, Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from monitor.analysis.rules.kinds import FOLLOW_UP, Kind
from monitor.errors import Conflict, InputError, NotFound
from monitor.intake.panel import GradedOn
from monitor.program.alerts import as_published, joining, moves, threads
from monitor.program.alerts.describe import describe_follow_up, follow_ups, may_be_named, shared_setting
from monitor.program.core import audit_trail, mail
from monitor.program.core.access import STAFF, Actor, alerts_visible_to, require_impartial
from monitor.program.core.database import fetch
from monitor.program.core.service import settings_of
from monitor.program.rounds import slides
from monitor.program.rounds.changes import touch_marker
from monitor.program.rounds.counting import round_order
from monitor.program.rounds.decisions import require_not_cancelled
from monitor.program.tables.alerts import (
    Alert,
    AlertEvent,
    AlertFlag,
    AlertState,
    EventKind,
    PublishedAlert,
    Standing,
    lab_subject,
)
from monitor.program.tables.analyses import Analysis, Scope
from monitor.program.tables.base import now
from monitor.program.tables.people import Lab, User
from monitor.program.tables.rounds import ProgramMarker, Round, RoundState, Slide
from monitor.wording import lab_name, round_title, the_rounds

# Fixed words, so that nobody can put a core's answer in it, or anything about another lab.
WARNING = (
    "Early warning, before the results of {rounds} are published: {finding} "
    "Patients' results may be affected. "
    "Check your {marker} controls, reagent lots, scoring and recent changes now, and consider sending "
    "patients' {marker} tests elsewhere until you have found the cause. {locked} "
    "If the round is published, your report will give the details."
)
LOCKED = {
    GradedOn.CALLS: "Your {marker} results for this round are locked.",
    GradedOn.PANEL: "Your {marker} protocol for this round is locked, and the slide cannot be replaced.",
    GradedOn.BOTH: "Your {marker} results for this round are locked, and the slide cannot be replaced.",
}
GROUP_FINDINGS: dict[str, str] = {
    Kind.UNDER_STAINING: "your {marker} results may be too low, from a weak stain or from its reading.",
    Kind.OVER_STAINING: "your {marker} results may be too high, from a strong stain or from its reading.",
}
GROUP_STAINS: dict[str, str] = {  # where only a panel grades, so that no reading comes into it
    Kind.UNDER_STAINING: "your {marker} stain may be too weak.",
    Kind.OVER_STAINING: "your {marker} stain may be too strong.",
}
ANY_GROUP_FINDING = "your {marker} results may be wrong."

RoundsByLab = dict[Lab, list[Round]]


def get(session: Session, actor: Actor, alert_id: int) -> Alert:
    """The alert to which this address leads, as this person sees it."""
    alert = fetch(session, Alert, alert_id)
    if actor.sees_unpublished:
        return threads.whole(alert)
    whole_id = as_published.whole_id(session, alert_id)
    if not (_sees(session, actor, alert_id) and _sees(session, actor, whole_id)):
        raise NotFound
    return as_published.stand_in(session, fetch(session, Alert, whole_id))


def labs_to_tell(alert: Alert, *, published: bool) -> RoundsByLab:
    """The labs that can be asked about published rounds and their rates, or warned of unpublished rounds.

    A lab that can be warned cannot be asked: a request is in staff's own words, and locks nothing.
    """
    flagged: list[tuple[Lab, Round]] = []
    if alert.lab:
        flagged = [(alert.lab, flag.round) for flag in alert.flags if flag.gone_at is None]
    elif alert.kind != Kind.LABS_SPLIT:  # until staff rule, nobody knows which camp to warn
        flagged = [(slide.lab, slide.round) for slide in alert.slides]
    to_ask: RoundsByLab = {alert.lab: []} if alert.lab and alert.rates else {}
    to_warn: RoundsByLab = {}
    for lab, round_ in sorted(set(flagged), key=lambda pair: (pair[0].code, round_order(pair[1]))):
        rounds = to_ask if round_.state == RoundState.PUBLISHED else to_warn
        rounds.setdefault(lab, []).append(round_)
    if not published:
        return to_warn
    return {lab: rounds for lab, rounds in to_ask.items() if lab not in to_warn}


def assignable(session: Session, alert: Alert) -> list[User]:
    """The staff who can see it."""
    staff = session.scalars(select(User).where(STAFF).order_by(User.name)).all()
    return [user for user in staff if _sees(session, Actor.of(user), alert.id)]


def labs_told(alert: Alert) -> list[Lab]:
    labs = {event.lab for event in threads.events_of(alert) if event.lab}
    return sorted(labs, key=lambda lab: lab.code)


def follow_up(tx: Session, actor: Actor, slide_id: int, reason: str) -> Alert:
    """Raise an alert where no rule did, or add to the lab's open one: it can fail without standing out."""
    require_impartial(actor)
    reason = _required(reason)
    slide = fetch(tx, Slide, slide_id)
    round_ = slide.challenge.round
    if round_.state == RoundState.DRAFT:
        raise Conflict("This round has not opened yet.")
    require_not_cancelled(round_)
    alert = _open_alert_on(tx, slide.lab, slide.challenge.marker)
    if alert.id and not alert.flags:
        joining.note_first_round(tx, alert)
    with joining.rates_set_aside(tx, [alert]):
        if all(flag.round_id != round_.id for flag in follow_ups(alert)):
            flag = AlertFlag(round=round_, lab=slide.lab.code, cutoff="", rule=FOLLOW_UP, message=reason)
            flag.evidence = {}
            alert.flags.append(flag)
        if alert.kind == FOLLOW_UP or alert.standing in (Standing.WATCHED, Standing.GONE):
            describe_follow_up(alert, slide.challenge.marker.name)
        alert.standing = Standing.CURRENT
        if alert.rates:
            alert.rates.rounds_cleared_at = None
    tx.add(alert)
    tx.flush()
    _note(tx, actor, alert, EventKind.EVIDENCE, f"{round_title(round_.name)}: {reason}")
    if round_.state == RoundState.PUBLISHED:
        touch_marker(tx, alert.marker_id)  # the refit shows it to staff from a lab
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
    if user and not _sees(tx, Actor.of(user), alert.id):
        raise InputError(f"{user.name} belongs to a lab, and cannot see this alert at present.")
    if user_id == alert.assignee_id:
        return
    _note(tx, actor, alert, EventKind.ASSIGNED, user.name if user else "Nobody", assignee_id=user_id)
    if user and user.id != actor.id:
        link = settings_of(tx).link(f"/staff/alerts/{alert.id}")
        title = get(tx, Actor.of(user), alert.id).title  # as they see it, without rates or corrections
        mail.send(tx, [user.email], f"Assigned to you: {title}", link)


def comment(tx: Session, actor: Actor, alert_id: int, text: str) -> None:
    _note(tx, actor, get(tx, actor, alert_id), EventKind.COMMENT, _required(text))


def dismiss(tx: Session, actor: Actor, alert_id: int, reason: str) -> None:
    _close(tx, actor, alert_id, EventKind.DISMISSED, reason)


def resolve(tx: Session, actor: Actor, alert_id: int, outcome: str) -> None:
    _close(tx, actor, alert_id, EventKind.RESOLVED, outcome)


def warn_lab(tx: Session, actor: Actor, alert_id: int, reason: str, lab_id: int | None = None) -> None:
    """The one thing that a lab may hear before publication, because it is still testing patients.

    A group's alert warns each of its labs separately, or only `lab_id`.
    """
    alert = _open(tx, actor, alert_id)
    to_warn = labs_to_tell(alert, published=False)
    if not to_warn:
        raise Conflict("An early warning is for a lab's or a lot's results in a round that is not published.")
    for lab in _chosen(to_warn, lab_id):
        for round_ in to_warn[lab]:
            for slide in slides.of_round(tx, round_.id, lab.id):
                if slide.challenge.marker_id == alert.marker_id:
                    slides.freeze_results(tx, actor, slide, _required(reason))
        text = warning_text(alert, to_warn[lab])
        state = AlertState.ACKNOWLEDGED if alert.state == AlertState.NEW else alert.state
        event = _note(tx, actor, alert, EventKind.WARNING, text, lab, state=state)
        _mail_lab(tx, lab, event, f"Early warning about your {alert.marker.name} results", text)


def warning_text(alert: Alert, rounds: Sequence[Round]) -> str:
    names = the_rounds(round_.name for round_ in rounds)
    finding = f"{joining.of_rounds(alert).title}." if alert.lab_id else _group_finding(alert, rounds[-1])
    locked = LOCKED[_graded_on(alert, rounds[-1])].format(marker=alert.marker.name)
    return WARNING.format(rounds=names, finding=finding, marker=alert.marker.name, locked=locked)


def _graded_on(alert: Alert, round_: Round) -> GradedOn:
    return next(one.graded_on for one in round_.challenges if one.marker_id == alert.marker_id)


def request_action(
    tx: Session,
    actor: Actor,
    alert_id: int,
    text: str,
    lab_id: int | None = None,
    *,
    keep: Callable[[AlertEvent], str] = lambda request: "",
) -> None:
    """A group's alert asks each of its labs separately, or only `lab_id`.

    This is the thread's part of `corrective.requests.ask`, whose `keep` gives each lab's request its
    record, and returns what the mail says of that.
    """
    alert = _open(tx, actor, alert_id)
    if alert.kind == Kind.LABS_SPLIT:
        raise Conflict("Nobody can say which labs to ask until staff rule on the split.")
    to_ask = labs_to_tell(alert, published=True)
    if not to_ask:
        raise Conflict("This has to wait for publication. Until then you can send an early warning.")
    for lab in _chosen(to_ask, lab_id):
        event = _note(
            tx, actor, alert, EventKind.REQUEST, _required(text), lab, state=AlertState.AWAITING_LAB
        )
        body = f"{text}\n\n{keep(event)}".strip()
        _mail_lab(tx, lab, event, f"Corrective action requested for {alert.marker.name}", body)


def record_answer(
    tx: Session, actor: Actor, alert_id: int, text: str, lab_id: int | None = None
) -> AlertEvent:
    """By the lab, or by staff who had it by phone or letter. They name the lab if several were told."""
    if actor.manages:
        alert = _open(tx, actor, alert_id)
    else:
        thread = threads.get(tx, actor, alert_id)
        alert = _require_open(_locked(tx, thread.events[0].alert))
        lab_id = actor.lab_id
    told = labs_told(alert)
    if not told:
        raise Conflict("The lab has not been asked anything yet.")
    if lab_id is None and len(told) > 1:
        raise InputError("Say which lab gave this answer.")
    (lab,) = _chosen(told, lab_id)

    answer = add_to_thread(tx, actor, alert, lab, EventKind.ANSWER, _required(text))
    if not actor.manages:
        link = settings_of(tx).link(f"/staff/alerts/{alert.id}")
        subject = f"{lab_name(lab.code)} has answered: {alert.title}"
        mail.send(tx, mail.coordinator_addresses(tx), subject, link)
    return answer


def add_to_thread(
    tx: Session, actor: Actor, alert: Alert, lab: Lab, kind: EventKind, text: str
) -> AlertEvent:
    """Of a lab that has been told. The caller holds the open alert's lock, and sends any mail."""
    # It is kept beside the question, so that the two stay together if the lab's alert leaves a group.
    question = threads.last_with_each_lab(threads.events_of(alert))[lab.id]
    event = _note(tx, actor, question.alert, kind, text, lab)
    tx.flush()
    tx.expire(question.alert, ["events"])
    alert = get(tx, actor, alert.id) if actor.manages else alert  # with this among its events
    as_published.change(tx, alert, {"state": threads.progress(threads.events_of(alert))})
    return event


def _group_finding(alert: Alert, round_: Round) -> str:
    """It names what the lab itself uses, and never who else does."""
    findings = GROUP_STAINS if _graded_on(alert, round_) == GradedOn.PANEL else GROUP_FINDINGS
    finding = findings.get(alert.kind, ANY_GROUP_FINDING).format(marker=alert.marker.name)
    for flag in alert.flags:
        setting = shared_setting(flag) if flag.round_id == round_.id and flag.gone_at is None else None
        if setting and may_be_named(flag):
            return f"{finding} The cause may be your {setting}."
    return finding


def _chosen(labs: Iterable[Lab], lab_id: int | None) -> list[Lab]:
    chosen = [lab for lab in labs if lab_id in (None, lab.id)]
    if not chosen:
        raise InputError("That lab is not one of those that this applies to.")
    return chosen


def _open_alert_on(tx: Session, lab: Lab, marker: ProgramMarker) -> Alert:
    """The lab's open alert, or a new one."""
    # A refit holds this row while it updates the alerts, and may be raising this very one.
    tx.execute(select(Analysis.id).filter_by(marker_id=marker.id, scope=Scope.PROVISIONAL).with_for_update())
    joining.keep_out_rates_refit(tx, marker.id)
    topic = {"marker_id": marker.id, "subject": lab_subject(lab.code)}
    alert = tx.scalar(select(Alert).filter_by(**topic, closed_at=None).with_for_update())
    if alert:
        return alert
    cleared = select(Alert).filter_by(**topic, state=AlertState.CLEARED).with_for_update()
    for former in tx.scalars(cleared).all():
        if former.is_cleared_unseen:  # staff from a lab would otherwise have two
            moves.reopen(tx, former, "Staff asked for a follow-up.")
            return former
    return Alert(**topic, lab=lab, kind=FOLLOW_UP)


def _sees(session: Session, actor: Actor, alert_id: int) -> bool:
    return session.scalar(select(Alert.id).where(Alert.id == alert_id, alerts_visible_to(actor))) is not None


def _close(tx: Session, actor: Actor, alert_id: int, kind: EventKind, text: str) -> None:
    alert = _locked_for(tx, actor, alert_id)
    if alert.state != AlertState.CLEARED:  # staff can still say how that one ended
        _require_open(alert)
    _note(tx, actor, alert, kind, _required(text), state=AlertState(kind), closed_at=now())
    as_published.keep_open_for_unseen(tx, alert)


def _open(tx: Session, actor: Actor, alert_id: int) -> Alert:
    return _require_open(_locked_for(tx, actor, alert_id))


def _locked_for(tx: Session, actor: Actor, alert_id: int) -> Alert:
    alert = get(tx, actor, alert_id)
    if actor.sees_unpublished:
        return _locked(tx, alert)
    fetch(tx, Alert, alert.id, lock=True)
    fetch(tx, PublishedAlert, alert.id, lock=True)
    return get(tx, actor, alert.id)


def _locked(tx: Session, alert: Alert) -> Alert:
    alert = fetch(tx, Alert, threads.whole(alert).id, lock=True)
    while alert.merged_into_id:  # while we waited for the lock
        alert = fetch(tx, Alert, alert.merged_into_id, lock=True)
    return alert


def _require_open(alert: Alert) -> Alert:
    if alert.closed_at:
        raise Conflict("This alert is closed.")
    return alert


def _required(text: str) -> str:
    if not text.strip():
        raise InputError("Write a few words first.")
    return text.strip()


def _note(
    tx: Session,
    actor: Actor,
    alert: Alert,
    kind: EventKind,
    text: str = "",
    lab: Lab | None = None,
    **values: object,
) -> AlertEvent:
    """With `lab`, that lab can read it. `values` are changes to the alert."""
    before = {name: getattr(alert, name) for name in values}
    as_published.change(tx, alert, values)
    event = AlertEvent(alert_id=alert.id, kind=kind, text=text, author_id=actor.id, lab=lab)
    tx.add(event)
    subject = f"Alert {alert.id}: {alert.title}"
    after = values | {"text": text}
    lab_id = lab.id if lab else alert.lab_id
    audit_trail.record(tx, actor, f"alert: {kind}", subject, before=before, after=after, lab_id=lab_id)
    return event


def _mail_lab(tx: Session, lab: Lab, event: AlertEvent, subject: str, text: str) -> None:
    body = f"{text}\n\nAnswer here:\n{settings_of(tx).link('/lab/actions')}"
    mail.send_to_labs(tx, [lab.id], subject, body, about=event)
