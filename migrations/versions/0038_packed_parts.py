"""A part is stored compressed, since PostgreSQL parsed and compressed each one only to hand it on.

A publication that was being built starts again, and offers its parts afresh.
"""

import sqlalchemy as sa
from alembic import op

revision = "0038"
down_revision = "0037"


def upgrade() -> None:
    op.execute("DELETE FROM publication_parts")
    with op.batch_alter_table("publication_parts") as table:
        table.drop_column("reports")
        table.add_column(sa.Column("content", sa.LargeBinary(), nullable=False))
