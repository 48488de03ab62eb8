"""Build a publication's reports out of sight, then show them all in one transaction."""

from collections.abc import Mapping

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from monitor.documents.document import Document
from monitor.jsonable import jsonable
from monitor.program.core import audit_trail, mail, work
from monitor.program.core.access import Actor
from monitor.program.core.database import fetch
from monitor.program.core.service import Service, settings_of
from monitor.program.publishing import (
    frozen_pictures,
    gather_facts,
    picture_plan,
    printing,
    publications,
    published_alerts,
    snapshots,
)
from monitor.program.rounds import slides
from monitor.program.tables.base import now
from monitor.program.tables.people import Lab, Role
from monitor.program.tables.publications import Publication, Report
from monitor.program.tables.rounds import Round, RoundState, new_stamp
from monitor.reports.publication.certificate import certificate
from monitor.reports.publication.facts import Facts
from monitor.reports.publication.round_findings import RoundFindings
from monitor.wording import round_title, the_round

# The audit entries that end a publication.
ISSUED = "issued reports"
PUBLISHED = "published round"
BATCH = 10  # reports held in memory at once, and offered as one part
PLANNED, PRINTING = 0.02, 0.95  # shares of the progress bar
WORDS_CHANGED = (
    "The commentary, a picture or a comment of the panel changed after the reports were authorised. "
    "Preview and authorise them again."
)


def publish(service: Service, lease: work.Lease) -> None:
    """Starts again whenever the round changed, or something else was published, while it worked."""
    while True:
        with service.write() as tx:
            build = _begin(tx, lease.subject_id)
        if build is None or _attempt(service, lease, build):
            return


def _begin(tx: Session, publication_id: int) -> str | None:
    """Take the publication over from any other run, and clear what that one left."""
    publication = _locked(tx, publication_id)
    if publication.published_at or publication.halted:
        return None
    printing.discard(tx, publication.id)
    frozen_pictures.drop_unissued(tx, publication.round_id)
    if found := _obstacles(tx, publication):
        values = {"halted": " ".join(found), "build": None}
        _audit(tx, "halted publication", publication, publication, values)
        return None
    slides.mark_absent(tx, _authoriser(publication), publication.round_id)
    publication.build = new_stamp()
    return publication.build


def _attempt(service: Service, lease: work.Lease, build: str) -> bool:
    """False if it has to be done again."""
    lease.progress = PLANNED
    with service.read() as session:
        publication = session.get_one(Publication, lease.subject_id)
        if _obstacles(session, publication):
            return False
        version = _stamps(publication.round)
        planned = snapshots.plan(session, publication.round.challenges)
        round_id = publication.round_id
        pictures = picture_plan.plan(session, publication.round)
        facts = gather_facts.gather(session, publication, pictures)
        lab_ids = {lab.code: lab.id for lab in session.scalars(select(Lab))}
    fitted = planned.fit()
    findings = RoundFindings(facts, planned.challenge_calls.values(), filter(None, fitted.values()))
    readers = [None, *facts.labs]
    for start in range(0, len(readers), BATCH):
        batch = [_written(findings, lab, lab_ids) for lab in readers[start : start + BATCH]]
        pages = [Document.thaw(one["page"]) for one in batch]
        is_last = start + BATCH >= len(readers)
        with service.read() as session:
            try:
                jpegs, copies = frozen_pictures.for_pdfs(session, round_id, pages, pictures.sources)
            except frozen_pictures.Gone:
                return False
            is_offered = not is_last and printing.has_room(session, lease.subject_id)
        reports = [] if is_offered else [printing.printed(lease.subject_id, one, jpegs) for one in batch]
        with service.write() as tx:
            publication = _locked(tx, lease.subject_id)
            if publication.build != build:
                return True
            if _stamps(publication.round) != version:
                return False
            tx.add_all([*reports, *copies])
            if is_offered:
                printing.offer(tx, publication.id, batch)
        _show_progress(service, lease, len(readers))
    contents = snapshots.encode(service, planned, fitted)  # while other workers still have parts to print
    _print_the_rest(service, lease, len(readers))
    with service.write() as tx:
        publication = _locked(tx, lease.subject_id)
        if publication.build != build:
            return True
        if _words_changed(tx, publication) or not snapshots.store(tx, planned, contents, publication.id):
            return False
        _issue(tx, publication, facts)
    return True


