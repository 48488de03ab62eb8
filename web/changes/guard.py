"""Puts both checks into the first transaction that a request commits, whichever view or use case opens it."""

import logging
import secrets

from flask import Flask, Response, abort, g, request
from flask.typing import ResponseReturnValue
from sqlalchemy import event
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from monitor.errors import Conflict
from web.changes import repeats, staleness
from web.changes.declare import basis_of, can_answer_repeat
from web.context import READING, is_from_own_page, service
from web.errors import NEVER_ECHOED, respond

log = logging.getLogger(__name__)

# Fields that are never shown back. A test holds every password field to the first list.
SECRET_FIELDS = (*NEVER_ECHOED, "email")  # a password can land in the wrong box
NOT_PROSE = ("kept", "pasted", "previewed", "band")


def init_app(app: Flask) -> None:
    app.before_request(_before)
    app.after_request(_after)
    app.register_error_handler(repeats.Repeat, lambda _: _answer_again())
    app.jinja_env.globals.update(
        version_shown=staleness.token_for, request_key=_new_key, typed_words=_typed_words
    )


def _new_key() -> str:
    return secrets.token_hex(16)


def _before() -> ResponseReturnValue | None:
    if request.endpoint is None or request.method in READING:
        return None
    basis = basis_of(request.endpoint)
    if basis is None:
        abort(403)
    g.request_key = repeats.identify() if basis.acts_once else None
    if g.request_key and repeats.is_repeat(g.request_key):
        # A crash or a full disk can come between the change and the keeping of its answer.
        if can_answer_repeat(request.endpoint) and not repeats.has_answer(g.request_key):
            return None
        raise repeats.Repeat
    staleness.look_ahead(basis)

    def check(tx: Session) -> None:
        if "has_acted" in g:
            return
        if g.request_key:
            repeats.claim(tx, g.request_key)
        staleness.require_current(tx, basis)
        event.listen(tx, "after_commit", _note_commit)

    g.service = service().checking(check)
    return None


def _note_commit(_tx: Session) -> None:
    g.has_acted = True


def _answer_again() -> ResponseReturnValue:
    try:
        return repeats.answer_again(g.request_key)
    except Conflict as error:
        return respond(409, str(error))


def _after(response: Response) -> Response:
    if basis := request.endpoint and basis_of(request.endpoint):
        staleness.add_etag(response, basis)
    if "has_acted" in g and g.request_key:
        try:
            return repeats.keep(response, g.request_key)
        except OperationalError:  # the change stands, and its sender must hear so
            log.warning("an answer could not be kept for a repeat", exc_info=True)
    return response


def _typed_words() -> list[str]:
    """The sentences of a refused form, for a page that may no longer have a field for them."""
    has_passed_csrf = "request_key" in g
    if not (has_passed_csrf or is_from_own_page()):  # another site must not put words on our page
        return []
    sentences = []
    for name, text in request.form.items(multi=True):
        is_in_grid = ":" in name
        if len(text.split()) > 1 and not is_in_grid and name not in (*SECRET_FIELDS, *NOT_PROSE):
            sentences.append(text)
    return sentences
