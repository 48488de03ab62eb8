"""Says what became of the mail that a change wrote. No view or template claims that by itself."""

from flask import Flask, Response, flash, g
from sqlalchemy import select

from monitor.program.core import delivery, mail
from monitor.program.tables.base import Base
from monitor.program.tables.operations import Mail
from web.context import db, is_api, service


def init_app(app: Flask) -> None:
    app.after_request(_report)
    app.jinja_env.globals.update(mail_about=_about, sends_mail=lambda: bool(service().settings.smtp_host))


def _about(*rows: Base) -> list[delivery.Outcome]:
    return delivery.about(db(), [mail.topic_of(row) for row in rows])


def _report(response: Response) -> Response:
    if g.get("letter_ids") and not is_api():
        with service().read() as session:  # a snapshot of its own, to see what was just written
            letters = session.scalars(select(Mail).where(Mail.id.in_(g.letter_ids))).all()
            for outcome in delivery.outcomes(session, letters):
                flash(outcome.sentence, "warning" if outcome.delivery.needs_attention else "info")
    return response
