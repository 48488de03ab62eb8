"""Enter, review, send: the pages that labs, staff and assessors all enter calls through."""

import secrets
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from flask import redirect, request
from flask.typing import ResponseReturnValue
from flask_wtf import FlaskForm
from flask_wtf.file import FileField
from sqlalchemy.orm import Session
from wtforms import HiddenField, TextAreaField
from wtforms.validators import Length

from monitor.errors import InputError, Problem
from monitor.intake.calls import Call, describe
from monitor.intake.markers import NOT_REPORTED, PROTOCOL_FIELDS
from monitor.intake.spellings import how_to_write
from monitor.intake.submission import PlacedCore, read_submission
from monitor.program.rounds import entry
from monitor.program.rounds.counting import current_submissions
from monitor.program.submissions import submissions
from monitor.program.tables.rounds import Challenge, Slide
from monitor.program.tables.submissions import Draft, Source
from monitor.sheets.source import Pasted
from web.context import db, write
from web.shared.forms import LONGEST_LINE, errors_shown_on, show, text, uploaded


class EntryForm(FlaskForm):
    key = HiddenField(validators=[Length(max=64)])
    file = FileField("File", description="Excel, CSV or OpenDocument: the template, or a sheet of your own.")
    pasted = TextAreaField("Or paste from a spreadsheet", description="Include the headings or core labels.")
    reason = text("Why you are entering these for the lab", required=False)


@dataclass
class SlideGrid:
    """One slide's grid."""

    challenge: Challenge
    store: Callable[[Session, submissions.NewSubmission], object]
    entries: Mapping[str, str]
    protocol: dict[str, str] | None = None  # None where no protocol is asked for
    draft: Draft | None = None
    draft_url: str | None = None
    version: int = 0
    calls: Sequence[Call] = ()
    marked: set[str | None] = field(default_factory=set)

    @classmethod
    def of_slide(cls, slide: Slide, source: Source, **fields: Any) -> "SlideGrid":
        """Filled from the draft, or else from the results that count."""
        draft = entry.draft_of(db(), slide, source)
        sent = current_submissions(db(), Slide.id == slide.id, source=source).get(slide.id)
        entries = draft.entries if draft else submissions.raw_calls(db(), sent) if sent else {}
        return cls(
            slide.challenge, entries=entries, draft=draft, version=sent.version if sent else 0, **fields
        )

    def name(self, part: str) -> str:
        return field_name(self.challenge, part)

    @property
    def hint(self) -> str:
        return how_to_write(self.challenge.definition)

    @property
    def quick_keys(self) -> str:
        """P and N say too little of a marker with several cut-offs."""
        return "PNU" if len(self.challenge.definition.cutoffs) == 1 else "U"

    @property
    def understood(self) -> dict[str, str]:
        marker = self.challenge.definition
        return {call.core: describe(call, marker) for call in self.calls}

    @property
    def blanks(self) -> list[str]:
        return [call.core for call in self.calls if call.level == NOT_REPORTED]


def field_name(challenge: Challenge, part: str) -> str:
    return f"{challenge.marker_id}:{part}"


def as_rows(challenge: Challenge) -> list[list[PlacedCore | None]]:
    """The slide's layout, with None where a position holds no core."""
    at = {(core.row, core.column): core for core in entry.layout(challenge)}
    rows, columns = (max((position[axis] for position in at), default=-1) + 1 for axis in (0, 1))
    return [[at.get((row, column)) for column in range(columns)] for row in range(rows)]


def typed_entries(challenge: Challenge) -> dict[str, str]:
    return {
        core.label: request.form.get(field_name(challenge, f"core:{core.label}"), "")
        for core in challenge.cores
    }


def entry_page(
    sheets: Sequence[SlideGrid], lab: str, done: Callable[[list[Any]], str], **context: Any
) -> ResponseReturnValue:
    """A file must not name another lab than `lab`. `done` turns what was stored into the next address."""
    form = EntryForm()
    step = request.form.get("step")
    context |= {"sheets": sheets, "as_rows": as_rows, "protocol_fields": PROTOCOL_FIELDS}
    if request.method == "POST":
        _keep_typed(sheets)
    if step in ("file", "review", "send") and form.validate():
        with errors_shown_on(form):
            notes = _read_file(sheets, lab, form) if step == "file" else ()
            filled = _read_grids(sheets)
            if step != "send":
                form.key.data = secrets.token_hex(16)
                left_out = [sheet.challenge.marker.name for sheet in sheets if sheet not in filled]
                shown = {"sheets": filled, "notes": notes, "left_out": left_out}
                return show("entry_review.html", form, **context | shown)
            return redirect(done(_store(filled, form)))
    return show("entry.html", form, **context)


def _keep_typed(sheets: Sequence[SlideGrid]) -> None:
    for sheet in sheets:
        sheet.entries = typed_entries(sheet.challenge)
        for name in PROTOCOL_FIELDS:
            if sheet.protocol is not None and sheet.name(name) in request.form:
                sheet.protocol[name] = request.form[sheet.name(name)][:LONGEST_LINE]


def _read_file(sheets: Sequence[SlideGrid], lab: str, form: EntryForm) -> Sequence[str]:
    pasted = form.pasted.data or ""
    if bool(form.file.data) == bool(pasted.strip()):
        raise InputError("Either choose a file or paste a table.")
    source = uploaded(form.file.data) if form.file.data else Pasted(pasted)
    # The whole round is expected, so that one file with every marker serves each marker's page.
    wanted = [sheet.challenge.marker.name for sheet in sheets]
    expected = entry.expected(sheets[0].challenge.round.challenges, lab)
    found = read_submission(source, expected, marker=wanted[0] if len(wanted) == 1 else None)
    if not found.calls.keys() & wanted:
        raise InputError(f"That holds no results for {' or '.join(wanted)}.")
    for sheet, name in zip(sheets, wanted, strict=True):
        sheet.entries = {call.core: call.raw for call in found.calls.get(name, ())}
    return [
        *found.notes,
        *(f"The {name} results are not sent from here." for name in found.calls.keys() - wanted),
    ]


def _read_grids(sheets: Sequence[SlideGrid]) -> list[SlideGrid]:
    """The sheets that hold anything, with their calls."""
    filled = [sheet for sheet in sheets if any(text.strip() for text in sheet.entries.values())] or list(
        sheets
    )
    problems: list[Problem] = []
    for sheet in filled:
        try:
            sheet.calls = entry.read_typed(sheet.challenge, sheet.entries)
        except InputError as error:
            sheet.marked = {problem.core for problem in error.problems}
            problems += error.problems
    if problems:
        raise InputError(*problems)
    return filled


def _store(sheets: Sequence[SlideGrid], form: EntryForm) -> list[object]:
    key, reason = form.key.data or None, form.reason.data or None
    with write() as tx:
        return [
            one.store(tx, submissions.NewSubmission(one.calls, one.protocol or {}, key, reason))
            for one in sheets
        ]
