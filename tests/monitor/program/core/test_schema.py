import datetime as dt

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text
from sqlalchemy.exc import StatementError

from monitor.analysis.thresholds import Thresholds
from monitor.errors import InputError
from monitor.program.core import schema
from monitor.program.tables.base import Base
from monitor.program.tables.rounds import ProgramMarker, Round


def test_the_migrations_build_exactly_the_tables(any_world):
    with any_world.service.reader.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []


def test_migrating_again_changes_nothing(any_world):
    schema.migrate(any_world.service.writer)
    assert sorted(marker.name for marker in any_world.all(ProgramMarker)) == ["ER", "HER2", "PR"]


def test_a_newer_database_is_refused(any_world):
    with any_world.write() as tx:
        tx.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    for check in (schema.migrate, schema.require_current):
        with pytest.raises(InputError, match="newer Stainwatch"):
            check(any_world.service.writer)


def test_times_come_back_as_the_same_instant_and_naive_ones_are_refused(any_world):
    noon = dt.datetime(2030, 6, 1, 12, tzinfo=dt.timezone(dt.timedelta(hours=2)))
    with any_world.write() as tx:
        tx.add(Round(name="1", thresholds=Thresholds(), deadline=noon))
    assert any_world.one(Round).deadline == dt.datetime(2030, 6, 1, 10, tzinfo=dt.UTC)
    with pytest.raises(StatementError, match="time zone"), any_world.write() as tx:
        tx.add(Round(name="2", thresholds=Thresholds(), deadline=noon.replace(tzinfo=None)))


def test_every_table_that_numbers_its_rows_counts_deleted_ones_too(world):
    with world.read() as session:
        counting = set(
            session.scalars(text("SELECT name FROM sqlite_master WHERE instr(sql, 'AUTOINCREMENT')"))
        )
    numbered = {table.name for table in Base.metadata.sorted_tables if table.autoincrement_column is not None}
    assert {"rounds", "history_imports"} <= numbered <= counting
