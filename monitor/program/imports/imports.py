"""Import past rounds: upload, preview, import and undo.

Each round is a transaction of its own, so that labs can go on submitting during a long import. What
is stored already is skipped, so an import that was interrupted is finished by running it again.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from sqlalchemy import select
from sqlalchemy.orm import Session

from monitor.errors import Conflict, InputError, NotFound
from monitor.intake.imports import Choices, Past, read_past
from monitor.program.core import audit_trail, work
from monitor.program.core.access import OPERATOR, Actor, require_impartial, require_manager
from monitor.program.core.database import fetch
from monitor.program.core.service import Service
from monitor.program.imports import sharing, store
from monitor.program.imports.preview import Preview, preview
from monitor.program.imports.settings_file import Settings, is_settings
from monitor.program.publishing import snapshots
from monitor.program.publishing.publications import UNFINISHED
from monitor.program.rounds import changes, defaults
from monitor.program.tables.imports import Import, ImportFile, ImportState
from monitor.program.tables.people import Lab
from monitor.program.tables.rounds import Program
from monitor.sheets.source import BULK_LIMITS, FILE_LIMITS, Limits, Source, Upload, file_name
from monitor.wording import the_rounds

WORK = work.IMPORT
MOST_FILES = 500
READING_SHARE = 0.25  # of the progress bar
ACTIVE_WITHIN = 2  # a new lab that is in none of the last rounds has left the program

STATES = {
    ImportState.READING: "is still being read",
    ImportState.PREVIEWED: "has not been imported",
    ImportState.IMPORTING: "is being imported",
    ImportState.IMPORTED: "has been imported",
    ImportState.UNDOING: "is being undone",
    ImportState.UNDONE: "has been undone",
}

ImportProgress = Callable[[float], None]


def imports(session: Session, actor: Actor) -> list[Import]:
    require_manager(actor)
    return list(session.scalars(select(Import).order_by(Import.id.desc())))


def upload(tx: Session, actor: Actor, files: Sequence[Upload]) -> Import:
    """Keep the files, and have a worker make their preview."""
    if not 0 < len(files) <= MOST_FILES:
        raise InputError(f"Choose from 1 to {MOST_FILES} files.")
    BULK_LIMITS.check_size(sum(len(file.content) for file in files))
    batch = _new_import(tx, actor, files, Choices(), ImportState.READING)
    tx.add_all(ImportFile(import_id=batch.id, name=file_name(file), content=file.content) for file in files)
    work.request(tx, WORK, batch.id)
    return batch


def choose(tx: Session, actor: Actor, import_id: int, choices: Choices) -> None:
    batch = _locked(tx, actor, import_id, ImportState.PREVIEWED)
    _ask(tx, actor, batch, ImportState.READING, "changed import", choices=choices.model_dump(mode="json"))


def confirm(tx: Session, actor: Actor, import_id: int) -> None:
    batch = _locked(tx, actor, import_id, ImportState.PREVIEWED)
    shown = Preview.model_validate(batch.preview)
    if shown.problems or not shown.new_rounds:
        raise Conflict("There is nothing to import until the preview shows new results and no problems.")
    _ask(tx, actor, batch, ImportState.IMPORTING, "confirmed import")


def discard(tx: Session, actor: Actor, import_id: int) -> None:
    batch = _locked(tx, actor, import_id, ImportState.READING, ImportState.PREVIEWED)
    audit_trail.record(tx, actor, "discarded import", f"Import {batch.id}")
    tx.delete(batch)


def ask_undo(tx: Session, actor: Actor, import_id: int) -> None:
    batch, _ = _undoable(tx, actor, import_id)
    _ask(tx, actor, batch, ImportState.UNDOING, "asked to undo import")


def why_stuck(session: Session, batch: Import) -> str | None:
    """Why an unfinished import cannot be undone. No report is issued until it is finished or kept."""
    if batch.state not in UNFINISHED:
        return None
    return _why_not_undo(session, batch, store.challenge_ids(session, batch))


def keep(tx: Session, actor: Actor, import_id: int) -> None:
    """End an unfinished import that cannot be undone, with the rounds that it holds now."""
    batch = _locked(tx, actor, import_id, *UNFINISHED)
    why = why_stuck(tx, batch)
    if why is None:
        raise Conflict("This import can be undone. Finish it or undo it.")
    audit_trail.record(tx, actor, "kept part of import", f"Import {batch.id}")
    if work.pending(tx, WORK, batch.id):
        work.request(tx, WORK, batch.id)  # it finds nothing to do, and so no longer shows as failed
    _stop_half_way(tx, batch, [why])


def run_import(service: Service, lease: work.Lease) -> None:
    """Take an import through the step that its state asks for."""

    def progress(share: float) -> None:
        lease.progress = share

    with service.read() as session:
        batch = session.get(Import, lease.subject_id)
        files = session.scalars(
            select(ImportFile).filter_by(import_id=lease.subject_id).order_by(ImportFile.id)
        )
        sources = [Upload(file.name, file.content) for file in files]
    if batch is None or batch.state not in (ImportState.READING, ImportState.IMPORTING, ImportState.UNDOING):
        return
    actor = replace(OPERATOR, id=batch.author_id, name=batch.author)
    if batch.state == ImportState.UNDOING:
        undo(service, actor, batch.id, progress)
        return
    past, shown = read_files(service, sources, Choices.model_validate(batch.choices), progress, BULK_LIMITS)
    if batch.state == ImportState.IMPORTING and not shown.problems:
        _store(service, actor, batch.id, past, progress)
        return
    with service.write() as tx:
        row = tx.get(Import, batch.id, with_for_update=True)
        if row is None or (row.state, row.choices) != (batch.state, batch.choices):
            return
        if row.lab_ids or row.reference_core_ids or sharing.holds_slides(tx, row):
            _stop_half_way(tx, row, shown.problems)
        else:
            row.state = ImportState.PREVIEWED
            row.preview = shown.model_dump(mode="json")


def _stop_half_way(tx: Session, batch: Import, problems: Sequence[str]) -> None:
    """It cannot be finished. Unless it is undone, the rounds that it stored count, so analyses follow."""
    confirmed = Preview.model_validate(batch.preview)
    batch.state = ImportState.IMPORTED
    batch.preview = confirmed.model_copy(update={"problems": list(problems)}).model_dump(mode="json")
    _refresh(tx, batch)


def read_files(
    service: Service,
    sources: Sequence[Source],
    choices: Choices,
    progress: ImportProgress = lambda share: None,
    limits: Limits = FILE_LIMITS,
) -> tuple[Past, Preview]:
    with service.read() as session:
        markers = [row.definition for row in defaults.markers(session)]
        labs = session.scalars(select(Lab.code)).all()
        own_schemes = dict(session.get_one(Program, 1).schemes)
    settings = Settings.among(sources)
    choices = settings.for_reading(choices)
    tables = [source for source in sources if not is_settings(source)]
    reading = replace(choices.reading, schemes={**own_schemes, **choices.reading.schemes})
    choices = choices.model_copy(update={"reading": reading})
    past = read_past(tables, choices, markers, labs, limits, lambda share: progress(READING_SHARE * share))
    settings.lay_over(past, choices)
    with service.read() as session:
        return past, preview(session, past, choices)


def import_now(
    service: Service,
    actor: Actor,
    sources: Sequence[Source],
    choices: Choices | None = None,
    progress: ImportProgress = lambda share: None,
) -> tuple[int | None, Preview]:
    """Import files or DataFrames with no worker. The import has no id if nothing was new."""
    require_impartial(actor)
    choices = choices or Choices()
    past, shown = read_files(service, sources, choices, progress)
    if shown.problems:
        raise InputError(*shown.problems, *shown.options)
    with service.write() as tx:
        batch = _interrupted(tx, sources)
        if batch is None and not shown.new_rounds:
            return None, shown
        batch = batch or _new_import(tx, actor, sources, choices, ImportState.IMPORTING)
        batch.preview = shown.model_dump(mode="json")
    _store(service, actor, batch.id, past, progress)
    return batch.id, shown


def undo(
    service: Service, actor: Actor, import_id: int, progress: ImportProgress = lambda share: None
) -> None:
    with service.write() as tx:
        fetch(
            tx, Program, 1, lock=True
        )  # of two imports undone at once, one has to be left with what they share
        batch, challenge_ids = _undoable(tx, actor, import_id)
        batch.state = ImportState.UNDOING
        sharing.let_go(tx, batch)
    for done, challenge_id in enumerate(challenge_ids, start=1):
        with _step(service, import_id, ImportState.UNDOING) as (tx, batch):
            store.remove_from(tx, batch, challenge_id)
        progress(done / len(challenge_ids))
    with _step(service, import_id, ImportState.UNDOING) as (tx, batch):
        store.remove_leftovers(tx, batch)
        batch.state = ImportState.UNDONE
        audit_trail.record(tx, actor, "undid import", f"Import {batch.id}", before={"calls": batch.calls})
        _refresh(tx, batch)


def _undoable(tx: Session, actor: Actor, import_id: int) -> tuple[Import, list[int]]:
    batch = _locked(tx, actor, import_id, ImportState.IMPORTED, *UNFINISHED)
    challenge_ids = store.challenge_ids(tx, batch)
    if refusal := _why_not_undo(tx, batch, challenge_ids):
        raise Conflict(refusal)
    return batch, challenge_ids


def _why_not_undo(session: Session, batch: Import, challenge_ids: Sequence[int]) -> str | None:
    if amended := store.amended_rounds(session, challenge_ids):
        return f"This import cannot be undone: labs hold amended reports of {the_rounds(amended)}."
    if changed := store.changed_and_shared(session, batch, challenge_ids):
        return (
            f"This import cannot be undone: staff have changed {the_rounds(changed)}, "
            "which also holds another import's results."
        )
    return None


def _store(service: Service, actor: Actor, import_id: int, past: Past, progress: ImportProgress) -> None:
    rounds = list(past.rounds.values())
    active = {
        lab
        for one in rounds[-ACTIVE_WITHIN:]
        for challenge in one.challenges.values()
        for lab in challenge.slides
    }
    with _step(service, import_id, ImportState.IMPORTING) as (tx, batch):
        store.add_labs(tx, batch, past.labs, active)
    # Newest first: a refit that runs meanwhile must not take an old problem for a current one.
    for done, round_ in enumerate(reversed(rounds), start=1):
        with _step(service, import_id, ImportState.IMPORTING) as (tx, batch):
            store.store_round(tx, actor, batch, round_)
        progress(READING_SHARE + (1 - READING_SHARE) * done / len(rounds))
    with _step(service, import_id, ImportState.IMPORTING) as (tx, batch):
        batch.state = ImportState.IMPORTED
        added = {"rounds": list(past.rounds), "calls": batch.calls, "new labs": len(batch.lab_ids)}
        audit_trail.record(tx, actor, "imported history", f"Import {batch.id}", after=added)
        _refresh(tx, batch)


@contextmanager
def _step(service: Service, import_id: int, state: ImportState) -> Iterator[tuple[Session, Import]]:
    """A transaction in which no other import writes, provided that this one is still wanted."""
    with service.write_step() as tx:
        fetch(tx, Program, 1, lock=True)
        batch = fetch(tx, Import, import_id, lock=True)
        if batch.state != state:
            raise Conflict(f"Import {import_id} was changed by someone else meanwhile.")
        yield tx, batch


def _refresh(tx: Session, batch: Import) -> None:
    names = {one.marker for one in Preview.model_validate(batch.preview).challenges}
    for marker in defaults.markers(tx):
        if marker.name in names:
            changes.touch_marker(tx, marker.id)
            work.request(tx, snapshots.WORK, marker.id)


def _names(sources: Sequence[Source]) -> list[str]:
    return [file_name(source) or "a table" for source in sources]


def _interrupted(tx: Session, sources: Sequence[Source]) -> Import | None:
    unfinished = tx.scalars(select(Import).filter_by(state=ImportState.IMPORTING)).all()
    same = (batch for batch in unfinished if batch.file_names == _names(sources))
    return next((batch for batch in same if not work.pending(tx, WORK, batch.id)), None)


def _new_import(
    tx: Session, actor: Actor, sources: Sequence[Source], choices: Choices, state: ImportState
) -> Import:
    require_impartial(actor)
    names = _names(sources)
    batch = Import(
        state=state,
        author_id=actor.id,
        author=actor.name,
        started_by=actor.name,
        file_names=names,
        choices=choices.model_dump(mode="json"),
    )
    tx.add(batch)
    tx.flush()
    audit_trail.record(tx, actor, "started import", f"Import {batch.id}", after={"files": names})
    return batch


def _locked(tx: Session, actor: Actor, import_id: int, *states: ImportState) -> Import:
    require_impartial(actor)
    try:
        batch = fetch(tx, Import, import_id, lock=True)
    except NotFound:
        raise NotFound(f"There is no import {import_id}.") from None
    if batch.state not in states:
        raise Conflict(f"Import {import_id} {STATES[batch.state]}, so that cannot be done.")
    return batch


def _ask(tx: Session, actor: Actor, batch: Import, state: ImportState, action: str, **values: object) -> None:
    audit_trail.change(tx, actor, action, f"Import {batch.id}", batch, {"state": state, **values})
    batch.author_id = actor.id
    batch.author = actor.name
    work.request(tx, WORK, batch.id)
