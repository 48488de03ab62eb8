"""Upload, rename and delete cohorts and their versions. All of it is for staff only."""

from sqlalchemy import delete, select, update
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session, selectinload

from monitor.errors import Conflict, InputError, NotFound, Problem
from monitor.program.cohorts import cohort_reports, seals
from monitor.program.cohorts.cohort_files import CohortFile
from monitor.program.core import audit_trail
from monitor.program.core.access import Actor, require_administrator, require_manager
from monitor.program.core.database import fetch, upsert
from monitor.program.tables.base import now
from monitor.program.tables.cohorts import Cohort, CohortReport, CohortVersion, ReportState, Seal
from monitor.program.tables.impact import MarkerLink

LONGEST_NAME = 100


def all_cohorts(session: Session, actor: Actor) -> list[Cohort]:
    require_manager(actor)
    loaded = selectinload(Cohort.versions), selectinload(Cohort.seal)
    return list(
        session.scalars(select(Cohort).filter_by(deleted_at=None).options(*loaded).order_by(Cohort.name))
    )


def get(session: Session, actor: Actor, cohort_id: int, *, lock: bool = False) -> Cohort:
    require_manager(actor)
    cohort = fetch(session, Cohort, cohort_id, lock=lock)
    if cohort.deleted_at:
        raise NotFound("This cohort was deleted.")
    return cohort


def create(tx: Session, actor: Actor, name: str, file: CohortFile) -> Cohort:
    require_manager(actor)
    name = _checked_name(name)
    cohort_id = tx.scalar(upsert(tx, Cohort).values(name=name).on_conflict_do_nothing().returning(Cohort.id))
    if cohort_id is None:
        raise Conflict(f"There is already a cohort named {name}. Upload the file as a new version of it.")
    cohort = fetch(tx, Cohort, cohort_id)
    _store(tx, actor, cohort, file)
    return cohort


def add_version(tx: Session, actor: Actor, cohort_id: int, file: CohortFile) -> CohortVersion:
    """The cohort's reports are made again from the new file, and the earlier ones stay."""
    cohort = get(tx, actor, cohort_id, lock=True)
    last = cohort.latest
    same = (last.sha256, last.id_column, last.sheet) == (file.sha256, file.id_column, file.sheet)
    if same and not last.erased_at:
        raise Conflict(f"This is the same file as version {last.number}.")
    if cohort.seal:
        seals.carry_over(cohort.seal, file)
    version = _store(tx, actor, cohort, file)
    cohort_reports.refit(tx, actor, version)
    return version


def erase(tx: Session, actor: Actor, version_id: int) -> CohortVersion:
    """Remove a version's patient rows for good. Its reports stay."""
    require_administrator(actor)
    version = fetch(tx, CohortVersion, version_id, lock=True)
    if not version.erased_at:
        version.content = None
        version.erased_at = now()
        audit_trail.record(
            tx, actor, "erased cohort file", version.cohort.name, before={"version": version.number}
        )
    return version


def rename(tx: Session, actor: Actor, cohort_id: int, name: str) -> Cohort:
    cohort = get(tx, actor, cohort_id, lock=True)
    name = _checked_name(name)
    try:
        audit_trail.change(tx, actor, "renamed cohort", name, cohort, {"name": name})
        tx.flush()
    except IntegrityError:
        raise Conflict(f"There is already a cohort named {name}.") from None
    return cohort


def delete_cohort(tx: Session, actor: Actor, cohort_id: int) -> None:
    """Erase its files and its reports' results.

    The ids that each report used stay. Otherwise, deleting a cohort and uploading it again would make a
    spent held-out set look fresh.
    """
    require_administrator(actor)
    cohort = get(tx, actor, cohort_id, lock=True)
    its_reports = CohortReport.version_id.in_([version.id for version in cohort.versions])
    if link := tx.scalars(select(MarkerLink).join(CohortReport).where(its_reports)).first():
        raise Conflict(f"Patient impact for {link.marker.name} comes from this cohort. Unlink it first.")
    for version in cohort.versions:
        erase(tx, actor, version.id)
    unfinished = update(CohortReport).where(its_reports, CohortReport.state == ReportState.PENDING)
    tx.execute(unfinished.values(state=ReportState.FAILED, finished_at=now(), step=None))
    tx.execute(
        update(CohortReport).where(its_reports).values(result={}, document={}, workbook=b"", problems=[])
    )
    tx.execute(delete(Seal).filter_by(cohort_id=cohort.id))
    audit_trail.record(tx, actor, "deleted cohort", cohort.name, before={"versions": len(cohort.versions)})
    cohort.deleted_at = now()
    cohort.name = f"{cohort.name}, deleted cohort {cohort.id}"  # frees the name, and later reports cite this


def _checked_name(name: str) -> str:
    name = " ".join(name.split())
    if not 0 < len(name) <= LONGEST_NAME or not name.isprintable():
        raise InputError(Problem(f"Give the cohort a name of up to {LONGEST_NAME} characters.", core="name"))
    return name


def _store(tx: Session, actor: Actor, cohort: Cohort, file: CohortFile) -> CohortVersion:
    version = CohortVersion(
        number=len(cohort.versions) + 1,
        file_name="".join(filter(str.isprintable, file.name))[-LONGEST_NAME:],
        sheet=file.sheet,
        sha256=file.sha256,
        id_column=file.id_column,
        rows=len(file.ids),
        patients=len(set(file.ids)),
        uploaded_by=actor.name,
        columns=file.table.names,
        content=file.content,
    )
    cohort.versions.append(version)
    tx.flush()
    after = {"version": version.number, "patients": version.patients, "sha256": version.sha256}
    audit_trail.record(tx, actor, "uploaded cohort", cohort.name, after=after)
    return version
