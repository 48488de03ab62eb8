"""A change to a marker's link that has yet to prove itself, and a fingerprint of each report's patients."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("marker_links", sa.Column("proposed", sa.JSON(none_as_null=True), nullable=True))
    op.add_column("cohort_reports", sa.Column("fingerprint", sa.JSON(none_as_null=True), nullable=True))
