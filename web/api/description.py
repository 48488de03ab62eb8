"""What all operations share in the OpenAPI description: the bearer scheme, roles and errors."""

from typing import Any

from apiflask import APIFlask
from flask import Blueprint, current_app

from web.access import roles_of

blueprint = Blueprint("api_description", __name__)

ABOUT = (
    "Send proficiency testing results from a laboratory information system, or script a program's work. "
    "Make a token on your account page: it acts as you, with your role. "
    "Any change takes an optional Idempotency-Key, and an optional If-Match with the ETag of an earlier GET."
)
ERRORS = {
    "400": "The body is not well-formed.",
    "401": "The token is missing, revoked or wrong.",
    "403": "Your role does not include this.",
    "404": "There is no such thing, or it is not yours to see.",
    "409": "The request is sound, but the state of things does not allow it.",
    "412": "It has changed since the version in If-Match. Nothing was stored.",
    "413": "The body is too large.",
    "422": "The input cannot be used. Nothing was stored.",
    "503": "The database did not answer. Try again.",
}
TEXT = {"type": "string"}
OPTIONAL_TEXT = {"type": ["string", "null"]}
PROBLEM = {"type": "object", "properties": {"message": TEXT, "where": OPTIONAL_TEXT, "core": OPTIONAL_TEXT}}
ERROR = {
    "type": "object",
    "required": ["message", "detail"],
    "properties": {
        "message": TEXT,
        "detail": {
            "type": "object",
            "description": "`problems` for what was read and found wrong; or messages by location and field.",
            "properties": {"problems": {"type": "array", "items": PROBLEM}},
        },
    },
}


@blueprint.record_once
def _describe(state: Any) -> None:
    app: APIFlask = state.app
    app.config.update(
        OPENAPI_VERSION="3.1.0",  # the dialect of JSON Schema that pydantic writes
        DESCRIPTION=ABOUT,
        SERVERS=[{"url": "/"}],  # the description is cached, so it must not take the first request's Host
        SECURITY_SCHEMES={"bearer": {"type": "http", "scheme": "bearer"}},
        AUTO_OPERATION_ID=True,
        AUTO_404_RESPONSE=False,
        AUTO_VALIDATION_ERROR_RESPONSE=False,
    )
    app.spec_processor(_complete)


def _complete(spec: Any) -> Any:
    spec["security"] = [{"bearer": []}]
    spec["components"]["schemas"]["Error"] = ERROR
    endpoints = {endpoint.replace(".", "_"): endpoint for endpoint in current_app.view_functions}
    for path in spec["paths"].values():
        for method, operation in path.items():
            roles = roles_of(endpoints[operation["operationId"].removeprefix(f"{method}_")])
            _complete_operation(operation, ", ".join(roles or ()))
    return spec


def _complete_operation(operation: dict[str, Any], roles: str) -> None:
    has_body = "requestBody" in operation
    if has_body:
        operation["requestBody"]["required"] = True
    if roles:
        operation["description"] = f"{operation.get('description', '')}\n\nRoles: {roles}.".strip()
    else:
        operation["security"] = []
    content = {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}}
    for status, meaning in ERRORS.items():
        if has_body or status not in ("400", "413"):
            operation["responses"].setdefault(status, {"description": meaning, "content": content})
