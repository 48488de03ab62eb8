"""Pages reached by a one-time link, and the page that asks for one."""

from flask import Blueprint, current_app, flash, redirect, url_for
from flask.typing import ResponseReturnValue
from flask_wtf import FlaskForm
from wtforms import SelectField

from monitor.program.accounts import first_run, password_links
from monitor.program.core.access import Actor
from monitor.program.rounds import defaults
from web import identity, throttle
from web.access import public
from web.changes.declare import repeatable, stands_alone
from web.context import db, write
from web.public.sign_in import admit
from web.shared.credential_fields import NewPasswordForm, email_field, new_password_field, repeat_field
from web.shared.forms import errors_shown_on, line, show, time_zones

blueprint = Blueprint("passwords", __name__)


class AddressForm(FlaskForm):
    email = email_field(render_kw={"autocomplete": "username"})


class SetupForm(FlaskForm):
    program = line("Name of the program", default="Proficiency testing program")
    time_zone = SelectField("Time zone", choices=time_zones, default="UTC")
    name = line("Your name", render_kw={"autocomplete": "name"})
    email = email_field(render_kw={"autocomplete": "username"})
    password = new_password_field()
    repeat = repeat_field()


@blueprint.route("/forgotten-password", methods=["GET", "POST"])
@public
@repeatable
@throttle.limited("reset", throttle.typed_account)
def forgotten() -> ResponseReturnValue:
    form = AddressForm()
    program = current_app.extensions["service"]  # it outlives the request
    if not program.settings.smtp_host or not form.validate_on_submit():
        return show("public/forgotten.html", form, mails=bool(program.settings.smtp_host))
    throttle.count_attempt()  # every time: counting only unknown addresses would show which they are

    def send_link() -> None:
        with program.write() as tx:
            password_links.request_reset(tx, form.email.data)

    flash(
        "If that address has an account, we will mail it a link to choose a new password. "
        "If none comes within a few minutes, ask the program’s staff for one."
    )
    response = redirect(url_for("sign_in.form"))
    response.call_on_close(send_link)  # after answering, so that the wait is the same for any address
    return response


@blueprint.route("/password/<token>", methods=["GET", "POST"])
@public
@stands_alone
def choose(token: str) -> ResponseReturnValue:
    """Opening the link spends nothing, since mail scanners open links too."""
    email = password_links.holder(db(), token).email
    form = NewPasswordForm()
    if form.validate_on_submit():
        with errors_shown_on(form):
            with write() as tx:
                user = password_links.redeem(tx, token, form.password.data)
            response = admit(user)
            flash("Your password is set.")
            return response
    intro = f"You will sign in as {email}."
    return show("form.html", form, title="Choose your password", intro=intro, submit="Set password")


@blueprint.route("/setup/<token>", methods=["GET", "POST"])
@public
@stands_alone
def setup(token: str) -> ResponseReturnValue:
    first_run.require_setup_link(db(), token)
    form = SetupForm()
    if form.validate_on_submit():
        with errors_shown_on(form):
            with write() as tx:
                person = form.email.data, form.name.data, form.password.data
                user = first_run.create_administrator(tx, token, *person)
                defaults.change(tx, Actor.of(user), name=form.program.data, time_zone=form.time_zone.data)
            identity.sign_in(user)
            flash("You are the administrator of this program.")
            return redirect(url_for("manage.index"))
    intro = "Name the program, and create its first administrator. You can change all of this later."
    return show("form.html", form, title="Set up Stainwatch", intro=intro, submit="Create administrator")
