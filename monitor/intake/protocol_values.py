"""A protocol's values as people type them, into the one form in which each is stored."""

import re
from collections.abc import Mapping

from monitor.errors import InputError, Problem
from monitor.intake.protocols import (
    CONCENTRATE,
    FIELDS,
    NO,
    READY_TO_USE,
    YES,
    FieldType,
    Protocol,
    number_of,
    plain,
    with_unit,
)
from monitor.intake.spellings import not_given
from monitor.sheets.sheet import clean, listed, quote

LONGEST_VALUE = 200
WEAKEST_DILUTION = 1_000_000
MOST_MINUTES = 72 * 60
HOTTEST = 140  # a pressure cooker reaches about 125 °C

READY_WORDS = {"rtu", "readytouse", "prediluted", "predilute", "readytousertu", "rtureadytouse"}
FORMATS = dict.fromkeys(READY_WORDS, READY_TO_USE) | dict.fromkeys(
    ("concentrate", "concentrated", "conc"), CONCENTRATE
)
ANSWERS = dict.fromkeys(("yes", "y", "true", "1"), YES) | dict.fromkeys(("no", "n", "false", "0", "none"), NO)
NO_RETRIEVAL = {"none", "no", "noretrieval", "nopretreatment"}
RETRIEVAL_DETAILS = ("retrieval_buffer", "retrieval_minutes", "retrieval_celsius")

