"""Why a round was cancelled, who started an import, and slides that several imports hold."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.add_column("rounds", sa.Column("cancellation", sa.Text(), nullable=True))
    op.add_column("history_imports", sa.Column("started_by", sa.Text(), nullable=False, server_default=""))
    _name_starters()
    with op.batch_alter_table("imported_slides") as table:
        table.drop_constraint("pk_imported_slides", type_="primary")
        table.create_primary_key("pk_imported_slides", ["slide_id", "import_id"])


def _name_starters() -> None:
    """`author` is whoever asked for the last step. A number could be reused, so the newest entry counts."""
    imports = sa.table("history_imports", sa.column("id"), sa.column("author"), sa.column("started_by"))
    trail = sa.table(
        "audit_entries", sa.column("id"), sa.column("actor"), sa.column("action"), sa.column("subject")
    )
    subject = sa.literal("Import ") + sa.cast(imports.c.id, sa.Text)
    started = sa.select(trail.c.actor).where(trail.c.action == "started import", trail.c.subject == subject)
    starter = started.order_by(trail.c.id.desc()).limit(1).scalar_subquery()
    op.execute(imports.update().values(started_by=sa.func.coalesce(starter, imports.c.author)))
