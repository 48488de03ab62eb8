"""The one definition of which submissions, rulings and rounds count, and in what order."""

import datetime as dt
from collections.abc import Iterable
from typing import Any

from natsort import natsort_key
from sqlalchemy import ColumnElement, exists, select
from sqlalchemy.orm import Session, aliased

from monitor.program.tables.rounds import Core, Round, Ruling, RulingKind, Slide
from monitor.program.tables.submissions import Source, Submission, Withdrawal

_newer = aliased(Submission)

# Withdrawing the newest version does not bring back an older one, which the lab itself had replaced.
COUNTS: ColumnElement[bool] = ~exists().where(
    _newer.slide_id == Submission.slide_id,
    _newer.source == Submission.source,
    _newer.version > Submission.version,
) & ~exists().where(Withdrawal.submission_id == Submission.id)

HAS_RESULTS = exists().where(Submission.slide_id == Slide.id, Submission.source == Source.OWN, COUNTS)


def current_submissions(
    session: Session, *slides: ColumnElement[bool], source: Source = Source.OWN
) -> dict[int, Submission]:
    """By slide id, for the slides that meet the conditions."""
    query = select(Submission).join(Slide).where(Submission.source == source, COUNTS, *slides)
    return {submission.slide_id: submission for submission in session.scalars(query)}


def standing_rulings(session: Session, challenge_id: int) -> dict[int, Ruling]:
    """By core id: the voids and overrides in force."""
    query = select(Ruling).join(Core).where(Core.challenge_id == challenge_id).order_by(Ruling.id)
    newest = {ruling.core_id: ruling for ruling in session.scalars(query)}
    return {core_id: ruling for core_id, ruling in newest.items() if ruling.kind != RulingKind.RESTORE}


def round_order(round_: Round) -> tuple[dt.date, Any]:
    return round_.held_on or dt.date.min, natsort_key(round_.name)


def in_order(rounds: Iterable[Round]) -> list[Round]:
    return sorted(rounds, key=round_order)
