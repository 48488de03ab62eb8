"""Failures that a user can act on: bad input, and the reasons for which a use case says no."""

from dataclasses import dataclass

PROBLEMS_SHOWN = 50


@dataclass(frozen=True)
class Problem:
    """One thing wrong with an input. The message gives the cause and the remedy."""

    message: str
    where: str | None = None  # as the user would look for it: "row 7, column Result (C7)"
    core: str | None = None  # lets a form mark the field

    def __str__(self) -> str:
        return f"{self.where}: {self.message}" if self.where else self.message


class InputError(ValueError):
    """Input that cannot be used, with every problem found in it."""

    def __init__(self, *problems: Problem | str) -> None:
        super().__init__(*problems)
        self.problems = tuple(Problem(one) if isinstance(one, str) else one for one in problems)

    def __str__(self) -> str:
        lines = [str(problem) for problem in self.problems[:PROBLEMS_SHOWN]]
        if len(self.problems) > PROBLEMS_SHOWN:
            lines.append(f"... and {len(self.problems) - PROBLEMS_SHOWN} more.")
        return "\n".join(lines)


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
