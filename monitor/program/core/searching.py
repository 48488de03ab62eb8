"""What a search box means: every word has to appear, in any letter case."""

import json
from typing import Any

from sqlalchemy import ColumnElement, Text, cast, or_

MOST_WORDS = 10
LONGEST_QUERY = 200


def words_of(query: str) -> list[str]:
    return query[:LONGEST_QUERY].replace("\0", " ").split()[:MOST_WORDS]


def lower(value: object) -> str | None:
    """Stands in for SQLite's own function, which knows only A to Z."""
    return None if value is None else str(value).lower()


def holds_in_json(word: str, *columns: Any) -> ColumnElement[bool]:
    """JSON stores "Å" as an escape, which has no letter case. So each usual spelling is sought."""
    spellings = sorted({word, word.lower(), word.upper(), word.title()})
    texts = [cast(column, Text) for column in columns]
    return or_(*(holds(json.dumps(spelling)[1:-1], *texts) for spelling in spellings))


def holds(word: str, *columns: Any) -> ColumnElement[bool]:
    """% and _ are ordinary characters."""
    return or_(*(column.icontains(word, autoescape=True) for column in columns))


def matches(query: str, *columns: Any) -> list[ColumnElement[bool]]:
    return [holds(word, *columns) for word in words_of(query)]
