"""What load balancers and monitoring ask."""

import hmac

from flask import Blueprint, abort, request
from flask.typing import ResponseReturnValue
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from sqlalchemy.exc import DBAPIError

from monitor.errors import InputError
from monitor.program.core import schema
from monitor.program.operations import status
from web import telemetry
from web.access import public
from web.context import db, service

blueprint = Blueprint("health", __name__)


@blueprint.get("/healthz")
@public
def alive() -> ResponseReturnValue:
    return {"status": "ok"}


@blueprint.get("/readyz")
@public
def ready() -> ResponseReturnValue:
    """Only the database can fail it: without the scheduler or a worker, submissions are still stored."""
    try:
        schema.require_program(service().reader)
    except DBAPIError:
        return {"status": "the database does not answer"}, 503
    except InputError:
        return {"status": "the database is not there"}, 503
    try:
        schema.require_current(service().reader)
    except InputError:
        return {"status": "the database is from another release"}, 503
    problems = status.read(service(), db()).problems
    if status.Problem.DISK in problems:
        return {"status": "the database cannot be written to", "problems": problems}, 503
    return {"status": "degraded", "problems": problems} if problems else {"status": "ok"}


@blueprint.get("/metrics")
@public
def metrics() -> ResponseReturnValue:
    token = service().settings.metrics_token
    if token is None:
        abort(404)
    sent = request.headers.get("Authorization", "").encode()
    if not hmac.compare_digest(sent, f"Bearer {token.get_secret_value()}".encode()):
        return "Send the metrics token.", 401, {"WWW-Authenticate": "Bearer"}
    return generate_latest(telemetry.registry()), {"Content-Type": CONTENT_TYPE_LATEST}
