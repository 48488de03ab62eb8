"""Who sent this request: a session cookie says so for pages, and only a bearer token for the API."""

import logging
from collections.abc import Callable

from apiflask import abort
from flask import Flask, redirect, request, session, url_for
from flask.typing import ResponseReturnValue
from sqlalchemy import select
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from monitor.errors import Conflict
from monitor.program.accounts import api_tokens, browser_sessions
from monitor.program.core.access import Actor
from monitor.program.core.database import fetch
from monitor.program.core.waits import MOMENT_SECONDS, SIGN_IN_SECONDS
from monitor.program.tables.base import now
from monitor.program.tables.people import User
from web import throttle
from web.context import db, is_api, is_background, is_from_own_page, write, write_aside
from web.errors import respond, wants_json

log = logging.getLogger(__name__)

TOKEN = "signed_in"  # its key in the cookie


def init_app(app: Flask) -> None:
    throttle.init_app(app, app.extensions["service"].settings)


def current_actor() -> Actor | None:
    return _bearer() if is_api() else _visitor()


def challenge() -> ResponseReturnValue:
    if is_api():
        message = "Send an API token as `Authorization: Bearer TOKEN`. Make one on your account page."
        abort(401, message, headers={"WWW-Authenticate": "Bearer"})
    if is_from_own_page() and not wants_json():  # the sign-in page would drop what was typed, unsaid
        return respond(
            401, "You are no longer signed in, so nothing was saved. Go back to the page to sign in."
        )
    # The address of a POST may have no page to come back to.
    here = request.full_path.rstrip("?") if request.method == "GET" else None
    return redirect(url_for("sign_in.form", next=here))


def sign_in(user: User) -> None:
    """Nothing of the session before is kept, its CSRF token included."""
    with write(wait=SIGN_IN_SECONDS) as tx:
        # Under the lock, or a password that was replaced while it was being checked would still let one in.
        if fetch(tx, User, user.id, lock=True).session_key != user.session_key:
            raise Conflict("Your account was changed just now. Sign in again.")
        stay_signed_in(tx, user)
    token = session_token()
    session.clear()
    session[TOKEN] = token


def stay_signed_in(tx: Session, user: User) -> None:
    """Give this browser a new session, in place of any that it had."""
    browser_sessions.end(tx, session_token())
    session[TOKEN] = browser_sessions.start(tx, user.id, request.remote_addr or "")


def sign_out() -> None:
    if token := session_token():
        with write() as tx:
            browser_sessions.end(tx, token)
    session.clear()


def session_token() -> str:
    return str(session.get(TOKEN, ""))


def user_with(session_key: str) -> User | None:
    return db().scalar(select(User).filter_by(session_key=session_key, active=True))


def _visitor() -> Actor | None:
    token = session_token()
    found = browser_sessions.find(db(), token) if token else None
    if found is None:
        return None
    # A page that refreshes itself is no sign that anyone is there.
    if browser_sessions.is_use_news(found) and not is_background():
        _note_use(lambda tx: browser_sessions.mark_used(tx, token))
    return Actor.of(found.user)


def _bearer() -> Actor | None:
    sent = request.authorization
    token = api_tokens.find(db(), sent.token) if sent and sent.type == "bearer" and sent.token else None
    if token is None:
        return None
    if token.used_on != now().date():
        _note_use(lambda tx: api_tokens.mark_used(tx, token.id))
    return Actor.of(token.user)


def _note_use(mark: Callable[[Session], None]) -> None:
    """Pages can still be read while nothing can be written. The next request tries again."""
    try:
        with write_aside(wait=MOMENT_SECONDS) as tx:
            mark(tx)
    except OperationalError:
        log.warning("the use of a session or token could not be noted", exc_info=True)
