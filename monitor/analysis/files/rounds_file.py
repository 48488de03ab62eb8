"""The file that `--settings` names: all about a program's rounds that a table of calls does not hold.

Fields are named as its JSON keys are, so thresholds are `rules` here.
"""

import codecs
import datetime
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, FiniteFloat, ValidationError

from monitor.analysis.grading.judgement import Verdict
from monitor.analysis.thresholds import ThresholdChanges, Thresholds
from monitor.errors import InputError, Problem
from monitor.intake.harm import Severity
from monitor.intake.markers import Marker
from monitor.intake.names import with_clean_words
from monitor.intake.panel import GradedOn, MarkingScheme
from monitor.intake.presets import find_marker
from monitor.intake.read_options import EVERY_MARKER
from monitor.sheets.sheet import clean
from monitor.wording import the_round

LARGEST_FILE = 200_000_000

CallLevel = Annotated[int, Field(ge=-2, le=127)]
NamedRole = Literal["round", "marker", "lab", "core"]
GridIndex = Annotated[int, Field(ge=0, le=10_000)]

# How rounds were graded when an export had no word for it.
BEFORE_GRADING_BY_HARM = ThresholdChanges(grading="flat", voting="every_lab")
BEFORE_CHECKING_A_LONE_REFERENCE = ThresholdChanges(lone_reference="trusted")
FORMER_WAYS = (BEFORE_GRADING_BY_HARM, BEFORE_CHECKING_A_LONE_REFERENCE)
FIRST_RULES = {"reference", "consensus", "pass_mark", "least_called", "drift_false_alarms", "educational"}


class RoundSetup(BaseModel, frozen=True, extra="forbid", coerce_numbers_to_str=True):
    """One round, for one marker or for all of them."""

    round: str
    marker: str | None = None
    definition: Marker | None = None
    rules: ThresholdChanges | None = None
    date: datetime.date | None = None
    order: int | None = None  # used when all of a marker's rounds have one
    unpublished: bool | None = None  # an import leaves it out
    awaits_amendment: bool | None = None  # likewise: it holds corrections that labs have not seen
    labs: tuple[str, ...] | None = None
    cores: dict[str, str] | None = None  # core -> case, in the slide's order
    positions: dict[str, tuple[GridIndex, GridIndex]] | None = None
    voided: tuple[str, ...] = ()
    overrides: dict[str, CallLevel] = {}
    absent: tuple[str, ...] = ()
    issued: dict[str, Verdict] = {}
    central: dict[str, dict[str, CallLevel]] = {}  # lab -> core -> level
    central_amounts: dict[str, dict[str, tuple[FiniteFloat, FiniteFloat]]] = {}  # the least and the most
    answers: dict[str, dict[str, Severity]] = {}  # core -> band -> severity, in place of the marker's table
    ruled_sound: tuple[str, ...] = ()  # the labs whose consensus counts when the labs split
    sections: dict[str, GridIndex] = {}  # lab -> how deep in the block its slide was cut
    protocols: dict[str, dict[str, str]] = {}  # lab -> field -> value, where a table would change it
    spellings: dict[str, dict[str, str]] = {}  # field -> a merged spelling's letters and digits -> its name
    graded_on: GradedOn | None = None  # None leaves it to what the tables hold
    scheme: MarkingScheme | None = None
    panel_labs: tuple[str, ...] | None = None  # those with a row in the sheet of grades
    repeat_protocols: dict[str, dict[str, str]] | None = None  # as `protocols`

    def predates(self, former: ThresholdChanges) -> bool:
        """An export gives each round's order, definition and every rule that it knows of."""
        if self.rules is None or self.definition is None or self.order is None:
            return False
        given = self.rules.model_fields_set
        return given >= FIRST_RULES and not given & former.model_fields_set


