"""A request that is sent twice acts once, and both get the same answer."""

import datetime as dt
import hmac
import time
from hashlib import sha256

from flask import Blueprint, Response, current_app, flash, g, redirect, request, session, url_for
from flask.typing import ResponseReturnValue
from pydantic import BaseModel
from sqlalchemy.orm import Session

from monitor.errors import Conflict, NotFound
from monitor.program.tables.base import now
from monitor.program.versions import handled
from web.access import signed_in
from web.context import db, is_api, service, write_aside

blueprint = Blueprint("repeats", __name__)

FIELD = "request_key"
SHOWN_FOR = dt.timedelta(hours=1)
LOOKS = 20  # for the answer of a twin that has just committed
SECONDS_BETWEEN_LOOKS = 0.1


class Repeat(Exception):
    pass


class Answer(BaseModel):
    status: int
    location: str | None
    content_type: str | None
    body: str
    messages: list[tuple[str, str]]  # each with its category


def identify() -> str | None:
    """The same for a repeat, and for nothing else. Only its sender can know it."""
    chosen = request.headers.get("Idempotency-Key") if is_api() else request.form.get(FIELD)
    if not chosen:
        return None
    fields = [field for field in request.form.items(multi=True) if field[0] != "csrf_token"]
    files = []
    for _, file in request.files.items(multi=True):
        files.append(sha256(file.read()).hexdigest())
        file.stream.seek(0)
    whole = repr([chosen, _user_id(), request.method, request.full_path, fields, files, request.get_data()])
    return hmac.new(str(current_app.secret_key).encode(), whole.encode(), sha256).hexdigest()


def is_repeat(key: str) -> bool:
    return handled.find(db(), key, _user_id()) is not None


def has_answer(key: str) -> bool:
    row = handled.find(db(), key, _user_id())
    return row is not None and row.answer is not None


def claim(tx: Session, key: str) -> None:
    if not handled.claim(tx, key, _user_id()):
        raise Repeat


def keep(response: Response, key: str) -> Response:
    answer = Answer(
        status=response.status_code,
        location=response.location,
        content_type=response.content_type,
        body="" if response.location else response.get_data(as_text=True),
        messages=list(session.get("_flashes", ())),
    )
    with write_aside() as tx:
        handled.keep_answer(tx, key, answer.model_dump_json().encode())
    return _to_its_address(key) if _is_page(answer) else response


def answer_again(key: str) -> Response:
    for _ in range(LOOKS):
        with service().read() as fresh:
            row = handled.find(fresh, key, _user_id())
        if kept := row and handled.answer_of(row, key):
            break
        time.sleep(SECONDS_BETWEEN_LOOKS)
    else:
        raise Conflict("This was already done, and has not been done again.")
    answer = Answer.model_validate_json(kept)
    waiting = [message for _, message in session.get("_flashes", ())]
    for category, message in answer.messages:
        if message not in waiting:
            flash(message, category)
    return _to_its_address(key) if _is_page(answer) else _response(answer)


@blueprint.get("/done/<key>")
@signed_in
def show(key: str) -> ResponseReturnValue:
    """A page that a change answered with, such as a new token. At an address, it can be reloaded."""
    row = handled.find(db(), key, _user_id())
    kept = row and now() - row.at < SHOWN_FOR and handled.answer_of(row, key)
    if not kept:
        raise NotFound("This page was shown for an hour only. If it held a link or a token, make a new one.")
    return _response(Answer.model_validate_json(kept))


def _is_page(answer: Answer) -> bool:
    return answer.status == 200 and not is_api() and _user_id() is not None


def _to_its_address(key: str) -> Response:
    return current_app.make_response(redirect(url_for("repeats.show", key=key), 303))


def _response(answer: Answer) -> Response:
    headers = {"Location": answer.location} if answer.location else {}
    return Response(answer.body, answer.status, headers, content_type=answer.content_type)


def _user_id() -> int | None:
    user_id: int | None = getattr(g.get("actor"), "id", None)
    return user_id
