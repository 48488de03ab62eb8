"""Work out a marker's alerts for staff from a lab while a correction awaits its amendment.

The alerts have followed the correction, so they cannot be copied. They are put to the published results
in a savepoint, copied as they then stand, and rolled back.
"""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from monitor.analysis.analyze import analyze_marker
from monitor.analysis.challenge import ChallengeCalls
from monitor.analysis.rules.kinds import FOLLOW_UP
from monitor.program.alerts import joining, moves
from monitor.program.alerts.facts import AlertFacts, gather_facts
from monitor.program.alerts.settled import record_results
from monitor.program.alerts.update import update_alerts
from monitor.program.core import analyses, work
from monitor.program.core.service import Service
from monitor.program.publishing import published_alerts
from monitor.program.publishing.published_alerts import Copy
from monitor.program.rounds.challenges import begun_challenges, last_published, load_calls
from monitor.program.tables.alerts import Alert, AlertFlag, AlertSlide, AlertState, PublishedAlert, Standing
from monitor.program.tables.analyses import Analysis, Scope
from monitor.program.tables.base import now
from monitor.program.tables.rounds import ProgramMarker, RoundState

CLOSED_BY_STAFF = (AlertState.RESOLVED, AlertState.DISMISSED)


def refit(service: Service, lease: work.Lease) -> None:
    marker_id = lease.subject_id
    with service.read() as session:
        if not _is_needed(session, marker_id):
            return
        revision = session.get_one(ProgramMarker, marker_id).revision
        previous = analyses.current(session, marker_id, Scope.PROVISIONAL)
        own = _published_calls(session, marker_id)
        other_ids = select(ProgramMarker.id).where(ProgramMarker.id != marker_id).order_by(ProgramMarker.id)
        others = [
            calls for one in session.scalars(other_ids).all() for calls in _published_calls(session, one)
        ]

    facts = gather_facts(analyze_marker(own, previous, others) if own else None, own)

    with service.write() as tx:
        # A savepoint's locks end with it, so those of a refit are taken here, in the same order.
        analysed = select(Analysis.revision).filter_by(marker_id=marker_id, scope=Scope.PROVISIONAL)
        if tx.scalar(analysed.with_for_update()) != revision:
            return  # the newer refit has asked again
        joining.keep_out_rates_refit(tx, marker_id)
        published_alerts.lock_alerts(tx, marker_id)
        if not _is_needed(tx, marker_id):
            return
        copies = _without_corrections(tx, marker_id, facts)
        for copy in copies:
            if tx.get(Alert, copy.alert_id) is None:
                _add_cleared(tx, marker_id, copy)
        published_alerts.store(tx, copies)


def _is_needed(session: Session, marker_id: int) -> bool:
    is_at_rest = published_alerts.is_at_rest(session, marker_id)
    return is_at_rest and published_alerts.awaits_amendment(session, marker_id)


def _published_calls(session: Session, marker_id: int) -> list[ChallengeCalls]:
    """A round that has just been imported has no frozen copy yet."""
    challenges = [
        one for one in begun_challenges(session, marker_id) if one.round.state == RoundState.PUBLISHED
    ]
    return [last_published(session, one) or load_calls(session, one) for one in challenges]


def _without_corrections(tx: Session, marker_id: int, facts: AlertFacts) -> list[Copy]:
    trial = tx.begin_nested()
    _take_back_corrections(tx, published_alerts.lock_alerts(tx, marker_id), facts)
    tx.flush()
    tx.expire_all()
    update_alerts(tx, marker_id, facts)
    tx.flush()
    tx.expire_all()
    alerts = published_alerts.lock_alerts(tx, marker_id)
    copies = published_alerts.copies_of(alert for alert in alerts if not _stays_closed(alert))
    trial.rollback()
    # Staff may have closed a group that only the correction made, and the trial cannot dissolve that.
    wholes = {None, *(copy.alert_id for copy in copies), *tx.scalars(select(PublishedAlert.alert_id))}
    return [copy for copy in copies if copy.columns["merged_into_id"] in wholes]


def _take_back_corrections(tx: Session, alerts: Sequence[Alert], facts: AlertFacts) -> None:
    """What an update would leave as history: alerts that they cleared, and flags that they raised."""
    open_subjects = {alert.subject for alert in alerts if alert.closed_at is None}
    for alert in alerts:
        if alert.is_cleared_unseen and alert.subject not in open_subjects:
            moves.reopen(tx, alert)
            open_subjects.add(alert.subject)
        if alert.rates and alert.published and alert.published.closed_at is None:
            alert.rates.rounds_cleared_at = None  # its rates kept it open
        if alert.published and alert.state in CLOSED_BY_STAFF:
            _settle_as_published(alert, alert.published, facts)
        for flag in _unfounded_flags(alert, facts):
            tx.delete(flag)


def _settle_as_published(alert: Alert, copy: PublishedAlert, facts: AlertFacts) -> None:
    """It may have been closed after a correction, and would then not cover the published results."""
    stored = {(one.round_id, one.lab_id): one for one in alert.slides}
    for shown in copy.slides:
        key = shown.round.name, shown.lab.code
        if shown.round.name not in facts.rounds or key not in facts.outcomes:
            continue  # an amendment has taken those results away
        slide = stored.get((shown.round_id, shown.lab_id))
        if slide is None:
            slide = AlertSlide(round_id=shown.round_id, lab_id=shown.lab_id, kind=copy.kind)
            alert.slides.append(slide)
        record_results(slide, slide.kind, facts, key)


def _unfounded_flags(alert: Alert, facts: AlertFacts) -> list[AlertFlag]:
    """Of the rounds that the alert has neither shown, nor would hold without the correction."""
    if alert.state == AlertState.MERGED:
        return []
    shown = _rounds_shown(alert)
    founded = {concern.round for concern in facts.to_act_on.get(alert.subject, [])}
    of_rules = [flag for flag in alert.flags if flag.rule != FOLLOW_UP]
    return [flag for flag in of_rules if flag.round_id not in shown and flag.round.name not in founded]


def _stays_closed(alert: Alert) -> bool:
    """Staff closed its copy, and no round has joined it since. The alert itself may still be open."""
    if alert.published is None or alert.published.state not in CLOSED_BY_STAFF:
        return False
    return {flag.round_id for flag in alert.flags} <= _rounds_shown(alert)


def _rounds_shown(alert: Alert) -> set[int]:
    return {flag.round_id for flag in alert.published.flags.root} if alert.published else set()


def _add_cleared(tx: Session, marker_id: int, copy: Copy) -> None:
    """Only the published results raise it. Had the correction come later, it would have cleared it."""
    alert = Alert(
        id=copy.alert_id,
        marker_id=marker_id,
        subject=copy.subject,
        lab_id=copy.lab_id,
        kind=copy.columns["kind"],
        title=copy.columns["title"],
        state=AlertState.CLEARED,
        standing=Standing.GONE,
        closed_at=now(),
    )
    alert.flags = [AlertFlag(**flag.model_dump() | {"gone_at": now()}) for flag in copy.flags]
    tx.add(alert)
    tx.flush()
