"""Form fields for addresses, passwords and codes, marked up so that password managers know them."""

from typing import Any

from flask_wtf import FlaskForm
from wtforms import PasswordField
from wtforms.validators import EqualTo, InputRequired, Length
from wtforms.widgets import EmailInput

from monitor.program.accounts.credentials import LONGEST_ADDRESS, LONGEST_PASSWORD, SHORTEST_PASSWORD
from web.shared.forms import line


def email_field(**options: Any) -> Any:
    return line("Email address", longest=LONGEST_ADDRESS, widget=EmailInput(), **options)


def password_field(label: str, *checks: Any, purpose: str = "current-password", **options: Any) -> Any:
    validators = [InputRequired(), Length(max=LONGEST_PASSWORD), *checks]
    return PasswordField(label, validators, render_kw={"autocomplete": purpose}, **options)


def code_field() -> Any:
    markup = {"autocomplete": "one-time-code", "inputmode": "numeric"}
    return line("Code", longest=20, description="The six digits in your authenticator app.", render_kw=markup)


def new_password_field() -> Any:
    advice = f"At least {SHORTEST_PASSWORD} characters. Three or four unrelated words work well."
    return password_field("New password", purpose="new-password", description=advice)


def repeat_field() -> Any:
    same = EqualTo("password", "The two passwords differ.")
    return password_field("Repeat it", same, purpose="new-password")


class NewPasswordForm(FlaskForm):
    password = new_password_field()
    repeat = repeat_field()
