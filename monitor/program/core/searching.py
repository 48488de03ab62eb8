"""What a search box means: every word has to appear, in any letter case."""

from typing import Any

from sqlalchemy import ColumnElement, or_

MOST_WORDS = 10
LONGEST_QUERY = 200


def words_of(query: str) -> list[str]:
    return query[:LONGEST_QUERY].replace("\0", " ").split()[:MOST_WORDS]


def holds(word: str, *columns: Any) -> ColumnElement[bool]:
    """% and _ are ordinary characters."""
    return or_(*(column.icontains(word, autoescape=True) for column in columns))


def matches(query: str, *columns: Any) -> list[ColumnElement[bool]]:
    return [holds(word, *columns) for word in words_of(query)]
