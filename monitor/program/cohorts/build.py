"""The worker's side of a cohort report: build it, judge its independence, and store it."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import pandas as pd
from sqlalchemy import func, select, update
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from monitor.documents.about import report_xlsx
from monitor.errors import InputError
from monitor.jsonable import jsonable
from monitor.options import Progress
from monitor.program.cohorts import cohort_files, cohort_reports
from monitor.program.cohorts.kinds import kind_named
from monitor.program.cohorts.patient_uses import judge_models
from monitor.program.cohorts.report_kind import StudyOutcome
from monitor.program.core.database import fetch
from monitor.program.core.service import Service
from monitor.program.core.waits import BRIEF_SECONDS
from monitor.program.core.work import Lease
from monitor.program.tables.base import now
from monitor.program.tables.cohorts import CohortReport, ReportState
from monitor.program.tables.rounds import Program
from monitor.studies.cohort.fingerprint import fingerprint


def build(service: Service, lease: Lease) -> None:
    progress = _progress(service, lease)
    try:
        with service.read() as session:
            report = fetch(session, CohortReport, lease.subject_id)
            if report.state != ReportState.PENDING:
                return
            cohort = cohort_files.load(session, report.version_id, held_out=report.held_out)
        kind = kind_named(report.kind)
        outcome = kind.run(replace(cohort, progress=progress), kind.options.parse(**report.options))
    except InputError as error:
        with service.write() as tx:
            _finish(tx, report.id, state=ReportState.FAILED, problems=str(error).splitlines())
        return
    progress(0.9, "Drawing the charts")
    opened = cohort.table if cohort.held_out is None else cohort.held_out
    seen = set(cohort.patients(opened)).union(*(model.fitted_on for model in outcome.models))
    tables = [table for table in (cohort.table, cohort.held_out) if table is not None]
    _store(service, report.id, outcome, sorted(seen), fingerprint(tables, cohort.id_column, seen))


def _store(
    service: Service, report_id: int, outcome: StudyOutcome, patients: list[str], digests: list[str]
) -> None:
    document = outcome.document.freeze()
    result = outcome.result.to_dict()
    tables = outcome.result.tables()
    identities = [model.identity for model in outcome.models if model.identity]
    while True:
        with service.read() as session:
            judged_after = _finished_count(session)
            verdicts = jsonable(
                judge_models(session, fetch(session, CohortReport, report_id), outcome.models)
            )
        workbook = report_xlsx({**tables, "independence": pd.DataFrame(verdicts)}, outcome.document)
        with service.write() as tx:
            # Reports finish one at a time, so that of two on the same patients only one can come first.
            fetch(tx, Program, 1, lock=True)
            if _finished_count(tx) == judged_after:
                _finish(
                    tx,
                    report_id,
                    state=ReportState.DONE,
                    document=document,
                    result=result | {"independence": verdicts},
                    workbook=workbook,
                    independence=verdicts,
                    identities=identities,
                    patients=patients,
                    fingerprint=digests,
                )
                return


def _finished_count(session: Session) -> int | None:
    return session.scalar(select(func.count()).where(CohortReport.state == ReportState.DONE))


def _finish(tx: Session, report_id: int, state: ReportState, **values: Any) -> None:
    report = fetch(tx, CohortReport, report_id, lock=True)
    if report.state != ReportState.PENDING:  # another run of this work ended first
        return
    for name, value in (values | {"state": state, "finished_at": now(), "step": None}).items():
        setattr(report, name, value)
    if state == ReportState.DONE and report.held_out:
        cohort_reports.record_held_out_use(tx, report)
    if state == ReportState.DONE and (when_done := kind_named(report.kind).when_done):
        when_done(tx, report)


def _progress(service: Service, lease: Lease) -> Progress:
    shown = None

    def note(share: float, step: str) -> None:
        nonlocal shown
        lease.progress = share  # stored with each renewal of the lease
        if step == shown:
            return
        shown = step
        unfinished = update(CohortReport).filter_by(id=lease.subject_id, finished_at=None)
        # A busy database must not cost the work done so far.
        with suppress(OperationalError), service.write(wait=BRIEF_SECONDS) as tx:
            tx.execute(unfinished.values(step=step))

    return note
