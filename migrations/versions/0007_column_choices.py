"""What each lab said the columns of its own sheets hold."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column(
        "labs", sa.Column("column_choices", sa.JSON(none_as_null=True), nullable=False, server_default="{}")
    )
