"""One process's handle on the program: its settings, its transactions and its way to wake a worker."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from copy import copy

from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from monitor.program.core.database import connect
from monitor.program.core.outages import Outage, outage_of
from monitor.program.core.settings import Settings
from monitor.program.core.storage import Storage
from monitor.program.core.waits import Waits, pause_after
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
        self.reader, self.writer = connect(settings.database, settings.lock_seconds, settings.idle_seconds)
        self.storage = Storage(self.writer, settings.poll_seconds)
        self._check: Callable[[Session], None] = lambda tx: None
        self._is_sqlite = self.writer.dialect.name == "sqlite"
        self._waits = Waits(settings.lock_seconds, one_writer=self._is_sqlite)

    def checking(self, check: Callable[[Session], None]) -> "Service":
        """The same service, whose every transaction begins with this check."""
        checked = copy(self)
        checked._check = check
        return checked

    def read(self) -> Session:
        """A session that sees one snapshot of the database. Use it in a `with` block."""
        return ReadSession(self.reader, autoflush=False, info={"settings": self.settings})

    def write(self, *, wait: float = math.inf) -> AbstractContextManager[Session]:
        """One transaction. Workers hear of the work that it left only after it has committed.

        `wait` shortens the wait for a lock, for what can be left out or will be tried again.
        """
        return self._writing(wait)

    @contextmanager
    def write_step(self) -> Iterator[Session]:
        """One of a long run of transactions, between which other writers must get their turn."""
        with self.write() as tx:
            began = time.monotonic()
            yield tx
        if self._is_sqlite:
            time.sleep(pause_after(time.monotonic() - began))

    def write_each(self) -> AbstractContextManager[Session]:
        """On PostgreSQL each statement commits by itself, so a process that freezes holds no lock.

        Give each a `lock_limit`.
        """
        if self._is_sqlite:
            return self._writing(math.inf)
        return self._writing(math.inf, isolation_level="AUTOCOMMIT")

    @contextmanager
    def _writing(self, wait: float, **options: str) -> Iterator[Session]:
        queues: set[Queue] = set()
        info = {"settings": self.settings, "queues": queues}
        # Rows stay readable after the commit, so that a view can still use what a use case returned.
        tx = Session(self.writer, expire_on_commit=False, info=info)
        try:
            with self._waits.turn(wait) as seconds, tx, tx.begin():
                tx.connection(execution_options={"lock_seconds": seconds, **options})
                self._check(tx)
                yield tx
        except OperationalError as error:
            if outage_of(error) == Outage.FULL:
                self.storage.note_refusal()
            raise
        for queue in queues:
            self.storage.note_room()  # only a real change leaves work; a heartbeat needs no new space
            self.prompt(queue)


def settings_of(session: Session) -> Settings:
    settings: Settings = session.info["settings"]
    return settings


def prompt_after_commit(tx: Session, queue: Queue) -> None:
    """A worker prompted any sooner would look, find nothing yet, and go back to sleep."""
    tx.info["queues"].add(queue)
