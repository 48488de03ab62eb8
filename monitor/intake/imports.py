"""Many files of past rounds, read and merged into one challenge per round and marker."""

import datetime as dt
import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pandas as pd
from pydantic import BaseModel

from monitor.errors import InputError, Problem
from monitor.intake.call_fields import CALL_FIELDS
from monitor.intake.decided import Decided
from monitor.intake.grades import NO_GRADES, GradedSlide, Grades, grades_of
from monitor.intake.import_choices import redefined
from monitor.intake.labels import LONGEST_LABEL, label_key
from monitor.intake.layouts.gather import ResultsFile
from monitor.intake.layouts.views import SheetView, sheet_views
from monitor.intake.markers import NOT_REPORTED, REFERENCE_LAB, Marker
from monitor.intake.names import name_key
from monitor.intake.panel import GradedOn, MarkingScheme
from monitor.intake.presets import PRESETS, SCORINGS, find_in_round, find_marker, presets_for
from monitor.intake.protocols import PROTOCOL_FIELDS
from monitor.intake.read_options import ReadOptions
from monitor.intake.results import FaultyResults, Results, results_of
from monitor.intake.rounds import in_order, linking_note, positional_rounds, sharing_cases
from monitor.sheets.coded import natural
from monitor.sheets.sheet import clean, listed, quote
from monitor.sheets.source import Limits, Source, file_name, stem
from monitor.wording import lab_name, round_title, the_round

SHEETS_SHOWN = 20
VALUES = [call_field.name for call_field in CALL_FIELDS]
# Earlier imports stored digests of just these, so one more would make a repeat look like a contradiction.
DIGESTED = ["level", "percent", "intensity", "score"]


class Choices(BaseModel, frozen=True):
    """What the files cannot say for themselves. Rounds and labs are keyed as the files name them."""

    reading: ReadOptions = ReadOptions()
    round_names: dict[str, str] = {}
    dates: dict[str, dt.date] = {}
    cutoffs: dict[str, dict[str, str]] = {}  # round -> marker -> "10%", "Allred 3" or "1, 50"
    lab_codes: dict[str, str] = {}


@dataclass
class PastSlide:
    file: str
    digest: int
    calls: int
    protocol: dict[str, str]
    verdict: str | None
    section: int | None
    graded: GradedSlide | None = None  # what a sheet of panel grades says of it

    @property
    def has_grade(self) -> bool:
        return self.graded is not None and self.graded.grade is not None


@dataclass
class PastChallenge:
    marker: Marker
    cases: dict[str, str] = field(default_factory=dict)  # by core
    reference: dict[str, tuple[str, int]] = field(default_factory=dict)  # core -> raw text and level
    slides: dict[str, PastSlide] = field(default_factory=dict)  # by lab
    calls: list[pd.DataFrame] = field(default_factory=list)  # of those slides, without blanks
    scheme: MarkingScheme | None = None
    decided: Decided | None = None  # from a settings file

    @property
    def takes_calls(self) -> bool:
        if self.decided and self.decided.takes_calls:
            return True
        return self.scheme is None or any(slide.calls for slide in self.slides.values())

    @property
    def graded_on(self) -> GradedOn:
        return GradedOn.of(calls=self.takes_calls, panel=self.scheme is not None)


@dataclass
class PastRound:
    name: str
    date: dt.date | None = None
    challenges: dict[str, PastChallenge] = field(default_factory=dict)  # by marker name
    names_cases: bool = False
    thresholds: dict[str, object] | None = None  # from a settings file


@dataclass
class Past:
    rounds: dict[str, PastRound] = field(default_factory=dict)
    found: dict[str, dict[str, Marker]] = field(default_factory=dict)  # as the files name the rounds
    dates: dict[str, dt.date] = field(default_factory=dict)  # likewise
    notes: list[str] = field(default_factory=list)
    file_notes: list[str] = field(default_factory=list)  # how each was read
    problems: list[Problem] = field(default_factory=list)
    sheets: list[SheetView] = field(default_factory=list)
    code_of: Callable[[str], str] = str  # the program's code for a lab of the files

    @property
    def labs(self) -> list[str]:
        challenges = (one for round_ in self.rounds.values() for one in round_.challenges.values())
        return sorted({lab for challenge in challenges for lab in challenge.slides}, key=natural)


