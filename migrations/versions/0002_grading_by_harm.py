"""Grade by harm from now on, and keep the rounds that have opened as they were graded."""

import datetime as dt

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

AS_FIRST_RELEASED = {"grading": "flat", "voting": "every_lab"}

rounds = sa.table("rounds", sa.column("id"), sa.column("state"), sa.column("rules", sa.JSON))
challenges = sa.table("challenges", sa.column("round_id"), sa.column("marker_id"))
analyses = sa.table("analyses", sa.column("marker_id"), sa.column("scope"))
work = sa.table(
    "work",
    *map(sa.column, ("kind", "subject_id", "queue", "requests", "attempts", "progress")),
    sa.column("requested_at", sa.DateTime),
    sa.column("due_at", sa.DateTime),
)


def upgrade() -> None:
    # Added in place: rebuilding would copy millions of calls. Older ranges go by their midpoints.
    op.add_column("calls", sa.Column("low", sa.Double(), nullable=True))
    op.add_column("calls", sa.Column("high", sa.Double(), nullable=True))
    # Older references count by their level. A draft's are read again when it opens.
    op.add_column("cores", sa.Column("reference_low", sa.Double(), nullable=True))
    op.add_column("cores", sa.Column("reference_high", sa.Double(), nullable=True))

    connection = op.get_bind()
    opened = rounds.c.state != "draft"
    for round_id, rules in connection.execute(sa.select(rounds.c.id, rounds.c.rules).where(opened)).all():
        connection.execute(
            rounds.update().where(rounds.c.id == round_id).values(rules=rules | AS_FIRST_RELEASED)
        )

    # Analyses have new tables. Those that reports cite stay, and newer ones take their place on the pages.
    connection.execute(analyses.delete().where(analyses.c.scope == "provisional"))
    in_use = (
        sa.select(challenges.c.marker_id).join(rounds, rounds.c.id == challenges.c.round_id).where(opened)
    )
    for marker_id in connection.scalars(in_use.distinct()).all():
        _request(connection, "refit", "refits", marker_id)
    for marker_id in connection.scalars(sa.select(analyses.c.marker_id).distinct()).all():
        _request(connection, "snapshot", "background", marker_id)


def _request(connection: sa.Connection, kind: str, queue: str, marker_id: int) -> None:
    now = dt.datetime.now(dt.UTC).replace(tzinfo=None)
    connection.execute(work.delete().where(work.c.kind == kind, work.c.subject_id == marker_id))
    fresh = {"requests": 1, "attempts": 0, "progress": 0, "requested_at": now, "due_at": now}
    connection.execute(work.insert().values(kind=kind, subject_id=marker_id, queue=queue, **fresh))
