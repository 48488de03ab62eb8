"""Work that an older release left pending, or that an upgrade asks for."""

import sqlite3
from contextlib import closing
from importlib import import_module

from alembic.migration import MigrationContext
from alembic.operations import Operations
from sqlalchemy import update

from monitor.program.core import schema, work
from monitor.program.rates import analyses
from monitor.program.tables.operations import Queue
from monitor.program.tables.rates import StoredRates
from tests.support.fixtures import quiet_service
from tests.support.rates import fill_with_counts
from tests.support.released import unpack

LEFT = """
    INSERT INTO work (kind, subject_id, queue, requests, requested_at, due_at, attempts, progress)
    VALUES (?, 900, 'background', 1, '2020-01-01 00:00:00', '2020-01-01 00:00:00', 1, 0)
"""


def test_a_pending_cohort_report_moves_to_the_long_queue_and_mail_stays(tmp_path):
    with closing(sqlite3.connect(unpack(tmp_path / "stainwatch.db"))) as connection, connection:
        connection.executemany(LEFT, [("cohort_report",), ("mail",)])
    service = quiet_service(data_dir=tmp_path)
    schema.migrate(service.writer)
    report, letter = work.claim(service, Queue.LONG), work.claim(service, Queue.BACKGROUND)
    service.writer.dispose()
    assert (report.kind, report.subject_id, report.attempts) == ("cohort_report", 900, 2)
    assert (letter.kind, letter.subject_id) == ("mail", 900)


def test_rates_stored_in_an_older_shape_are_refitted(world):
    fill_with_counts(world, months=3, failing_months=0)
    world.settle()
    with world.write() as tx:
        tx.execute(update(StoredRates).values(content=b"an older shape", stamp="older"))
        with Operations.context(MigrationContext.configure(tx.connection())):
            import_module("migrations.versions.0040_refit_rates").upgrade()
    with world.read() as session:
        assert analyses.current(session, 1) is None
    world.settle()
    with world.read() as session:
        assert analyses.current(session, 1).periods["first_month"].nunique() == 3
