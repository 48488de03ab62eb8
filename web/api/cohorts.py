"""Cohorts and their reports, for staff's own scripts."""

import datetime as dt
from typing import Annotated, Any

from apiflask import APIBlueprint, FileSchema
from apiflask.fields import UploadFile
from flask import Response
from pydantic import BaseModel, Field, FiniteFloat

from monitor.program.cohorts import cohort_files, cohort_reports, cohorts, seals
from monitor.program.cohorts.kinds import all_kinds
from monitor.program.tables.cohorts import CohortReport
from monitor.program.versions import of_program
from monitor.studies.independence import Label
from web.access import for_administrators, for_managers
from web.changes.declare import rests_on, stands_alone
from web.context import API_PREFIX, actor, db, service, write
from web.shared.downloads import download
from web.shared.forms import uploaded

CohortName = Annotated[str, Field(min_length=1, max_length=200)]

blueprint = APIBlueprint("api_cohorts", __name__, tag="Cohorts", url_prefix=API_PREFIX)


# What cohorts and their reports look like


class CohortVersionOut(BaseModel, from_attributes=True):
    number: int
    file_name: str
    sha256: str
    id_column: str
    rows: int
    patients: int
    uploaded_by: str
    uploaded_at: dt.datetime
    erased_at: dt.datetime | None


class SealOut(BaseModel, from_attributes=True):
    size: int = Field(description="The held-out patients in the latest version.")
    by_column: str | None
    by_value: str | None
    sealed_by: str
    sealed_at: dt.datetime


class IndependenceOut(BaseModel):
    model: str
    label: Label
    reason: str


class CohortReportSummary(BaseModel):
    id: int
    cohort_id: int
    version: int
    kind: str
    options: dict[str, Any]
    held_out: bool
    requested_by: str
    requested_at: dt.datetime
    finished_at: dt.datetime | None
    state: str = Field(description="queued, running, retrying, done or failed")
    progress: float
    step: str | None
    problems: list[str]
    independence: list[IndependenceOut]


class CohortSummary(BaseModel, from_attributes=True):
    id: int
    name: str
    versions: list[CohortVersionOut]
    seal: SealOut | None


class CohortsOut(BaseModel):
    cohorts: list[CohortSummary]


class CohortOut(CohortSummary):
    columns: list[str]
    reports: list[CohortReportSummary]


# Uploading and sealing cohorts


class CohortVersionIn(BaseModel):
    file: UploadFile
    id_column: CohortName | None = None
    sheet: CohortName | None = None


class CohortIn(CohortVersionIn):
    name: CohortName


class CohortChanges(BaseModel, extra="forbid"):
    name: CohortName


class SealIn(BaseModel, extra="forbid"):
    """Either a random share of the patients, or those with a value in a column."""

    share: FiniteFloat | None = Field(None, gt=0, lt=1)
    column: CohortName | None = None
    value: CohortName | None = None


@blueprint.get("/cohorts")
@for_managers
@blueprint.output(CohortsOut)
def list_cohorts() -> dict[str, Any]:
    """List the cohorts."""
    return {"cohorts": cohorts.all_cohorts(db(), actor())}


@blueprint.post("/cohorts")
@for_managers
@stands_alone
@blueprint.input(CohortIn, location="files", arg_name="sent")
@blueprint.output(CohortOut, status_code=201)
def upload_cohort(sent: CohortIn) -> dict[str, Any]:
    """Upload a de-identified cohort."""
    file = cohort_files.check(uploaded(sent.file), sent.id_column, sent.sheet)
    with write() as tx:
        cohort = cohorts.create(tx, actor(), sent.name, file)
    return _cohort(cohort.id)


@blueprint.get("/cohorts/<int:cohort_id>")
@for_managers
@rests_on(of_program.cohort)
@blueprint.output(CohortOut)
def get_cohort(cohort_id: int) -> dict[str, Any]:
    """Read a cohort's versions, columns, seal and reports."""
    return _cohort(cohort_id)


@blueprint.patch("/cohorts/<int:cohort_id>")
@for_managers
@rests_on(of_program.cohort)
@blueprint.input(CohortChanges, arg_name="sent")
@blueprint.output(CohortOut)
def rename_cohort(cohort_id: int, sent: CohortChanges) -> dict[str, Any]:
    """Rename a cohort."""
    with write() as tx:
        cohorts.rename(tx, actor(), cohort_id, sent.name)
    return _cohort(cohort_id)


@blueprint.delete("/cohorts/<int:cohort_id>")
@for_administrators
@rests_on(of_program.cohort)
@blueprint.output({}, status_code=204)
def delete_cohort(cohort_id: int) -> str:
    """Delete a cohort's files and reports for good. The record of which ids its reports used stays."""
    with write() as tx:
        cohorts.delete_cohort(tx, actor(), cohort_id)
    return ""


