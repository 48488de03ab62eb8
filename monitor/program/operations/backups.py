"""Back up and restore. A backup is an SQLite database, whichever database it came from.

So the migrations that upgrade an installation also upgrade an old backup.
"""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import URL, Connection, Engine, LargeBinary, Table, func, inspect, select
from sqlalchemy.exc import DatabaseError

from monitor.errors import InputError
from monitor.program.core import schema
from monitor.program.core.bulk import insert_calls
from monitor.program.core.database import connect
from monitor.program.core.service import Service
from monitor.program.tables.base import Base, as_stored
from monitor.program.tables.submissions import StoredCall

BATCH = 20_000
BATCH_WITH_FILES = 20
NOT_EMPTY = ("users", "labs", "rounds", "cohorts")


def back_up(service: Service, path: Path) -> int:
    """One consistent snapshot, taken while the service runs. The file appears only when it is whole."""
    if path.exists():
        raise InputError(f"{path} exists already. Choose another name.")
    schema.require_current(service.reader)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        partial = Path(folder, "backup")
        with _sqlite(partial) as target:
            schema.migrate(target)
            rows = _copy(service.reader, target)
        partial.chmod(0o600)
        os.replace(partial, path)
    return rows


def restore(service: Service, path: Path) -> int:
    """Into a database that holds no program yet; all of it or none."""
    with (
        tempfile.TemporaryDirectory() as folder,
        _sqlite(shutil.copyfile(path, Path(folder, "backup"))) as source,
    ):
        _check_backup(source, path)
        schema.migrate(source)
        schema.migrate(service.writer)
        return _copy(source, service.writer)


@contextmanager
def _sqlite(path: Path) -> Iterator[Engine]:
    _, engine = connect(URL.create("sqlite", database=str(path)))
    try:
        yield engine
    finally:
        engine.dispose()  # the last connection to close folds the write-ahead log into the file


def _check_backup(source: Engine, path: Path) -> None:
    try:
        with source.connect() as connection:
            sound = connection.exec_driver_sql("PRAGMA quick_check").scalar() == "ok"
            sound = sound and {"alembic_version", "program"} <= set(inspect(connection).get_table_names())
    except DatabaseError:
        sound = False
    if not sound:
        raise InputError(f"{path} is not a Stainwatch backup, or it is damaged.")


def _copy(source: Engine, target: Engine) -> int:
    """Returns the number of rows."""
    tables = Base.metadata.sorted_tables
    with source.connect() as reading, target.begin() as writing:
        if any(writing.scalar(select(select(Base.metadata.tables[name]).exists())) for name in NOT_EMPTY):
            raise InputError("This database already holds a program. Restore into an empty one.")
        for table in reversed(tables):
            writing.execute(table.delete())
        return sum(_copy_table(table, reading, writing) for table in tables)


def _copy_table(table: Table, reading: Connection, writing: Connection) -> int:
    holds_files = any(isinstance(column.type, LargeBinary) for column in table.columns)
    stored = as_stored(table)
    rows = reading.execute(
        select(stored), execution_options={"yield_per": BATCH_WITH_FILES if holds_files else BATCH}
    )
    copied = 0
    for batch in rows.partitions():
        if table is StoredCall.__table__:
            names = enumerate(table.columns.keys())
            insert_calls(writing, {name: [row[place] for row in batch] for place, name in names})
        else:
            writing.execute(stored.insert(), [row._asdict() for row in batch])
        copied += len(batch)
    if writing.dialect.name == "postgresql" and (counter := table.autoincrement_column) is not None:
        sequence = func.pg_get_serial_sequence(table.name, counter.name)
        writing.execute(select(func.setval(sequence, func.coalesce(func.max(counter), 0) + 1, False)))
    return copied
