"""A lab's latest round of each marker, from the same rounds as the analyses that its reader may see."""

from collections.abc import Iterator, Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from monitor.analysis.challenge import ChallengeCalls
from monitor.analysis.stored import MarkerAnalysis
from monitor.program.core import analyses
from monitor.program.rounds import frozen_calls
from monitor.program.rounds.challenges import load_calls
from monitor.program.rounds.counting import in_order
from monitor.program.tables.analyses import Analysis, Scope
from monitor.program.tables.publications import PublishedChallenge
from monitor.program.tables.rounds import Challenge, ProgramMarker, Round
from monitor.reports.lab_page import verdicts_by_round


def newest_analyses(session: Session, scope: Scope) -> list[Analysis]:
    marker_ids = session.scalars(select(ProgramMarker.id).order_by(ProgramMarker.id)).all()
    return [row for marker_id in marker_ids if (row := analyses.newest(session, marker_id, scope))]


def verdicts(session: Session, scope: Scope, lab: str) -> dict[Round, dict[str, str]]:
    """By round, newest first, and then by marker."""
    rounds = reversed(in_order(session.scalars(select(Round))))
    by_marker = {}
    for row in newest_analyses(session, scope):
        if analysis := analyses.load(row):
            by_marker[analysis.marker] = verdicts_by_round(analysis, lab)
    found = {}
    for round_ in rounds:
        if taken := {marker: own[round_.name] for marker, own in by_marker.items() if round_.name in own}:
            found[round_] = taken
    return found


def latest_rounds(
    session: Session, rows: Sequence[Analysis], lab: str
) -> Iterator[tuple[MarkerAnalysis, ChallengeCalls]]:
    for row in rows:
        analysis = analyses.load(row)
        names = list(verdicts_by_round(analysis, lab)) if analysis else []
        if analysis and names and (calls := _calls(session, row, names[-1])):
            yield analysis, calls


def _calls(session: Session, row: Analysis, round_name: str) -> ChallengeCalls | None:
    """None if the round has just been undone or renamed, and a worker has yet to follow."""
    query = (
        select(Challenge).join(Round).where(Challenge.marker_id == row.marker_id, Round.name == round_name)
    )
    challenge = session.scalar(query)
    if challenge is None:
        return None
    if row.scope == Scope.PROVISIONAL:
        return load_calls(session, challenge)
    # The frozen copy, as staff may have made changes that await an amendment.
    published = session.get(PublishedChallenge, challenge.id)
    return frozen_calls.load(session, [published.digest])[published.digest] if published else None
