"""One process's handle on the program: its settings, its transactions and its way to wake a worker."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from copy import copy

from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from monitor.program.core.database import connect
from monitor.program.core.settings import Settings
from monitor.program.tables.operations import Queue

Prompt = Callable[[Queue], None]


class ReadSession(Session):
    def close(self) -> None:
        with suppress(OperationalError):  # the database went away, and all was read already
            super().close()


class Service:
    def __init__(self, settings: Settings, prompt: Prompt) -> None:
        self.settings = settings
        self.prompt = prompt
        self.reader, self.writer = connect(settings.database)
        self._check: Callable[[Session], None] = lambda tx: None
        self._turn: AbstractContextManager[object] = nullcontext()
        if self.writer.dialect.name == "sqlite":
            # SQLite makes waiting writers poll with growing sleeps; a lock hands over at once.
            self._turn = threading.Lock()

    def checking(self, check: Callable[[Session], None]) -> "Service":
        """The same service, whose every transaction begins with this check."""
        checked = copy(self)
        checked._check = check
        return checked

    def read(self) -> Session:
        """A session that sees one snapshot of the database. Use it in a `with` block."""
        return ReadSession(self.reader, autoflush=False, info={"settings": self.settings})

    @contextmanager
    def write(self) -> Iterator[Session]:
        """One transaction. Workers hear of the work that it left only after it has committed."""
        queues: set[Queue] = set()
        info = {"settings": self.settings, "queues": queues}
        # Rows stay readable after the commit, so that a view can still use what a use case returned.
        with self._turn, Session(self.writer, expire_on_commit=False, info=info) as tx, tx.begin():
            self._check(tx)
            yield tx
        for queue in queues:
            self.prompt(queue)


def settings_of(session: Session) -> Settings:
    settings: Settings = session.info["settings"]
    return settings


def prompt_after_commit(tx: Session, queue: Queue) -> None:
    """A worker prompted any sooner would look, find nothing yet, and go back to sleep."""
    tx.info["queues"].add(queue)
