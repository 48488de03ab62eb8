"""Keep one open alert for each lab or group and marker, and merge those that there are."""

import datetime as dt
from collections import defaultdict
from collections.abc import Sequence

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

OPEN = sa.text("closed_at IS NULL")
CLOSED_HAS_TIME = "(state IN ('resolved', 'dismissed', 'cleared', 'merged')) = (closed_at IS NOT NULL)"
STATES = ("new", "acknowledged", "awaiting_lab", "answered")  # least advanced first
STANDINGS = ("current", "recovered", "gone")
URGENCIES = ("urgent", "high", "routine")

alerts = sa.table(
    "alerts",
    *map(
        sa.column, ("id", "marker_id", "subject", "lab_id", "kind", "title", "state", "urgency", "standing")
    ),
    *map(sa.column, ("assignee_id", "merged_into_id")),
    sa.column("mailed_at", sa.DateTime),
    sa.column("closed_at", sa.DateTime),
)
flags = sa.table("alert_flags", *map(sa.column, ("id", "alert_id", "round_id", "lab", "cutoff", "rule")))
events = sa.table("alert_events", *map(sa.column, ("alert_id", "kind", "lab_id")))
labs = sa.table("labs", sa.column("id"), sa.column("code"))


def upgrade() -> None:
    op.drop_index("ix_alerts_marker_id_subject_kind", "alerts")
    _add_columns()
    _add_slides()

    its_code = sa.select(labs.c.code).where(labs.c.id == alerts.c.lab_id, alerts.c.id == flags.c.alert_id)
    op.execute(flags.update().values(lab=sa.func.coalesce(its_code.scalar_subquery(), "")))
    its_lab = sa.select(alerts.c.lab_id).where(alerts.c.id == events.c.alert_id).scalar_subquery()
    op.execute(
        events.update().where(events.c.kind.in_(["warning", "request", "answer"])).values(lab_id=its_lab)
    )
    # These titles never rested on a slide that was seen. The next refit says where one does.
    for fault in ("under-staining", "over-staining"):
        title = sa.func.replace(alerts.c.title, f" is {fault} ", f" may be {fault} ")
        op.execute(alerts.update().where(OPEN).values(title=title))

    connection = op.get_bind()
    by_subject = defaultdict(list)
    for alert in connection.execute(sa.select(alerts).where(OPEN).order_by(alerts.c.id)).all():
        by_subject[alert.marker_id, alert.subject].append(alert)
    for same_subject in by_subject.values():
        if len(same_subject) > 1:
            _merge(connection, same_subject)

    if connection.dialect.name == "postgresql":  # it builds no index on a table with checks pending
        op.execute("SET CONSTRAINTS ALL IMMEDIATE")
    op.create_index(
        "ix_alerts_marker_id_subject",
        "alerts",
        ["marker_id", "subject"],
        unique=True,
        sqlite_where=OPEN,
        postgresql_where=OPEN,
    )


def _add_columns() -> None:
    with op.batch_alter_table("alerts") as table:
        table.add_column(sa.Column("summary", sa.Text(), nullable=False, server_default=""))
        table.add_column(sa.Column("merged_into_id", sa.Integer(), nullable=True))
        table.create_foreign_key(
            op.f("fk_alerts_merged_into_id"),
            "alerts",
            ["merged_into_id"],
            ["id"],
            deferrable=True,
            initially="DEFERRED",
        )
        table.create_index(op.f("ix_alerts_merged_into_id"), ["merged_into_id"])
        table.drop_constraint(op.f("ck_alerts_closed_has_time"), type_="check")
        table.create_check_constraint(op.f("ck_alerts_closed_has_time"), CLOSED_HAS_TIME)
    with op.batch_alter_table("alert_flags") as table:
        table.add_column(sa.Column("lab", sa.Text(), nullable=False, server_default=""))
        table.add_column(sa.Column("level", sa.String(32), nullable=False, server_default="act"))
        table.drop_constraint(op.f("uq_alert_flags_alert_id_round_id_cutoff_rule"), type_="unique")
        table.create_unique_constraint(
            op.f("uq_alert_flags_alert_id_round_id_lab_cutoff_rule"),
            ["alert_id", "round_id", "lab", "cutoff", "rule"],
        )
    with op.batch_alter_table("alert_events") as table:
        table.add_column(sa.Column("lab_id", sa.Integer(), nullable=True))
        table.create_foreign_key(
            op.f("fk_alert_events_lab_id"), "labs", ["lab_id"], ["id"], ondelete="CASCADE"
        )
        table.create_index(op.f("ix_alert_events_lab_id"), ["lab_id"])


def _add_slides() -> None:
    """The next refit fills it."""
    parents = {"alert_id": "alerts.id", "round_id": "rounds.id", "lab_id": "labs.id"}
    keys = [
        sa.Column(name, sa.Integer(), sa.ForeignKey(to, name=f"fk_alert_slides_{name}", ondelete="CASCADE"))
        for name, to in parents.items()
    ]
    op.create_table(
        "alert_slides",
        *keys,
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("errors", sa.Integer(), nullable=False),
        sa.Column("major_errors", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint(*parents, name=op.f("pk_alert_slides")),
    )
    op.create_index(op.f("ix_alert_slides_lab_id"), "alert_slides", ["lab_id"])


def _merge(connection: sa.Connection, same_subject: Sequence[sa.Row]) -> None:
    """Into the oldest. Notes stay with the alert that they were written on, and the whole shows them."""
    whole, *parts = same_subject
    gravest = min(same_subject, key=lambda one: (STANDINGS.index(one.standing), URGENCIES.index(one.urgency)))
    by_progress = sorted(same_subject, key=lambda one: STATES.index(one.state), reverse=True)
    values = {
        "kind": gravest.kind,
        "title": gravest.title,
        "urgency": gravest.urgency,
        "standing": gravest.standing,
        "state": by_progress[0].state,
        "assignee_id": next((one.assignee_id for one in by_progress if one.assignee_id), None),
        "mailed_at": max((one.mailed_at for one in same_subject if one.mailed_at), default=None),
    }
    connection.execute(alerts.update().where(alerts.c.id == whole.id).values(values))

    now = dt.datetime.now(dt.UTC).replace(tzinfo=None)
    held = flags.alias("held")
    already_held = sa.exists().where(
        held.c.alert_id == whole.id,
        held.c.round_id == flags.c.round_id,
        held.c.cutoff == flags.c.cutoff,
        held.c.rule == flags.c.rule,
    )
    for part in parts:
        merged = {"state": "merged", "closed_at": now, "merged_into_id": whole.id}
        connection.execute(alerts.update().where(alerts.c.id == part.id).values(merged))
        # A rule that changed its mind about a round has a flag in two alerts. The second stays behind.
        moving = flags.update().where(flags.c.alert_id == part.id, ~already_held)
        connection.execute(moving.values(alert_id=whole.id))
