"""Let a cohort be deleted, while the record of whose outcomes were seen stays."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    with op.batch_alter_table("cohorts") as cohorts:
        cohorts.add_column(sa.Column("deleted_at", sa.DateTime(), nullable=True))
