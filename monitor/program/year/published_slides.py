"""How every slide of a round stood when the round was last published."""

from collections import defaultdict
from collections.abc import Iterator

from sqlalchemy import select
from sqlalchemy.orm import Session

from monitor.documents.rows import as_tuples
from monitor.errors import Conflict
from monitor.program.core import analyses
from monitor.program.publishing import publications
from monitor.program.rounds.challenges import last_published
from monitor.program.tables.analyses import Scope
from monitor.program.tables.people import Lab
from monitor.program.tables.publications import Report
from monitor.program.tables.rounds import Challenge, Round
from monitor.reports.publication.facts import NO_VERDICT, MarkerFacts
from monitor.reports.year.review_facts import PublishedSlide


def are_being_updated(session: Session) -> bool:
    """Imported rounds are known only from their analyses. Without those, a year would look emptier."""
    return analyses.being_replaced(session, Scope.PUBLISHED)


def require_history(session: Session) -> None:
    if are_being_updated(session):
        raise Conflict("Past results are being updated after an upgrade. Try again in a few minutes.")


def of_round(session: Session, round_: Round) -> dict[str, list[PublishedSlide]]:
    """By marker name. A signed report stands over an import, as it does on a lab's pages."""
    issued = publications.issued(session, round_.id)
    facts = issued[0].facts.markers if issued and issued[0].facts else {}
    signed = _signed_verdicts(session, issued[0].id) if issued else {}
    found = {}
    for challenge in round_.challenges:
        marker = challenge.marker.name
        imported = dict(_imported_verdicts(session, challenge)) if round_.imported else {}
        if verdicts := imported | signed.get(marker, {}):
            found[marker] = list(_slides(session, challenge, verdicts, facts.get(marker)))
    return found


def _slides(
    session: Session, challenge: Challenge, verdicts: dict[str, str], facts: MarkerFacts | None
) -> Iterator[PublishedSlide]:
    calls = last_published(session, challenge)
    participants = set(calls.participants if calls else ())
    excused = set(facts.excused if facts else ())
    late = set(facts.late if facts else ())
    for lab, verdict in verdicts.items():
        was_sent = lab in participants and lab not in excused
        yield PublishedSlide(
            lab, verdict, was_sent, was_sent and lab in late, lab in excused, challenge.round.imported
        )


def _signed_verdicts(session: Session, publication_id: int) -> dict[str, dict[str, str]]:
    """By marker, and then by lab."""
    query = select(Lab.code, Report.verdicts).join_from(Report, Lab)
    found: dict[str, dict[str, str]] = defaultdict(dict)
    for lab, verdicts in session.execute(query.where(Report.publication_id == publication_id)):
        for marker, verdict in verdicts.items():
            found[marker][lab] = verdict
    return found


def _imported_verdicts(session: Session, challenge: Challenge) -> Iterator[tuple[str, str]]:
    analysis = analyses.current(session, challenge.marker_id, Scope.PUBLISHED)
    if analysis is None:
        return
    rows = analysis.verdicts[analysis.verdicts["round"] == challenge.round.name]
    for lab, verdict, educational in as_tuples(rows, "lab", "verdict", "educational"):
        yield lab, NO_VERDICT if educational else verdict
