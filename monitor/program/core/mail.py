"""Mail is stored with the change that caused it. `smtp` sends it, and `delivery` says what became of it."""

from collections.abc import Iterable, Mapping

from sqlalchemy import inspect, select
from sqlalchemy.orm import Session

from monitor.program.core import work
from monitor.program.core.access import IMPARTIAL_STAFF, LABS_PEOPLE
from monitor.program.core.service import settings_of
from monitor.program.tables.base import Base
from monitor.program.tables.operations import Mail
from monitor.program.tables.people import User

WORK = "mail"
NOBODY = ""  # the recipient of a letter that had none. It is kept, so that staff see who was not told.


def send(
    tx: Session,
    recipients: Iterable[str],
    subject: str,
    body: str,
    *,
    private: bool = False,
    lab_id: int | None = None,
    about: Base | None = None,
) -> None:
    """With no mail server set, it stays in the outbox for staff to pass on.

    The page of the row that it is `about` can then say whether it went.
    """
    _store(tx, {lab_id: list(recipients)}, subject, body, private=private, about=about)


def send_to_labs(
    tx: Session, lab_ids: Iterable[int], subject: str, body: str, *, about: Base | None = None
) -> None:
    """To each of their active people."""
    addresses: dict[int | None, list[str]] = {lab_id: [] for lab_id in sorted(lab_ids)}
    people = select(User).where(LABS_PEOPLE, User.lab_id.in_(addresses))
    for user in tx.scalars(people.order_by(User.id)):
        addresses[user.lab_id].append(user.email)
    _store(tx, addresses, subject, body, private=False, about=about)


def _store(
    tx: Session,
    addresses: Mapping[int | None, list[str]],
    subject: str,
    body: str,
    *,
    private: bool,
    about: Base | None,
) -> None:
    """`addresses` are by lab. All go in at once, since on SQLite every other change waits meanwhile."""
    tx.flush()  # a new row has no id until then
    shared = {
        "subject": " ".join(subject.split()),
        "body": body,
        "private": private,
        "topic": topic_of(about) if about else None,
    }
    letters: list[Mail] = []
    for lab_id, recipients in addresses.items():
        letters += [Mail(recipient=to, lab_id=lab_id, **shared) for to in recipients or [NOBODY]]
    tx.add_all(letters)
    tx.flush()
    written_in(tx).extend(letter.id for letter in letters)
    if settings_of(tx).smtp_host:
        work.request_each(tx, WORK, [letter.id for letter in letters if letter.recipient != NOBODY])


def written_in(tx: Session) -> list[int]:
    """The ids of this transaction's letters."""
    ids: list[int] = tx.info.setdefault("letters", [])
    return ids


def topic_of(row: Base) -> str:
    (row_id,) = inspect(row).identity or ()
    return f"{row.__tablename__}/{row_id}"


def coordinator_addresses(session: Session) -> list[str]:
    """Those who belong to a lab are left out: such mail can tell of an unpublished round."""
    staff = select(User.email).where(IMPARTIAL_STAFF)
    return list(session.scalars(staff))
