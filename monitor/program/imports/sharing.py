"""Imports can overlap. What several list is stored once, and stays until the last of them is undone."""

from sqlalchemy import ColumnElement, delete, exists, insert, select
from sqlalchemy.orm import Session, aliased

from monitor.intake.imports import PastChallenge
from monitor.program.tables.imports import Import, ImportedSlide
from monitor.program.tables.people import Lab
from monitor.program.tables.rounds import Challenge, Slide

_other = aliased(ImportedSlide)

# For a query of imported slides.
IS_SHARED = exists().where(
    _other.slide_id == ImportedSlide.slide_id, _other.import_id != ImportedSlide.import_id
)


def share(tx: Session, batch: Import, stored: Challenge, past: PastChallenge) -> None:
    """Record that this import too lists the slides and reference calls that were there before it."""
    is_ours = exists().where(ImportedSlide.slide_id == Slide.id, ImportedSlide.import_id == batch.id)
    theirs = select(Lab.code, Slide.id).join_from(Slide, Lab).where(Slide.challenge_id == stored.id, ~is_ours)
    rows = [
        {"slide_id": slide_id, "import_id": batch.id, "digest": past.slides[lab].digest}
        for lab, slide_id in tx.execute(theirs)
        if lab in past.slides
    ]
    if rows:
        tx.execute(insert(ImportedSlide), rows)
    listed = {core.id for core in stored.cores if core.label in past.reference}
    batch.reference_core_ids = sorted(listed.union(batch.reference_core_ids))


def holds_slides(session: Session, batch: Import) -> bool:
    return bool(session.scalar(select(exists().where(ImportedSlide.import_id == batch.id))))


def own_references(session: Session, batch: Import) -> list[int]:
    """The ids of the cores whose reference call no other import lists."""
    others = session.scalars(select(Import.reference_core_ids).where(Import.id != batch.id))
    return sorted(set(batch.reference_core_ids).difference(*others))


def let_go(tx: Session, batch: Import, *slides: ColumnElement[bool]) -> None:
    """Leave to the other imports what they list too, so that undoing this one spares it."""
    shared = (
        select(Slide.id).join(ImportedSlide).where(ImportedSlide.import_id == batch.id, IS_SHARED, *slides)
    )
    own_rows = delete(ImportedSlide).where(ImportedSlide.import_id == batch.id)
    tx.execute(own_rows.where(ImportedSlide.slide_id.in_(shared.correlate(None))))
    batch.reference_core_ids = own_references(tx, batch)


def hand_over_labs(tx: Session, batch: Import) -> None:
    """A lab that this import added, and that others have results of, goes with the last of those."""
    with_results = select(ImportedSlide.import_id, Slide.lab_id).join_from(ImportedSlide, Slide).distinct()
    for import_id, lab_id in tx.execute(with_results.where(Slide.lab_id.in_(batch.lab_ids))).all():
        heir = tx.get_one(Import, import_id)
        if lab_id not in heir.lab_ids:
            heir.lab_ids = [*heir.lab_ids, lab_id]
    batch.lab_ids = []
