"""Mail is stored with the change that caused it, and sent by a worker."""

import smtplib
import ssl
from collections.abc import Iterable
from email.message import EmailMessage
from email.utils import format_datetime

from sqlalchemy import select
from sqlalchemy.orm import Session

from monitor.program.core import work
from monitor.program.core.access import MANAGERS
from monitor.program.core.service import Service, settings_of
from monitor.program.core.settings import Settings
from monitor.program.tables.base import now
from monitor.program.tables.operations import Mail
from monitor.program.tables.people import Role, User


def send(tx: Session, recipients: Iterable[str], subject: str, body: str, *, private: bool = False) -> None:
    """With no mail server set, it stays in the outbox for staff to pass on."""
    one_line = " ".join(subject.split())
    letters = [Mail(recipient=to, subject=one_line, body=body, private=private) for to in recipients]
    tx.add_all(letters)
    if settings_of(tx).smtp_host:
        tx.flush()
        for letter in letters:
            work.request(tx, "mail", letter.id)


def lab_addresses(session: Session, lab_id: int) -> list[str]:
    return list(session.scalars(select(User.email).filter_by(role=Role.LAB, lab_id=lab_id, active=True)))


def coordinator_addresses(session: Session) -> list[str]:
    """Those who belong to a lab are left out: such mail can tell of an unpublished round."""
    staff = select(User.email).where(User.role.in_(MANAGERS), User.active, User.lab_id.is_(None))
    return list(session.scalars(staff))


def deliver(service: Service, lease: work.Lease) -> None:
    with service.read() as session:
        letter = session.get_one(Mail, lease.subject_id)
    if letter.sent_at:
        return
    _transmit(service.settings, _compose(service.settings, letter))
    # Marked only now: a crash in between repeats a mail, where the other order would lose it.
    with service.write() as tx:
        sent = tx.get_one(Mail, letter.id)
        sent.sent_at = now()
        if sent.private:
            sent.body = ""


def _compose(settings: Settings, letter: Mail) -> EmailMessage:
    message = EmailMessage()
    message["From"] = settings.mail_from
    message["To"] = letter.recipient
    message["Subject"] = letter.subject
    message["Date"] = format_datetime(letter.created_at)
    # The same id on every attempt lets the recipient's software drop a repeat.
    message["Message-ID"] = f"<{letter.id}.{letter.created_at.timestamp()}@stainwatch.invalid>"
    message.set_content(letter.body)
    return message


def _transmit(settings: Settings, message: EmailMessage) -> None:
    with smtplib.SMTP(settings.smtp_host or "", settings.smtp_port, timeout=15) as server:
        if settings.smtp_starttls:
            server.starttls(context=ssl.create_default_context())
        if settings.smtp_user and settings.smtp_password:
            server.login(settings.smtp_user, settings.smtp_password.get_secret_value())
        server.send_message(message)
