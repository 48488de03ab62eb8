"""Find what publishing stored and is now gone. Checks of the rows that remain would pass over it."""

from collections.abc import Iterable, Iterator

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from monitor.program.publishing import publications, snapshots
from monitor.program.tables.imports import Import, ImportState
from monitor.program.tables.operations import Work
from monitor.program.tables.publications import PublishedChallenge, Snapshot
from monitor.program.tables.rounds import Challenge, ProgramMarker, Round, RoundState
from monitor.wording import round_title, the_round


def of_round(session: Session, round_: Round) -> Iterator[str]:
    """An import is frozen a moment after it is stored, and has no reports unless it was amended."""
    issued = publications.issued(session, round_.id)
    if round_.state != RoundState.PUBLISHED:
        yield f"{round_title(round_.name)}: its reports were issued, but it is marked as {round_.state}."
    if not issued and not round_.imported:
        yield f"{round_title(round_.name)}: it was published, but its reports are missing."
    if issued and issued[0].number != len(issued):
        yield f"{round_title(round_.name)}: reports that an amendment replaced are missing."

    in_histories = _own_digests(snapshots.newest(session))
    in_reports = _own_digests(snapshots.of_publication(session, issued[0].id)) if issued else set()
    for challenge in round_.challenges:
        title = f"{challenge.marker.name}, {the_round(round_.name)}"
        published = session.get(PublishedChallenge, challenge.id)
        if published is None:
            if not round_.imported:
                yield f"{title}: the record of what was published is missing."
            continue
        if published.digest not in in_histories:
            yield f"{title}: the snapshot that puts it in labs' histories is missing."
        if in_reports and not round_.imported and published.digest not in in_reports:
            yield f"{title}: the reports of its last amendment are missing."


def of_histories(session: Session) -> Iterator[str]:
    """Only undoing an import removes a published round, and a new snapshot then follows."""
    undoing = exists().where(Import.state == ImportState.UNDOING)
    awaited = exists().where(Work.kind == snapshots.WORK)
    if session.scalar(select(undoing | awaited)):
        return
    for snapshot in snapshots.newest(session):
        marker = session.get_one(ProgramMarker, snapshot.analysis.marker_id)
        rounds = select(Round.id).join(Challenge).where(Challenge.marker_id == marker.id)
        published = session.scalars(rounds.where(Round.state == RoundState.PUBLISHED)).all()
        if len(published) < len(snapshot.inputs["own"]):
            yield f"{marker.name}: labs' histories hold a published round that the database lacks."


def _own_digests(stored: Iterable[Snapshot]) -> set[str]:
    return {digest for snapshot in stored for digest in snapshot.inputs["own"]}