@blueprint.post("/cohorts/<int:cohort_id>/versions")
@for_managers
@rests_on(of_program.cohort)
@blueprint.input(CohortVersionIn, location="files", arg_name="sent")
@blueprint.output(CohortOut, status_code=201)
def upload_version(cohort_id: int, sent: CohortVersionIn) -> dict[str, Any]:
    """Upload a new version. The reports are made again, and the earlier ones stay."""
    last = cohorts.get(db(), actor(), cohort_id).latest
    file = cohort_files.check(uploaded(sent.file), sent.id_column, sent.sheet, last=last)
    with write() as tx:
        cohorts.add_version(tx, actor(), cohort_id, file)
    return _cohort(cohort_id)


@blueprint.post("/cohorts/<int:cohort_id>/seal")
@for_managers
@rests_on(of_program.cohort)
@blueprint.input(SealIn, arg_name="sent")
@blueprint.output(SealOut, status_code=201)
def seal_cohort(cohort_id: int, sent: SealIn) -> Any:
    """Seal a held-out set, once and for good."""
    return seals.seal(service(), actor(), cohort_id, seals.SealRule(**sent.model_dump()))


def _cohort(cohort_id: int) -> dict[str, Any]:
    with service().read() as session:  # a snapshot of its own, to see what this request wrote
        cohort = cohorts.get(session, actor(), cohort_id)
        reports = cohort_reports.of_cohort(session, cohort_id)
        summaries = list(map(_report, reports, cohort_reports.statuses(session, reports)))
        found = CohortSummary.model_validate(cohort).model_dump()
        return found | {"columns": cohort.latest.columns, "reports": summaries}


# Reports


class ReportKindOut(BaseModel):
    name: str
    title: str
    summary: str
    scores_held_out: bool
    options: dict[str, Any] = Field(description="A JSON schema.")


class ReportKindsOut(BaseModel):
    kinds: list[ReportKindOut]


class CohortReportIn(BaseModel, extra="forbid"):
    kind: CohortName
    options: dict[str, Any] = Field(
        default_factory=dict, description="As /cohort-report-kinds describes them."
    )
    held_out: bool = Field(False, description="Score on the sealed patients. Each use is recorded.")


class CohortReportOut(CohortReportSummary):
    result: dict[str, Any] | None = Field(
        description="Once done: what the kind's file command prints as JSON, plus the page's words (`about`)."
    )


@blueprint.get("/cohort-report-kinds")
@for_managers
@blueprint.output(ReportKindsOut)
def list_report_kinds() -> dict[str, Any]:
    """List the kinds of report, with their options."""
    return {
        "kinds": [vars(kind) | {"options": kind.options.model_json_schema()} for kind in all_kinds().values()]
    }


@blueprint.post("/cohorts/<int:cohort_id>/reports")
@for_managers
@rests_on(of_program.cohort)
@blueprint.input(CohortReportIn, arg_name="sent")
@blueprint.output(CohortReportSummary, status_code=202)
def request_report(cohort_id: int, sent: CohortReportIn) -> dict[str, Any]:
    """Ask for a report on the latest version. Asking twice gives the same report."""
    with write() as tx:
        report = cohort_reports.request(
            tx, actor(), cohort_id, sent.kind, sent.options, held_out=sent.held_out
        )
        return _report(report, cohort_reports.status(tx, report))


@blueprint.get("/cohort-reports/<int:report_id>")
@for_managers
@blueprint.output(CohortReportOut)
def get_report(report_id: int) -> dict[str, Any]:
    """Follow a report's progress, and read its result."""
    report = cohort_reports.get(db(), actor(), report_id)
    result = cohort_reports.result(db(), report) if report.result else None
    return _report(report, cohort_reports.status(db(), report)) | {"result": result}


@blueprint.get("/cohort-reports/<int:report_id>/report.<any(pdf, xlsx, json):ending>")
@for_managers
@blueprint.output(FileSchema, content_type="application/octet-stream")
def download_report(report_id: int, ending: str) -> Response:
    """Download a finished report as pdf, xlsx or json."""
    report = cohort_reports.finished(db(), actor(), report_id)
    return download(*cohort_reports.render(db(), report, ending))


def _report(report: CohortReport, status: cohort_reports.BuildStatus) -> dict[str, Any]:
    own = ("id", "kind", "options", "held_out", "requested_by", "requested_at", "finished_at", "independence")
    place = {"cohort_id": report.version.cohort_id, "version": report.version.number}
    return {name: getattr(report, name) for name in own} | place | vars(status)
