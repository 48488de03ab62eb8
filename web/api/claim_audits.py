"""Audits of a study's claimed accuracy."""

import datetime as dt
from typing import Any, Literal

from apiflask import APIBlueprint
from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from monitor.program.cohorts import claim_audits
from monitor.program.core import work
from monitor.program.tables.claim_audits import ClaimAudit
from monitor.studies.marker_panels.options import AuditOptions
from web.access import for_managers
from web.changes.declare import stands_alone
from web.context import API_PREFIX, actor, db, write

blueprint = APIBlueprint("api_claim_audits", __name__, tag="Cohorts", url_prefix=API_PREFIX)


class AccuracyAuditOut(BaseModel):
    id: int
    options: AuditOptions
    requested_by: str
    requested_at: dt.datetime
    state: Literal["pending", "done", "failed"]
    progress: float
    result: dict[str, Any] | None = Field(description="Once done: what `stainwatch audit` prints as JSON.")


@blueprint.post("/accuracy-audits")
@for_managers
@stands_alone
@blueprint.input(AuditOptions, arg_name="options")
@blueprint.output(AccuracyAuditOut, status_code=202)
def request_accuracy_audit(options: AuditOptions) -> dict[str, Any]:
    """Ask what the best of many models scores on pure noise. Read the audit until it is done."""
    with write() as tx:
        return _described(tx, claim_audits.request(tx, actor(), options))


@blueprint.get("/accuracy-audits/<int:audit_id>")
@for_managers
@blueprint.output(AccuracyAuditOut)
def get_accuracy_audit(audit_id: int) -> dict[str, Any]:
    """Read an audit's progress or result."""
    return _described(db(), claim_audits.get(db(), actor(), audit_id))


def _described(session: Session, audit: ClaimAudit) -> dict[str, Any]:
    waiting = work.pending(session, claim_audits.WORK, audit.id)
    stored = {
        name: getattr(audit, name) for name in ("id", "options", "requested_by", "requested_at", "result")
    }
    if audit.result or not waiting:
        return stored | {"state": "done", "progress": 1}
    return stored | {"state": "failed" if waiting.failed_at else "pending", "progress": waiting.progress}
