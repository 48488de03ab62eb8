"""Staff from a lab are shown none of the refits' notes, so a copy need not say where they end."""

from alembic import op

revision = "0036"
down_revision = "0035"


def upgrade() -> None:
    op.drop_column("published_alerts", "last_event_id")
