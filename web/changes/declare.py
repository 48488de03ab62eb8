"""Every route that takes a POST, PUT, PATCH or DELETE says what it rests on. One that does not is closed."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from flask import current_app
from sqlalchemy.orm import Session

from monitor.program.versions.version import Subject, Version
from web.access import View
from web.context import actor


@dataclass(frozen=True)
class Basis:
    subject: Subject | None = None
    acts_once: bool = True

    def ids(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """Those of a route's arguments that name the subject."""
        wanted = inspect.signature(self.subject).parameters if self.subject else ()
        return {name: value for name, value in arguments.items() if name in wanted}

    def version(self, session: Session, arguments: Mapping[str, Any]) -> Version | None:
        return self.subject(session, actor(), **self.ids(arguments)) if self.subject else None


def _declare(basis: Basis) -> Callable[[View], View]:
    def mark(view: View) -> View:
        view.basis = basis  # type: ignore[attr-defined]
        return view

    return mark


def rests_on(subject: Subject) -> Callable[[View], View]:
    """On a GET of the API, this gives the version as the answer's ETag."""
    return _declare(Basis(subject))


# It adds or removes one thing, and can undo nobody's work.
stands_alone = _declare(Basis())
# It stores nothing, or merges with what is there, or only starts or ends a session.
repeatable = _declare(Basis(acts_once=False))


def answers_repeats(view: View) -> View:
    """Its use case knows a repeat by the request's own key, so it can answer one whose answer was lost."""
    view.answers_repeats = True  # type: ignore[attr-defined]
    return view


def can_answer_repeat(endpoint: str) -> bool:
    return hasattr(current_app.view_functions[endpoint], "answers_repeats")


def basis_of(endpoint: str) -> Basis | None:
    return getattr(current_app.view_functions[endpoint], "basis", None)
