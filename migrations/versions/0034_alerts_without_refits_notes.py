"""Staff from a lab are shown none of the refits' notes, so a copy need not say where they end."""

from alembic import op

revision = "0034"
down_revision = "0033"


def upgrade() -> None:
    op.drop_column("published_alerts", "last_event_id")
