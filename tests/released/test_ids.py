"""The first release reused ids on SQLite."""

import sqlite3
from contextlib import closing

from monitor.program.core import ids
from tests.support.fixtures import migrated, quiet_service
from tests.support.released import unpack


def test_ids_that_only_the_audit_trail_remembers_are_not_given_out_again(tmp_path):
    entries = [
        ("deleted draft round", "Round X", 70, None),
        ("discarded import", "Import 41", None, None),
        ("added lab", "Lab 099", None, 90),
        ("alert: comment", "Alert 500: Lab 099 is under-staining", None, None),
        ("uploaded cohort", "Import 2024", None, None),
    ]
    with closing(sqlite3.connect(unpack(tmp_path / "stainwatch.db"))) as connection, connection:
        connection.executemany(
            "INSERT INTO audit_entries (at, actor, action, subject, round_id, lab_id) "
            "VALUES ('2026-01-01 00:00:00', 'Someone', ?, ?, ?, ?)",
            entries,
        )
    migrated(data_dir=tmp_path)
    with quiet_service(data_dir=tmp_path).reader.connect() as connection:
        used = ids.last_used(connection)
    assert [used[name] for name in ("rounds", "history_imports", "labs", "alerts")] == [70, 41, 90, 500]
