"""Challenges from a table of calls and its rounds file."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from monitor.analysis.challenge import ChallengeCalls, call_matrices
from monitor.analysis.files.read_panel import named_grades, with_grades
from monitor.analysis.files.rounds_file import NamedRole, RoundSetup, RoundsFile
from monitor.analysis.grading.spans import stated_ends
from monitor.analysis.thresholds import Thresholds
from monitor.errors import InputError, Problem
from monitor.intake.bands import bands
from monitor.intake.call_fields import ANALYSED_FIELDS, LEVEL, CallField
from monitor.intake.grades import Grades
from monitor.intake.harm import Severity
from monitor.intake.markers import NOT_REPORTED, REFERENCE_LAB, Marker
from monitor.intake.presets import presets_for
from monitor.intake.protocols import PROTOCOL_FIELDS
from monitor.intake.results import Results
from monitor.intake.rounds import in_order
from monitor.intake.usual_harm import with_harm
from monitor.sheets.coded import natural
from monitor.wording import the_round

MOST_CHALLENGES = 2_000
MOST_PLACES = 20_000_000


def challenges_from_table(
    results: Results, rounds_file: RoundsFile, grades: Grades | None = None
) -> dict[str, list[ChallengeCalls]]:
    """Each marker's rounds, in order."""
    calls = _CallTable(results.calls, rounds_file)
    grades = named_grades(grades, rounds_file, calls.names)
    keys = dict.fromkeys(calls.groups)
    dates = {name: results.dates.get(rounds_file.label("round", name)) for name, _ in keys}
    if grades.challenges:
        keys |= dict.fromkeys(grades.challenges)
        dates = {name: dates.get(name) or grades.dates.get(name) for name, _ in keys}
        rounds = in_order(list(dates), {name: date for name, date in dates.items() if date})
        keys = dict.fromkeys(sorted(keys, key=lambda key: (natural(key[1]), rounds.index(key[0]))))
    rounds_file = rounds_file.naming({marker for _, marker in keys})
    # An export describes its rounds in full, even those that nobody has submitted to.
    described = (one for one in rounds_file.rounds if one.cores or one.graded_on)
    keys |= dict.fromkeys((one.round, one.marker) for one in described if one.marker)
    _check_size(calls, len(keys))
    _check_rounds(rounds_file, keys)
    _check_reference_labs(rounds_file, set(calls.names["lab"]))
    found: dict[str, list[tuple[int | None, ChallengeCalls]]] = defaultdict(list)
    for key in keys:
        round_name, marker_name = key
        labelled = (rounds_file.label("round", round_name), rounds_file.label("marker", marker_name))
        own = rounds_file.for_challenge(round_name, marker_name)
        own = own.model_copy(update={"date": own.date or dates.get(round_name)})
        marker = (
            own.definition
            or results.markers.get(labelled)
            or _usual_marker(marker_name, results, rounds_file)
        )
        thresholds = rounds_file.thresholds_for(round_name, marker_name)
        rows = calls.groups.get(key, np.arange(0))
        challenge = _challenge(calls, rows, marker, thresholds, own)
        found[marker_name].append((own.order, with_grades(challenge, grades.challenges.get(key), own)))
    if not any(challenge.participants for challenges in found.values() for _, challenge in challenges):
        raise InputError("The file has no lab's calls to analyse, and no graded slide.")
    for challenges in found.values():
        if all(order is not None for order, _ in challenges):
            challenges.sort(key=lambda pair: pair[0] or 0)
    return {marker: [challenge for _, challenge in challenges] for marker, challenges in found.items()}


def _usual_marker(name: str, results: Results, rounds_file: RoundsFile) -> Marker:
    """For a round without calls."""
    defined = [marker for marker in (*rounds_file.markers, *results.markers.values()) if marker.name == name]
    return [*defined, *presets_for(name), Marker(name=name)][0].model_copy(update={"name": name})


