"""What only a refit reads of an analysis gets a column of its own, so that pages need not fetch it."""

import sqlalchemy as sa
from alembic import op

revision = "0037"
down_revision = "0036"


def upgrade() -> None:
    with op.batch_alter_table("analyses") as batch:
        batch.add_column(sa.Column("refit_state", sa.LargeBinary(), nullable=True))
    if op.get_bind().dialect.name == "postgresql":  # it is compressed already
        op.execute("ALTER TABLE analyses ALTER COLUMN refit_state SET STORAGE EXTERNAL")
