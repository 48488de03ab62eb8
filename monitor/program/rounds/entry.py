"""What a slide's results are read against, and the drafts that people save on the way."""

from collections.abc import Mapping, Sequence

from sqlalchemy.orm import Session

from monitor.errors import InputError
from monitor.intake import submission as intake
from monitor.intake.calls import Call
from monitor.program.core.database import upsert
from monitor.program.tables.base import now
from monitor.program.tables.rounds import Challenge, Slide
from monitor.program.tables.submissions import Draft, Source

LONGEST_ENTRY = 200
CORES_IN_A_ROW = 10  # where imported history gave no layout


def layout(challenge: Challenge) -> tuple[intake.PlacedCore, ...]:
    return tuple(
        intake.PlacedCore(core.label, *divmod(number, CORES_IN_A_ROW))
        if core.row is None or core.column is None
        else intake.PlacedCore(core.label, core.row, core.column)
        for number, core in enumerate(challenge.cores)
    )


def expected(challenges: Sequence[Challenge], lab: str) -> intake.Expected:
    """What a file for these challenges of one round has to match."""
    cores = {challenge.marker.name: layout(challenge) for challenge in challenges}
    markers = tuple(challenge.definition for challenge in challenges)
    return intake.Expected(challenges[0].round.name, lab, markers, cores)


def read_typed(challenge: Challenge, entries: Mapping[str, str]) -> list[Call]:
    return intake.read_entries(entries, challenge.definition, [core.label for core in challenge.cores])


def draft_of(session: Session, slide: Slide, source: Source) -> Draft | None:
    return session.get(Draft, (slide.id, source))


def save_draft(tx: Session, slide: Slide, source: Source, entries: Mapping[str, str]) -> None:
    """The caller has checked that this person may enter results for the slide."""
    if any(len(text) > LONGEST_ENTRY for text in entries.values()):
        raise InputError(f"An entry can be {LONGEST_ENTRY} characters long at most.")
    values = {"entries": dict(entries), "saved_at": now()}
    row = upsert(tx, Draft).values(slide_id=slide.id, source=source, **values)
    tx.execute(row.on_conflict_do_update(index_elements=["slide_id", "source"], set_=values))