class _CallTable:
    """The table's columns as arrays, and its rows by round and marker."""

    def __init__(self, table: pd.DataFrame, rounds_file: RoundsFile) -> None:
        coded = [
            name for name in table if isinstance(table[name].dtype, pd.CategoricalDtype) and name != "raw"
        ]
        self.codes = {name: table[name].cat.codes.to_numpy() for name in coded}
        self.names = {name: table[name].cat.categories.to_numpy(dtype=object) for name in coded}
        for role in get_args(NamedRole):
            names = rounds_file.names(role)
            self.names[role] = np.array([names.get(label, label) for label in self.names[role]], object)
        self.values = {field.name: table[field.name].to_numpy() for field in ANALYSED_FIELDS}
        rounds = self.names["round"]
        markers = self.names["marker"]
        group = self.codes["marker"].astype(np.int64) * len(rounds) + self.codes["round"]
        rows = np.argsort(group, kind="stable")
        self.groups = {
            (rounds[group[part[0]] % len(rounds)], markers[group[part[0]] // len(rounds)]): part
            for part in np.split(rows, np.flatnonzero(np.diff(group[rows])) + 1)
            if len(part)
        }

    def labels(self, name: str, rows: NDArray) -> list[str]:
        labels: list[str] = self.names[name][self.codes[name][rows]].tolist()
        return labels

    def distinct(self, name: str, rows: NDArray) -> tuple[list[str], NDArray, NDArray]:
        """The labels in natural order, a row that has each, and each row's place among them."""
        _, first, place = np.unique(self.codes[name][rows], return_index=True, return_inverse=True)
        return self.labels(name, rows[first]), rows[first], place

    def per_lab(self, name: str, rows: NDArray) -> dict[str, str]:
        """A column that describes a whole submission, and may be filled on any of its rows."""
        if name not in self.codes:
            return {}
        labs, filled, _ = self.distinct("lab", rows[(self.names[name] != "")[self.codes[name][rows]]])
        given = dict(zip(labs, self.labels(name, filled), strict=True))
        given.pop(REFERENCE_LAB, None)
        return given


def _challenge(
    table: _CallTable, rows: NDArray, marker: Marker, thresholds: Thresholds, own: RoundSetup
) -> ChallengeCalls:
    core_names, core_rows, core_place = table.distinct("core", rows)
    cases_in_table = dict(zip(core_names, table.labels("case", core_rows), strict=True))
    # The rounds file's cores come first and in its order, and its cases have the last word.
    listed_cases = own.cores or {}
    cases = listed_cases | cases_in_table | listed_cases

    lab_names, _, lab_place = table.distinct("lab", rows)
    calls_per_lab = np.bincount(lab_place, table.values["level"][rows] != NOT_REPORTED, len(lab_names))
    submitted = [lab for lab, count in zip(lab_names, calls_per_lab, strict=True) if count]
    labs = tuple(lab for lab in dict.fromkeys([*(own.labs or ()), *submitted]) if lab != REFERENCE_LAB)
    with_calls = {*labs, REFERENCE_LAB}
    all_blank = [lab for lab in lab_names if lab not in with_calls]
    check_names(own, marker, cases, labs, {*labs, *all_blank, *own.absent, *(own.panel_labs or ())})

    # After the labs' columns comes one for the reference, and a last one takes the rows of `all_blank`.
    reference_column = len(labs)
    matrix_rows = _places(core_names, cases)[core_place]
    matrix_columns = _places(lab_names, [*labs, REFERENCE_LAB])[lab_place]

    def laid_out(field: CallField) -> NDArray:
        matrix = np.full((len(cases), len(labs) + 2), field.blank, field.dtype)
        matrix[matrix_rows, matrix_columns] = table.values[field.name][rows]
        return matrix

    reference = None
    reference_ends = None
    if REFERENCE_LAB in lab_names:
        reference = laid_out(LEVEL)[:, reference_column].copy()
        amounts = {
            field.name: laid_out(field)[:, reference_column] for field in ANALYSED_FIELDS if field.is_amount
        }
        reference_ends = stated_ends(marker, **amounts)
    positions = None
    if own.positions:
        positions = np.array([own.positions[core] for core in cases], dtype=np.int16)
    return ChallengeCalls(
        round=own.round,
        marker=marker,
        thresholds=thresholds,
        labs=labs,
        cores=tuple(cases),
        cases=tuple(cases.values()),
        **call_matrices(lambda field: laid_out(field)[:, :reference_column].copy()),
        reference=reference,
        reference_ends=reference_ends,
        central=_central(own.central, cases, labs),
        central_ends=_central_ends(own.central_amounts, cases, labs),
        positions=positions,
        date=own.date,
        voided=frozenset(own.voided),
        overrides=own.overrides,
        absent=tuple(dict.fromkeys([*own.absent, *all_blank])),
        protocols=_protocols(table, rows) | own.protocols,
        issued=table.per_lab("verdict", rows) | own.issued,
        answers=own.answers,
        spellings=own.spellings,
        ruled_sound=own.ruled_sound,
        sections={lab: int(depth) for lab, depth in table.per_lab("section", rows).items()} | own.sections,
    )


def _protocols(table: _CallTable, rows: NDArray) -> dict[str, dict[str, str]]:
    protocols: dict[str, dict[str, str]] = defaultdict(dict)
    for field in PROTOCOL_FIELDS:
        for lab, value in table.per_lab(field, rows).items():
            protocols[lab][field] = value
    return dict(protocols)


def _places(names: Sequence[str], among: Iterable[str]) -> NDArray[np.intp]:
    """-1 for a name that is not among them."""
    place = {name: number for number, name in enumerate(among)}
    return np.array([place.get(name, -1) for name in names], dtype=np.intp)


def _central(
    reads: Mapping[str, Mapping[str, int]], cores: Collection[str], labs: Sequence[str]
) -> NDArray | None:
    if not reads:
        return None
    central = np.full((len(cores), len(labs)), NOT_REPORTED, dtype=np.int8)
    for lab, levels in reads.items():
        central[_places(list(levels), cores), labs.index(lab)] = list(levels.values())
    return central


def _central_ends(
    amounts: Mapping[str, Mapping[str, tuple[float, float]]], cores: Collection[str], labs: Sequence[str]
) -> NDArray | None:
    if not any(amounts.values()):
        return None
    ends = np.full((len(cores), len(labs), 2), np.nan, dtype=np.float32)
    for lab, by_core in amounts.items():
        for row, pair in zip(_places(list(by_core), cores), by_core.values(), strict=True):
            ends[row, labs.index(lab)] = sorted(pair)
    return np.moveaxis(ends, -1, 0)


def _check_size(calls: _CallTable, challenges: int) -> None:
    """A column of unique ids in the wrong role would ask for enormous, nearly empty matrices."""
    remedy = "Check that the round, lab and case columns hold what their names say."
    if challenges > MOST_CHALLENGES:
        raise InputError(
            f"The file has more than {MOST_CHALLENGES:,} combinations of round and marker. {remedy}"
        )
    grids = sum(
        len(pd.unique(calls.codes["lab"][rows])) * len(pd.unique(calls.codes["core"][rows]))
        for rows in calls.groups.values()
    )
    if max(grids, 10 * len(calls.names["lab"]) * len(calls.names["round"])) > MOST_PLACES:
        raise InputError(f"The rounds, labs and cores span more than {MOST_PLACES:,} calls. {remedy}")


def _check_rounds(rounds_file: RoundsFile, keys: Collection[tuple[str, str]]) -> None:
    known = {*keys, *((round_name, None) for round_name, _ in keys)}
    problems = [
        Problem(
            f"The file has no round “{one.round}”" + (f" for {one.marker}." if one.marker else "."),
            "settings",
        )
        for one in rounds_file.rounds
        if (one.round, one.marker) not in known
    ]
    if problems:
        raise InputError(*problems)


def _check_reference_labs(rounds_file: RoundsFile, labs: Collection[str]) -> None:
    """A misspelt one would silently hand the reference to the participants."""
    # A round that lists its labs is from an export, where a reference lab may not have submitted yet.
    written = [
        rounds_file.rules,
        *(one.rules for one in rounds_file.rounds if one.rules and one.labs is None),
    ]
    if unknown := sorted({lab for one in written for lab in one.reference_labs if lab not in labs}):
        raise InputError(
            *(Problem(f"The file has no lab “{lab}”.", "settings, reference_labs") for lab in unknown)
        )


def check_names(
    own: RoundSetup, marker: Marker, cores: Collection[str], labs: Collection[str], enrolled: Collection[str]
) -> None:
    named = [*own.voided, *own.overrides, *own.answers]
    named += [core for read in own.central.values() for core in read]
    levels = [*own.overrides.values(), *(level for read in own.central.values() for level in read.values())]
    messages = [
        *(f"There is no core “{core}”." for core in dict.fromkeys(named) if core not in cores),
        *(f"“{lab}” has a central read but no calls of its own." for lab in own.central.keys() - set(labs)),
        *(f"Core “{core}” has no position." for core in cores if own.positions and core not in own.positions),
    ]
    for key, names in (("ruled_sound", own.ruled_sound), ("sections", own.sections)):
        messages += [
            f"“{lab}” is in {key}, but is no lab of this round." for lab in names if lab not in enrolled
        ]
    for lab, by_core in own.central_amounts.items():
        if unread := by_core.keys() - own.central.get(lab, {}).keys():
            messages.append(f"Core “{min(unread)}” of “{lab}” is in central_amounts, but not in central.")
    messages += _answer_problems(own.answers, marker)
    if max(levels, default=0) > len(marker.cutoffs):
        messages.append(f"The highest level of this marker is {len(marker.cutoffs)}, not {max(levels)}.")
    if messages:
        raise InputError(
            *(Problem(one, f"settings, {the_round(own.round)}, {own.marker}") for one in messages)
        )


def _answer_problems(answers: Mapping[str, Mapping[str, Severity]], marker: Marker) -> list[str]:
    names = [band.name for band in bands(with_harm(marker))]
    messages = []
    for core, by_band in answers.items():
        for band, severity in by_band.items():
            if band not in names:
                messages.append(f"Core “{core}” has the answer “{band}”. Use one of: {'; '.join(names)}.")
            if severity == Severity.AGREES:
                messages.append(f"Core “{core}” needs tolerated, error or major for “{band}”.")
    return messages
