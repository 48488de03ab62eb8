"""A draft keeps the protocol's fields too."""

import sqlalchemy as sa
from alembic import op

revision = "0033"
down_revision = "0032"


def upgrade() -> None:
    op.add_column("drafts", sa.Column("protocol", sa.JSON(), nullable=False, server_default="{}"))
