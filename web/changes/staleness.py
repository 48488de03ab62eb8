"""A form carries the version that its page showed, and the API takes one as If-Match."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from flask import Response, current_app, g, request
from itsdangerous import BadData, URLSafeSerializer
from sqlalchemy.orm import Session

from monitor.errors import Refusal, Stale
from monitor.program.core.database import take_turn
from monitor.program.versions.version import Change, Version, changes_between
from web.changes.declare import Basis, basis_of
from web.context import db, is_api

FIELD = "version_shown"
STALE_PAGE = "Go back to the page, which shows how things stand now."
STALE_CALL = "This has changed since the version in If-Match. Read it again, and send its new ETag."


def token_for(action: str | None = None) -> str:
    """For a form that posts to that address, or to this page's."""
    endpoint = request.endpoint or ""
    arguments: Mapping[str, Any] = request.view_args or {}
    if action:
        path = urlsplit(action).path.removeprefix(request.script_root)
        endpoint, arguments = current_app.url_map.bind("").match(path, "POST")
    basis = basis_of(endpoint) or Basis()
    tokens: dict[tuple, str] = g.setdefault("version_tokens", {})
    which = (basis.subject, *basis.ids(arguments).values())
    if which not in tokens:
        tokens[which] = ""
        with suppress(Refusal):  # a form that this person would be refused anyway
            if version := basis.version(db(), arguments):
                tokens[which] = _serializer().dumps([version.scope, version.facts])
    return tokens[which]


def look_ahead(basis: Basis) -> None:
    """Before the view, so that a page says what changed even if its form is refused for another reason."""
    if not is_api() and request.form.get(FIELD):
        with suppress(Refusal):  # the view will refuse it in its own words
            g.changes = _changes(basis.version(db(), request.view_args or {}))


def require_current(tx: Session, basis: Basis) -> None:
    """First in the transaction that makes the change."""
    if basis.subject is None or not (request.if_match if is_api() else request.form.get(FIELD)):
        return
    arguments = request.view_args or {}
    before_waiting = basis.version(tx, arguments)
    if before_waiting and take_turn(tx, before_waiting.scope):
        tx.expunge_all()
        current = basis.version(tx, arguments)
    else:
        current = before_waiting
    if is_api():
        if current and not request.if_match.contains_weak(current.digest):
            raise Stale(STALE_CALL)
    elif changes := g.get("changes") or _changes(current):
        g.changes = changes
        raise Stale(STALE_PAGE)


def add_etag(response: Response, basis: Basis) -> None:
    """Only on answers that show a version: after a change, a later one may already have followed it."""
    if is_api() and request.method in ("GET", "HEAD", "OPTIONS") and response.status_code == 200:
        with suppress(Refusal):
            if version := basis.version(db(), request.view_args or {}):
                response.set_etag(version.digest)


def _changes(current: Version | None) -> list[Change]:
    if current is None:
        return []
    try:
        scope, facts = _serializer().loads(request.form[FIELD])
    except BadData:
        scope, facts = None, {}
    if scope != current.scope:
        return [Change("The page", "An older one", "As shown here")]
    return changes_between(facts, current.facts)


def _serializer() -> URLSafeSerializer:
    return URLSafeSerializer(current_app.secret_key or "", salt="version")
