"""Types and look-ups that the API's modules share."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Any

from pydantic import BaseModel, Field, StringConstraints

from monitor.errors import InputError
from monitor.intake.markers import Name
from monitor.intake.names import name_key
from monitor.intake.presets import find_marker
from monitor.program.accounts import labs
from monitor.program.core.database import LARGEST_ID, fetch
from monitor.program.rounds import defaults
from monitor.program.tables.rounds import Challenge, Round
from web.context import db
from web.shared.forms import LONGEST_LINE, LONGEST_TEXT
from web.shared.paging import LAST_PAGE, Page

Id = Annotated[int, Field(ge=1, le=LARGEST_ID)]
Line = Annotated[str, StringConstraints(strip_whitespace=True, max_length=LONGEST_LINE)]
Text = Annotated[str, StringConstraints(strip_whitespace=True, max_length=LONGEST_TEXT)]
Entries = Annotated[
    dict[Name, Line | None],
    Field(
        max_length=3000,
        description="By core label, the result as the lab would write it. A core left out is not reported.",
        examples=[{"A1": "90%", "A2": "negative", "A3": "uninterpretable"}],
    ),
]


class Input(BaseModel, extra="forbid", coerce_numbers_to_str=True):
    """A misspelled field is refused, not ignored."""


class Output(BaseModel, from_attributes=True):
    pass


class PageIn(Input):
    page: int = Field(1, ge=1, le=LAST_PAGE)


class PageOut(Output):
    next_page: int | None = Field(description="Null on the last page.")


def paged(page: Page[Any], **lists: Sequence[Any]) -> dict[str, Any]:
    return {"next_page": page.number + 1 if page.has_more else None, **lists}


def as_typed(entries: dict[str, str | None]) -> dict[str, str]:
    return {core: text or "" for core, text in entries.items()}


def marker_ids(names: Iterable[str]) -> list[int]:
    known = {one.name: one.id for one in defaults.markers(db())}
    return _ids("marker", {name: known.get(find_marker(name, known) or "") for name in names})


def challenge_of(round_id: int, marker: str) -> Challenge:
    round_ = fetch(db(), Round, round_id)
    (marker_id,) = marker_ids([marker])
    for challenge in round_.challenges:
        if challenge.marker_id == marker_id:
            return challenge
    raise InputError(f"{marker} is not one of this round's markers.")


def lab_ids(codes: Iterable[str]) -> list[int]:
    exact = {one.code: one.id for one in db().scalars(labs.search())}
    known = {name_key(code): lab_id for code, lab_id in exact.items()}
    return _ids("lab", {code: exact.get(code) or known.get(name_key(code)) for code in codes})


def _ids(what: str, found: dict[str, int | None]) -> list[int]:
    if unknown := [name for name, one in found.items() if one is None]:
        raise InputError(*(f"The program has no {what} “{name}”." for name in unknown))
    return [one for one in found.values() if one]
