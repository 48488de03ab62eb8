"""An id is never given out twice, because the audit trail, mail and bookmarks outlive the row.

Each database keeps a counter per table. These functions carry the counters through migrations and backups.
"""

from collections.abc import Mapping

from sqlalchemy import Connection, Table, event, inspect, text

SEQUENCES = """
    SELECT owner.relname, pg_sequence_last_value(counter.oid)
    FROM pg_class counter
    JOIN pg_depend link ON link.objid = counter.oid AND link.deptype = 'a'
    JOIN pg_class owner ON owner.oid = link.refobjid
    WHERE counter.relkind = 'S' AND pg_table_is_visible(owner.oid)
"""


@event.listens_for(Table, "before_create")
def _count_on_sqlite(table: Table, *_: object, **__: object) -> None:
    """By default SQLite reuses the highest deleted id. Alembic would drop this option at each rebuild."""
    if table.primary_key.columns.keys() == ["id"]:
        table.dialect_options["sqlite"]["autoincrement"] = True


def last_used(connection: Connection) -> dict[str, int]:
    """By table, with those of rows that have since been deleted."""
    if connection.dialect.name == "postgresql":
        counters = connection.exec_driver_sql(SEQUENCES)
    elif "sqlite_sequence" in inspect(connection).get_table_names(sqlite_include_internal=True):
        counters = connection.exec_driver_sql("SELECT name, seq FROM sqlite_sequence")
    else:
        return {}
    return {name: last for name, last in counters if last}


def reserve(connection: Connection, used: Mapping[str, int]) -> None:
    """Raises each table's counter to at least this. Tables that no longer exist are passed over."""
    current = last_used(connection)
    tables = inspect(connection).get_table_names()
    for name, last in used.items():
        if name not in tables or last <= current.get(name, 0):
            continue
        values = {"name": name, "last": last}
        if connection.dialect.name == "postgresql":
            connection.execute(text("SELECT setval(pg_get_serial_sequence(:name, 'id'), :last)"), values)
        else:
            connection.execute(text("DELETE FROM sqlite_sequence WHERE name = :name"), values)
            connection.execute(text("INSERT INTO sqlite_sequence VALUES (:name, :last)"), values)
