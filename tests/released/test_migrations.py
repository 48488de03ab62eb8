"""Throwaway migrations, run on the first release's data as a later release would run its own."""

import re
import sqlite3
from contextlib import closing

import pytest
from alembic.script import ScriptDirectory

from monitor.errors import InputError
from monitor.program.core import schema
from monitor.program.operations import backups
from monitor.program.tables.base import Base
from tests.support.fixtures import migrated, quiet_service
from tests.support.released import unpack

PARENTS = sorted({key.column.table.name for one in Base.metadata.sorted_tables for key in one.foreign_keys})
PART_ENDS = r"\n|, (?![^()]*\))"  # a column added in place follows its neighbour on the same line
REBUILD = """
    for name in {names}:
        with op.batch_alter_table(name, recreate="always"):
            pass
"""


@pytest.fixture
def next_migration(tmp_path, monkeypatch):
    """Adds a migration after the newest, given the body of its `upgrade`."""
    real_config = schema.alembic_config
    scripts = ScriptDirectory.from_config(real_config())
    folder = tmp_path / "versions"
    folder.mkdir()

    def config(connection=None):
        extended = real_config(connection)
        extended.set_main_option("path_separator", "newline")
        extended.set_main_option("version_locations", f"{scripts.versions}\n{folder}")
        return extended

    def add(body):
        head = f"from alembic import op\nrevision = 'next'\ndown_revision = {scripts.get_current_head()!r}\n"
        (folder / "next.py").write_text(f"{head}def upgrade():{body}")
        monkeypatch.setattr(schema, "alembic_config", config)

    return add


@pytest.fixture
def database(tmp_path):
    """The release's database, brought up to the newest real migration."""
    path = unpack(tmp_path / "stainwatch.db")
    migrated(data_dir=tmp_path)
    return path


def query(path, statement):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute(statement).fetchall()


def contents(path):
    return {name: set(query(path, f"SELECT * FROM {name}")) for name in Base.metadata.tables}


def definitions(path):
    """Each table's and index's SQL as a set of parts: a rebuild reorders constraints, and rewraps lines."""
    found = {}
    for name, sql in query(path, "SELECT name, sql FROM sqlite_master WHERE sql IS NOT NULL"):
        plain = sql.replace('"', "").replace("DEFAULT ('')", "DEFAULT ''").strip()
        found[name] = {part.strip(", \t") for part in re.split(PART_ENDS, plain)}
    return found


def enforces_foreign_keys(service):
    with service.writer.connect() as connection:
        return connection.exec_driver_sql("PRAGMA foreign_keys").scalar() == 1


def test_rebuilding_each_parent_table_loses_no_row(database, next_migration):
    before = contents(database)
    next_migration(REBUILD.format(names=PARENTS))
    service = quiet_service(data_dir=database.parent)
    schema.migrate(service.writer)
    assert {"submissions", "slides", "alerts"} <= set(PARENTS)
    assert query(database, "SELECT * FROM alembic_version") == [("next",)]
    assert contents(database) == before
    assert enforces_foreign_keys(service)


def test_a_restore_that_rebuilds_each_parent_table_loses_no_row(database, next_migration, tmp_path_factory):
    next_migration(REBUILD.format(names=PARENTS))
    folder = tmp_path_factory.mktemp("restored")
    backups.restore(quiet_service(data_dir=folder), unpack(folder / "backup"))
    restored = {name: len(rows) for name, rows in contents(folder / "stainwatch.db").items()}
    assert restored == {name: len(rows) for name, rows in contents(database).items()}


def test_a_rebuilt_table_keeps_its_indexes_constraints_and_counter(database, next_migration):
    before = definitions(database)
    with closing(sqlite3.connect(database)) as connection, connection:  # as if rounds had been deleted
        connection.execute("UPDATE sqlite_sequence SET seq = 99 WHERE name = 'rounds'")
    next_migration(REBUILD.format(names=list(Base.metadata.tables)))
    migrated(data_dir=database.parent)
    assert query(database, "SELECT seq FROM sqlite_sequence WHERE name = 'rounds'") == [(99,)]
    after = definitions(database)
    assert {name: parts ^ after[name] for name, parts in before.items() if parts != after[name]} == {}
    assert after.keys() == before.keys()


def test_the_migrations_leave_the_checks_and_partial_indexes_that_the_tables_declare(
    database, tmp_path_factory
):
    """Alembic's own comparison overlooks both."""
    folder = tmp_path_factory.mktemp("declared")
    Base.metadata.create_all(quiet_service(data_dir=folder).writer)

    def overlooked(path):
        lines = {(name, line) for name, lines in definitions(path).items() for line in lines}
        return {(name, line) for name, line in lines if re.search("CHECK|WHERE|WITHOUT ROWID", line)}

    assert overlooked(database) == overlooked(folder / "stainwatch.db") != set()


@pytest.mark.parametrize(
    ("fault", "error", "told"),
    [
        (
            "op.execute('DELETE FROM submissions WHERE id = 1')",
            InputError,
            "30 rows of calls with no row in sub",
        ),
        ("raise KeyError('a bug')", KeyError, "a bug"),
    ],
)
def test_a_faulty_migration_is_undone_whole(database, next_migration, fault, error, told):
    before = contents(database), definitions(database), query(database, "SELECT * FROM alembic_version")
    next_migration(f"{REBUILD.format(names=['slides'])}    op.drop_table('drafts')\n    {fault}\n")
    service = quiet_service(data_dir=database.parent)
    with pytest.raises(error, match=told):
        schema.migrate(service.writer)
    after = contents(database), definitions(database), query(database, "SELECT * FROM alembic_version")
    assert after == before
    assert enforces_foreign_keys(service)
