"""Failures that a user can act on: bad input, and the reasons for which a use case says no."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

CAUSES_SHOWN = 50
VALUES_SHOWN = 5
QUOTED = re.compile(r'"[^"]*"')
# What differs between two messages of one cause: the value at fault, and labels or addresses.
PARTICULARS = re.compile(rf"{QUOTED.pattern}|\S*\d\S*")


class Address(str):
    """A cell or row in words, as its author would look for it. Its parts let a page mark it in the sheet."""

    file: str = ""
    sheet: str = ""
    row: int = 0  # from 1
    column: str = ""  # its letters; empty for a whole row


@dataclass(frozen=True)
class Problem:
    """One thing wrong with an input. The message gives the cause and the remedy."""

    message: str
    where: str | None = None  # as the user would look for it: "row 7, column Result (C7)"
    core: str | None = None  # lets a form mark the field
    option: str | None = None  # what settles it on the command line

    def __str__(self) -> str:
        return f"{self.where}: {self.message}" if self.where else self.message

    @property
    def cause(self) -> str:
        in_a_cell = isinstance(self.where, Address) or (self.where and self.core)
        return PARTICULARS.sub("", self.message) if in_a_cell else self.message

    def in_file(self, file: str) -> "Problem":
        where = ", ".join(filter(None, (file, self.where)))
        if isinstance(self.where, Address):
            where = Address(where)
            vars(where).update(vars(self.where), file=file)
        return replace(self, where=where)


class InputError(ValueError):
    """Input that cannot be used, with every problem found in it."""

    def __init__(self, *problems: Problem | str) -> None:
        super().__init__(*problems)
        self.problems = tuple(Problem(one) if isinstance(one, str) else one for one in problems)
        for line in option_lines(self.problems):
            self.add_note(line)

    def __str__(self) -> str:
        return "\n".join(cause_lines(self.problems))


def by_cause(problems: Sequence[Problem]) -> list[list[Problem]]:
    """The likeliest first: what is wrong with the whole input, then what is wrong with the most cells."""
    causes: dict[str, list[Problem]] = {}
    for problem in dict.fromkeys(problems):
        causes.setdefault(problem.cause, []).append(problem)
    return sorted(causes.values(), key=lambda same: (isinstance(same[0].where, Address), -len(same)))


def cause_lines(problems: Sequence[Problem]) -> list[str]:
    """A line for each cause, which names every place that has it."""
    causes = by_cause(problems)
    lines = [_cause_line(*same) for same in causes[:CAUSES_SHOWN]]
    if len(causes) > CAUSES_SHOWN:
        lines.append(f"There are {len(causes) - CAUSES_SHOWN:,} more kinds of fault. Correct these first.")
    return lines


def option_lines(problems: Sequence[Problem]) -> list[str]:
    options = dict.fromkeys(problem.option for problem in problems if problem.option)
    return [f"To settle it, use {option}." for option in options]


def _cause_line(first: Problem, *others: Problem) -> str:
    if not others:
        return str(first)
    quoted = dict.fromkeys(value[0] for one in (first, *others) if (value := QUOTED.search(one.message)))
    values = list(quoted)[1 : 1 + VALUES_SHOWN]
    such_as = f", with {', '.join(values)}{' and others' * (len(quoted) > 1 + len(values))}" if values else ""
    return f"{first} Likewise in {len(others):,} more{such_as}: {', '.join(_places(others, first.where))}."


def _places(problems: Sequence[Problem], first: str | None) -> Iterator[str]:
    """Runs of cells are given as a spreadsheet gives them: C4:C20."""
    sheets: dict[tuple[str, str], set[tuple[str, int]]] = {}
    for where in (problem.where for problem in problems):
        if isinstance(where, Address):
            sheets.setdefault((where.file, where.sheet), set()).add((where.column, where.row))
        elif where:
            yield where
    for (file, sheet), cells in sheets.items():
        as_first = isinstance(first, Address) and list(sheets) == [(first.file, first.sheet)]
        within = "" if as_first else " ".join(filter(None, (file, sheet and f"sheet {sheet}")))
        ordered = enumerate(sorted(cells))
        for (column, _), run in groupby(ordered, lambda one: (one[1][0], one[1][1] - one[0])):
            rows = [row for _, (_, row) in run]
            ends = dict.fromkeys(f"{column}{row}" for row in (rows[0], rows[-1]))
            yield f"{within} {':'.join(ends) if column else 'row ' + ' to '.join(ends)}".strip()
            within = ""


class Refusal(Exception):
    pass


class NotFound(Refusal):
    """Also raised for what exists but is none of the asker's business."""

    def __init__(self, message: str = "There is nothing at this address.") -> None:
        super().__init__(message)


class Forbidden(Refusal):
    pass


class Conflict(Refusal):
    """The request is sound, but the state of things does not allow it."""


class Stale(Conflict):
    """What the request rests on has changed since its sender saw it."""
