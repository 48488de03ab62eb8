"""The settings file: everything about a program's rounds that a table of calls does not hold."""

import datetime
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationError

from monitor.analysis.grading.verdicts import Verdict
from monitor.analysis.thresholds import Thresholds
from monitor.errors import InputError, Problem
from monitor.intake.markers import Marker

LARGEST_FILE = 200_000_000

Level = Annotated[int, Field(ge=-2, le=127)]
Place = Annotated[int, Field(ge=0, le=10_000)]


class ChallengeEntry(BaseModel, frozen=True, extra="forbid", coerce_numbers_to_str=True):
    """One round, for one marker or for all of them."""

    round: str
    marker: str | None = None
    definition: Marker | None = None
    rules: Thresholds | None = None  # only the rules that are named replace the program's
    date: datetime.date | None = None
    order: int | None = None  # used when all of a marker's rounds have one
    labs: tuple[str, ...] | None = None
    cores: dict[str, str] | None = None  # core -> case, in the slide's order
    positions: dict[str, tuple[Place, Place]] | None = None
    voided: tuple[str, ...] = ()
    overrides: dict[str, Level] = {}
    absent: tuple[str, ...] = ()
    issued: dict[str, Verdict] = {}
    central: dict[str, dict[str, Level]] = {}  # lab -> core -> level


class RoundsFile(BaseModel, frozen=True, extra="forbid"):
    rules: Thresholds = Thresholds()
    markers: tuple[Marker, ...] = ()
    rounds: tuple[ChallengeEntry, ...] = ()

    def for_challenge(self, round_name: str, marker: str) -> ChallengeEntry:
        """The entries for a round, merged; one that names the marker has the last word."""
        entries = [one for one in self.rounds if one.round == round_name and one.marker in (None, marker)]
        fields: dict[str, Any] = {}
        rules = self.rules
        for entry in sorted(entries, key=lambda one: one.marker is not None):
            fields |= {name: getattr(entry, name) for name in entry.model_fields_set}
            if entry.rules:
                rules = rules.model_copy(update=entry.rules.model_dump(exclude_unset=True))
        return ChallengeEntry(round=round_name).model_copy(update=fields | {"marker": marker, "rules": rules})

    def to_json(self) -> str:
        return self.model_dump_json(exclude_none=True, indent=1)


def load_rounds_file(source: RoundsFile | Mapping[str, Any] | Path | str | None) -> RoundsFile:
    if isinstance(source, RoundsFile):
        return source
    try:
        if isinstance(source, Path | str):
            return RoundsFile.model_validate_json(_read(Path(source)))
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
