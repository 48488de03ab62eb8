"""Make the PDFs of reports that `build` has written. That is most of the work, so any worker may share it.

The builder offers a few parts at a time, prints the other reports itself, and at the end prints any part that
is still there. So it waits for nobody, and a part whose worker died, failed or never came is not lost.
Whoever deletes a part's row stores its reports in the same transaction, so they are stored once.
"""

import zlib
from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

from pydantic_core import from_json, to_json
from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from monitor.documents import pdf
from monitor.documents.document import Document
from monitor.documents.pdf import render_pdf
from monitor.program.core import work
from monitor.program.core.service import Service
from monitor.program.publishing import frozen_pictures
from monitor.program.publishing.published_reports import checksum
from monitor.program.tables.operations import Work
from monitor.program.tables.publications import PublicationPart, Report
from monitor.reports.publication import certificate
from monitor.reports.publication.findings import Findings, verdicts_of

WORK = "publish_part"
MOST_ON_OFFER = 4  # enough to keep several workers busy, and few enough that mail gets its turn


class Unprinted(TypedDict):
    """A report as JSON values. Its documents are frozen."""

    lab_id: int | None
    findings: Findings
    page: dict[str, Any]
    certificate: dict[str, Any] | None


def printed(publication_id: int, unprinted: Unprinted, jpegs: Mapping[str, bytes]) -> Report:
    page = Document.thaw(unprinted["page"])
    award = unprinted["certificate"]
    report = Report(
        publication_id=publication_id,
        lab_id=unprinted["lab_id"],
        verdicts=verdicts_of(unprinted["findings"]),
        certified=award is not None,
        findings=unprinted["findings"],
        page=unprinted["page"],
        pdf=render_pdf(page, pdf.TEMPLATE, jpegs if page.pictures else {}),
        certificate=render_pdf(Document.thaw(award), certificate.TEMPLATE) if award else None,
    )
    report.checksum = checksum(report)
    return report


def has_room(session: Session, publication_id: int) -> bool:
    """Whether to offer another part. Where no other worker takes any, the first few stay the only ones."""
    parts = select(PublicationPart.id).filter_by(publication_id=publication_id)
    untaken = select(func.count()).where(Work.kind == WORK, Work.subject_id.in_(parts), Work.lease.is_(None))
    return session.scalars(untaken).one() < MOST_ON_OFFER


def offer(tx: Session, publication_id: int, reports: Sequence[Unprinted]) -> None:
    """Their pictures must be frozen by the end of this transaction."""
    content = zlib.compress(to_json(reports), zlib.Z_BEST_SPEED)
    part = PublicationPart(publication_id=publication_id, content=content)
    tx.add(part)
    tx.flush()
    work.request(tx, WORK, part.id)


def outstanding(session: Session, publication_id: int) -> Sequence[int]:
    """Newest first, as other workers start from the oldest."""
    parts = select(PublicationPart.id).filter_by(publication_id=publication_id)
    return session.scalars(parts.order_by(PublicationPart.id.desc())).all()


def discard(tx: Session, publication_id: int) -> None:
    """Parts go first: that waits for a worker that is storing one, whose reports then go with the rest."""
    tx.execute(delete(PublicationPart).filter_by(publication_id=publication_id))
    tx.execute(delete(Report).filter_by(publication_id=publication_id))


def take_part(service: Service, lease: work.Lease) -> None:
    print_part(service, lease.subject_id)


def print_part(service: Service, part_id: int) -> None:
    """Does nothing if the part was printed or discarded, before or meanwhile."""
    with service.read() as session:
        part = session.get(PublicationPart, part_id)
        if part is None:
            return
        unprinted: list[Unprinted] = from_json(zlib.decompress(part.content))
        pages = [Document.thaw(one["page"]) for one in unprinted]
        jpegs = frozen_pictures.stored(session, part.publication.round_id, pages)
    reports = [printed(part.publication_id, one, jpegs) for one in unprinted]
    with service.write() as tx:
        if tx.scalar(delete(PublicationPart).filter_by(id=part_id).returning(PublicationPart.id)):
            tx.add_all(reports)
