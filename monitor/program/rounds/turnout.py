"""How many labs have sent their results."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from monitor.program.rounds.counting import HAS_RESULTS
from monitor.program.tables.rounds import Challenge, Round, Slide


class Turnout(NamedTuple):
    expected: int = 0  # enrolled and not excused
    received: int = 0
    replacements_wanted: int = 0


def of_rounds(session: Session, rounds: Iterable[Round]) -> dict[int, Turnout]:
    """By challenge id."""
    counts = func.count(), func.count().filter(HAS_RESULTS), func.count(Slide.replacement_request)
    query = select(Slide.challenge_id, *counts).join(Challenge).group_by(Slide.challenge_id)
    query = query.where(Challenge.round_id.in_([round_.id for round_ in rounds]), Slide.excused.is_(None))
    return defaultdict(Turnout, {row[0]: Turnout(*row[1:]) for row in session.execute(query)})