def _obstacles(session: Session, publication: Publication) -> list[str]:
    found = publications.obstacles(session, publication.round)
    return [*found, WORDS_CHANGED] if _words_changed(session, publication) else found


def _words_changed(session: Session, publication: Publication) -> bool:
    """A request that an earlier release left waiting has no digest, and was signed with no commentary."""
    if publication.signed_words is None:
        return publications.why_preview(session, publication.round, "") is not None
    return publication.signed_words != publications.signed_digest(session, publication.round)


def _locked(tx: Session, publication_id: int) -> Publication:
    """The round's exclusive lock keeps out submissions, rulings and other runs alike."""
    round_id = tx.scalars(select(Publication.round_id).filter_by(id=publication_id)).one()
    fetch(tx, Round, round_id, lock=True)
    return tx.get_one(Publication, publication_id)


def _written(findings: RoundFindings, lab: str | None, lab_ids: Mapping[str, int]) -> printing.Unprinted:
    """A lab's report or, with none, the summary."""
    own, document = findings.report(lab)
    award = None if lab is None else certificate(findings.facts, lab, own)
    return printing.Unprinted(
        lab_id=None if lab is None else lab_ids[lab],
        findings=jsonable(own),
        page=jsonable(document.freeze()),
        certificate=jsonable(award.freeze()) if award else None,
    )


def _print_the_rest(service: Service, lease: work.Lease, total: int) -> None:
    """Even a part that another worker holds: to print it takes no longer than to wait for it."""
    with service.read() as session:
        part_ids = printing.outstanding(session, lease.subject_id)
    for part_id in part_ids:
        printing.print_part(service, part_id)
        _show_progress(service, lease, total)


def _show_progress(service: Service, lease: work.Lease, total: int) -> None:
    stored = select(func.count(Report.id)).filter_by(publication_id=lease.subject_id)
    with service.read() as session:
        lease.progress = PLANNED + PRINTING * session.scalars(stored).one() / total


def _issue(tx: Session, publication: Publication, facts: Facts) -> None:
    round_ = publication.round
    publication.facts = facts
    publication.build = None
    _audit(tx, ISSUED, publication, publication, {"published_at": now()})
    if round_.state != RoundState.PUBLISHED:
        values = {"state": RoundState.PUBLISHED, "published_at": publication.published_at}
        _audit(tx, PUBLISHED, publication, round_, values)
    for challenge in round_.challenges:
        published_alerts.catch_up(tx, challenge.marker_id)
    labs = tx.scalars(select(Lab.id).join(Report).where(Report.publication_id == publication.id)).all()
    news = "has been amended" if facts.amendment else "is ready"
    body = f"Sign in to read it:\n{settings_of(tx).link(f'/lab/results/{round_.id}')}"
    mail.send_to_labs(tx, labs, f"Your report for {the_round(round_.name)} {news}", body, about=publication)


def _audit(
    tx: Session, action: str, publication: Publication, row: Publication | Round, values: Mapping[str, object]
) -> None:
    subject = f"{round_title(publication.round.name)}, {publication.code}"
    audit_trail.change(
        tx, _authoriser(publication), action, subject, row, values, round_id=publication.round_id
    )


def _authoriser(publication: Publication) -> Actor:
    return Actor(publication.authoriser_id, publication.authoriser, Role.COORDINATOR)


def _stamps(round_: Round) -> list[str]:
    return [challenge.stamp for challenge in round_.challenges]
