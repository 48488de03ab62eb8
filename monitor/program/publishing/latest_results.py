"""A lab's latest round of each marker, from the same rounds as the analyses that its reader may see."""

from collections.abc import Iterator, Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from monitor.analysis.challenge import ChallengeCalls
from monitor.analysis.stored import MarkerAnalysis
from monitor.intake.markers import Marker
from monitor.program.core import analyses
from monitor.program.rounds.challenges import last_published, load_calls
from monitor.program.rounds.counting import in_order
from monitor.program.tables.analyses import Analysis, Scope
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
    for row, analysis, challenge in _latest_challenges(session, rows, lab):
        # Published ones come from the frozen copy, as staff may have made changes that await an amendment.
        load = load_calls if row.scope == Scope.PROVISIONAL else last_published
        if calls := load(session, challenge):
            yield analysis, calls


def latest_definitions(
    session: Session, rows: Sequence[Analysis], lab: str
) -> Iterator[tuple[MarkerAnalysis, Marker]]:
    """Each marker as that round defined it."""
    for _, analysis, challenge in _latest_challenges(session, rows, lab):
        yield analysis, challenge.definition


def _latest_challenges(
    session: Session, rows: Sequence[Analysis], lab: str
) -> Iterator[tuple[Analysis, MarkerAnalysis, Challenge]]:
    """Without one whose round has just been undone or renamed, while a worker has yet to follow."""
    for row in rows:
        analysis = analyses.load(row)
        if analysis and (names := list(verdicts_by_round(analysis, lab))):
            is_latest = Challenge.marker_id == row.marker_id, Round.name == names[-1]
            if challenge := session.scalar(select(Challenge).join(Round).where(*is_latest)):
                yield row, analysis, challenge
