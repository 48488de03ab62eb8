"""A copy of what labs sent that no analysis reads: the typed text, the intensity and whether it was late.

It is kept apart from the frozen calls, which every new worker loads. A submission is never changed, so each
one that was copied must stay as it was, whatever staff have done to its challenge since.
"""

import zlib
from collections.abc import Collection, Iterator, Mapping
from typing import Any, TypedDict

from pydantic_core import from_json, to_json
from sqlalchemy import select, update
from sqlalchemy.orm import Session

from monitor.intake.call_fields import CALL_FIELDS
from monitor.program.rounds.frozen_calls import Damaged
from monitor.program.tables.publications import PublishedChallenge
from monitor.program.tables.rounds import Challenge, Slide
from monitor.program.tables.submissions import Source, StoredCall, Submission
from monitor.wording import lab_name

CALL_COLUMNS = ("raw", *(field.name for field in CALL_FIELDS if not field.analysed))
LABELS = {"raw": "typed text"}


class Sent(TypedDict):
    """A challenge's submissions, in every version."""

    late: list[list[Any]]  # a submission's id, and whether it was
    columns: list[str]  # a later release may add some
    calls: list[list[Any]]  # a submission's id, a core's id, and the `columns`


def take(session: Session, publishing: Collection[Challenge]) -> dict[int, bytes]:
    """By challenge id: of these unless they are unchanged, and of any that was published with no copy."""
    published = select(PublishedChallenge.challenge_id, PublishedChallenge.stamp)
    uncopied = set(session.scalars(published.where(PublishedChallenge.sent.is_(None))))
    stamps = dict(session.execute(published).all())
    changed = {one.id for one in publishing if stamps.get(one.id) != one.stamp}
    return {challenge_id: _packed(_read(session, challenge_id)) for challenge_id in uncopied | changed}


def store(tx: Session, copies: Mapping[int, bytes]) -> None:
    for challenge_id, content in copies.items():
        tx.execute(update(PublishedChallenge).filter_by(challenge_id=challenge_id).values(sent=content))


def differences(session: Session, challenge: Challenge, content: bytes) -> Iterator[str]:
    """For `verify`."""
    published = _unpacked(content)
    now = _read(session, challenge.id)
    if published == now:
        return
    late = dict(now["late"])
    for submission_id, was_late in published["late"]:
        if submission_id not in late:
            yield f"receipt {submission_id}: these results are missing."
        elif late[submission_id] != was_late:
            where = f"{_title(session, submission_id)}, late"
            yield f"{where}: published {was_late}, in the database {late[submission_id]}."

    labels = {core.id: core.label for core in challenge.cores}
    calls = {(submission_id, core_id): values for submission_id, core_id, *values in now["calls"]}
    for submission_id, core_id, *values in published["calls"]:
        stored = dict(zip(now["columns"], calls.get((submission_id, core_id), ()), strict=False))
        for name, value in zip(published["columns"], values, strict=True):
            if submission_id in late and stored.get(name) != value:
                where = f"{_title(session, submission_id)}, core {labels[core_id]}, {LABELS.get(name, name)}"
                yield f"{where}: published {value!r}, in the database {stored.get(name)!r}."


def _read(session: Session, challenge_id: int) -> Sent:
    submissions = select(Submission.id, Submission.late).join(Slide).filter_by(challenge_id=challenge_id)
    keys = StoredCall.submission_id, StoredCall.core_id
    calls = select(*keys, *(getattr(StoredCall, name) for name in CALL_COLUMNS)).order_by(*keys)
    calls = calls.where(StoredCall.submission_id.in_(submissions.with_only_columns(Submission.id)))
    return Sent(
        late=[list(row) for row in session.execute(submissions.order_by(Submission.id))],
        columns=list(CALL_COLUMNS),
        calls=[list(row) for row in session.connection().execute(calls).all()],
    )


def _packed(sent: Sent) -> bytes:
    return zlib.compress(to_json(sent), zlib.Z_BEST_SPEED)


def _unpacked(content: bytes) -> Sent:
    try:
        sent: Sent = from_json(zlib.decompress(content))
    except zlib.error:
        raise Damaged("The copy of what labs typed does not match its checksum.") from None
    return sent


def _title(session: Session, submission_id: int) -> str:
    submission = session.get_one(Submission, submission_id)
    kind = "central read" if submission.source == Source.CENTRAL else "version"
    return f"{lab_name(submission.slide.lab.code)}, {kind} {submission.version}"
