"""Everyone's own account: name, password, two-step sign-in, sessions and API tokens."""

import pyotp
import segno
from flask import Blueprint, flash, redirect, render_template, session, url_for
from flask.typing import ResponseReturnValue
from flask_wtf import FlaskForm
from sqlalchemy.orm import Session
from wtforms import Field, ValidationError

from monitor.program.accounts import api_tokens, browser_sessions, credentials, people, recovery_codes
from monitor.program.core.database import fetch
from monitor.program.tables.people import User
from monitor.program.versions import of_program
from web import identity, throttle
from web.access import signed_in
from web.changes.declare import rests_on, stands_alone
from web.context import actor, db, write
from web.shared.credential_fields import code_field, new_password_field, password_field, repeat_field
from web.shared.forms import errors_shown_on, form_page, line, show

blueprint = Blueprint("account", __name__, url_prefix="/account")


def _me() -> User:
    return fetch(db(), User, actor().id or 0)


asks_password = throttle.limited("password", lambda: _me().email)


class NameForm(FlaskForm):
    name = line("Name", render_kw={"autocomplete": "name"})


class ConfirmForm(FlaskForm):
    """A browser left signed in is not enough to take the account over."""

    current = password_field("Your current password")

    def validate_current(self, field: Field) -> None:
        if not credentials.is_password(_me(), field.data):
            throttle.count_attempt()
            raise ValidationError("That is not your password.")


class PasswordForm(ConfirmForm):
    password = new_password_field()
    repeat = repeat_field()


class TotpForm(ConfirmForm):
    code = code_field()


class TokenForm(ConfirmForm):
    name = line("What will use it", description="For example: laboratory information system.")


@blueprint.route("", methods=["GET", "POST"])
@signed_in
@rests_on(of_program.own_account)
def index() -> ResponseReturnValue:
    me = _me()
    form = NameForm(obj=me)

    def act(tx: Session) -> str:
        people.rename_self(tx, actor(), form.name.data)
        return url_for(".index")

    return form_page(
        form,
        act,
        done="Saved.",
        template="public/account.html",
        me=me,
        tokens=api_tokens.of_user(db(), me.id),
        codes_left=recovery_codes.left(db(), me.id),
        browsers=browser_sessions.of_user(db(), me.id),
        this_browser=browser_sessions.find(db(), identity.session_token()),
    )


@blueprint.post("/sign-out-others")
@signed_in
@stands_alone
def sign_out_others() -> ResponseReturnValue:
    with write() as tx:
        browser_sessions.end_others(tx, actor(), identity.session_token())
    flash("You are signed out everywhere else.")
    return redirect(url_for(".index"))


@blueprint.route("/password", methods=["GET", "POST"])
@signed_in
@stands_alone
@asks_password
def password() -> ResponseReturnValue:
    form = PasswordForm()

    def act(tx: Session) -> str:
        identity.stay_signed_in(tx, credentials.set_password(tx, actor(), _me().id, form.password.data))
        return url_for(".index")

    done = "Your password is changed, and you are signed out everywhere else."
    return form_page(form, act, done=done, title="Change your password", back=url_for(".index"))


@blueprint.route("/two-step", methods=["GET", "POST"])
@signed_in
@rests_on(of_program.own_account)
@asks_password
def two_step() -> ResponseReturnValue:
    return _stop_two_step() if _me().totp_secret else _start_two_step()


def _start_two_step() -> ResponseReturnValue:
    form = TotpForm()
    secret = session.setdefault("totp_offered", pyotp.random_base32())
    if form.validate_on_submit():
        with errors_shown_on(form):
            with write() as tx:
                user = credentials.start_totp(tx, actor(), secret, form.code.data)
                codes = recovery_codes.replace(tx, actor())
                identity.stay_signed_in(tx, user)
            del session["totp_offered"]
            return _codes_page(codes)
    address = pyotp.TOTP(secret).provisioning_uri(_me().email, issuer_name="Stainwatch")
    picture = segno.make(address).svg_data_uri(scale=4, light="white")
    return show("public/two_step.html", form, secret=secret, picture=picture)


def _stop_two_step() -> ResponseReturnValue:
    def act(tx: Session) -> str:
        credentials.stop_totp(tx, actor(), fetch(tx, User, _me().id, lock=True))
        return url_for(".index")

    words = {"title": "Turn off two-step sign-in", "submit": "Turn off", "done": "Two-step sign-in is off."}
    return form_page(ConfirmForm(), act, back=url_for(".index"), danger=True, **words)


@blueprint.route("/recovery-codes", methods=["GET", "POST"])
@signed_in
@stands_alone
@asks_password
def new_recovery_codes() -> ResponseReturnValue:
    form = ConfirmForm()
    if form.validate_on_submit():
        with errors_shown_on(form):
            with write() as tx:
                codes = recovery_codes.replace(tx, actor())
            return _codes_page(codes)
    words = {
        "title": "New recovery codes",
        "intro": "Your old ones will stop working.",
        "submit": "Make codes",
    }
    return show("form.html", form, back=url_for(".index"), **words)


def _codes_page(codes: list[str]) -> str:
    return render_template("public/recovery_codes.html", codes=codes, email=_me().email)


@blueprint.route("/tokens", methods=["GET", "POST"])
@signed_in
@stands_alone
@asks_password
def new_token() -> ResponseReturnValue:
    form = TokenForm()
    if form.validate_on_submit():
        with errors_shown_on(form):
            with write() as tx:
                token = api_tokens.create(tx, actor(), form.name.data)
            return render_template("public/token.html", token=token, name=form.name.data)
    intro = "A program that holds the token can do through the API what you can."
    return show(
        "form.html", form, title="New API token", intro=intro, submit="Create token", back=url_for(".index")
    )


@blueprint.post("/tokens/<int:token_id>/revoke")
@signed_in
@stands_alone
def revoke_token(token_id: int) -> ResponseReturnValue:
    with write() as tx:
        api_tokens.revoke(tx, actor(), token_id)
    flash("The token no longer works.")
    return redirect(url_for(".index"))
