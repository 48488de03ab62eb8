"""A settings file among an import's files, such as an export's. It means what it does to `analyze`."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from monitor.analysis.files.read import check_names
from monitor.analysis.files.rounds_file import RoundSetup, RoundsFile, load_rounds_file
from monitor.analysis.files.spell import spell
from monitor.errors import InputError, Problem
from monitor.intake.calls import Call
from monitor.intake.decided import Decided, Rulings
from monitor.intake.imports import Choices, Past, PastChallenge, PastRound, PastSlide
from monitor.intake.markers import NOT_REPORTED, Marker
from monitor.intake.panel import GradedOn
from monitor.intake.presets import find_in_round
from monitor.intake.rounds import in_order
from monitor.sheets.sheet import listed, quote
from monitor.sheets.source import Source, Upload, file_name
from monitor.wording import the_round, the_rounds

SUFFIX = ".json"

T = TypeVar("T")


def is_settings(source: Source) -> bool:
    return file_name(source).lower().endswith(SUFFIX)


@dataclass(frozen=True)
class Settings:
    file: RoundsFile
    problems: Sequence[Problem] = ()

    @classmethod
    def among(cls, sources: Sequence[Source]) -> "Settings":
        found = [source for source in sources if is_settings(source)]
        try:
            if len(found) > 1:
                raise InputError(
                    "Only one of the files can be a settings file. Import each export on its own."
                )
            return cls(_load(found[0]) if found else RoundsFile())
        except InputError as error:
            return cls(RoundsFile(), error.problems)

    def for_reading(self, choices: Choices) -> Choices:
        reading = replace(
            choices.reading,
            markers={marker.name: marker for marker in self.file.markers},
            round_markers=self.file.definitions(),
            schemes={**self.file.schemes, **choices.reading.schemes},
            round_schemes={**self.file.round_schemes(), **choices.reading.round_schemes},
        )
        return choices.model_copy(update={"reading": reading})

    def lay_over(self, past: Past, choices: Choices) -> None:
        """Problems are collected in `past`, for a preview to show."""
        past.problems += self.problems
        if past.problems or not (self.file.rounds or _sets_thresholds(self.file)):
            return
        described = _Described(self.file, past, choices)
        described.leave_out_unpublished()
        for round_ in past.rounds.values():
            for marker in round_.challenges:
                try:
                    described.lay_over(round_, marker)
                except InputError as error:
                    past.problems += error.problems
        described.report_unused()
        dates = {name: round_.date for name, round_ in past.rounds.items() if round_.date}
        past.rounds = {name: past.rounds[name] for name in in_order(list(past.rounds), dates)}
        past.notes.append("Thresholds, rulings and absent labs are those of the settings file.")


def _load(source: Source) -> RoundsFile:
    if isinstance(source, str | os.PathLike):
        return load_rounds_file(Path(source))
    return load_rounds_file(source.content if isinstance(source, Upload) else None)


def _sets_thresholds(file: RoundsFile) -> bool:
    return "rules" in file.model_fields_set


class _Described:
    """The file's setups, under the names that the import gives to rounds, markers, labs and cores."""

    def __init__(self, file: RoundsFile, past: Past, choices: Choices) -> None:
        self.past = past
        self.choices = choices
        self.as_given = file
        self.dated = {choices.round_names.get(name, name) for name in choices.dates}
        self.file = file.model_copy(update={"rounds": tuple(map(self._renamed, file.rounds))})

    def _lab(self, name: str) -> str:
        return self.past.code_of(self.as_given.label("lab", name))

    def _core(self, name: str) -> str:
        return self.as_given.label("core", name)

    def _by_core(self, values: Mapping[str, T]) -> dict[str, T]:
        return {self._core(core): value for core, value in values.items()}

    def _renamed(self, setup: RoundSetup) -> RoundSetup:
        label = self.as_given.label("round", setup.round)
        name = self.choices.round_names.get(label, label)
        marker = setup.marker and self.as_given.label("marker", setup.marker)
        if marker and name in self.past.rounds:
            marker = find_in_round(marker, self.past.rounds[name].challenges) or marker
        return setup.model_copy(update={"round": name, "marker": marker})

    def leave_out_unpublished(self) -> None:
        """An imported round counts as published, so labs would see its answers and verdicts."""
        unpublished = list(dict.fromkeys(one.round for one in self.file.rounds if one.unpublished))
        corrected = list(dict.fromkeys(one.round for one in self.file.rounds if one.awaits_amendment))
        names = {*unpublished, *corrected}
        if not names:
            return
        self.past.rounds = {name: one for name, one in self.past.rounds.items() if name not in names}
        published = tuple(setup for setup in self.file.rounds if setup.round not in names)
        self.file = self.file.model_copy(update={"rounds": published})
        if unpublished:
            self.past.notes.append(
                f"Left out, as not published before the export: {the_rounds(unpublished)}."
            )
        if corrected:
            self.past.notes.append(
                f"Left out, as labs had not been sent the corrections: {the_rounds(corrected)}. "
                "Issue the amended reports, then export and import again."
            )
        if not self.past.rounds:
            message = (
                "None of these rounds was published as it stands. Publish or amend them, and export again."
            )
            self.past.problems.append(Problem(message, "settings"))

    def lay_over(self, round_: PastRound, marker: str) -> None:
        challenge = round_.challenges[marker]
        own = self._in_our_names(self.file.for_challenge(round_.name, marker))
        if own.date and round_.name not in self.dated:
            round_.date = own.date
        challenge.cases |= own.cores or {}
        with_calls = [lab for lab, slide in challenge.slides.items() if slide.calls]
        enrolled = {*challenge.slides, *own.absent}
        _require_results(own, challenge, with_calls)
        check_names(own, challenge.marker, challenge.cases, with_calls, enrolled)
        _complete_slides(challenge, own)
        if own.graded_on == GradedOn.BOTH:  # even if no slide came back
            challenge.scheme = challenge.scheme or own.scheme
        rulings = Rulings(
            voided=frozenset(own.voided),
            overrides=own.overrides,
            answers={core: answers for core, answers in own.answers.items() if answers},
            reference_labs=frozenset(enrolled.intersection(self._take_thresholds(round_, marker))),
            ruled_sound=frozenset(own.ruled_sound).intersection(with_calls),
        )
        central = _central_reads(own, challenge.marker)
        challenge.decided = Decided(rulings, own.positions or {}, central, own.graded_on == GradedOn.BOTH)

    def _in_our_names(self, own: RoundSetup) -> RoundSetup:
        changes: dict[str, object] = {"voided": tuple(map(self._core, own.voided))}
        for key in ("cores", "positions", "overrides", "answers"):
            changes[key] = self._by_core(getattr(own, key) or {})
        for key in ("labs", "panel_labs", "absent", "ruled_sound"):
            changes[key] = tuple(map(self._lab, getattr(own, key) or ()))
        for key in ("issued", "sections", "protocols"):
            changes[key] = {self._lab(lab): value for lab, value in getattr(own, key).items()}
        for key in ("central", "central_amounts"):
            changes[key] = {self._lab(lab): self._by_core(read) for lab, read in getattr(own, key).items()}
        return own.model_copy(update=changes)

    def _take_thresholds(self, round_: PastRound, marker: str) -> list[str]:
        """Returns the reference labs, which can differ by marker. Where none are set, the program's hold."""
        setups = (one for one in self.file.rounds if one.round == round_.name)
        if not _sets_thresholds(self.file) and not any(one.rules for one in setups):
            return []
        thresholds = self.file.thresholds_for(round_.name, marker)
        of_round = thresholds.model_dump(exclude={"reference_labs"})
        if round_.thresholds not in (None, of_round):
            message = (
                "Its markers have different thresholds, but a round has one set. Import them as two rounds."
            )
            raise InputError(Problem(message, f"settings, {the_round(round_.name)}"))
        round_.thresholds = of_round
        return [self._lab(lab) for lab in thresholds.reference_labs]

    def report_unused(self) -> None:
        """An export describes even rounds without results. Anywhere else, the name is likely misspelt."""
        left_out = []
        for setup in self.file.rounds:
            round_ = self.past.rounds.get(setup.round)
            if round_ and setup.marker in (None, *round_.challenges):
                continue
            what = quote(setup.round) + (f" for {setup.marker}" if setup.marker else "")
            if setup.order is None:
                self.past.problems.append(Problem(f"The files have no round {what}.", "settings"))
            else:
                left_out.append(what)
        if left_out:
            self.past.notes.append(f"These rounds have no results in the files: {listed(left_out)}.")
        labs = set(self.past.labs)
        written = [
            self.file.rules,
            *(one.rules for one in self.file.rounds if one.rules and one.labs is None),
        ]
        for lab in sorted({lab for one in written for lab in one.reference_labs}):
            if self._lab(lab) not in labs:
                self.past.problems.append(
                    Problem(f"The files have no lab {quote(lab)}.", "settings, reference_labs")
                )


