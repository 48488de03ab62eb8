"""What the service knows of a round before a lab's results arrive."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from monitor.intake.markers import Marker
from monitor.sheets.sheet import column_number, quote

POSITION = re.compile(r"([A-Za-z]{1,2})[ .:_-]?0*([1-9]\d{0,2})")
KINDS_OF_LABEL = frozenset({"core", "spot", "case", "round", "run", "lab", "laboratory"})


@dataclass(frozen=True)
class PlacedCore:
    label: str
    row: int  # on the slide, from 0
    column: int


@dataclass(frozen=True)
class Expected:
    round: str
    lab: str
    markers: tuple[Marker, ...]
    cores: Mapping[str, Sequence[PlacedCore]]  # by marker name
    other_rounds: Sequence[str] = ()  # the names that the lab may know
    lab_name: str = ""
    other_markers: Sequence[str] = ()  # the program's


class CoreFinder:
    """A slide's cores by any usual spelling: "a01", "A-1" and "Core A1" are all A1."""

    def __init__(self, cores: Sequence[PlacedCore | str]) -> None:
        self.labels = [core if isinstance(core, str) else core.label for core in cores]
        self._exact = set(self.labels)
        self._loose: dict[tuple[str, ...], str | None] = {}
        for label in self.labels:
            self._loose[label_parts(label)] = None if label_parts(label) in self._loose else label
        placed = [core for core in cores if isinstance(core, PlacedCore)]
        rows = max((core.row + 1 for core in placed), default=0)
        self.shape = rows, max((core.column + 1 for core in placed), default=0)
        lettered = all(map(position, self.labels))
        self._places = {(core.row, core.column): core.label for core in placed if not lettered}

    def find(self, label: str, *, by_place: bool = False) -> str | None:
        """With `by_place`, B7 in a grid is whichever numbered core lies there."""
        if by_place and self._places and (place := position(label)):
            return self._places.get(place)
        return label if label in self._exact else self._loose.get(label_parts(label))

    def unknown(self, label: str, marker: str) -> str:
        if not label:
            return "The core is missing. Fill it in."
        known = f"The cores run from {self.labels[0]} to {self.labels[-1]}. " if self.labels else ""
        return f"The {marker} slide has no core {quote(label)}. {known}Correct it, or delete its result."


def position(label: str) -> tuple[int, int] | None:
    """Row and column, from 0, of a label such as B7."""
    match = POSITION.fullmatch(label)
    return (column_number(match[1]), int(match[2]) - 1) if match else None


@lru_cache(maxsize=5000)
def label_parts(label: str) -> tuple[str, ...]:
    """Its letters and numbers, without leading zeros or a word for what it labels."""
    parts = re.findall(r"\d+|[^\W\d_]+", re.sub(r"\.0$", "", label.casefold()))
    return tuple(part.lstrip("0") for part in parts if part not in KINDS_OF_LABEL)
