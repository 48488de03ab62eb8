"""What a staining protocol holds. A protocol is a mapping from a field's name to text.

`protocol_values.py` gives each value its stored form: "1:100", "32", "yes", "concentrate". The first six
fields to exist (`FIRST_FIELDS`) are free text, so nothing here assumes that a value can be read.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache

from monitor.intake.letters import letters

Protocol = Mapping[str, str]
Spellings = Mapping[str, Mapping[str, str]]  # field -> a spelling, made `plain` -> its name on the list

READY_TO_USE = "ready-to-use"
CONCENTRATE = "concentrate"
YES = "yes"
NO = "no"
STORED_NUMBER = re.compile(r"(\d+(?:\.\d+)?)")


class FieldType(StrEnum):
    LISTED = "listed"  # text, from a list that staff curate or in the lab's own words
    TEXT = "text"
    FORMAT = "format"  # READY_TO_USE or CONCENTRATE
    DILUTION = "dilution"
    MINUTES = "minutes"
    CELSIUS = "celsius"
    YES_NO = "yes_no"


UNITS = {FieldType.MINUTES: "min", FieldType.CELSIUS: "°C"}
NUMERIC = (FieldType.DILUTION, FieldType.MINUTES, FieldType.CELSIUS)
CHOICES = {FieldType.FORMAT: (READY_TO_USE, CONCENTRATE), FieldType.YES_NO: (YES, NO)}


@dataclass(frozen=True)
class ProtocolField:
    name: str
    label: str
    type: FieldType
    # Its heading in a file, where the name alone usually heads something else: HER2 gene amplification,
    # the date on which a row was modified.
    heading: str = ""
    phrases: tuple[str, ...] = ()  # each of `choices` in a sentence

    @property
    def column(self) -> str:
        return self.heading or self.name

    @property
    def noun(self) -> str:
        return self.label.lower()

    @property
    def unit(self) -> str:
        return UNITS.get(self.type, "")

    @property
    def choices(self) -> tuple[str, ...]:
        return CHOICES.get(self.type, ())


_DECLARED = (
    ProtocolField("clone", "Clone", FieldType.LISTED),
    ProtocolField("vendor", "Vendor", FieldType.LISTED),
    ProtocolField("product_code", "Product code", FieldType.TEXT),
    ProtocolField("lot", "Lot", FieldType.TEXT),
    ProtocolField(
        "format",
        "Antibody format",
        FieldType.FORMAT,
        heading="antibody_format",
        phrases=("a ready-to-use antibody", "a concentrated antibody"),
    ),
    ProtocolField("dilution", "Dilution", FieldType.DILUTION),
    ProtocolField("incubation_minutes", "Incubation time", FieldType.MINUTES),
    ProtocolField("platform", "Platform", FieldType.LISTED),
    ProtocolField("retrieval", "Retrieval", FieldType.LISTED),
    ProtocolField("retrieval_buffer", "Retrieval buffer", FieldType.LISTED),
    ProtocolField("retrieval_minutes", "Retrieval time", FieldType.MINUTES),
    ProtocolField("retrieval_celsius", "Retrieval temperature", FieldType.CELSIUS),
    ProtocolField("detection", "Detection", FieldType.LISTED),
    ProtocolField(
        "amplification",
        "Amplification",
        FieldType.YES_NO,
        heading="signal_amplification",
        phrases=("amplification", "no amplification"),
    ),
    ProtocolField(
        "modified",
        "Vendor's protocol changed",
        FieldType.YES_NO,
        heading="protocol_modified",
        phrases=("the vendor's protocol with changes", "the vendor's protocol unchanged"),
    ),
)
FIELDS = {field.name: field for field in _DECLARED}
PROTOCOL_FIELDS = tuple(FIELDS)
FIRST_FIELDS = ("clone", "vendor", "lot", "platform", "retrieval", "detection")
LISTED_FIELDS = tuple(field.name for field in _DECLARED if field.type == FieldType.LISTED)


@lru_cache(maxsize=4096)
def plain(value: str) -> str:
    """So that "SP1", "sp 1" and "SP-1" are one clone. FLEX+ is not FLEX."""
    return letters(value.replace("+", "plus"))


def number_of(name: str, value: str | None) -> float | None:
    """100 for the dilution 1:100, and 32 for 32 minutes. None if the field or the value has no number."""
    prefix = "1:" if FIELDS[name].type == FieldType.DILUTION else ""
    found = STORED_NUMBER.fullmatch((value or "").removeprefix(prefix))
    return float(found[1]) if found and FIELDS[name].type in NUMERIC else None


def same_value(name: str, one: str, other: str) -> bool:
    if FIELDS[name].type in NUMERIC:  # 1.5 minutes are not 15.
        return one == other
    return plain(one) == plain(other)


def with_unit(name: str, value: str) -> str:
    """A value beside its label: "32 min"."""
    unit = FIELDS[name].unit
    return f"{value} {unit}" if unit and number_of(name, value) is not None else value


def in_words(name: str, value: str) -> str:
    """What follows "uses" in a sentence: "dilution 1:100", "retrieval time 32 min", "no amplification"."""
    field = FIELDS[name]
    if value in field.choices:
        return field.phrases[field.choices.index(value)]
    return f"{field.noun} {with_unit(name, value)}"


def described(protocol: Mapping[str, str | None]) -> str:
    """Every field that is given. Other keys are passed over, so a report's row will do."""
    return ", ".join(in_words(name, value) for name in FIELDS if (value := protocol.get(name)))


def spelled(name: str, value: str, spellings: Spellings) -> str:
    return spellings.get(name, {}).get(plain(value), value)


def respelled(protocol: Protocol, spellings: Spellings) -> dict[str, str]:
    merged = {name: spelled(name, protocol[name], spellings) for name in spellings if name in protocol}
    return {**protocol, **merged}


@dataclass(frozen=True)
class Change:
    name: str
    before: str  # blank if it was not given
    now: str

    @property
    def line(self) -> str:
        before = with_unit(self.name, self.before) or "not given"
        now = with_unit(self.name, self.now) or "not given"
        return f"{FIELDS[self.name].label}: {now} (was {before})"

    @property
    def words(self) -> str:
        """What follows "the lab changed"."""
        field = FIELDS[self.name]
        if field.choices:
            return f"from {in_words(self.name, self.before)} to {in_words(self.name, self.now)}"
        return (
            f"its {field.noun} from {with_unit(self.name, self.before)} to {with_unit(self.name, self.now)}"
        )


def changes(before: Protocol, now: Protocol) -> list[Change]:
    found = [Change(name, before.get(name, ""), now.get(name, "")) for name in FIELDS]
    return [change for change in found if not same_value(change.name, change.before, change.now)]
