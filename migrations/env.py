"""Run by Alembic, on the connection that `monitor.program.core.schema` hands it."""

from alembic import context

from monitor.program.core import ids
from monitor.program.tables.base import Base

connection = context.config.attributes["connection"]
used_ids = ids.last_used(connection)


def keep_counters(*_: object, **__: object) -> None:
    """SQLite forgets the counter of a table that is rebuilt."""
    ids.reserve(connection, used_ids)
    used_ids.update(ids.last_used(connection))


context.configure(
    connection=connection,
    on_version_apply=keep_counters,
    target_metadata=Base.metadata,
    render_as_batch=True,  # SQLite alters a table by rebuilding it
    transactional_ddl=True,
)
with context.begin_transaction():
    context.run_migrations()
