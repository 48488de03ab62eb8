"""A file of results, in any layout, as one validated long table."""

import datetime
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from monitor.errors import InputError, Problem
from monitor.intake.call_fields import CALL_FIELDS
from monitor.intake.calls import Call
from monitor.intake.habits import Entry, is_counted, read_all
from monitor.intake.labels import LabelledRows
from monitor.intake.layouts.blocks import SheetCalls, repeats
from monitor.intake.layouts.gather import ResultsFile
from monitor.intake.markers import REFERENCE_LAB, Marker
from monitor.intake.own_words import always_counted
from monitor.intake.presets import presets_for
from monitor.intake.read_options import ReadOptions, define, in_one_round
from monitor.intake.rounds import (
    in_order,
    issued_verdicts,
    linking_note,
    positional_rounds,
    round_dates,
    sharing_cases,
)
from monitor.sheets.coded import Coded, categorical, combine, paired
from monitor.sheets.header import SUMMARY_ROWS
from monitor.sheets.sheet import listed, quote
from monitor.sheets.source import FILE_LIMITS, Limits, Source

__all__ = ["ReadOptions", "Results", "read_results"]

SECTION_NUMBER = re.compile(r"([0-9]{1,4}(\.0)?)?")
LACKING = {"ordinal": "grades", "nominal": "patterns"}


class FaultyResults(InputError):
    """Tells which rounds and markers were found, since the remedy may be another cut-off for some."""

    def __init__(self, problems: Sequence[Problem], markers: Mapping[tuple[str, str], Marker]) -> None:
        super().__init__(*problems)
        self.markers = markers

    def __reduce__(self) -> tuple:
        return type(self), (self.problems, self.markers)


@dataclass(frozen=True, eq=False)
class Results:
    """`calls` has a row per round, marker, lab and core. Equal values of `case` are one tumour."""

    calls: pd.DataFrame
    rounds: tuple[str, ...]  # in order
    dates: Mapping[str, datetime.date]
    markers: Mapping[tuple[str, str], Marker]  # by round and marker
    linked_rounds: tuple[str, ...]  # those that share a case with another
    positional_rounds: tuple[str, ...]  # those whose ids are places on the slide, not tumours
    notes: tuple[str, ...]

    @classmethod
    def none(cls) -> "Results":
        """Of a file that has only a panel's grades."""
        labels = {role: pd.Categorical([]) for role in ("round", "marker", "lab", "core", "case")}
        values = {field.name: np.zeros(0, field.dtype) for field in CALL_FIELDS}
        return cls(pd.DataFrame({**labels, **values}), (), {}, {}, (), (), ())

    @property
    def linking(self) -> str:
        """The note that says which rounds were linked."""
        return linking_note(self.linked_rounds, bool(self.positional_rounds))

    def challenges(self) -> Iterator[tuple[str, str, pd.DataFrame]]:
        """Each round and marker with its calls, in order. Iterating over groups would copy all at once."""
        rounds = self.calls["round"].cat
        for round_code, round_ in enumerate(rounds.categories):
            in_round = self.calls[rounds.codes == round_code]
            for marker, calls in in_round.groupby("marker", observed=True):
                yield round_, str(marker), calls


def read_results(
    source: Source, options: ReadOptions | None = None, *, limits: Limits = FILE_LIMITS
) -> Results:
    return results_of(ResultsFile(source, options or ReadOptions(), limits))


def results_of(file: ResultsFile) -> Results:
    if file.has_only_grades:
        return Results.none()
    sheet_calls, notes = file.gather()
    reading = _Reading(sheet_calls, file.options, list(notes))
    if (taking_part := reading.taking_part()) is not None:
        reading = _Reading(sheet_calls.take(taking_part), file.options, notes)
    return reading.results()