class RoundsFile(BaseModel, frozen=True, extra="forbid"):
    rules: Thresholds = Thresholds()
    markers: tuple[Marker, ...] = ()
    rounds: tuple[RoundSetup, ...] = ()
    schemes: dict[str, MarkingScheme] = {}  # by name, beside the usual ones or in their place
    panel: str | None = None  # the file of the panel's grades
    # Name -> what the table of calls has in its place, where that is not just the name, cleaned.
    labels: dict[NamedRole, dict[str, str]] = {}

    def label(self, role: NamedRole, name: str) -> str:
        return self.labels.get(role, {}).get(name) or clean(name)

    def names(self, role: NamedRole) -> dict[str, str]:
        """By label, the names that this file has for that role."""
        named: dict[NamedRole, list[str]] = {"round": [], "marker": [], "lab": [], "core": []}
        for setup in self.rounds:
            named["round"].append(setup.round)
            named["marker"] += [setup.marker] if setup.marker else []
            named["lab"] += [*(setup.labs or ()), *setup.absent, *(setup.panel_labs or ())]
            named["core"] += setup.cores or ()
        return {self.label(role, name): name for name in dict.fromkeys(named[role])}

    def definitions(self) -> dict[tuple[str, str], Marker]:
        """For the reader: by the labels of round and marker."""
        found = {}
        for setup in self.rounds:
            if setup.definition:
                marker = self.label("marker", setup.marker or setup.definition.name)
                found[self.label("round", setup.round), marker] = with_clean_words(setup.definition)
        return found

    def round_schemes(self) -> dict[str, dict[str, MarkingScheme]]:
        """Likewise."""
        found: dict[str, dict[str, MarkingScheme]] = {}
        for setup in self.rounds:
            if setup.scheme:
                marker = self.label("marker", setup.marker) if setup.marker else EVERY_MARKER
                found.setdefault(self.label("round", setup.round), {})[marker] = setup.scheme
        return found

    def naming(self, markers: Collection[str]) -> "RoundsFile":
        """With its rounds' markers spelt as the table of calls has them: KI67 there is Ki-67."""
        rounds = []
        for setup in self.rounds:
            spelt = setup.marker and not setup.definition and find_marker(setup.marker, markers)
            rounds.append(setup.model_copy(update={"marker": spelt}) if spelt else setup)
        return self.model_copy(update={"rounds": tuple(rounds)})

    def for_challenge(self, round_name: str, marker: str) -> RoundSetup:
        """The setups for a round, merged. Its thresholds come from `thresholds_for`."""
        fields: dict[str, Any] = {}
        for setup in self._setups(round_name, marker):
            fields |= {name: getattr(setup, name) for name in setup.model_fields_set}
        return RoundSetup(round=round_name).model_copy(update=fields | {"marker": marker, "rules": None})

    def thresholds_for(self, round_name: str, marker: str) -> Thresholds:
        changes = []
        for setup in self._setups(round_name, marker):
            changes += [former for former in FORMER_WAYS if setup.predates(former)]
            if setup.rules:
                changes.append(setup.rules)
        return self.rules.changed_by(*changes, where=f"settings, {the_round(round_name)}, rules")

    def _setups(self, round_name: str, marker: str) -> list[RoundSetup]:
        """One that names the marker comes last, and so has the last word."""
        setups = [one for one in self.rounds if one.round == round_name and one.marker in (None, marker)]
        return sorted(setups, key=lambda one: one.marker is not None)

    def to_json(self) -> str:
        return self.model_dump_json(exclude_none=True, indent=1)


def load_rounds_file(source: RoundsFile | Mapping[str, Any] | Path | str | bytes | None) -> RoundsFile:
    if isinstance(source, RoundsFile):
        return source
    try:
        if isinstance(source, Path | str):
            loaded = RoundsFile.model_validate_json(_read(Path(source)))
            beside = loaded.panel and str(Path(source).parent / loaded.panel)
            return loaded.model_copy(update={"panel": beside})
        if isinstance(source, bytes):
            return RoundsFile.model_validate_json(source.removeprefix(codecs.BOM_UTF8))
        return RoundsFile.model_validate(source or {})
    except ValidationError as error:
        raise InputError(
            *(Problem(one["msg"], ", ".join(["settings", *map(str, one["loc"])])) for one in error.errors())
        ) from error


def _read(path: Path) -> str:
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise InputError(f"The settings file is over {LARGEST_FILE // 10**6} MB.")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not a JSON file saved as UTF-8.") from error
