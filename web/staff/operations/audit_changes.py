"""An audit entry's stored values as lines for a reader: one for each single thing that changed."""

import datetime as dt
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from monitor.program.rounds.notices import local_time
from monitor.program.tables.operations import AuditEntry
from monitor.wording import percent_as_set
from web.staff.thresholds_form import SHARES

MOMENT = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:\d\d)")
LABELS = {
    "assignee_id": "assigned to",
    "cutoffs": "cut-off",
    "cutoff": "cut-off",
    "decider_id": "decided by",
    "edges": "band edge",
    "harm": "differences",
    "lab_id": "lab",
    "level": "cut-offs that the new reference reaches",
    "report_id": "report",
    "rules": "thresholds",
    "sha256": "checksum",
    "table": "row",
}
WRAPPERS = ("definition", "options")  # they add nothing to the name of what is in them
CODED = (
    "grading",
    "kind",
    "late_policy",
    "lone_reference",
    "reference",
    "scale",
    "state",
    "voting",
    "choice",
    "unit",
)
PEOPLE = ("assignee_id", "decider_id")

Path = tuple[str, ...]


class Line(NamedTuple):
    label: str
    before: str
    after: str


@dataclass(frozen=True)
class Names:
    labs: Mapping[int, str]
    people: Mapping[int, str]
    time_zone: str


def lines(entry: AuditEntry, names: Names) -> list[Line]:
    before = dict(_leaves(entry.before or {}))
    after = dict(_leaves(entry.after or {}))
    found = []
    for path in before | after:
        was = _in_words(path[-1], before.get(path), names)
        became = _in_words(path[-1], after.get(path), names)
        if was != became:
            found.append(Line(_label(path), was, became))
    return found


def _leaves(value: object, path: Path = ()) -> Iterator[tuple[Path, object]]:
    """A list of plain values is one leaf."""
    if isinstance(value, dict):
        for name, part in value.items():
            yield from _leaves(part, (*path, name))
    elif isinstance(value, list) and any(isinstance(part, dict | list) for part in value):
        for number, part in enumerate(value, start=1):
            name = f"{_label(path[-1:])} {number}" if len(value) > 1 else path[-1]
            yield from _leaves(part, (*path[:-1], name))
    else:
        yield path, value


def _label(path: Path) -> str:
    named = [name for name in path if name not in WRAPPERS] or path
    return ", ".join(LABELS.get(name) or name.replace("_", " ") for name in named)


def _in_words(field: str, value: object, names: Names) -> str:
    match value:
        case None:
            return ""
        case list():
            return ", ".join(_in_words(field, part, names) for part in value)
        case bool():
            return "yes" if value else "no"
        case int() if field == "lab_id":
            return names.labs.get(value, "a lab that was since removed")
        case int() if field in PEOPLE:
            return names.people.get(value, "")
        case int() | float() if field in SHARES:
            return percent_as_set(value)
        case float():
            return f"{value:.10g}"
        case str() if field in CODED:
            return value.replace("_", " ")
        case str() if MOMENT.fullmatch(value):
            with suppress(ValueError, OverflowError):  # someone's own words may only look like a time
                return local_time(dt.datetime.fromisoformat(value), names.time_zone)
    return str(value)
