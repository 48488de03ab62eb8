"""A column of predictions, as each patient's chance of survival."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from monitor.errors import InputError, Problem
from monitor.option_wording import setting
from monitor.sheets.sheet import key
from monitor.sheets.table import SheetTable
from monitor.studies.cohort.columns import header_words, read_numbers, require_column

Direction = Literal["survival", "risk"]
Scale = Literal["shares", "percentages", "mixed"]

# The usual headers, the likeliest first.
SURVIVAL = ("predicted_survival", "predicted_survival_percent", "survival_probability")
RISK = ("predicted_risk", "predicted_risk_percent", "risk_of_death", "predicted_mortality")
BARE_RISK = "risk"  # as often a group or a score as a chance, so it is never picked unasked
NEUTRAL = ("predicted", "prediction")
PREDICTED = (SURVIVAL[0], *NEUTRAL, *SURVIVAL[1:], *RISK)
USUAL: dict[Direction | None, tuple[str, ...]] = {
    "survival": (SURVIVAL[0], *NEUTRAL, *SURVIVAL[1:]),
    "risk": (RISK[0], BARE_RISK, *NEUTRAL, *RISK[1:]),
    None: PREDICTED,
}

RISK_WORD = re.compile(r".*(risk|mortal|death|hazard|incidence).*|dead|die|died|dying|cif")
NEGATIONS = ("no", "non", "not", "minus")
LOW_PERCENT = 5


@dataclass(frozen=True, eq=False)
class PredictedColumn:
    name: str
    survival: NDArray  # NaN where there is no prediction
    direction: Direction
    basis: Literal["stated", "header", "assumed"]  # of the direction
    notes: tuple[str, ...]


def read_predictions(
    table: SheetTable, chosen: str | None, stated: Direction | None, scale: Scale | None
) -> PredictedColumn:
    name = require_column(table, chosen, USUAL[stated], "Predictions", option="predicted")
    named = _direction_of(name)
    if not stated and not named and any(map(RISK_WORD.fullmatch, header_words(name))):
        raise direction_doubt(name, "The header suggests a risk of death, not a chance of survival.")
    direction = stated or named or "survival"
    shares, notes = _read_shares(table, name, scale, direction)
    if direction == "risk" and not stated:
        notes.append(f"Going by its header, '{name}' was read as the risk of death.")
    if stated and named and stated != named:
        notes.append(f"'{name}' was read as predicted {stated}, as chosen, though its header says {named}.")
    return PredictedColumn(
        name=name,
        survival=1 - shares if direction == "risk" else shares,
        direction=direction,
        basis="stated" if stated else "header" if named else "assumed",
        notes=tuple(notes),
    )


def unstated_direction(headers: Sequence[str], chosen: str | None) -> Direction:
    """How `read_predictions` reads a file with these headers, if it is told no direction."""
    present = set(map(key, headers))
    name = chosen or next((usual for usual in PREDICTED if key(usual) in present), "")
    return _direction_of(name) or "survival"


def direction_doubt(name: str, cause: str, further_advice: str = "") -> InputError:
    advice = (
        f"If the column is the risk of death, give {setting('predictor', 'risk')}. "
        f"If it is the chance of survival, give {setting('predictor', 'survival')}."
    )
    return InputError(Problem(f"{cause} {advice} {further_advice}".strip(), f"column {name}"))


def _direction_of(header: str) -> Direction | None:
    if key(header) in map(key, (*RISK, BARE_RISK)):
        return "risk"
    words = header_words(header)
    if any(RISK_WORD.fullmatch(word) or word in NEGATIONS for word in words):
        return None
    return "survival" if key(header) in map(key, SURVIVAL) or "survival" in words else None


def _read_shares(
    table: SheetTable, name: str, stated: Scale | None, direction: Direction
) -> tuple[NDArray, list[str]]:
    """From 0 to 1. A cell with a percent sign is a percentage on any scale."""
    values = read_numbers(table, name)
    marked = table.has_percent_sign(name)
    message = "This is out of range. Give the whole column from 0 to 1, or from 0% to 100%."
    table.refuse((values < 0) | (values > 100), name, message)
    large = ~marked & (values > 1)
    small = ~marked & (values > 0) & (values <= 1)
    scale = stated or _scale_of(table, name, values, large, small, direction)
    notes = []
    if scale == "shares":
        table.refuse(large, name, message)
    elif scale == "mixed":
        notes.append(f"In '{name}', values over 1 ({large.sum():,}) are percentages, and the others shares.")
    elif small.any() and not stated:
        notes.append(
            f"'{name}' holds percentages, so values up to 1 ({small.sum():,}) were read as up to 1%."
        )
    percentages = marked | large | (scale == "percentages")
    return np.where(percentages, values / 100, values), notes


def _scale_of(
    table: SheetTable, name: str, values: NDArray, large: NDArray, small: NDArray, direction: Direction
) -> Scale:
    if not large.any():
        # Risks can all be under 1%. Survival never is.
        if small.any() and direction == "risk" and "percent" in key(name):
            cause = "The header says percent, but no value is over 1."
            advice = f"Give {setting('scale', 'shares')} or {setting('scale', 'percentages')}."
            raise InputError(Problem(f"{cause} {advice}", f"column {name}"))
        return "shares"
    if large.sum() == 1 and small.sum() > 1:
        return "shares"  # and a slip, whose cell is then named
    # True percentages under 1 are the tail of those just above. Shares among percentages stand apart.
    just_above = large & (values <= LOW_PERCENT)
    if small.sum() <= just_above.sum():
        return "percentages"
    first_large, first_small = (int(rows.argmax()) for rows in (large, small))
    message = (
        f"Percentages and shares seem to be mixed: {large.sum():,} values are over 1, such as "
        f"{values[first_large]:g} in {table.where(first_large, name)}, and {small.sum():,} are not, such as "
        f"{values[first_small]:g} in {table.where(first_small, name)}. Put them on one scale, or give "
        f"{setting('scale', 'mixed')}. If all are percentages, give {setting('scale', 'percentages')}."
    )
    raise InputError(Problem(message, f"column {name}"))
