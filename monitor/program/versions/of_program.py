"""The versions of the program's settings, labs, people, alerts, imports and cohorts."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from monitor.program.alerts import actions, threads
from monitor.program.cohorts import cohorts
from monitor.program.core.access import Actor, require_manager, require_own_or_manager
from monitor.program.core.database import fetch
from monitor.program.tables.alerts import AlertEvent, EventKind
from monitor.program.tables.cohorts import CohortVersion
from monitor.program.tables.impact import MarkerLink
from monitor.program.tables.imports import Import
from monitor.program.tables.people import Lab, User
from monitor.program.tables.rounds import Program, ProgramMarker
from monitor.program.versions.version import Facts, Version, in_words, of_model, unspoken


def settings(session: Session, actor: Actor) -> Version:
    require_manager(actor)
    program = session.get_one(Program, 1)
    values = {"Name": program.name, "Time zone": program.time_zone, "Late results": program.late_policy}
    return Version("settings", in_words(values) | of_model(program.thresholds))


def marker(session: Session, actor: Actor, marker_id: int) -> Version:
    require_manager(actor)
    facts = of_model(fetch(session, ProgramMarker, marker_id).definition)
    return Version("markers", {label.replace("Harm", "Differences"): text for label, text in facts.items()})


def markers(session: Session, actor: Actor) -> Version:
    require_manager(actor)
    rows = session.scalars(select(ProgramMarker))
    return Version("markers", {row.name: unspoken(row.definition.model_dump_json()) for row in rows})


def lab(session: Session, actor: Actor, lab_id: int) -> Version:
    require_own_or_manager(actor, lab_id)
    row = fetch(session, Lab, lab_id)
    caseloads = {f"{name} patients a year": count for name, count in row.caseload.items()}
    values = {"Code": row.code, "Name": row.name, "Active": row.active} | caseloads
    return Version(f"lab {lab_id}", in_words(values))


def own_lab(session: Session, actor: Actor) -> Version:
    return lab(session, actor, actor.lab_id or 0)


def person(session: Session, actor: Actor, user_id: int) -> Version:
    if user_id != actor.id:
        require_manager(actor)
    user = fetch(session, User, user_id)
    values = {
        "Name": user.name,
        "Email address": user.email,
        "Role": user.role,
        "Lab": user.lab and user.lab.code,
        "Active": user.active,
        "Has a password": bool(user.password_hash),
        "Two-step sign-in": bool(user.totp_secret),
    }
    return Version(f"person {user_id}", in_words(values))


def own_account(session: Session, actor: Actor) -> Version:
    return person(session, actor, actor.id or 0)


def alert(session: Session, actor: Actor, alert_id: int) -> Version:
    row = actions.get(session, actor, alert_id)
    values = {
        "Alert": row.title,
        "Finding": row.summary,
        "State": row.state.replace("_", " "),
        "Assigned to": row.assignee and row.assignee.name,
    }
    # A colleague's comment is no reason to think again.
    events = [event for event in threads.events_of(row) if event.kind != EventKind.COMMENT]
    return Version(f"alert {row.id}", in_words(values) | _events(events))


def thread(session: Session, actor: Actor, number: int) -> Version:
    """An alert as its lab sees it."""
    events = threads.numbered(session, actor, number).events
    return Version(f"threads of lab {actor.lab_id}", _events(events))


def past_rounds(session: Session, actor: Actor, import_id: int) -> Version:
    require_manager(actor)
    row = fetch(session, Import, import_id)
    return Version(f"import {import_id}", {"State": str(row.state), "Settings": unspoken(row.choices)})


def cohort(session: Session, actor: Actor, cohort_id: int) -> Version:
    row = cohorts.get(session, actor, cohort_id)
    values = {
        "Name": row.name,
        "Version": f"{row.latest.number}, from {row.latest.uploaded_by}",
        "Erased versions": [version.number for version in row.versions if version.erased_at],
        "Held-out patients": row.seal and row.seal.size,
    }
    return Version(f"cohort {cohort_id}", in_words(values))


def cohort_file(session: Session, actor: Actor, version_id: int) -> Version:
    return cohort(session, actor, fetch(session, CohortVersion, version_id).cohort_id)


def marker_links(session: Session, actor: Actor) -> Version:
    require_manager(actor)
    facts = {}
    for link in session.scalars(select(MarkerLink)):
        facts[f"Patient impact of {link.marker.name}"] = f"From report {link.wanted['report_id']}"
        facts[f"Options for {link.marker.name}"] = unspoken(link.stamp)
    return Version("marker links", facts)


def _events(events: list[AlertEvent]) -> Facts:
    return {
        f"{event.kind.capitalize()} (step {number})": event.text or "Done"
        for number, event in enumerate(events, start=1)
    }
