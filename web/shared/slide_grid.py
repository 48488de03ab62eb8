"""Enter, review, send: the pages that labs, staff and assessors all enter calls through.

The three steps post one form to one address. Until the last, what was typed travels in the form itself,
so nothing is stored before the person has seen how it was understood.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Generic, TypeVar

from flask import flash, redirect, request
from flask.typing import ResponseReturnValue
from flask_wtf import FlaskForm
from flask_wtf.file import FileField
from sqlalchemy.orm import Session
from wtforms import TextAreaField

from monitor.errors import Conflict, InputError, Problem
from monitor.intake.calls import Call, describe
from monitor.intake.markers import NOT_REPORTED
from monitor.intake.own_words import initials
from monitor.intake.protocols import FIELDS
from monitor.intake.spellings import how_to_write
from monitor.intake.submission import PlacedCore, SubmittedSheet
from monitor.program.rounds import entry
from monitor.program.submissions import drafts
from monitor.program.submissions.submissions import NewSubmission
from monitor.program.tables.people import Lab
from monitor.program.tables.rounds import Challenge, Slide
from monitor.program.tables.submissions import Draft
from monitor.sheets.sheet import listed, quote
from monitor.sheets.source import Pasted
from web.context import db, is_from_browser, write
from web.shared.draft_fields import DISCARDED, OUT_OF_DATE, seen_in
from web.shared.forms import errors_shown_on, show, text, uploaded
from web.shared.grid_file import GridFile
from web.shared.protocol_form import ProtocolForm

Stored = TypeVar("Stored")  # what a grid's use case returns
SaveDraft = Callable[[Session, drafts.Entries, drafts.Entries | None], drafts.Merged]


class Step(StrEnum):
    """The button that was pressed. Any other leads back to the grids."""

    FILE = "file"
    REREAD = "reread"  # the same file, with the choices made for its columns
    REVIEW = "review"
    SEND = "send"
    DISCARD = "discard"


class GridForm(FlaskForm):
    """All but the cores' and the protocol's inputs, whose names depend on the slides."""

    file = FileField("File", description="Excel, CSV or OpenDocument: the template, or a sheet of your own.")
    pasted = TextAreaField("Or paste from a spreadsheet", description="Include the headings or core labels.")
    reason = text("Why you are entering these for the lab", required=False)


@dataclass
class SlideGrid(Generic[Stored]):
    """One slide's inputs, and the use case that stores them."""

    challenge: Challenge
    store: Callable[[Session, NewSubmission], Stored]
    entries: Mapping[str, str] = field(default_factory=dict)  # core label -> text
    protocol: ProtocolForm | None = None  # None where no protocol is asked for
    draft_url: str | None = None  # None where no draft is kept
    draft: Draft | None = None
    saved: drafts.Entries | None = None  # the draft, or else the results that count; None for a reference
    discard: Callable[[Session, drafts.Entries, drafts.Entries], None] | None = None
    calls: Sequence[Call] = ()  # once the entries have been read
    marked: set[str | None] = field(default_factory=set)  # cores whose entries could not be read

    def fill_from(self, slide: Slide, owner: drafts.Owner) -> None:
        self.draft = drafts.draft_of(db(), slide, owner)
        self.entries = self.saved = drafts.saved_entries(db(), slide, owner)
        self.discard = lambda tx, seen, of_protocol: drafts.discard(tx, slide, owner, seen, of_protocol)

    def name(self, part: str) -> str:
        return field_name(self.challenge, part)

    @property
    def marker(self) -> str:
        return self.challenge.marker.name

    @property
    def is_blank(self) -> bool:
        return not any(typed.strip() for typed in self.entries.values())

    @property
    def hint(self) -> str:
        return how_to_write(self.challenge.definition)

    @property
    def quick_keys(self) -> dict[str, str]:
        """Each key, and the result that it stands for."""
        marker = self.challenge.definition
        sides = zip(initials(marker).upper(), marker.words, strict=False)
        return dict(reversed(list(sides))) | {"U": "uninterpretable"}

    @property
    def understood(self) -> dict[str, str]:
        return {call.core: describe(call, self.challenge.definition) for call in self.calls}

    @property
    def blanks(self) -> list[str]:
        return [call.core for call in self.calls if call.level == NOT_REPORTED]


def field_name(challenge: Challenge, part: str) -> str:
    """One form can hold several markers' grids."""
    return f"{challenge.marker_id}:{part}"


def as_rows(challenge: Challenge) -> list[list[PlacedCore | None]]:
    """The slide's layout, with None where a position holds no core."""
    cores = entry.layout(challenge)
    if not cores:
        return []
    height = max(core.row for core in cores) + 1
    width = max(core.column for core in cores) + 1
    rows: list[list[PlacedCore | None]] = [[None] * width for _ in range(height)]
    for core in cores:
        rows[core.row][core.column] = core
    return rows


def typed_entries(challenge: Challenge) -> dict[str, str]:
    entries = {}
    for core in challenge.cores:
        entries[core.label] = request.form.get(field_name(challenge, f"core:{core.label}"), "")
    return entries


def seen_entries(challenge: Challenge) -> drafts.Entries | None:
    return seen_in(field_name(challenge, "seen"))


def autosave(slide: Slide, save: SaveDraft) -> ResponseReturnValue:
    seen = seen_entries(slide.challenge)
    if seen is None and is_from_browser():  # with nothing to merge by, it would go over a colleague's cores
        raise Conflict(OUT_OF_DATE)
    with write() as tx:
        merged = save(tx, typed_entries(slide.challenge), seen)
    return {"entries": merged.entries, "notes": _merge_notes(merged, slide.challenge.marker.name)}