def _require_results(own: RoundSetup, challenge: PastChallenge, with_calls: Collection[str]) -> None:
    """Without some of them, the others would get verdicts that they were never given."""
    graded = {lab for lab, slide in challenge.slides.items() if slide.graded}
    for what, missing in (
        ("calls", set(own.labs or ()).difference(with_calls)),
        ("panel's grades", set(own.panel_labs or ()) - graded),
    ):
        if missing:
            message = (
                f"The files lack the {what} of labs {listed(sorted(missing))}. Give all the export's files."
            )
            raise InputError(Problem(message, f"settings, {the_round(own.round)}, {own.marker}"))


def _complete_slides(challenge: PastChallenge, own: RoundSetup) -> None:
    for lab in (*own.absent, *own.issued):
        challenge.slides.setdefault(lab, PastSlide("the settings file", 0, 0, {}, None, None))
    for lab, slide in challenge.slides.items():
        slide.verdict = str(own.issued[lab]) if lab in own.issued else slide.verdict
        slide.section = own.sections.get(lab, slide.section)
        slide.protocol = own.protocols.get(lab, slide.protocol)


def _central_reads(own: RoundSetup, marker: Marker) -> dict[str, list[Call]]:
    reads = {}
    for lab, levels in own.central.items():
        amounts = own.central_amounts.get(lab, {})
        read = [_call(core, level, amounts.get(core), marker) for core, level in levels.items()]
        reads[lab] = [call for call in read if call.level != NOT_REPORTED]
    return {lab: calls for lab, calls in reads.items() if calls}


def _call(core: str, level: int, ends: tuple[float, float] | None, marker: Marker) -> Call:
    low, high = sorted(ends) if ends else (None, None)
    call = Call("", "", level, low=low, high=high)
    return replace(call, core=core, raw=spell(call, marker))
