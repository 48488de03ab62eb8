"""One lab's results for a known round: from a file, pasted text, the grid form or the API."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from monitor.errors import InputError, Problem
from monitor.intake.calls import Call
from monitor.intake.expected import CoreFinder, Expected, PlacedCore, label_parts
from monitor.intake.habits import Entry, Misentry, read_all
from monitor.intake.layouts.blocks import SheetCalls, repeats
from monitor.intake.layouts.detect import BY_LAB, Hints, Layout, NoResults
from monitor.intake.layouts.gather import find_layouts
from monitor.intake.layouts.headerless import headerless_layout
from monitor.intake.markers import NOT_REPORTED, Marker
from monitor.intake.presets import find_in_round
from monitor.sheets.coded import Coded, combine, constant
from monitor.sheets.formats import read_sheets
from monitor.sheets.sheet import clean, key, listed, quote
from monitor.sheets.source import UPLOAD_LIMITS, Limits, Source, stem

__all__ = ["Expected", "PlacedCore", "SubmittedSheet", "read_entries", "read_submission", "template"]

MOST_RESULTS = 10_000
ROUND_IN_TITLE = re.compile(r"(?<![a-z])round[ _:#-]*(\d+(?:[./-]\d\d?(?![\d./-]))?)", re.IGNORECASE)


@dataclass(frozen=True)
class SubmittedSheet:
    calls: Mapping[str, list[Call]]  # per marker that has any result, a call for each of its cores
    notes: tuple[str, ...]


def template(expected: Expected) -> pd.DataFrame:
    """A row per core to fill in. It names the round and the lab, so a mixed-up file is noticed."""
    rows = [
        (expected.round, expected.lab, marker.name, core.label)
        for marker in expected.markers
        for core in expected.cores[marker.name]
    ]
    quantified = any(marker.scale == "percent" for marker in expected.markers)
    blank = dict.fromkeys(["Result", "Percent", "Intensity"] if quantified else ["Result"], "")
    return pd.DataFrame(rows, columns=["Round", "Lab", "Marker", "Core"]).assign(**blank)


def read_entries(entries: Mapping[str, str], marker: Marker, cores: Sequence[str]) -> list[Call]:
    """A call for each core, from what was typed for it."""
    finder = CoreFinder(cores)
    typed: dict[str, str] = {}
    problems = []
    for label, text in entries.items():
        core = finder.find(clean(label))
        if core is None or core in typed:
            message = "This core is given twice. Keep one." if core else finder.unknown(label, marker.name)
            problems.append(Problem(message, f"core {core}" if core else None, core))
        else:
            typed[core] = clean(text)
    texts = Coded(np.arange(len(cores)), [typed.get(core, "") for core in cores]).map(Entry)
    read = read_all(texts, np.zeros(len(cores), np.int32), constant(marker, 1))
    calls = []
    for row, core in enumerate(cores):
        if isinstance(call := read.at(row), Misentry):
            problems.append(Problem(call.message, f"core {core}", core))
        else:
            calls.append(replace(call, core=core))
    if problems:
        raise InputError(*problems)
    return calls


def read_submission(
    source: Source, expected: Expected, *, marker: str | None = None, limits: Limits = UPLOAD_LIMITS
) -> SubmittedSheet:
    """`marker` is what results are for when the file itself does not say."""
    sheets = read_sheets(source, limits)
    hints = Hints({one.name: one for one in expected.markers}, one_lab=True)
    marker = marker or (expected.markers[0].name if len(expected.markers) == 1 else None)
    try:
        layouts, notes = find_layouts(sheets, hints)
    except NoResults:
        bare = [layout for sheet in sheets if (layout := headerless_layout(sheet, expected))]
        if not bare:
            raise
        layouts, notes = bare, [f"The table was read as {bare[0].kind}."]
    named = ROUND_IN_TITLE.search(stem(source))
    wrong_file = named and not _same_round(named[1], expected.round)
    problems = [Problem(_other_round(named[1], expected), "the file's name")] if named and wrong_file else []
    for layout in layouts:
        problems += _check_title(layout, expected)
        _label(layout, expected, hints, marker, stem(source))
    blocks = [block for layout in layouts for block in layout.blocks if len(block.rows)]
    if sum(len(block.rows) for block in blocks) > MOST_RESULTS:
        raise InputError(
            f"There are more than the limit of {MOST_RESULTS:,} results. Send only your own, for this round."
        )
    calls = _read_sheet_calls(SheetCalls(blocks), expected, problems) if blocks else {}
    if not calls:
        raise InputError("There are no results in this table: every result is blank.")
    return SubmittedSheet(calls, tuple(note for note in notes if BY_LAB not in note))


def _label(layout: Layout, expected: Expected, hints: Hints, marker: str | None, file: str) -> None:
    if layout.kind == BY_LAB:
        # One column of results under a header of the lab's own choosing, or markers unknown to the round.
        own = [block for block in layout.blocks if _same_lab(block.given["lab"], expected.lab)]
        layout.blocks = own or layout.blocks
        for block in layout.blocks:
            if block.given["lab"].isdecimal():  # A lab's code, which is checked like any other.
                continue
            header = block.given.pop("lab")
            if (named := hints.marker_within(header)) or len(layout.blocks) > 1:
                block.given["marker"] = named or header
    outside = (layout.title_text, layout.blocks[0].sheet.name, file)
    stated = layout.stated("marker") or next(filter(None, map(hints.marker_within, outside)), marker)
    for block in layout.blocks:
        if not block.has("marker"):
            if stated is None:
                names = listed([one.name for one in expected.markers])
                raise InputError(
                    f'Nothing says which marker the results are for. Add a column "Marker" ({names}).'
                )
            block.given["marker"] = stated
        if "case" in block.columns:  # Labs know cores only, whatever they call them.
            block.columns = {"core": block.columns["case"], **block.columns}
        elif "case" in block.given:
            block.given["core"] = block.given["case"]


def _check_title(layout: Layout, expected: Expected) -> list[Problem]:
    problems = []
    mentioned = ROUND_IN_TITLE.search(layout.title_text)
    name = layout.stated("round") or (mentioned[1] if mentioned else None)
    if name and not _same_round(name, expected.round):
        problems.append(Problem(_other_round(name, expected), "the title"))
    lab = layout.stated("lab")
    # A lab may give its name there, and only another code is sure to be wrong.
    if lab and lab.isdecimal() and not _same_lab(lab, expected.lab):
        problems.append(Problem(_other_lab(lab, expected), "the title"))
    return problems


def _same_round(given: str, name: str) -> bool:
    """Both 12 and Round 12 name "Round 12 (spring)", but 2027 does not name "2027-2"."""
    numbered = ROUND_IN_TITLE.search(name)
    short = (re.split(r"[(:,]| - ", name)[0], numbered[1] if numbered else name)
    return any(label_parts(given) == label_parts(one) for one in (name, *short))


def _same_lab(given: str, code: str) -> bool:
    """A spreadsheet turns 007 into 7."""
    return key(given) == key(code) or label_parts(given) == label_parts(code)


def _other_round(given: str, expected: Expected) -> str:
    return (
        f"These results are for round {quote(given)}, but this is {quote(expected.round)}. "
        "Choose this round's file, or correct the name."
    )


def _other_lab(given: str, expected: Expected) -> str:
    return f"These results are for lab {quote(given)}, but your code is {expected.lab}. Correct the code."


def _read_sheet_calls(
    sheet_calls: SheetCalls, expected: Expected, problems: list[Problem]
) -> dict[str, list[Call]]:
    entries = sheet_calls.entries()
    filled = entries.where(any)
    markers = {marker.name: marker for marker in expected.markers}
    marker = sheet_calls.column("marker").map(lambda name: markers.get(find_in_round(name, markers) or ""))
    problems += _strangers(sheet_calls, expected, filled, ~marker.where(bool))
    cores, known = _find_cores(sheet_calls, expected, marker, filled, problems)
    # Rows of an unknown marker or core are reported already; any definition will do for them.
    read = read_all(
        entries,
        marker.codes,
        Coded(np.arange(len(marker.values)), [one or expected.markers[0] for one in marker.values]),
    )
    problems += sheet_calls.faults(read, cores)
    if problems:
        raise InputError(*problems)
    calls = {
        one.name: {core.label: Call(core.label, "", NOT_REPORTED) for core in expected.cores[one.name]}
        for one in expected.markers
    }
    for index in np.flatnonzero(known & filled).tolist():
        if isinstance(call := read.at(index), Call) and (one := marker.at(index)):
            calls[one.name][cores.at(index)] = replace(call, core=cores.at(index))
    return {
        name: list(by_core.values())
        for name, by_core in calls.items()
        if any(call.level != NOT_REPORTED for call in by_core.values())
    }


def _strangers(
    sheet_calls: SheetCalls, expected: Expected, filled: np.ndarray, unknown_marker: np.ndarray
) -> list[Problem]:
    """Another round, lab or marker: each named once, however many rows it has."""
    rounds, labs, markers = (sheet_calls.column(role) for role in ("round", "lab", "marker"))
    names = listed([marker.name for marker in expected.markers])

    def other_marker(name: str, _: Expected) -> str:
        if not name:
            return "The marker is missing. Fill it in."
        return f"{quote(name)} is not one of your markers in this round ({names}). Rename or delete it."

    problems = []
    for role, column, wrong, explain in (
        (
            "round",
            rounds,
            rounds.where(lambda name: name and not _same_round(name, expected.round)),
            _other_round,
        ),
        ("lab", labs, labs.where(lambda code: code and not _same_lab(code, expected.lab)), _other_lab),
        ("marker", markers, unknown_marker, other_marker),
    ):
        rows = np.flatnonzero(wrong & filled)
        _, first = np.unique(column.codes[rows], return_index=True)
        problems += [
            Problem(explain(column.at(row), expected), sheet_calls.where(row, role))
            for row in rows[first][:50]
        ]
    return problems


def _find_cores(
    sheet_calls: SheetCalls,
    expected: Expected,
    marker: Coded[Marker | None],
    filled: np.ndarray,
    problems: list[Problem],
) -> tuple[Coded[str], np.ndarray]:
    """Each call's core as the round spells it, and whether it has one."""
    finders = {name: CoreFinder(cores) for name, cores in expected.cores.items()}
    labels = sheet_calls.column("core")
    by_place = any(block.cores for block in sheet_calls.blocks)
    pairs = combine(marker, labels)
    cores = pairs.map(lambda pair: (pair[0] and finders[pair[0].name].find(pair[1], by_place=by_place)) or "")
    known = cores.where(bool)

    def unknown(index: int) -> str:
        one, label = pairs.at(index)
        return finders[one.name].unknown(label, one.name)

    problems += sheet_calls.problems(~known & filled & marker.where(bool), "core", unknown)
    # A template's blank row does not clash with the same core filled in further down.
    first = repeats(np.where(known & filled, combine(marker, cores).codes, -1 - np.arange(len(sheet_calls))))
    for index in np.flatnonzero(first != np.arange(len(first)))[:200].tolist():
        other = sheet_calls.where(first[index], "core")
        message = f"Core {cores.at(index)} is given twice; the other is at {other}. Keep one."
        problems.append(Problem(message, sheet_calls.where(index, "core"), cores.at(index)))
    return cores, known
