import sqlite3

import pytest
from sqlalchemy import select, text

from monitor.errors import InputError
from monitor.program.accounts import labs
from monitor.program.operations import backups
from monitor.program.tables.base import Base, as_stored
from tests.support.fixtures import quiet_service
from tests.support.publishing import published_round, undrawn  # noqa: F401
from tests.support.world import UNDER


def contents(service):
    with service.reader.connect() as connection:
        return {
            table.name: connection.execute(
                select(as_stored(table)).order_by(*table.primary_key.columns.keys())
            ).all()
            for table in Base.metadata.sorted_tables
        }


@pytest.mark.usefixtures("undrawn")
def test_a_program_moves_from_sqlite_to_postgresql_and_back_unchanged(world, postgres, tmp_path):
    published_round(world, wrong={"002": UNDER})
    with world.write() as tx:  # as an older release left them: without the fields that have defaults
        tx.execute(text("""UPDATE rounds SET rules = '{"pass_mark": 0.9}'"""))
        tx.execute(text("""UPDATE markers SET definition = '{"name": "PR"}' WHERE name = 'PR'"""))
    moved = quiet_service(database_url=postgres.new_database())
    home = quiet_service(data_dir=tmp_path)
    for source, target, file in ((world.service, moved, "first"), (moved, home, "second")):
        assert backups.back_up(source, tmp_path / file) == backups.restore(target, tmp_path / file)
        assert contents(target) == contents(world.service)
    with moved.write() as tx:
        assert labs.add(tx, world.coordinator, "099", "").id == 7
    assert (tmp_path / "first").stat().st_mode & 0o077 == 0


def test_nothing_is_overwritten(world, tmp_path):
    backups.back_up(world.service, file := tmp_path / "backup")
    with pytest.raises(InputError, match="exists already"):
        backups.back_up(world.service, file)
    with pytest.raises(InputError, match="already holds a program"):
        backups.restore(world.service, file)


def test_a_damaged_foreign_or_newer_backup_is_refused(world, tmp_path):
    backups.back_up(world.service, file := tmp_path / "backup")
    whole, empty = file.read_bytes(), quiet_service(data_dir=tmp_path)
    with sqlite3.connect(file) as connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    connection.close()
    with pytest.raises(InputError, match="newer Stainwatch"):
        backups.restore(empty, file)
    for content in (b"", b"lab,result\n" * 50, whole[: len(whole) // 2]):
        file.write_bytes(content)
        with pytest.raises(InputError, match="not a Stainwatch backup"):
            backups.restore(empty, file)