def read_past(
    sources: Sequence[Source],
    choices: Choices,
    markers: Sequence[Marker],
    labs: Sequence[str],
    limits: Limits,
    progress: Callable[[float], None],
) -> Past:
    """`markers` and `labs` are the program's. Problems are collected, for a preview to show."""
    merger = _Merger(choices, markers, labs)
    for done, source in enumerate(sources, start=1):
        merger.read(source, limits)
        progress(done / len(sources))
    return merger.finish()


class _Merger:
    def __init__(self, choices: Choices, markers: Sequence[Marker], labs: Sequence[str]) -> None:
        self.choices, self.past = choices, Past(code_of=self._code)
        self.known = {marker.name: marker for marker in markers}
        # An earlier release stored some codes uncleaned. One that is spelt as in the file comes first.
        self.codes = {label_key(clean(code)): code for code in labs}
        self.codes |= {label_key(code): code for code in labs}
        self.renames = {label_key(old): new for old, new in choices.lab_codes.items()}
        self.seen: set[str] = set()
        self.grades: list[tuple[str, Grades]] = []  # with their files
        self.given_cutoffs = dict(self._round_markers())
        self.options = replace(
            choices.reading,
            # The reader knows the presets, and can then tell when HER2 was only called positive, or has 0+.
            markers={one.name: one for one in markers if not _is_preset(one)} | dict(choices.reading.markers),
            round_markers={**choices.reading.round_markers, **self.given_cutoffs},
            known_labs=labs,
            link_cases=True,  # decided below, over all the files
        )

    def _round_markers(self) -> Iterator[tuple[tuple[str, str], Marker]]:
        for name, cutoffs in self.choices.cutoffs.items():
            for marker, text in cutoffs.items():
                otherwise = next(iter(presets_for(marker)), Marker(name=marker[:LONGEST_LABEL] or "?"))
                base = self.known.get(find_marker(marker, self.known) or "", otherwise)
                try:
                    yield (name, base.name), redefined(base, text)
                except InputError as error:
                    self.past.problems += [Problem(one.message, the_round(name)) for one in error.problems]

    def read(self, source: Source, limits: Limits) -> None:
        file = file_name(source)
        if results := self._results(source, file, limits):
            self._merge(results, file)

    def _results(self, source: Source, file: str, limits: Limits) -> Results | None:
        """None if the file has faults. Its cells are let go on returning, before merging copies the calls."""
        options = replace(self.options, defaults={"round": stem(source)[:LONGEST_LABEL]})
        opened = None
        try:
            opened = ResultsFile(source, options, limits)
            results = results_of(opened)
            grades = grades_of(opened)
        except InputError as error:
            self._note_rounds(error.markers if isinstance(error, FaultyResults) else {})
            self.past.problems += [one.in_file(file) for one in error.problems]
            self._show(file, _views(opened, error.problems) if opened else [])
            return None
        self._show(file, _views(opened, ()))
        self._note_rounds(results.markers)
        self.past.dates |= results.dates
        notes = [note for note in results.notes if note != results.linking]
        if grades:
            self.grades.append((file, grades))
            notes += grades.notes
        self.past.file_notes += [f"{file}: {note}" if file else note for note in dict.fromkeys(notes)]
        return results

    def _show(self, file: str, views: list[SheetView]) -> None:
        """Each kind of table once, and each sheet with a fault."""
        for view in views:
            is_new = view.signature not in (None, *(one.signature for one in self.past.sheets))
            if (is_new or any(row.faults for row in view.rows)) and len(self.past.sheets) < SHEETS_SHOWN:
                view.name = ", ".join(filter(None, (file, view.name)))
                self.past.sheets.append(view)

    def _note_rounds(self, markers: Mapping[tuple[str, str], Marker]) -> None:
        for (name, marker), definition in markers.items():
            self.past.found.setdefault(name, {})[marker] = definition

    def _refuse(self, message: str, name: str, marker: str = "") -> None:
        self.past.problems.append(Problem(message, ", ".join(filter(None, (the_round(name), marker)))))

    def _code(self, lab: str) -> str:
        self.seen.add(label_key(lab))
        code = self.renames.get(label_key(lab), lab)
        return self.codes.setdefault(label_key(code), code)

    def _as_known(self, definition: Marker) -> Marker:
        """Under the name that the program, or an earlier file, has for it. PD-L1 joins its TPS or CPS."""
        scorings = [PRESETS[one] for one in SCORINGS.get(definition.name, ())]
        names = [definition.name, *(one.name for one in scorings if one.scale == definition.scale)]
        known = next(filter(None, (find_marker(name, self.known) for name in names)), definition.name)
        own = self.known.setdefault(known, definition)
        definition = definition.model_copy(update={"name": known})
        # Scored as the program scores it, a round takes the program's table of differences too.
        return own if own.model_copy(update={"harm": None}) == definition else definition

    def _round(self, original: str, date_in_file: dt.date | None) -> PastRound:
        name = self.choices.round_names.get(original, original)
        round_ = self.past.rounds.setdefault(name, PastRound(name))
        date = self.choices.dates.get(original) or date_in_file
        round_.date = min(filter(None, (date, round_.date)), default=None)
        return round_

    def _merge_grades(self, grades: Grades, file: str) -> None:
        """After all calls, which alone can say how a marker was scored."""
        spellings = {name_key(name): name for name in self.past.found}
        for (spelt, marker), graded in grades.challenges.items():
            original = spelt if spelt in self.past.found else spellings.get(name_key(spelt), spelt)
            self.past.found.setdefault(original, {})
            if spelt in grades.dates:
                self.past.dates.setdefault(original, grades.dates[spelt])
            round_ = self._round(original, grades.dates.get(spelt))
            name = find_in_round(marker, round_.challenges) or find_marker(marker, self.known) or marker
            definition = self.known.setdefault(name, [*presets_for(name), Marker(name=name)][0])
            challenge = round_.challenges.setdefault(name, PastChallenge(definition))
            refuse = partial(self._refuse, name=round_.name, marker=name)
            if challenge.scheme not in (None, graded.scheme):
                refuse(f"{file} grades it by another marking scheme than an earlier file does.")
                continue
            challenge.scheme = graded.scheme
            for lab, slide in graded.slides.items():
                self._add_grade(challenge, self._code(lab), slide, file, refuse)

    def _add_grade(
        self,
        challenge: PastChallenge,
        lab: str,
        graded: GradedSlide,
        file: str,
        refuse: Callable[[str], None],
    ) -> None:
        slide = challenge.slides.setdefault(lab, PastSlide(file, 0, 0, {}, None, None))
        if slide.graded is None:
            slide.graded = graded
            slide.digest ^= _grade_digest(graded)
            slide.protocol = slide.protocol | graded.protocol
            slide.verdict = slide.verdict or graded.verdict
        elif _grade_digest(slide.graded) != _grade_digest(graded):
            refuse(f"{lab_name(lab)} has one grade in {file} and another elsewhere. Keep one.")

    def _merge(self, results: Results, file: str) -> None:
        for original, marker, calls in results.challenges():
            round_ = self._round(original, results.dates.get(original))
            round_.names_cases |= original not in results.positional_rounds
            definition = self._as_known(results.markers[original, marker])
            challenge = round_.challenges.setdefault(definition.name, PastChallenge(definition))
            refuse = partial(self._refuse, name=round_.name, marker=definition.name)
            if challenge.marker != definition:
                refuse(f"{file} scores it on another scale or cut-off than an earlier file does.")
            else:
                _add_cores(challenge, calls, f"{original}/", refuse)
                self._add_slides(challenge, calls[calls["lab"] != REFERENCE_LAB], file, refuse)

    def _add_slides(
        self, challenge: PastChallenge, calls: pd.DataFrame, file: str, refuse: Callable[[str], None]
    ) -> None:
        added = {}
        for lab, slide in _slides(calls, file):
            code = self._code(lab)
            first = challenge.slides.setdefault(code, slide)
            if first is slide:
                added[lab] = code
            elif first.digest != slide.digest:
                refuse(f"{lab_name(code)} has different results in {first.file} and in {file}. Keep one set.")
        kept = calls.loc[
            calls["lab"].isin(added) & (calls["level"] != NOT_REPORTED), ["lab", "core", "raw", *VALUES]
        ]
        challenge.calls.append(
            kept.assign(lab=kept["lab"].cat.remove_unused_categories().cat.rename_categories(added))
        )

    def finish(self) -> Past:
        past = self.past
        for file, grades in self.grades:
            self._merge_grades(grades, file)
        dates = {name: round_.date for name, round_ in past.rounds.items() if round_.date}
        past.rounds = {name: past.rounds[name] for name in in_order(list(past.rounds), dates)}
        past.found = {
            name: past.found[name] for name in in_order(list(past.found), past.dates | self.choices.dates)
        }
        self._link()
        if not past.problems:
            self._check_choices()
        return past

    def _link(self) -> None:
        rounds = self.past.rounds
        cases = {
            name: sorted({case for one in round_.challenges.values() for case in one.cases.values()})
            if round_.names_cases
            else []
            for name, round_ in rounds.items()
        }
        positional = positional_rounds(cases, self.choices.reading.link_cases)
        for name in positional:
            for challenge in rounds[name].challenges.values():
                challenge.cases = {core: f"{name}/{case}" for core, case in challenge.cases.items()}
        if any(one.cases for round_ in rounds.values() for one in round_.challenges.values()):
            self.past.notes.append(linking_note(sharing_cases(cases, positional), bool(positional)))

    def _check_choices(self) -> None:
        """A misspelt name would otherwise leave a round on today's cut-off, with nothing to show for it."""
        choices, found = self.choices, self.past.found
        messages = [
            f"The files have no round {quote(name)}. They have: {listed(list(found))}."
            for name in {**choices.dates, **choices.cutoffs, **choices.round_names}
            if name not in found
        ]
        messages += [
            f"{round_title(name)} has no marker {quote(marker)}."
            for name, marker in self.given_cutoffs
            if name in found and marker not in found[name]
        ]
        if choices.reading.scheme and not self.grades:
            messages.append(f"A marking scheme was chosen. {NO_GRADES}")
        self.past.problems += map(Problem, messages)
        if unused := [old for old in choices.lab_codes if label_key(old) not in self.seen]:
            self.past.notes.append(f"These renamed labs are not in the files: {listed(unused)}.")


