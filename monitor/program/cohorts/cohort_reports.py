"""Ask for reports on a cohort, and read them once a worker has built them."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from monitor.documents.about import about, reworded
from monitor.documents.document import Callout, Document
from monitor.errors import Conflict, InputError, NotFound, Problem
from monitor.options import Options
from monitor.program.cohorts.kinds import kind_named
from monitor.program.cohorts.stored_options import asked_for, options_of
from monitor.program.core import audit_trail, work
from monitor.program.core.access import REFIT, Actor, require_manager
from monitor.program.core.database import fetch
from monitor.program.tables.cohorts import Cohort, CohortReport, CohortVersion, ReportState
from monitor.program.tables.operations import Work
from monitor.sheets.sheet import key, listed
from monitor.studies.independence import Independence
from monitor.studies.independence_notice import independence_blocks

WORK = "cohort_report"
MOST_REFITTED = 10
MOST_PENDING = 30


@dataclass(frozen=True)
class BuildStatus:
    state: Literal["queued", "running", "retrying", "done", "failed"]
    progress: float
    step: str | None
    problems: list[str]


def request(
    tx: Session,
    actor: Actor,
    cohort_id: int,
    kind: str,
    options: Mapping[str, Any],
    *,
    held_out: bool = False,
) -> CohortReport:
    """A report on the latest version. Asking twice gives the same report, and spends no second use."""
    require_manager(actor)
    cohort = fetch(tx, Cohort, cohort_id, lock=True)
    declared = kind_named(kind)
    parsed = declared.options.parse(**options)
    _require_columns(parsed, cohort.latest)
    if held_out and not (cohort.seal and declared.scores_held_out):
        raise Conflict(
            "This kind of report scores no held-out set." if cohort.seal else "No patients are sealed."
        )
    reports = of_cohort(tx, cohort_id)
    for one in reports:
        current = not cohort.seal or one.requested_at > cohort.seal.sealed_at
        alike = (one.version_id, one.kind, one.held_out) == (cohort.latest.id, kind, held_out)
        if alike and current and one.state != ReportState.FAILED and asked_for(one, parsed):
            if (waiting := work.pending(tx, WORK, one.id)) and waiting.failed_at:
                work.request(tx, WORK, one.id)
            return one
    if sum(one.state == ReportState.PENDING for one in reports) >= MOST_PENDING:
        raise Conflict(f"{MOST_PENDING} reports on this cohort are waiting already. Let them finish first.")
    return _queue(tx, actor, cohort.latest, kind, parsed.model_dump(mode="json"), held_out)


def refit(tx: Session, actor: Actor, version: CohortVersion) -> None:
    """Repeat the cohort's recent reports on a new version. The held-out set is never used unasked."""
    repeated: list[tuple[str, dict[str, Any]]] = []
    for one in of_cohort(tx, version.cohort_id):
        # The new file may well be the mend for a failure, unless a later report took its place.
        replaced = one.state == ReportState.FAILED and any(kind == one.kind for kind, _ in repeated)
        asked = (one.kind, options_of(one))
        if not (one.held_out or replaced or asked in repeated):
            repeated.append(asked)
    for kind, options in reversed(repeated[:MOST_REFITTED]):
        _queue(tx, actor, version, kind, options, held_out=False)


def get(session: Session, actor: Actor, report_id: int) -> CohortReport:
    require_manager(actor)
    report = fetch(session, CohortReport, report_id)
    if report.version.cohort.deleted_at:
        raise NotFound("This report was deleted with its cohort.")
    return report


def finished(session: Session, actor: Actor, report_id: int) -> CohortReport:
    report = get(session, actor, report_id)
    if report.state != ReportState.DONE:
        raise Conflict(f"This report has no result: it is {status(session, report).state}.")
    return report


def of_cohort(session: Session, cohort_id: int) -> list[CohortReport]:
    """Newest first."""
    return list(session.scalars(_of_cohort(cohort_id)))


def last_choices(session: Session, cohort_id: int, kind: str) -> dict[str, Any]:
    """What was chosen for the cohort's latest report of this kind that did not fail."""
    of_kind = _of_cohort(cohort_id).where(CohortReport.kind == kind, CohortReport.state != ReportState.FAILED)
    last = session.scalars(of_kind.limit(1)).first()
    return {name: value for name, value in last.options.items() if value is not None} if last else {}


def held_out_uses(session: Session, cohort_id: int) -> list[CohortReport]:
    """Oldest first. A report that failed showed no result, and is no use."""
    uses = _of_cohort(cohort_id).where(CohortReport.held_out, CohortReport.state != ReportState.FAILED)
    return list(session.scalars(uses))[::-1]


