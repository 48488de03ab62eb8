"""Each alert as it was last published, for staff who belong to a lab. The next refit fills these."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.create_table(
        "published_alerts",
        sa.Column("alert_id", sa.Integer(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("summary", sa.Text(), nullable=False),
        sa.Column("state", sa.String(32), nullable=False),
        sa.Column("urgency", sa.String(32), nullable=False),
        sa.Column("standing", sa.String(32), nullable=False),
        sa.Column("closed_at", sa.DateTime(), nullable=True),
        sa.Column("merged_into_id", sa.Integer(), nullable=True),
        sa.Column("last_event_id", sa.Integer(), nullable=False),
        sa.Column("flags", sa.JSON(), nullable=False),
        _part_of("published_alerts", "alert_id", "alerts.id"),
        sa.PrimaryKeyConstraint("alert_id", name=op.f("pk_published_alerts")),
    )
    op.create_index(op.f("ix_published_alerts_merged_into_id"), "published_alerts", ["merged_into_id"])
    op.create_table(
        "published_alert_slides",
        sa.Column("alert_id", sa.Integer(), nullable=False),
        sa.Column("round_id", sa.Integer(), nullable=False),
        sa.Column("lab_id", sa.Integer(), nullable=False),
        _part_of("published_alert_slides", "alert_id", "published_alerts.alert_id"),
        _part_of("published_alert_slides", "round_id", "rounds.id"),
        _part_of("published_alert_slides", "lab_id", "labs.id"),
        sa.PrimaryKeyConstraint("alert_id", "round_id", "lab_id", name=op.f("pk_published_alert_slides")),
    )


def _part_of(table: str, column: str, target: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint([column], [target], name=op.f(f"fk_{table}_{column}"), ondelete="CASCADE")
