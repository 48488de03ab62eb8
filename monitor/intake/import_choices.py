"""Cut-offs, round dates and renamed labs, as a coordinator types them for an import."""

import datetime as dt
import math
import re
from collections.abc import Mapping
from typing import TypeVar

from monitor.errors import InputError, Problem
from monitor.intake.layouts.roles import ROLES
from monitor.intake.markers import Marker, Scale
from monitor.intake.presets import PRESETS, antigen
from monitor.intake.read_options import with_cutoffs
from monitor.sheets.sheet import clean, key, quote
from monitor.sheets.source import Source
from monitor.sheets.table import read_table
from monitor.sheets.values import read_dates
from monitor.wording import the_round

T = TypeVar("T")

SCALE_PREFIXES: dict[str, Scale] = {"allred": "allred", "hscore": "h_score", "cps": "number"}
RENAMING = {"old": ["old code", "old lab", "from", "former"], "new": ["new code", "new lab", "to", "current"]}


def cutoffs_in_words(marker: Marker) -> str:
    """In the form that `redefined` reads; empty for a marker that is only positive or negative."""
    if marker.grades:
        return ", ".join(marker.grades[math.ceil(cutoff.threshold)] for cutoff in marker.cutoffs)
    unit = "%" if marker.scale == "percent" else ""
    values = ", ".join(f"{cutoff.threshold:g}{unit}" for cutoff in marker.cutoffs)
    if marker.scale == "number" and antigen(marker.name) == "PD-L1":
        return f"CPS {values}"
    return {"binary": "", "allred": f"Allred {values}", "h_score": f"H-score {values}"}.get(
        marker.scale, values
    )


def redefined(base: Marker, text: str) -> Marker:
    """With the cut-offs in a text such as "10%", "Allred 3" or "1, 50"."""
    if base.grades:
        return with_cutoffs(base, base.scale, text.split(","))
    words, numbers = re.split(r"(?=[\d.])|$", text, maxsplit=1)
    if not numbers or (words.strip() not in ("", ">=", "≥") and key(words) not in SCALE_PREFIXES):
        raise InputError(
            f"{quote(text)} is not a cut-off of {base.name}. Write the lowest positive value, "
            "like 10%, Allred 3 or H-score 50."
        )
    scale = SCALE_PREFIXES.get(key(words), "percent" if "%" in text or base.scale == "binary" else base.scale)
    if key(words) == "cps" and base.scale != "number":
        base = PRESETS["PD-L1 CPS"].model_copy(update={"name": base.name})
    return with_cutoffs(base, scale, numbers.split(","))


def typed_dates(texts: Mapping[str, str]) -> dict[str, dt.date]:
    read = dict(zip(texts, read_dates(list(texts.values())), strict=True))
    if problems := [
        Problem(fault, the_round(name)) for name, fault in read.items() if isinstance(fault, str)
    ]:
        raise InputError(*problems)
    return {name: date for name, date in read.items() if isinstance(date, dt.date)}


def typed_pairs(text: str, example: str) -> dict[str, str]:
    """Lines such as OLD=NEW, or two columns pasted from a spreadsheet."""
    lines = [
        [clean(part) for part in re.split(r"=|\t|->|→", line.strip())]
        for line in text.splitlines()
        if line.strip()
    ]
    if wrong := [parts for parts in lines if len(parts) != 2 or not all(parts)]:
        raise InputError(
            *(f"{quote('='.join(parts))} is not a pair. Write it like {example}." for parts in wrong)
        )
    return _one_each([(old, new) for old, new in lines])


def read_round_dates(source: Source) -> dict[str, dt.date]:
    table = read_table(source, {role: ROLES[role] for role in ("round", "date")}, sheet_option=None)
    with table.checking():
        pairs = list(zip(table.text("round"), table.dates("date").tolist(), strict=True))
    return _one_each(pairs)


def read_lab_codes(source: Source) -> dict[str, str]:
    table = read_table(source, RENAMING, sheet_option=None)
    with table.checking():
        pairs = list(zip(table.text("old"), table.text("new"), strict=True))
    return _one_each(pairs)


def _one_each(pairs: list[tuple[str, T]]) -> dict[str, T]:
    last = dict(pairs)
    if torn := [name for name, value in pairs if last[name] != value]:
        raise InputError(
            *(f"{quote(name)} is listed twice, with different values. Keep one." for name in torn)
        )
    return last