def statuses(session: Session, reports: Sequence[CohortReport]) -> list[BuildStatus]:
    waiting = {row.subject_id: row for row in session.scalars(select(Work).filter_by(kind=WORK))}
    return [_status(report, waiting.get(report.id)) for report in reports]


def status(session: Session, report: CohortReport) -> BuildStatus:
    return _status(report, work.pending(session, WORK, report.id))


def render(session: Session, report: CohortReport, ending: str) -> tuple[bytes, str]:
    """A finished report as a pdf, xlsx or json file, and the file's name."""
    name = f"{report.kind}-{report.id}.{ending}"
    if ending == "pdf":
        # Loaded here because the typesetter is large, and most processes print nothing.
        from monitor.documents.pdf import render_pdf

        return render_pdf(document(session, report)), name
    if ending == "xlsx":
        return reworded(report.workbook, document(session, report)), name
    return json.dumps(result(session, report)).encode(), name


def result(session: Session, report: CohortReport) -> dict[str, Any]:
    """A finished report's figures, with the words of its page."""
    return report.result | {"about": about(document(session, report))}


def source(report: CohortReport) -> str:
    version = report.version
    patients = f"{version.cohort.name}, version {version.number}{', held-out patients' * report.held_out}"
    return f"{patients}. Report {report.id} of {report.finished_at:%Y-%m-%d}."


def record_held_out_use(tx: Session, report: CohortReport) -> None:
    """When the report is done: one that fails shows nothing of the patients."""
    requester = replace(REFIT, name=report.requested_by)
    _record(tx, requester, "used held-out set", report)


def document(session: Session, report: CohortReport) -> Document:
    """The stored report, with its source and, under its first finding, whether it is independent."""
    stored = Document.thaw(report.document)
    version = report.version
    notices = independence_blocks([Independence(**verdict) for verdict in report.independence])
    if report.held_out and len(uses := held_out_uses(session, version.cohort_id)) > 1:
        text = (
            f"This is use {uses.index(report) + 1} of {len(uses)} of the held-out set. Report them all: "
            "the best of several flatters a model."
        )
        notices.append(Callout(text, "warning"))
    return replace(
        stored,
        subtitle=f"{source(report)} {stored.subtitle}",
        blocks=[*stored.blocks[:1], *notices, *stored.blocks[1:]],
    )


def _status(report: CohortReport, waiting: Work | None) -> BuildStatus:
    if waiting is None or report.state != ReportState.PENDING:
        done = report.state == ReportState.DONE
        return BuildStatus("done" if done else "failed", float(done), None, report.problems)
    if waiting.lease and not waiting.failed_at:
        return BuildStatus("running", waiting.progress, report.step, [])
    if waiting.error:
        problem = waiting.error
        if problem not in (work.WORKER_DIED, work.GIVEN_UP):  # for which the file's size may be to blame
            problem = f"The worker met an error that is not in your file: {problem}"
        return BuildStatus("failed" if waiting.failed_at else "retrying", 0, None, [problem])
    return BuildStatus("queued", 0, None, [])


def _of_cohort(cohort_id: int) -> Select[CohortReport]:
    own = select(CohortReport).join(CohortVersion).where(CohortVersion.cohort_id == cohort_id)
    return own.order_by(CohortReport.id.desc())


def _require_columns(options: Options, version: CohortVersion) -> None:
    if version.erased_at:
        raise Conflict(f"The file of version {version.number} was erased. Upload a new version.")
    headers = set(map(key, version.columns))
    problems = [
        Problem(
            f"There is no column '{name}'. The columns are: {listed(version.columns)}.", field, core=field
        )
        for field, names in options.columns().items()
        for name in names
        if key(name) not in headers
    ]
    if problems:
        raise InputError(*problems)


def _queue(
    tx: Session, actor: Actor, version: CohortVersion, kind: str, options: dict[str, Any], held_out: bool
) -> CohortReport:
    report = CohortReport(
        version=version, kind=kind, options=options, held_out=held_out, requested_by=actor.name
    )
    tx.add(report)
    tx.flush()
    work.request(tx, WORK, report.id)
    _record(tx, actor, "requested held-out report" if held_out else "requested cohort report", report)
    return report


def _record(tx: Session, actor: Actor, action: str, report: CohortReport) -> None:
    version = report.version
    after = {"report": report.id, "version": version.number, "kind": report.kind, "options": report.options}
    audit_trail.record(tx, actor, action, version.cohort.name, after=after)
