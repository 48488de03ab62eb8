"""What became of a mail. Whatever says that someone was told takes its words from here."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum

from sqlalchemy import select
from sqlalchemy.orm import Session

from monitor.program.core.mail import NOBODY, WORK
from monitor.program.core.service import settings_of
from monitor.program.tables.operations import Mail, Work
from monitor.wording import counted

MOST_NAMED = 8


class Delivery(StrEnum):
    """Best first: a lab is as well told as the best told of its people."""

    SENT = "sent"  # the mail server took it, which is all that can be known
    WAITING = "waiting"
    DELAYED = "delayed"
    FAILED = "failed"
    NO_SERVER = "no_server"
    NO_RECIPIENT = "no_recipient"

    @property
    def needs_attention(self) -> bool:
        return self not in (Delivery.SENT, Delivery.WAITING)

    @property
    def label(self) -> str:
        return LABELS[self]


LABELS = {
    Delivery.SENT: "Mailed",
    Delivery.WAITING: "Mail waiting",
    Delivery.DELAYED: "Mail delayed",
    Delivery.FAILED: "Mail failed",
    Delivery.NO_SERVER: "Not mailed",
    Delivery.NO_RECIPIENT: "Nobody to mail",
}
SENTENCES = {
    Delivery.SENT: "Mail was sent to {whom}.",
    Delivery.WAITING: "Mail to {whom} is waiting to be sent.",
    Delivery.DELAYED: (
        "Mail to {whom} has not gone yet, and will be tried again. If it cannot wait, contact them yourself."
    ),
    Delivery.FAILED: "Mail to {whom} could not be sent. Check the address, and contact them yourself.",
    Delivery.NO_SERVER: "No mail went to {whom}, because no mail server was set. Contact them yourself.",
    Delivery.NO_RECIPIENT: (
        "No mail went to {whom}, because nobody there has an active account. Contact them yourself."
    ),
}


@dataclass(frozen=True)
class Outcome:
    """All those whose mail fared alike."""

    delivery: Delivery
    labs: list[str]  # their codes
    staff: bool
    people: list[str]  # the addresses of those who were sent a password link

    @property
    def sentence(self) -> str:
        whom = list(self.people) if len(self.people) <= MOST_NAMED else [f"{len(self.people)} people"]
        if self.labs:
            whom.append(_labs_in_words(self.labs))
        if self.staff:
            whom.append("the staff concerned")
        return SENTENCES[self.delivery].format(whom=", ".join(whom))


def of_letters(session: Session, letters: Sequence[Mail]) -> dict[Mail, Delivery]:
    unsent = [letter.id for letter in letters if letter.sent_at is None]
    rows = session.scalars(select(Work).where(Work.kind == WORK, Work.subject_id.in_(unsent)))
    attempts = {row.subject_id: row for row in rows} if settings_of(session).smtp_host else {}
    return {letter: _of_letter(letter, attempts.get(letter.id)) for letter in letters}


def about(session: Session, topics: Iterable[str]) -> list[Outcome]:
    """Empty where nothing was written, and for mail from before letters had topics."""
    return outcomes(session, session.scalars(select(Mail).where(Mail.topic.in_(topics))).all())


def outcomes(session: Session, letters: Sequence[Mail]) -> list[Outcome]:
    """Worst first."""
    labs: dict[str, list[Delivery]] = {}
    people: dict[str, Delivery] = {}
    staff: list[Delivery] = []
    for letter, delivery in of_letters(session, letters).items():
        if letter.lab:
            labs.setdefault(letter.lab.code, []).append(delivery)
        elif letter.private:
            people[letter.recipient] = delivery
        else:
            staff.append(delivery)

    found = []
    for delivery in reversed(Delivery):
        outcome = Outcome(
            delivery,
            labs=sorted(code for code, fates in labs.items() if _best(fates) == delivery),
            staff=_best(staff) == delivery,
            people=sorted(address for address, fate in people.items() if fate == delivery),
        )
        if outcome.labs or outcome.staff or outcome.people:
            found.append(outcome)
    return found


def _of_letter(letter: Mail, attempt: Work | None) -> Delivery:
    if letter.sent_at:
        return Delivery.SENT
    if letter.recipient == NOBODY:
        return Delivery.NO_RECIPIENT
    if attempt is None:
        return Delivery.NO_SERVER
    if attempt.failed_at:
        return Delivery.FAILED
    return Delivery.DELAYED if attempt.error else Delivery.WAITING


def _best(fates: Sequence[Delivery]) -> Delivery | None:
    return next((delivery for delivery in Delivery if delivery in fates), None)


def _labs_in_words(codes: Sequence[str]) -> str:
    if len(codes) > MOST_NAMED:
        return f"{counted(len(codes), 'lab')} ({', '.join(codes[:MOST_NAMED])} and others)"
    return f"{'lab' if len(codes) == 1 else 'labs'} {', '.join(codes)}"
