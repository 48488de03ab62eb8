"""Sign in, with a second step for those who set one up, and sign out."""

import re
import time

from flask import Blueprint, flash, redirect, request, session, url_for
from flask.typing import ResponseReturnValue
from flask_wtf import FlaskForm

from monitor.program.accounts import credentials, first_run, recovery_codes
from monitor.program.core.waits import SIGN_IN_SECONDS
from monitor.program.tables.people import User
from web import identity, throttle
from web.access import public
from web.changes.declare import repeatable
from web.context import db, write
from web.shared.credential_fields import email_field, password_field
from web.shared.forms import line, show

blueprint = Blueprint("sign_in", __name__)

SECONDS_FOR_CODE = 600
# Browsers read a backslash as a slash and drop tabs, so "/\host" and "/<tab>/host" would leave the site.
LOCAL_PATH = re.compile(r"/(?!/)[^\\\x00-\x20\x7f]{0,2000}")


class SignInForm(FlaskForm):
    email = email_field(render_kw={"autocomplete": "username", "autofocus": True})
    password = password_field("Password")


class CodeForm(FlaskForm):
    code = line(
        "Code",
        longest=40,
        description="The six digits in your authenticator app, or one of your recovery codes.",
        render_kw={"autocomplete": "one-time-code", "autocapitalize": "none", "autofocus": True},
    )


@blueprint.route("/sign-in", methods=["GET", "POST"])
@public
@repeatable
@throttle.limited("password", throttle.typed_account)
def form() -> ResponseReturnValue:
    typed = SignInForm()
    if typed.validate_on_submit():
        user = credentials.active_user(db(), typed.email.data)
        if credentials.is_password(user, typed.password.data) and user:
            return admit(user)
        throttle.count_attempt()
        typed.form_errors.append("That email address and password do not match an account.")
    return show("public/sign_in.html", typed, awaits_setup=first_run.is_due(db()))


def admit(user: User) -> ResponseReturnValue:
    """Go on with someone who has shown that they know their password."""
    if user.totp_secret is None:
        return _enter(user)
    identity.sign_out()
    session["awaits_code"] = [user.session_key, time.time() + SECONDS_FOR_CODE]
    return redirect(url_for("sign_in.code", next=request.args.get("next")))


def _awaited_user() -> User | None:
    session_key, until = session.get("awaits_code", ["", 0])
    return identity.user_with(session_key) if time.time() < until else None


@blueprint.route("/sign-in/code", methods=["GET", "POST"])
@public
@repeatable
@throttle.limited("code", lambda: user.email if (user := _awaited_user()) else "")
def code() -> ResponseReturnValue:
    user = _awaited_user()
    typed = CodeForm()
    if user is None:
        return redirect(url_for("sign_in.form", next=request.args.get("next")))
    if typed.validate_on_submit():
        with write(wait=SIGN_IN_SECONDS) as tx:
            from_app = credentials.spend_code(tx, user.id, typed.code.data)
            from_paper = not from_app and recovery_codes.spend(tx, user.id, typed.code.data)
            codes_left = recovery_codes.left(tx, user.id)
        if from_app or from_paper:
            response = _enter(user)
            if from_paper:
                flash(f"That recovery code is used up. You have {codes_left} left: see your account page.")
            return response
        throttle.count_attempt()
        typed.form_errors.append("That code is wrong, or was used already. Try the next one.")
    return show("public/code.html", typed)


@blueprint.post("/sign-out")
@public
@repeatable
def leave() -> ResponseReturnValue:
    identity.sign_out()
    flash("You are signed out.")
    return redirect(url_for("sign_in.form"))


def _enter(user: User) -> ResponseReturnValue:
    identity.sign_in(user)
    wanted = request.args.get("next", "")
    return redirect(wanted if LOCAL_PATH.fullmatch(wanted) else url_for("home.start"))
