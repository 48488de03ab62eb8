"""Bring a marker's alerts in line with a new analysis of its patients' rates."""

import datetime as dt
from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session, selectinload

from monitor.analysis.rates.result import RateKind, RatesAnalysis, RateSpell, last_months
from monitor.analysis.rates.words import to_two_figures
from monitor.analysis.rules.kinds import Urgency
from monitor.program.alerts import joining, moves, threads
from monitor.program.alerts.settled_rates import Review, reviews_by_lab
from monitor.program.tables.alerts import (
    Alert,
    AlertRates,
    AlertState,
    EventKind,
    Findings,
    PublishedAlert,
    Standing,
    lab_subject,
)
from monitor.program.tables.people import Lab
from monitor.program.tables.rounds import ProgramMarker
from monitor.wording import counted, lab_name, month_in_words

RECENT_MONTHS = 12  # a spell that ended this long before the lab's latest counts is history
HOW_MANY = {RateKind.TOO_FEW: "too few", RateKind.TOO_MANY: "too many"}
WENT_AWAY = "The rates are no longer flagged, after a correction or more labs' counts. They had shown: {}"
WHY_CLEARED = "The evidence went away, and nobody had worked on it."


def update_alerts(tx: Session, marker_id: int, analysis: RatesAnalysis | None) -> None:
    """The caller holds the marker's `StoredRates` row."""
    marker = tx.get_one(ProgramMarker, marker_id)
    spells: dict[str, list[RateSpell]] = defaultdict(list)
    for spell in analysis.spells if analysis else ():
        spells[spell.lab].append(spell)
    open_alerts = _lock_open_alerts(tx, marker_id)
    reviews = reviews_by_lab(tx, marker_id)
    counted_to = last_months(analysis.periods) if analysis else {}

    for lab in tx.scalars(select(Lab).where(Lab.code.in_(spells) | Lab.id.in_(open_alerts))).all():
        alert = open_alerts.get(lab.id)
        for review in reviews[lab.id]:
            review.rebase(spells[lab.code])
        news = [
            spell
            for spell in spells[lab.code]
            if _is_recent(spell, counted_to[lab.code])
            and not any(review.covers(spell) for review in reviews[lab.id])
        ]
        if alert and alert.rates:
            onset = alert.rates.onset
            held = [
                spell for spell in spells[lab.code] if spell in news or spell.last_period.last_day >= onset
            ]
            _keep_up(tx, marker, alert, alert.rates, held)
        elif news:
            joined = _join(tx, marker, lab, alert, news)
            _note_former_alert(tx, joined, news[-1], reviews[lab.id])


def move_to_own_alert(tx: Session, closed: Alert, rates: AlertRates) -> None:
    """Whoever closed this alert could not see its rates, so they settled only its rounds."""
    moved = AlertRates(**{name: getattr(rates, name) for name in AlertRates.OF_SPELLS})
    joining.say(closed, joining.of_rounds(closed))
    closed.rates = None
    tx.flush()  # the lab can have only one open alert
    alert = moves.raise_alert(tx, closed.marker_id, closed.subject, closed.lab_id, moved.findings)
    alert.rates = moved
    alert.mailed_at = closed.mailed_at
    why = f"These rates were part of alert {closed.id}, which was closed by someone who could not see them."
    moves.note(tx, alert, EventKind.RATES, why)
    joining.restate(tx, alert, moved)


# Which spells an alert holds


def _note_former_alert(tx: Session, alert: Alert, spell: RateSpell, reviews: Sequence[Review]) -> None:
    """Or else it would look like a new fault, with new patients."""
    if former := [review.rates for review in reviews if review.knew_of(spell)]:
        last = former[-1]
        closed = f"Alert {last.alert_id} was closed on the counts up to {month_in_words(last.through)}."
        moves.note(tx, alert, EventKind.RATES, f"{closed} The figures here include its patients.")


def _is_recent(spell: RateSpell, last_month: int) -> bool:
    """One that nothing has ended counts however old it is."""
    return not spell.is_over or last_month - spell.last_flagged.last_month < RECENT_MONTHS


def _keep_up(
    tx: Session, marker: ProgramMarker, alert: Alert, rates: AlertRates, held: Sequence[RateSpell]
) -> None:
    if not held:
        _drop(tx, alert, rates)
        return
    before = rates.findings
    _describe(rates, marker, held)
    after = rates.findings
    if after.standing == Standing.CURRENT and (before.standing, before.kind) != (after.standing, after.kind):
        alert.mailed_at = None  # a relapse or another fault deserves a mail of its own
        moves.note(tx, alert, EventKind.RATES, held[-1].message)
    elif before.standing != after.standing:
        moves.note(tx, alert, EventKind.RATES, "Later counts are back in line.")
    joining.restate(tx, alert, rates)


