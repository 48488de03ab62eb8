"""No id is given out again after its row is deleted, nor one that the audit trail already names."""

import re

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"

NUMBERED_SUBJECTS = {"history_imports": "Import", "alerts": "Alert"}
ID_COLUMNS = {"rounds": "round_id", "labs": "lab_id"}


def upgrade() -> None:
    connection = op.get_bind()
    if connection.dialect.name == "sqlite":
        _add_counters(connection)
    for table, last in _named_in_audit_trail(connection).items():
        _reserve(connection, table, last)


def _add_counters(connection: sa.Connection) -> None:
    inspector = sa.inspect(connection)
    without = "SELECT name FROM sqlite_master WHERE type = 'table' AND instr(sql, 'AUTOINCREMENT') = 0"
    for name in connection.scalars(sa.text(without)).all():
        if inspector.get_pk_constraint(name)["constrained_columns"] == ["id"]:
            with op.batch_alter_table(name, recreate="always", table_kwargs={"sqlite_autoincrement": True}):
                pass


def _named_in_audit_trail(connection: sa.Connection) -> dict[str, int]:
    """The highest id of each table."""
    highest = {}
    for table, column in ID_COLUMNS.items():
        highest[table] = connection.scalar(sa.text(f"SELECT max({column}) FROM audit_entries")) or 0
    for table, word in NUMBERED_SUBJECTS.items():
        # The action is checked too, since a cohort or a person can have such a name.
        query = "SELECT DISTINCT subject FROM audit_entries WHERE action LIKE :action"
        highest[table] = 0
        for subject in connection.scalars(sa.text(query), {"action": f"%{word.lower()}%"}):
            if found := re.match(rf"{word} (\d{{1,9}})(:|$)", subject):
                highest[table] = max(highest[table], int(found[1]))
    return highest


def _reserve(connection: sa.Connection, table: str, last: int) -> None:
    if not last:
        return
    values = {"table": table, "last": last}
    if connection.dialect.name == "postgresql":
        sequence = "pg_get_serial_sequence(:table, 'id')"
        connection.execute(
            sa.text(f"SELECT setval({sequence}, greatest(nextval({sequence}), :last))"), values
        )
        return
    counter = connection.scalar(sa.text("SELECT seq FROM sqlite_sequence WHERE name = :table"), values)
    if last > (counter or 0):
        connection.execute(sa.text("DELETE FROM sqlite_sequence WHERE name = :table"), values)
        connection.execute(sa.text("INSERT INTO sqlite_sequence VALUES (:table, :last)"), values)
