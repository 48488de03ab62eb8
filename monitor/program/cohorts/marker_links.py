"""Link a cohort's prognosis report to a marker, so that its patients stand for the labs' own."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from monitor.errors import InputError, NotFound, Problem
from monitor.program.cohorts import cohort_reports, impact
from monitor.program.cohorts.stored_options import options_of
from monitor.program.core import audit_trail, work
from monitor.program.core.access import REFIT, Actor, require_manager
from monitor.program.core.database import fetch
from monitor.program.tables.base import now
from monitor.program.tables.cohorts import CohortReport
from monitor.program.tables.impact import MarkerLink, subjects
from monitor.program.tables.rounds import ProgramMarker, new_stamp
from monitor.studies.prognosis.options import MarkerStatusOptions

KIND = "prognosis"


def prognosis_report(session: Session, actor: Actor, report_id: int) -> CohortReport:
    """It may still be waiting for its worker: a link fits a model of its own."""
    report = cohort_reports.get(session, actor, report_id)
    if report.kind != KIND:
        raise NotFound("This is not a prognosis report.")
    return report


def markers(session: Session, actor: Actor) -> list[tuple[ProgramMarker, MarkerLink | None]]:
    require_manager(actor)
    links = {link.marker_id: link for link in session.scalars(select(MarkerLink))}
    return [
        (one, links.get(one.id)) for one in session.scalars(select(ProgramMarker).order_by(ProgramMarker.id))
    ]


def get(session: Session, actor: Actor, marker_id: int) -> MarkerLink:
    require_manager(actor)
    return fetch(session, MarkerLink, marker_id)


def link(
    tx: Session,
    actor: Actor,
    marker_id: int,
    report_id: int,
    options: Mapping[str, Any],
    cutoff: str | None = None,
) -> MarkerLink:
    """`cutoff` is needed for a marker with several.

    A link that has figures keeps them until the new one's are worked out, and for good if that fails.
    """
    report = prognosis_report(tx, actor, report_id)
    parsed = MarkerStatusOptions.parse(**options)
    marker = fetch(tx, ProgramMarker, marker_id, lock=True)
    values = {
        "report_id": report.id,
        "cutoff": _cutoff(marker, cutoff),
        "options": parsed.model_dump(mode="json"),
    }
    row = tx.get(MarkerLink, marker_id, with_for_update={"of": MarkerLink}) or MarkerLink(marker_id=marker_id)
    _change(tx, actor, marker, row, values, actor.name)
    return row


def unlink(tx: Session, actor: Actor, marker_id: int) -> None:
    row = get(tx, actor, marker_id)
    audit_trail.record(
        tx, actor, "unlinked cohort from marker", row.marker.name, before={"report_id": row.report_id}
    )
    tx.execute(delete(MarkerLink).filter_by(marker_id=marker_id))


def follow(tx: Session, report: CohortReport) -> None:
    """Links move to the same report on a newer version of their cohort."""
    for row in tx.scalars(select(MarkerLink).with_for_update(of=MarkerLink)).all():
        linked = tx.get(CohortReport, row.wanted["report_id"]) or row.report
        old = linked.version
        new = report.version
        same = old.cohort_id == new.cohort_id and options_of(linked) == options_of(report)
        if same and new.number > old.number:
            _change(tx, REFIT, row.marker, row, row.wanted | {"report_id": report.id}, row.linked_by)


def _cutoff(marker: ProgramMarker, chosen: str | None) -> str:
    names = list(subjects(marker))
    if chosen in names or (chosen is None and len(names) == 1):
        return chosen or names[0]
    raise InputError(
        Problem(f"Choose one of the cut-offs of {marker.name}: {', '.join(names)}.", core="cutoff")
    )


def _change(
    tx: Session, actor: Actor, marker: ProgramMarker, row: MarkerLink, values: dict[str, Any], linked_by: str
) -> None:
    if row.basis:
        proposed = None if values == row.in_force else values | {"linked_by": linked_by}
        action = "asked to change linked cohort"
        changed = audit_trail.change(tx, actor, action, marker.name, row, {"proposed": proposed})
    else:
        changed = audit_trail.change(tx, actor, impact.LINKED, marker.name, row, values)
        if changed:
            row.linked_by = linked_by
            row.linked_at = now()
    if changed:
        row.stamp = new_stamp()
        row.problems = []
        tx.add(row)
        tx.flush()
        work.request(tx, impact.WORK, row.marker_id)
        tx.refresh(row)
