"""Connections that give up on a frozen PostgreSQL.

Such a server enforces none of its own limits, and its host still acknowledges packets. So libpq's keepalives
and `tcp_user_timeout` never notice, and a request to cancel goes unanswered too.
"""

import math
import time
from collections.abc import Callable
from typing import Any

import psycopg
from psycopg.errors import ConnectionTimeout

from monitor.program.core.arrival import arrived


class ImpatientConnection(psycopg.Connection[Any]):
    answer_seconds: float  # for each answer; `database` sets it to suit what the connection is doing

    def wait(self, gen: Any, *args: Any, timeout: float | None = None, **options: Any) -> Any:
        """Every exchange with the server passes through here, commits and copies too."""
        seconds = self.answer_seconds if timeout is None else timeout
        until = time.monotonic() + seconds
        try:
            return super().wait(gen, *args, timeout=seconds, **options)  # type: ignore[misc]
        except psycopg.OperationalError as error:
            if timeout is not None or time.monotonic() < until:
                raise
            self.close()  # so that SQLAlchemy takes it for lost, and replaces its idle connections too
            raise ConnectionTimeout(f"PostgreSQL has not answered for {seconds:g} s") from error


class Connector:
    """Makes one engine's connections. `prepare` may take `first_seconds`, as a pooler can make it queue."""

    def __init__(self, prepare: Callable[[ImpatientConnection], None], first_seconds: float) -> None:
        self._prepare = prepare
        self._first_seconds = first_seconds
        self._gave_up_at = -math.inf

    def connect(self, _dialect: Any, _record: Any, arguments: Any, options: Any) -> ImpatientConnection:
        """Requests that queued behind a wait that ran out have waited too, and do not each wait again."""
        if arrived().monotonic < self._gave_up_at:
            raise ConnectionTimeout("PostgreSQL did not answer while this request waited")
        try:
            connection = ImpatientConnection.connect(*arguments, **options)
            connection.answer_seconds = self._first_seconds
            self._prepare(connection)
        except ConnectionTimeout:
            self._gave_up_at = time.monotonic()
            raise
        return connection
