"""Engines for SQLite and PostgreSQL that behave alike, and the few statements that differ."""

from typing import Any, TypeVar

from sqlalchemy import URL, Connection, Engine, create_engine, event, func, make_url, select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session

from monitor.errors import NotFound
from monitor.program.core import searching
from monitor.program.tables.base import Base

BUSY_SECONDS = 30
# Each side gives up on a vanished machine within a minute. Its locks would otherwise stand for two hours.
KEEPALIVES = {"idle": 30, "interval": 10, "count": 3}
LARGEST_ID = 2**31 - 1

TableRow = TypeVar("TableRow", bound=Base)


def connect(url: str | URL) -> tuple[Engine, Engine]:
    """A reading and a writing engine. A reader's transaction sees one snapshot."""
    # Parameters stay out of error messages, and so out of logs: they can hold patient rows.
    options: dict[str, Any] = {"pool_size": 10, "max_overflow": 20, "hide_parameters": True}
    if make_url(url).get_backend_name() != "sqlite":
        waits = {"connect_timeout": 5} | {f"keepalives_{name}": value for name, value in KEEPALIVES.items()}
        engine = create_engine(url, pool_pre_ping=True, connect_args=waits, **options)
        event.listen(engine, "connect", _prepare_postgresql)
        return engine.execution_options(isolation_level="REPEATABLE READ", postgresql_readonly=True), engine
    engine = create_engine(url, connect_args={"timeout": BUSY_SECONDS}, **options)
    event.listen(engine, "connect", _prepare_sqlite)
    event.listen(engine, "begin", _begin_sqlite)
    return engine, engine.execution_options(writes=True)


def _prepare_postgresql(connection: Any, _record: Any) -> None:
    for name, value in KEEPALIVES.items():
        connection.execute(f"SET tcp_keepalives_{name} = {value}")
    connection.commit()


def _prepare_sqlite(connection: Any, _record: Any) -> None:
    connection.isolation_level = None  # the driver's own BEGIN comes too late to protect a read
    for pragma in ("journal_mode=WAL", "foreign_keys=ON", "synchronous=FULL"):
        connection.execute(f"PRAGMA {pragma}")
    connection.create_function("lower", 1, searching.lower, deterministic=True)


def _begin_sqlite(connection: Connection) -> None:
    # SQLite has no row locks: a writer takes the whole database before it reads anything.
    writes = connection.get_execution_options().get("writes")
    connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")


def upsert(session: Session, table: type[Base]) -> postgresql.Insert | sqlite.Insert:
    """An INSERT that offers `on_conflict_do_update` and `on_conflict_do_nothing`."""
    return sqlite.insert(table) if session.get_bind().dialect.name == "sqlite" else postgresql.insert(table)


def take_turn(tx: Session, scope: str) -> bool:
    """Keep others that name this scope waiting until the commit. False on SQLite, where all writers wait."""
    if tx.get_bind().dialect.name == "sqlite":
        return False
    tx.execute(select(func.pg_advisory_xact_lock(func.hashtextextended(scope, 0))))
    return True


def fetch(
    session: Session, table: type[TableRow], row_id: int, *, lock: bool = False, share: bool = False
) -> TableRow:
    """The row, or NotFound. `lock` keeps other lockers out until commit; `share` admits other sharers."""
    # NO KEY UPDATE, so that rows which merely point at this one can still be inserted.
    mode = {"of": table, "read": share, "key_share": lock} if lock or share else None
    if not 0 < row_id <= LARGEST_ID:
        raise NotFound
    row = session.get(table, row_id, with_for_update=mode, populate_existing=bool(mode))
    if row is None:
        raise NotFound
    return row
