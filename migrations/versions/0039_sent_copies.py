"""A copy of what labs typed, for `verify`. The next snapshot makes those of earlier publications."""

import sqlalchemy as sa
from alembic import op

revision = "0039"
down_revision = "0038"


def upgrade() -> None:
    op.add_column("published_challenges", sa.Column("sent", sa.LargeBinary(), nullable=True))
