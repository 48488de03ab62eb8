"""Engines for SQLite and PostgreSQL that behave alike, and the few statements that differ."""

import math
import time
from contextlib import closing
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import (
    URL,
    ColumnElement,
    Connection,
    Engine,
    create_engine,
    event,
    func,
    make_url,
    select,
    true,
)
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from monitor.errors import InputError, NotFound
from monitor.program.core import searching
from monitor.program.tables.base import Base

# With the default of 4, which suits a spinning disk, PostgreSQL reads every submission to find one round's.
PREFER_INDEXES = "SET LOCAL random_page_cost = 1.1"
BINARY_FORMAT = 1  # of results, in PostgreSQL's protocol
STATEMENT_SECONDS = 90  # beyond its wait for a lock
ANSWER_SECONDS = 5  # for what a sound server answers at once, and beyond a statement's own limit
READER_IDLE_SECONDS = 3600  # `verify` computes inside its snapshot, which keeps no writer waiting
# Each side gives up on a vanished machine within a minute. Its connections would otherwise stand for hours.
KEEPALIVES = {"idle": 30, "interval": 10, "count": 3}
LOG_WAIT_SECONDS = 0.2
LOG_TRIES = 5
IDLE_TOO_LONG = "25P03"
LARGEST_ID = 2**31 - 1

TableRow = TypeVar("TableRow", bound=Base)


def connect(url: str | URL, lock_seconds: float = 30, idle_seconds: float = 25) -> tuple[Engine, Engine]:
    """A reading and a writing engine. A reader's transaction sees one snapshot.

    A connection's execution option `lock_seconds` gives its transaction another limit.
    """
    options: dict[str, Any] = {
        "pool_size": 10,
        "max_overflow": 40,  # more than the site's threads can ask for, at three to a change
        "pool_timeout": lock_seconds,
        "hide_parameters": True,  # from error messages, and so from logs: they can hold patient rows
        "execution_options": {"lock_seconds": lock_seconds, "idle_seconds": idle_seconds},
    }
    if make_url(url).get_backend_name() != "sqlite":
        # Here, so that a command on SQLite does not load the driver.
        from monitor.program.core.postgresql_connection import Connector

        driver: dict[str, int | None] = {f"keepalives_{name}": value for name, value in KEEPALIVES.items()}
        driver["connect_timeout"] = ANSWER_SECONDS
        driver["prepare_threshold"] = None  # behind PgBouncer, the next transaction is in another session
        engine = create_engine(url, pool_pre_ping=True, connect_args=driver, **options)
        connector = Connector(_prepare_postgresql, first_seconds=lock_seconds + ANSWER_SECONDS)
        event.listen(engine, "do_connect", connector.connect)
        event.listen(engine, "checkin", _expect_ping)
        event.listen(engine, "begin", _begin_postgresql)
        event.listen(engine, "before_cursor_execute", _choose_result_format)
        event.listen(engine, "do_executemany", _copy_rows)
        event.listen(engine, "handle_error", _ended_as_outage)
        reader = engine.execution_options(
            isolation_level="REPEATABLE READ", postgresql_readonly=True, idle_seconds=READER_IDLE_SECONDS
        )
        return reader, engine
    engine = create_engine(url, connect_args={"timeout": lock_seconds}, **options)
    event.listen(engine, "connect", _prepare_sqlite)
    event.listen(engine, "begin", _begin_sqlite)
    return engine, engine.execution_options(writes=True)


def sqlite_file(url: URL) -> Path | None:
    return Path(url.database or "") if url.get_backend_name() == "sqlite" else None


def _milliseconds(seconds: float) -> int:
    return max(1, math.ceil(1000 * seconds))  # to PostgreSQL, 0 means for ever


def _expect_ping(connection: Any, _record: Any) -> None:
    """A connection's next use begins with one, so that is where most requests meet a frozen server."""
    if connection is not None:
        connection.answer_seconds = ANSWER_SECONDS


def expect_statements(connection: Connection, longest_seconds: float) -> None:
    """Until the connection goes back to the pool. A sound server ends a statement first, and says why."""
    driver: Any = connection.connection.dbapi_connection
    driver.answer_seconds = longest_seconds + ANSWER_SECONDS


def _prepare_postgresql(connection: Any) -> None:
    if connection.pgconn.parameter_status(b"server_encoding") == b"SQL_ASCII":
        connection.close()
        raise InputError(
            "The database's encoding is SQL_ASCII, and Stainwatch needs UTF8. Make one with "
            "`createdb --encoding=UTF8 --template=template0 NAME`, and name it in STAINWATCH_DATABASE_URL."
        )
    for name, value in KEEPALIVES.items():
        connection.execute(f"SET tcp_keepalives_{name} = {value}")
    connection.commit()


def _begin_postgresql(connection: Connection) -> None:
    """Limits are set in each transaction, because a pooler does not keep a session's."""
    options = connection.get_execution_options()
    statement_seconds = options["lock_seconds"] + STATEMENT_SECONDS
    expect_statements(connection, statement_seconds)
    if options.get("isolation_level") == "AUTOCOMMIT":
        return
    limits = {
        "lock_timeout": options["lock_seconds"],
        "statement_timeout": statement_seconds,
        "idle_in_transaction_session_timeout": options["idle_seconds"],
    }
    settings = [f"SET LOCAL {name} = {_milliseconds(seconds)}" for name, seconds in limits.items()]
    connection.exec_driver_sql("; ".join([*settings, PREFER_INDEXES]))