def _join(
    tx: Session, marker: ProgramMarker, lab: Lab, alert: Alert | None, spells: Sequence[RateSpell]
) -> Alert:
    rates = AlertRates()
    _describe(rates, marker, spells)
    # A flag can come and go as other labs' counts arrive. Nothing from before this time was about it.
    known_from = dt.datetime.combine(spells[-1].first_flagged.last_day, dt.time(), dt.UTC)
    if alert is None:
        alert = _cleared_alert(tx, marker.id, lab.id, known_from)
    if alert and not spells[-1].is_over and not _spoke_of_rates(alert, known_from):
        alert.mailed_at = None  # that patients are affected is news

    if alert and alert.closed_at:
        rates.rounds_cleared_at = alert.closed_at
        moves.reopen(tx, alert, spells[-1].message, EventKind.RATES)
    elif alert:
        moves.note(tx, alert, EventKind.RATES, spells[-1].message)
    else:
        alert = moves.raise_alert(tx, marker.id, lab_subject(lab.code), lab.id, rates.findings)
    if alert.flags:
        rates.of_rounds = Findings.model_validate(alert)
    alert.rates = rates
    joining.restate(tx, alert, rates)
    return alert


def _spoke_of_rates(alert: Alert, since: dt.datetime) -> bool:
    return any(event.kind == EventKind.RATES and event.at >= since for event in alert.events)


def _drop(tx: Session, alert: Alert, rates: AlertRates) -> None:
    gone = {"summary": "", "urgency": Urgency.ROUTINE, "standing": Standing.GONE}
    joining.say(alert, rates.of_rounds or rates.findings.model_copy(update=gone))
    alert.rates = None
    moves.note(tx, alert, EventKind.RATES, WENT_AWAY.format(rates.findings.summary))
    if rates.stand_alone and alert.id not in threads.worked_on(tx, alert.marker_id):
        moves.clear(tx, alert, WHY_CLEARED)


# What it says of them


def _describe(rates: AlertRates, marker: ProgramMarker, held: Sequence[RateSpell]) -> None:
    """`held` is oldest first."""
    shares = _shares_to_count(held)
    *earlier, latest = shares
    positive = _positives(marker)
    hides_abnormal = (latest.kind == RateKind.TOO_FEW) == (marker.definition.abnormal == "high")
    rates.findings = Findings(
        kind=latest.kind,
        title=f"{lab_name(latest.lab)} reports {HOW_MANY[latest.kind]} {positive}",
        summary=" ".join([latest.message, *(_also(spell, shares[spell]) for spell in earlier)]),
        urgency=Urgency.URGENT if hides_abnormal else Urgency.HIGH,
        standing=Standing.RECOVERED if latest.is_over else Standing.CURRENT,
    )
    rates.onset = min(spell.onset.first_day for spell in shares)
    rates.review_from = min(spell.earliest_onset.first_day for spell in held)
    rates.through = latest.last_period.last_day
    rates.patients = sum(share * spell.patients for spell, share in shares.items())
    rates.patients_low = sum(share * spell.patients_low for spell, share in shares.items())
    rates.patients_high = sum(share * spell.patients_high for spell, share in shares.items())
    rates.evidence = latest.evidence


def _shares_to_count(spells: Sequence[RateSpell]) -> dict[RateSpell, float]:
    """Of each spell's patients, so that none counts twice. A spell with no share is left out."""
    shares = {}
    for number, spell in enumerate(spells, 1):
        if share := min(map(spell.share_left_by, spells[number:]), default=1):
            shares[spell] = share
    return shares


def _positives(marker: ProgramMarker) -> str:
    _, word = marker.definition.words
    return f"{marker.name}-positive patients" if word == "positive" else f"patients with {marker.name} {word}"


def _also(spell: RateSpell, share: float) -> str:
    months = f"from {month_in_words(spell.onset.first_day)} to {month_in_words(spell.last_period.last_day)}"
    patients = counted(to_two_figures(share * spell.patients), "patient" if share == 1 else "more patient")
    return f"It also had {HOW_MANY[spell.kind]} {months}, which affected about {patients}."


# Reading


def _lock_open_alerts(tx: Session, marker_id: int) -> dict[int, Alert]:
    """By lab id."""
    query = select(Alert).filter_by(marker_id=marker_id, closed_at=None).order_by(Alert.id)
    alerts = tx.scalars(query.options(selectinload(Alert.rates)).with_for_update(key_share=True))
    return {alert.lab_id: alert for alert in alerts if alert.lab_id}


def _cleared_alert(tx: Session, marker_id: int, lab_id: int, since: dt.datetime) -> Alert | None:
    """One to take up again: it rested on these rates, or staff from a lab still see it as open."""
    on_these_rates = ~Alert.flags.any() & (Alert.closed_at >= since)
    seen_open = Alert.published.has(PublishedAlert.closed_at.is_(None))
    query = select(Alert).filter_by(marker_id=marker_id, lab_id=lab_id, state=AlertState.CLEARED)
    query = query.where(seen_open | on_these_rates).order_by(seen_open.desc(), Alert.id.desc())
    return tx.scalar(query.limit(1).with_for_update(key_share=True))