def _merge_notes(merged: drafts.Merged, marker: str) -> list[str]:
    notes = []
    if merged.arrived:
        cores = listed(merged.arrived, len(merged.arrived))
        notes.append(f"Someone else has changed these {marker} cores, which now show their entries: {cores}.")
    for core, theirs in merged.replaced.items():
        notes.append(
            f"Someone else had entered {quote(theirs)} for {marker} core {core}. Yours has replaced it."
        )
    return notes


def grid_page(
    grids: Sequence[SlideGrid[Stored]], lab: Lab | str, done: Callable[[list[Stored]], str], **context: object
) -> ResponseReturnValue:
    """A file must not name another lab than `lab`. `done` turns what was stored into the next address."""
    form = GridForm()
    step = request.form.get("step")
    context |= {"as_rows": as_rows}
    notes = context["notes"] = _keep_typed(grids) if request.method == "POST" else []
    if notes and step == Step.SEND:  # nobody sends what they have not reviewed
        step = Step.REVIEW
    if step in list(Step) and form.validate():
        with errors_shown_on(form):
            if step == Step.DISCARD:
                _discard(grids)
                return redirect(request.path)
            if step in (Step.FILE, Step.REREAD):
                file = context["file"] = _file(grids, form, kept=step == Step.REREAD)
                notes += _fill_from_file(grids, file.read(lab, with_choices=step == Step.REREAD))
            filled = _read_calls(grids)
            if step == Step.SEND:
                stored = _store(filled, form)
                return redirect(done(stored))
            left_out = [grid.marker for grid in grids if grid not in filled]
            return show("shared/grid_review.html", form, grids=filled, left_out=left_out, **context)
    # A first visit, a step back, or a refusal, which the form now holds.
    return show("shared/grid.html", form, grids=grids, **context)


def _discard(grids: Sequence[SlideGrid]) -> None:
    with write() as tx:
        for grid in grids:
            if grid.draft_url and grid.discard:
                seen_protocol = grid.protocol.seen if grid.protocol else None
                grid.discard(tx, seen_entries(grid.challenge) or {}, seen_protocol or {})
    flash(DISCARDED)


def _keep_typed(grids: Sequence[SlideGrid]) -> list[str]:
    """With what others have saved meanwhile. Returns notes on that."""
    notes = []
    for grid in grids:
        grid.entries = typed_entries(grid.challenge)
        seen = seen_entries(grid.challenge)
        if seen is not None and grid.saved is not None:
            merged = drafts.merge(seen, grid.entries, grid.saved)
            grid.entries = merged.entries
            notes += _merge_notes(merged, grid.marker)
        if grid.protocol:
            notes += grid.protocol.merge_saved()
    return notes


def _file(grids: Sequence[SlideGrid], form: GridForm, *, kept: bool) -> GridFile:
    challenges = [grid.challenge for grid in grids]
    pasted = form.pasted.data or ""
    if kept:
        file = GridFile.kept(challenges)
    elif bool(form.file.data) == bool(pasted.strip()):
        raise InputError("Either choose a file or paste a table.")
    else:
        file = GridFile(uploaded(form.file.data) if form.file.data else Pasted(pasted), challenges)
    file.typed = {
        grid.name(f"core:{core}"): typed for grid in grids for core, typed in grid.entries.items() if typed
    }
    return file


def _fill_from_file(grids: Sequence[SlideGrid], found: SubmittedSheet) -> list[str]:
    """Its results go over what was typed, and leave the rest. Returns notes on how it was read."""
    notes = list(found.notes)
    for grid in grids:
        read = {call.core: call.raw for call in found.calls.get(grid.marker, ()) if call.raw}
        if kept := [core for core, typed in grid.entries.items() if typed.strip() and core not in read]:
            notes.append(f"These {grid.marker} cores keep what was in the grid: {listed(kept, len(kept))}.")
        grid.entries = {**grid.entries, **read}
        if grid.protocol is not None and (protocol := found.protocols.get(grid.marker)):
            grid.protocol.take(protocol)
            fields = ", ".join(FIELDS[name].noun for name in protocol)
            notes.append(f"The {grid.marker} protocol was updated from the sheet: {fields}.")
    return notes


def _read_calls(grids: Sequence[SlideGrid[Stored]]) -> list[SlideGrid[Stored]]:
    """The grids that hold anything, with their calls. Every grid's problems are reported at once."""
    filled = [grid for grid in grids if not grid.is_blank]
    if not filled:  # read them all the same, since the reader knows what to say of a blank slide
        filled = list(grids)
    problems: list[Problem] = []
    for grid in filled:
        try:
            grid.calls = entry.read_typed(grid.challenge, grid.entries)
        except InputError as error:
            grid.marked = {problem.core for problem in error.problems}
            problems += error.problems
        try:
            if grid.protocol:
                grid.protocol.read()
        except InputError as error:
            problems += error.problems
    if problems:
        raise InputError(*problems)
    return filled


def _store(grids: Sequence[SlideGrid[Stored]], form: GridForm) -> list[Stored]:
    """In one transaction: every marker is stored, or none."""
    stored = []
    with write() as tx:
        for grid in grids:
            new = NewSubmission(
                grid.calls,
                protocol=grid.protocol.whole if grid.protocol else {},
                reason=form.reason.data or None,
            )
            stored.append(grid.store(tx, new))
    return stored
