"""Limits of accuracy allow for several cores of one case, so analyses have new columns and are refitted."""

import datetime as dt

import sqlalchemy as sa
from alembic import op

revision = "0034"
down_revision = "0033"

rounds = sa.table("rounds", sa.column("id"), sa.column("state"))
challenges = sa.table("challenges", sa.column("round_id"), sa.column("marker_id"))
analyses = sa.table("analyses", sa.column("marker_id"), sa.column("scope"))
work = sa.table(
    "work",
    *map(sa.column, ("kind", "subject_id", "queue", "requests", "attempts", "progress")),
    sa.column("requested_at", sa.DateTime),
    sa.column("due_at", sa.DateTime),
)


def upgrade() -> None:
    connection = op.get_bind()
    # Those that reports cite stay, and newer ones take their place on the pages.
    connection.execute(analyses.delete().where(analyses.c.scope == "provisional"))
    in_rounds = sa.select(challenges.c.marker_id).join(rounds, rounds.c.id == challenges.c.round_id)
    in_use = in_rounds.where(rounds.c.state != "draft")
    wanted = {("refit", "refits"): in_use, ("snapshot", "background"): sa.select(analyses.c.marker_id)}
    now = dt.datetime.now(dt.UTC).replace(tzinfo=None)
    fresh = {"requests": 1, "attempts": 0, "progress": 0, "requested_at": now, "due_at": now}
    for (kind, queue), markers in wanted.items():
        for marker_id in connection.scalars(markers.distinct()).all():
            connection.execute(work.delete().where(work.c.kind == kind, work.c.subject_id == marker_id))
            connection.execute(work.insert().values(kind=kind, subject_id=marker_id, queue=queue, **fresh))
