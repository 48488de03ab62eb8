"""Who sent this request: a session cookie says so for pages, and only a bearer token for the API."""

from dataclasses import dataclass

from apiflask import abort
from flask import Flask, redirect, request, session, url_for
from flask.typing import ResponseReturnValue
from flask_login import LoginManager, UserMixin, current_user, login_user
from sqlalchemy import select

from monitor.program.accounts import api_tokens
from monitor.program.core.access import Actor
from monitor.program.tables.base import now
from monitor.program.tables.people import User
from web import throttle
from web.context import db, is_api, write


@dataclass
class Visitor(UserMixin):
    id: str
    actor: Actor

    @classmethod
    def of(cls, user: User) -> "Visitor":
        return cls(user.session_key, Actor.of(user))


def init_app(app: Flask) -> None:
    # Its context processor would query for the user even on the page that says the database is down.
    LoginManager(app, add_context_processor=False).user_loader(_load_visitor)
    throttle.init_app(app, app.extensions["service"].settings)


def current_actor() -> Actor | None:
    if is_api():
        return _bearer()
    return current_user.actor if current_user.is_authenticated else None


def challenge() -> ResponseReturnValue:
    if is_api():
        message = "Send an API token as `Authorization: Bearer TOKEN`. Make one on your account page."
        abort(401, message, headers={"WWW-Authenticate": "Bearer"})
    # The address of a POST may have no page to come back to.
    here = request.full_path.rstrip("?") if request.method == "GET" else None
    return redirect(url_for("sign_in.form", next=here))


def sign_in(user: User) -> None:
    """Nothing of the session before is kept, its CSRF token included."""
    session.clear()
    login_user(Visitor.of(user))


def stay_signed_in(user: User) -> None:
    """Keep this one session after the person's others were ended."""
    login_user(Visitor.of(user))


def user_with(session_key: str) -> User | None:
    return db().scalar(select(User).filter_by(session_key=session_key, active=True))


def _load_visitor(session_key: str) -> Visitor | None:
    user = user_with(session_key)
    return Visitor.of(user) if user else None


def _bearer() -> Actor | None:
    sent = request.authorization
    token = api_tokens.find(db(), sent.token) if sent and sent.type == "bearer" and sent.token else None
    if token is None:
        return None
    if token.used_on != now().date():
        with write() as tx:
            api_tokens.mark_used(tx, token.id)
    return Actor.of(token.user)