class _Reading(LabelledRows):
    def __init__(self, sheet_calls: SheetCalls, options: ReadOptions, notes: list[str]) -> None:
        super().__init__(sheet_calls, options, notes)
        if options.reference and REFERENCE_LAB not in self.lab.values:
            names = listed(self.lab.values)
            raise InputError(f"There is no lab or column {quote(options.reference)}. The labs are: {names}.")
        self.case = self.labels("case", blank_ok=sheet_calls.has("core"))
        self.core = self.labels("core", blank_ok=sheet_calls.has("case"))
        if sheet_calls.has("core") and sheet_calls.has("case"):
            self.core = combine(self.core, self.case).map(lambda ids: ids[0] or ids[1])
            self.refuse(self.core.where(lambda label: not label), "core", "The core is missing. Fill it in.")
        elif sheet_calls.has("case"):
            self.core = self.case
        totals = self.core.where(lambda label: label.casefold().rstrip(":") in SUMMARY_ROWS)
        self.refuse(
            totals, "core" if sheet_calls.has("core") else "case", "This sums up other rows. Delete it."
        )
        self.slide = combine(self.round, self.marker)
        self.group = combine(self.slide, self.lab)

    def taking_part(self) -> np.ndarray | None:
        """A wide table has cells for every lab in every round, even one that it was not enrolled in."""
        wide = len(self.sheet_calls.blocks) > len({block.sheet for block in self.sheet_calls.blocks})
        if not wide or len(self.slide.values) == 1:
            return None
        filled = self.sheet_calls.entries().where(any) | self.sheet_calls.column("verdict").where(bool)
        kept = (np.bincount(self.group.codes, filled) > 0)[self.group.codes]
        return kept if kept.any() and not kept.all() else None

    def results(self) -> Results:
        entries = self.sheet_calls.entries()
        markers = self._definitions(entries)
        groups = Coded(np.arange(len(self.group.values)), self.group.values)
        by_challenge = groups.map(lambda group: group[0])
        by_group = by_challenge.map(lambda challenge: markers[challenge])
        calls = read_all(entries, self.group.codes, by_group, by_challenge.codes)
        self.problems += self.sheet_calls.faults(calls)
        self._note_lone_ones(entries, calls, by_group)
        self._check_repeats()
        if self.sheet_calls.has("core") and self.sheet_calls.has("case"):
            self._check_one_case_per_core()
        dates, extras = round_dates(self.sheet_calls, self.round, self.problems), self._extras()
        if self.problems:
            raise FaultyResults(self.problems, markers)
        rounds = in_order(self.round.values, dates)
        case, linked, positional = self._link(rounds)
        labels = {"marker": self.marker, "lab": self.lab, "core": self.core, "case": case}
        frame = pd.DataFrame(
            {
                "round": categorical(self.round, rounds),
                **{role: categorical(column) for role, column in labels.items()},
                **_call_columns(calls),
                **extras,
            },
            copy=False,
        )
        if 0 < len(dates) < len(rounds):
            self.notes.append("Some rounds have no date, so the rounds are in the order of their names.")
        return Results(frame, tuple(rounds), dates, markers, linked, positional, tuple(self.notes))

    def _definitions(self, entries: Coded[Entry]) -> dict[tuple[str, str], Marker]:
        seen: dict[tuple, list[Entry]] = {}
        by_name: dict[str, set[Entry]] = {}
        for slide, entry in combine(self.slide, entries).values:
            seen.setdefault(slide, []).append(entry)
            by_name.setdefault(slide[1], set()).add(entry)
        options = self.options
        usual = {
            name: define(name, options.markers.get(name), found, options) for name, found in by_name.items()
        }
        markers = {}
        for slide, found in seen.items():
            marker = usual[slide[1]]
            if slide[1] not in options.markers and slide not in options.round_markers:
                marker = in_one_round(marker, found, options)
            markers[slide] = options.round_markers.get(slide, marker)
        self._note_scoring(markers)
        return markers

    def _note_scoring(self, markers: Mapping[tuple[str, str], Marker]) -> None:
        """Say where the entries, and not the caller, decided how a ready-made marker is scored."""
        notes = set()
        for challenge, marker in markers.items():
            presets = presets_for(marker.name)
            supplied = challenge in self.options.round_markers or marker.name in self.options.markers
            if not presets or supplied:
                continue
            if marker.scale == "binary" and presets[0].scale != "binary":
                lacking = LACKING.get(presets[0].scale, "amounts that fit its cut-offs")
                notes.add(f"Where {marker.name} lacks {lacking}, it is analysed as positive or negative.")
            elif marker.name == "PD-L1" and marker in presets:
                scoring = "CPS" if marker.scale == "number" else "TPS"
                notes.add(f"PD-L1 was read as {scoring}. To choose, name it PD-L1 TPS or PD-L1 CPS.")
            elif marker in presets[1:]:
                notes.add(f"The file has 0+, so {marker.name} is analysed in five grades.")
        self.notes += sorted(notes)

    def _note_lone_ones(self, entries: Coded[Entry], calls: Coded, markers: Coded[Marker]) -> None:
        """A dead Ki-67 stain gives only 0 and 1, but so would a lab that meant negative and positive."""
        counted = markers.where(lambda marker: always_counted(marker) and marker.level_of(1) == 0)
        if not counted.any():
            return
        bare = entries.where(lambda entry: entry.result in ("1", "1.0"))
        ones = bare & calls.where(lambda call: isinstance(call, Call) and call.percent == 1)
        others = entries.where(is_counted)
        lone = counted & (np.bincount(self.group.codes, ones) > 0)
        lone &= np.bincount(self.group.codes, others) == 0
        labs = sorted({self.group.values[group][1] for group in np.flatnonzero(lone).tolist()})
        if labs:
            self.notes.append(
                "These labs gave only 0 and 1 where others gave percentages, "
                f"so 1 was read as 1%: {listed(labs)}."
            )

    def _check_repeats(self) -> None:
        role = "core" if self.sheet_calls.has("core") else "case"
        identity = paired(self.group, self.core)
        ordered = np.sort(identity)
        if not (ordered[1:] == ordered[:-1]).any():
            return
        first = repeats(identity)
        remedy = "" if role == "core" else ", or add a round, marker or core column to tell them apart"

        def explain(index: int) -> str:
            twice = f"{role.title()} {self.core.at(index)} is given twice for lab {quote(self.lab.at(index))}"
            return f"{twice}; the other is at {self.sheet_calls.where(first[index], role)}. Keep one{remedy}."

        named = self.core.where(bool) & self.lab.where(bool) & self.round.where(bool)
        self.problems += self.sheet_calls.problems(named & (first != np.arange(len(first))), role, explain)

    def _check_one_case_per_core(self) -> None:
        place = combine(self.slide, self.core)
        if len(combine(place, self.case).values) == len(place.values):
            return
        first = repeats(place.codes)

        def explain(index: int) -> str:
            here, there = quote(self.case.at(index)), quote(self.case.at(first[index]))
            other = self.sheet_calls.where(first[index], "case")
            return f"Core {self.core.at(index)} is case {here} here, but {there} at {other}. Correct one."

        self.problems += self.sheet_calls.problems(self.case.codes != self.case.codes[first], "case", explain)

    def _extras(self) -> dict[str, pd.Categorical]:
        extras = self.protocol_columns()
        if self.sheet_calls.has("section"):
            sections = self.sheet_calls.column("section")
            if all(map(SECTION_NUMBER.fullmatch, sections.values)):
                extras["section"] = sections.map(lambda text: text.partition(".")[0])
            else:
                self.notes.append("The section column was not used, since it holds more than whole numbers.")
        if self.sheet_calls.has("verdict"):
            extras["verdict"] = issued_verdicts(self.sheet_calls, self.problems)
        return {role: categorical(column) for role, column in extras.items()}

    def _link(self, rounds: list[str]) -> tuple[Coded[str], tuple[str, ...], tuple[str, ...]]:
        """Cases with ids that are safe to link on, the rounds that they link, and the positional rounds."""
        ids = combine(self.round, self.case, *([self.core] if "" in self.case.values else []))
        cases: dict[str, list[str]] = {name: [] for name in rounds}
        for name, case, *_ in ids.values:
            if case:
                cases[name].append(case)
        positional = positional_rounds(cases, self.options.link_cases)

        def linkable(one: tuple) -> str:
            label = one[1] or one[-1]
            return f"{one[0]}/{label}" if len(rounds) > 1 and (one[0] in positional or not one[1]) else label

        linked = sharing_cases(cases, positional)
        if len(rounds) > 1:
            self.notes.append(linking_note(linked, bool(positional)))
        return ids.map(linkable), tuple(linked), tuple(name for name in rounds if name in positional)


def _call_columns(calls: Coded) -> dict[str, np.ndarray | pd.Categorical]:
    values: list[Call] = list(calls.values)
    columns: dict[str, np.ndarray | pd.Categorical] = {}
    for field in CALL_FIELDS:
        distinct = np.array([getattr(call, field.name) for call in values], field.dtype)
        # Few files give every kind of amount, and one that is never given then takes no memory.
        never_given = field.is_amount and np.isnan(distinct).all()
        blanks = np.broadcast_to(np.array(field.blank, field.dtype), len(calls.codes))
        columns[field.name] = blanks if never_given else distinct[calls.codes]
    raw = calls.map(lambda call: call.raw)
    return columns | {"raw": categorical(raw, sorted(raw.values))}
