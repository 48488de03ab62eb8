"""A letter names its lab and its topic, so that a page can say whether it went."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    with op.batch_alter_table("mail") as batch:
        batch.add_column(sa.Column("lab_id", sa.Integer(), nullable=True))
        batch.add_column(sa.Column("topic", sa.Text(), nullable=True))
        batch.create_foreign_key(op.f("fk_mail_lab_id"), "labs", ["lab_id"], ["id"], ondelete="SET NULL")
        batch.create_index(op.f("ix_mail_topic"), ["topic"])