NUMBER = r"\d{1,7}(?:[.,]\d{1,2})?"
THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:[,. '’]\d{3})+")
RATIO = re.compile(r"(?:1 ?(?::|/|in|to) ?)?(?P<parts>[1-9][\d,. '’]{0,12}?) ?x?")
# A spreadsheet takes 1:50 for ten to two, and 1/50 for January 1950. It turns 1:100 into 0.111 days, and
# 1:3000 into 2.125.
TIME_OR_DATE = re.compile(
    r"\d+:\d\d:\d\d.*|(?:0\d|[2-9]|\d\d):\d\d|.*\d ?[ap]m"
    r"|0,\d+|\d\.\d+|\d,\d{4,}|\d+ days?\b.*"
    r"|\d{1,4}[-/.]\d\d?[-/.]\d{1,4}(?:[ t].*)?|[a-z]{3,4}[-. ]\d+|\d\d?[-. ]+[a-z]{3,4}"
)
DURATION = re.compile(
    rf"(?:(?P<hours>{NUMBER}) ?(?:h|hrs?|hours?)\.? ?)?"
    rf"(?:(?P<minutes>{NUMBER}) ?(?:m|mn|mins?|minutes?|['’])?\.?)?"
)
TEMPERATURE = re.compile(rf"(?P<degrees>{NUMBER}) ?(?:[°º˚o]|deg\.?|degrees?)? ?(?:c|celsius)?")


class UnreadableValue(ValueError):
    """`read_value` puts the quoted value before a reader's message."""


class ProtocolError(InputError):
    """`by_field` lets a form mark the fields."""

    def __init__(self, by_field: Mapping[str, str], marker: str = "") -> None:
        self.by_field = dict(by_field)
        whose = f"{marker} protocol" if marker else "Protocol"
        super().__init__(*(Problem(message, whose) for message in by_field.values()))


def read_protocol(typed: Protocol, marker: str = "") -> dict[str, str]:
    """Without its blank fields. Reading what was stored changes nothing."""
    if unknown := [name for name in typed if name not in FIELDS]:
        raise InputError(f"A protocol has no field {quote(unknown[0])}. Use: {listed(list(FIELDS), 20)}.")
    protocol = {}
    faults = {}
    for name, field in FIELDS.items():
        try:
            protocol[name] = read_value(name, typed.get(name, ""))
        except UnreadableValue as error:
            faults[name] = f"{field.label}: {error}"
    if protocol.get("dilution") == READY_TO_USE and protocol.get("format") != CONCENTRATE:
        protocol |= {"format": READY_TO_USE, "dilution": ""}
    given = {name: value for name, value in protocol.items() if value}
    if faults := _contradictions(given) | faults:
        raise ProtocolError(faults, marker)
    return given


def laid_over(given: Protocol, earlier: Protocol) -> dict[str, str]:
    """What is left out is carried forward, unless what is given rules it out. A blank clears a field."""
    protocol = {**earlier, **given}
    ruled_out: list[str] = []
    if plain(given.get("dilution", "")) in READY_WORDS:
        ruled_out.append("format")
    is_changed = ANSWERS.get(plain(protocol.get("modified", ""))) == YES
    if plain(given.get("format", "")) in READY_WORDS and not is_changed:
        ruled_out.append("dilution")
    if plain(given.get("retrieval", "")) in NO_RETRIEVAL:
        ruled_out += RETRIEVAL_DETAILS
    return {name: value for name, value in protocol.items() if name in given or name not in ruled_out}


def as_shown(typed: Protocol) -> dict[str, str]:
    """Every field as a form shows it, so that "1 h" equals "60 min". What cannot be read stays as typed."""
    shown = {}
    for name in FIELDS:
        text = typed.get(name, "")
        try:
            shown[name] = with_unit(name, read_value(name, text))
        except UnreadableValue:
            shown[name] = text
    return shown


def read_value(name: str, typed: str) -> str:
    """A dilution may come back as READY_TO_USE, which `read_protocol` moves to the format."""
    field_type = FIELDS[name].type
    if field_type in (FieldType.LISTED, FieldType.TEXT):
        return typed.strip()
    text = clean(typed).casefold()
    if len(text) > LONGEST_VALUE:
        raise UnreadableValue(f"{quote(text)} is too long. Give only the value.")
    if field_type == FieldType.YES_NO and text in ANSWERS:
        return ANSWERS[text]
    if not text or not_given(text):
        return ""
    try:
        return READERS[field_type](text)
    except UnreadableValue as error:
        raise UnreadableValue(f"{quote(clean(typed))} {error}") from None


def _format(text: str) -> str:
    if plain(text) not in FORMATS:
        raise UnreadableValue("is neither ready-to-use (RTU) nor concentrate. Give one of those.")
    return FORMATS[plain(text)]


def _answer(_text: str) -> str:
    raise UnreadableValue("is neither yes nor no. Give one of those.")


def _dilution(text: str) -> str:
    if plain(text) in READY_WORDS:
        return READY_TO_USE
    if text in ("neat", "undiluted"):
        return "1:1"
    found = RATIO.fullmatch(text)
    if TIME_OR_DATE.fullmatch(text):
        raise UnreadableValue(
            "looks like a time, a date or a fraction, which a spreadsheet makes of 1:100 or 1/50. "
            'Write it as "1 in 100", or format the cell as text and type it again.'
        )
    parts = found["parts"] if found else ""
    if THOUSANDS.fullmatch(parts):
        parts = re.sub(r"\D", "", parts)
    if not re.fullmatch(NUMBER, parts) or _number(parts) > WEAKEST_DILUTION:
        raise UnreadableValue("is not one dilution. Write it like 1:100, or RTU for ready-to-use.")
    return f"1:{_written(_number(parts))}"


def _minutes(text: str) -> str:
    found = DURATION.fullmatch(text)
    if ":" in text:
        raise UnreadableValue("could be hours or minutes. Write it like 32 min, or 1 h 30 min.")
    if not found:
        raise UnreadableValue("is not one length of time. Write it like 32 min, or 16 h for overnight.")
    minutes = 60 * _number(found["hours"] or "0") + _number(found["minutes"] or "0")
    if minutes > MOST_MINUTES:
        raise UnreadableValue(f"is more than {MOST_MINUTES // 60} hours. Give it in minutes.")
    return _written(minutes)


def _celsius(text: str) -> str:
    found = TEMPERATURE.fullmatch(text)
    if not found or _number(found["degrees"]) > HOTTEST:
        raise UnreadableValue(f"is not one temperature from 0 to {HOTTEST} °C. Write it like 97 °C.")
    return _written(_number(found["degrees"]))


def _number(text: str) -> float:
    return float(text.replace(",", "."))


def _written(number: float) -> str:
    return f"{number:.2f}".rstrip("0").rstrip(".")


READERS = {
    FieldType.FORMAT: _format,
    FieldType.DILUTION: _dilution,
    FieldType.MINUTES: _minutes,
    FieldType.CELSIUS: _celsius,
    FieldType.YES_NO: _answer,
}


def _contradictions(protocol: Protocol) -> dict[str, str]:
    found = {}
    dilution = protocol.get("dilution", "")
    is_diluted = (number_of("dilution", dilution) or 1) > 1
    if dilution == READY_TO_USE:
        found["dilution"] = "The antibody is a concentrate, but its dilution is ready-to-use. Correct one."
    # Some labs do dilute a ready-to-use antibody, and that is a change to the vendor's protocol.
    elif is_diluted and protocol.get("format") == READY_TO_USE and protocol.get("modified") != YES:
        found["dilution"] = (
            f"The antibody is ready-to-use, but has the dilution {dilution}. Clear the dilution or choose "
            "concentrate. If you do dilute it, say that the vendor's protocol was changed."
        )
    if plain(protocol.get("retrieval", "")) in NO_RETRIEVAL:
        for name in RETRIEVAL_DETAILS:
            value = protocol.get(name, "")
            if value not in ("", "0") and plain(value) not in NO_RETRIEVAL:
                found[name] = (
                    f"There is no retrieval, but the {FIELDS[name].noun} is {with_unit(name, value)}. "
                    "Clear it, or say which retrieval you used."
                )
    return found
