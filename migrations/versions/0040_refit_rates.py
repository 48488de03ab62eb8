"""Rates analyses have new columns, so each is made again from its counts."""

import datetime as dt
import secrets

import sqlalchemy as sa
from alembic import op

revision = "0040"
down_revision = "0039"

REFIT = "rates_refit"

stored = sa.table(
    "rates_analyses",
    *map(sa.column, ("marker_id", "stamp")),
    sa.column("revision", sa.Integer),
    sa.column("content", sa.LargeBinary),
)
work = sa.table(
    "work",
    *map(sa.column, ("kind", "subject_id", "queue", "requests", "attempts", "progress")),
    sa.column("requested_at", sa.DateTime),
    sa.column("due_at", sa.DateTime),
)


def upgrade() -> None:
    connection = op.get_bind()
    emptied = {"content": b"", "stamp": secrets.token_hex(8), "revision": stored.c.revision + 1}
    connection.execute(stored.update().values(emptied))
    connection.execute(work.delete().where(work.c.kind == REFIT))
    now = dt.datetime.now(dt.UTC).replace(tzinfo=None)
    fresh = {"requests": 1, "attempts": 0, "progress": 0, "requested_at": now, "due_at": now}
    for marker_id in connection.scalars(sa.select(stored.c.marker_id)).all():
        connection.execute(work.insert().values(kind=REFIT, subject_id=marker_id, queue="refits", **fresh))
