"""Long lists, a page at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar
from urllib.parse import urlencode

from flask import request
from sqlalchemy import Select

from web.context import db

PAGE_SIZE = 100
LAST_PAGE = 1_000_000

T = TypeVar("T")


@dataclass(frozen=True)
class Page(Generic[T]):
    """Show it with the `pager` macro."""

    rows: Sequence[T]
    number: int
    has_more: bool

    def url(self, number: int) -> str:
        return "?" + urlencode(request.args.to_dict() | {"page": number})


def page_of(rows: Sequence[T] | Select[Any], size: int = PAGE_SIZE) -> Page[T]:
    """The page that the request's `page` argument names, of a list or of a query's first column."""
    number = min(max(request.args.get("page", 1, type=int), 1), LAST_PAGE)
    start = (number - 1) * size
    if isinstance(rows, Select):
        found: Sequence[T] = db().scalars(rows.offset(start).limit(size + 1)).all()
    else:
        found = rows[start : start + size + 1]
    return Page(found[:size], number, len(found) > size)
