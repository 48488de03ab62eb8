"""A worker hands a stored letter to the mail server."""

import asyncio
import datetime as dt
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from email.message import EmailMessage
from email.utils import format_datetime

from aiosmtplib import SMTP, SMTPDataError, SMTPException, SMTPRecipientsRefused, SMTPResponse
from sqlalchemy import func, select, update

from monitor.program.core import work
from monitor.program.core.mail import WORK
from monitor.program.core.service import Service
from monitor.program.core.settings import Settings
from monitor.program.tables.base import now
from monitor.program.tables.operations import Mail, Work

LONGEST_SECONDS = 15.0  # for all that precedes the text, so a server which drips its replies is cut off too
# A server that scans the text before it answers may deliver it though we hang up, and again at each retry.
ACCEPTANCE_SECONDS = 120.0
GOODBYE_SECONDS = 1.0
SLOW_SECONDS = 1.0
FIRST_PERMANENT_CODE = 500
SERVER_FAILED = "Held back, because the mail server failed on another letter."


def deliver(service: Service, lease: work.Lease) -> None:
    settings = service.settings
    with service.read() as session:
        letter = session.get_one(Mail, lease.subject_id)
    if letter.sent_at or not settings.smtp_host:
        return
    started = time.monotonic()
    try:
        with ThreadPoolExecutor(max_workers=1) as thread:  # the caller's may have an event loop already
            thread.submit(asyncio.run, _transmit(settings, _compose(settings, letter))).result()
    except (SMTPRecipientsRefused, SMTPDataError) as error:
        reply = error.recipients[0] if isinstance(error, SMTPRecipientsRefused) else error
        if reply.code >= FIRST_PERMANENT_CODE:
            lease.attempts = work.MOST_ATTEMPTS  # asking again would get the same answer
        raise
    except (SMTPException, OSError):  # the server or the login is at fault, so the next letter would fail too
        _hold_back_the_rest(service, lease, settings.retry_seconds, SERVER_FAILED)
        raise
    else:
        _mark_sent(service, letter.id)
    finally:
        if time.monotonic() - started > SLOW_SECONDS:
            _hold_back_the_rest(service, lease, 0)


def _mark_sent(service: Service, letter_id: int) -> None:
    """Only after sending: a crash in between repeats a mail, where the other order would lose it."""
    with service.write() as tx:
        letter = tx.get_one(Mail, letter_id)
        letter.sent_at = now()
        if letter.private:
            letter.body = ""


def _hold_back_the_rest(service: Service, lease: work.Lease, seconds: float, why: str | None = None) -> None:
    """Other letters go to the back of the queue, so that publishing waits for one of them at most."""
    until = now() + dt.timedelta(seconds=seconds)
    others = select(Work.id).where(Work.kind == WORK, Work.id != lease.id, Work.due_at < until)
    unlocked = others.with_for_update(skip_locked=True)
    # Only work that has an error waits for its time. The error also shows the letter as delayed.
    held_back = {"due_at": until, "error": func.coalesce(Work.error, why)}
    with service.write() as tx:
        tx.execute(update(Work).where(Work.id.in_(unlocked)).values(held_back))


def _compose(settings: Settings, letter: Mail) -> EmailMessage:
    message = EmailMessage()
    message["From"] = settings.mail_from
    message["To"] = letter.recipient
    message["Subject"] = letter.subject
    message["Date"] = format_datetime(letter.created_at)
    # The same id on every attempt lets the recipient's software drop a repeat.
    message["Message-ID"] = f"<{letter.id}.{letter.created_at.timestamp()}@stainwatch.invalid>"
    message.set_content(letter.body, cte="quoted-printable")  # 7 bits pass through every relay
    return message


class _Conversation(SMTP):
    """Its time limit starts afresh when the text is handed over."""

    limit: asyncio.Timeout
    lateness = "did not answer in time"

    async def data(self, message: str | bytes, /, **_: object) -> SMTPResponse:
        self.limit.reschedule(asyncio.get_running_loop().time() + ACCEPTANCE_SECONDS)
        self.lateness = "did not confirm the letter in time, and may have delivered it"
        return await super().data(message)


async def _transmit(settings: Settings, message: EmailMessage) -> None:
    server = _Conversation(
        hostname=settings.smtp_host,
        port=settings.smtp_port,
        use_tls=settings.smtp_begins_with_tls,
        start_tls=settings.smtp_starttls and not settings.smtp_begins_with_tls,
        local_hostname=socket.getfqdn(),
        timeout=None,  # of each reply
    )
    try:
        async with asyncio.timeout(LONGEST_SECONDS) as server.limit:
            await server.connect()
            if settings.smtp_user and settings.smtp_password:
                await server.login(settings.smtp_user, settings.smtp_password.get_secret_value())
            await server.send_message(message)
        with suppress(SMTPException, OSError):  # the server has the letter, however it parts
            await server.quit(timeout=GOODBYE_SECONDS)
    except TimeoutError:
        raise TimeoutError(f"The mail server {server.lateness}.") from None
    finally:
        server.close()