def _choose_result_format(
    _connection: Connection, cursor: Any, _sql: str, _values: Any, context: Any, _many: bool
) -> None:
    """The execution option `binary` is for megabytes, which take five times as long in hexadecimal."""
    if context is not None and context.execution_options.get("binary"):
        cursor.format = BINARY_FORMAT


def _copy_rows(cursor: Any, _sql: str, rows: list[dict[str, Any]], context: Any) -> bool:
    """The execution option `copy` is for a plain INSERT of many rows. PostgreSQL would plan each anew.

    SQLAlchemy has filled in the defaults and converted the values by now.
    """
    if not context.execution_options.get("copy"):
        return False
    names = list(rows[0])
    columns = ", ".join(map(context.identifier_preparer.quote, names))
    table = context.identifier_preparer.format_table(context.compiled.statement.table)
    with cursor.copy(f"COPY {table} ({columns}) FROM STDIN") as copy:
        for row in rows:
            copy.write_row([row[name] for name in names])
    return True


def _ended_as_outage(context: ExceptionContext) -> None:
    """A session ended for its silence is a lost connection, though the driver calls it an internal error."""
    error = context.original_exception
    if not isinstance(error, context.dialect.loaded_dbapi.InternalError):
        return
    if getattr(error, "sqlstate", None) in (IDLE_TOO_LONG, None):  # through a pooler it has no state
        context.is_disconnect = True
        raise OperationalError(None, None, error, connection_invalidated=True)


def lock_limit(tx: Session) -> ColumnElement[bool]:
    """A condition that always holds. It limits the wait of a statement that is its own transaction."""
    if tx.get_bind().dialect.name == "sqlite":
        return true()
    limit = _milliseconds(tx.connection().get_execution_options()["lock_seconds"])
    return func.set_config("lock_timeout", str(limit), True).is_not(None)


def _prepare_sqlite(connection: Any, _record: Any) -> None:
    connection.isolation_level = None  # the driver's own BEGIN comes too late to protect a read
    # `secure_delete` zeroes freed pages, which would otherwise keep an uploaded scan and its label.
    for pragma in ("journal_mode=WAL", "foreign_keys=ON", "synchronous=FULL", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")
    connection.create_function("lower", 1, searching.lower, deterministic=True)


def _begin_sqlite(connection: Connection) -> None:
    options = connection.get_execution_options()
    connection.connection.cursor().execute(f"PRAGMA busy_timeout = {_milliseconds(options['lock_seconds'])}")
    # SQLite has no row locks: a writer takes the whole database before it reads anything.
    connection.exec_driver_sql("BEGIN IMMEDIATE" if options.get("writes") else "BEGIN")


def empty_log(writer: Engine) -> None:
    """SQLite's log keeps deleted rows until it is written over. Writers wait while it is emptied."""
    if writer.dialect.name != "sqlite":
        return
    with closing(writer.raw_connection()) as connection:
        cursor = connection.cursor()
        cursor.execute(f"PRAGMA busy_timeout = {_milliseconds(LOG_WAIT_SECONDS)}")
        cursor.execute("PRAGMA wal_checkpoint(PASSIVE)")  # most of the copying, which keeps nobody waiting
        for _ in range(LOG_TRIES):
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            is_in_use = cursor.fetchall()[0][0]
            if not is_in_use:
                return
            time.sleep(LOG_WAIT_SECONDS)
    raise TimeoutError("SQLite's log cannot be emptied during a long read, such as a backup.")


def upsert(session: Session, table: type[Base]) -> postgresql.Insert | sqlite.Insert:
    """An INSERT that offers `on_conflict_do_update` and `on_conflict_do_nothing`."""
    return sqlite.insert(table) if session.get_bind().dialect.name == "sqlite" else postgresql.insert(table)


def take_turn(tx: Session, scope: str) -> bool:
    """Keep others that name this scope waiting until the commit. False on SQLite, where all writers wait."""
    if tx.get_bind().dialect.name == "sqlite":
        return False
    tx.execute(select(func.pg_advisory_xact_lock(func.hashtextextended(scope, 0))))
    return True


def require_id(number: int) -> int:
    """For an id from an address. The database would not even compare one that is too large."""
    if not 0 < number <= LARGEST_ID:
        raise NotFound
    return number


def fetch(
    session: Session, table: type[TableRow], row_id: int, *, lock: bool = False, share: bool = False
) -> TableRow:
    """The row, or NotFound. `lock` keeps other lockers out until commit; `share` admits other sharers."""
    # NO KEY UPDATE, so that rows which merely point at this one can still be inserted.
    mode = {"of": table, "read": share, "key_share": lock} if lock or share else None
    row = session.get(table, require_id(row_id), with_for_update=mode, populate_existing=bool(mode))
    if row is None:
        raise NotFound
    return row