def _views(file: ResultsFile, problems: Sequence[Problem]) -> list[SheetView]:
    return sheet_views([*file.layouts, *file.grade_layouts], problems)


def _is_preset(marker: Marker) -> bool:
    """Whether the reader would score it so by its name. It would take a CPS named PD-L1 for a TPS."""
    presets = presets_for(marker.name)
    return marker.model_copy(update={"harm": None}) in presets and marker.scale == presets[0].scale


def _add_cores(
    challenge: PastChallenge, calls: pd.DataFrame, prefix: str, refuse: Callable[[str], None]
) -> None:
    calls = calls[calls["level"] != NOT_REPORTED]
    for core, case in calls[["core", "case"]].drop_duplicates("core").itertuples(index=False):
        if challenge.cases.setdefault(core, case.removeprefix(prefix)) != case.removeprefix(prefix):
            refuse(f"Core {core} is case {challenge.cases[core]} in one file and {case} in another.")
    for core, raw, level in calls.loc[calls["lab"] == REFERENCE_LAB, ["core", "raw", "level"]].itertuples(
        index=False
    ):
        if challenge.reference.setdefault(core, (raw, level))[1] != level:
            refuse(f"The files give core {core} different reference calls.")


def _slides(calls: pd.DataFrame, file: str) -> Iterator[tuple[str, PastSlide]]:
    """Each lab that has a call or a verdict. The digest depends on neither row order nor spelling."""
    labs = calls["lab"].cat.categories
    codes = calls["lab"].cat.codes.to_numpy()
    reported = (calls["level"] != NOT_REPORTED).to_numpy()
    hashes = pd.util.hash_pandas_object(
        calls[["core", *DIGESTED]].fillna(dict.fromkeys(DIGESTED, -1)), index=False
    )
    digests = np.zeros(len(labs), np.uint64)
    np.add.at(digests, codes[reported], hashes.to_numpy()[reported])
    counts = np.bincount(codes[reported], minlength=len(labs))
    details: dict[str, dict[str, str]] = {}
    for name in calls.columns.intersection([*PROTOCOL_FIELDS, "verdict", "section"]):
        for lab, value in (
            calls.loc[calls[name] != "", ["lab", name]].drop_duplicates("lab").itertuples(index=False)
        ):
            details.setdefault(lab, {})[name] = value
    for lab, digest, count in zip(
        labs.tolist(), digests.view(np.int64).tolist(), counts.tolist(), strict=True
    ):
        protocol = details.get(lab, {})
        verdict = protocol.pop("verdict", None)
        section = protocol.pop("section", None)
        if count or verdict:
            yield lab, PastSlide(file, digest, count, protocol, verdict, int(section) if section else None)


def _grade_digest(slide: GradedSlide) -> int:
    """0 without a grade, as for no calls. Stored digests rest on this very text."""
    if slide.grade is None:
        return 0
    grades = filter(None, (slide.grade, slide.repeat))
    text = "; ".join(f"{one.state} {one.band} {one.score} {' '.join(one.faults)}" for one in grades)
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8], signed=True)
