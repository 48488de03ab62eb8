"""Staff's rulings on labs that split, and their answers for single cores."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    choices = sa.Enum("less", "more", "all", "lift", name="splitchoice", native_enum=False, length=32)
    _create_decisions(
        "split_rulings",
        "challenge_id",
        "challenges",
        sa.Column("choice", choices, nullable=False),
        sa.Column("less", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("more", sa.JSON(none_as_null=True), nullable=False),
    )
    _create_decisions(
        "core_answers", "core_id", "cores", sa.Column("answers", sa.JSON(none_as_null=True), nullable=False)
    )


def _create_decisions(table: str, key: str, parent: str, *columns: sa.Column) -> None:
    op.create_table(
        table,
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column(key, sa.Integer(), nullable=False),
        *columns,
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("author_id", sa.Integer(), nullable=True),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint([key], [f"{parent}.id"], name=op.f(f"fk_{table}_{key}"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["author_id"], ["users.id"], name=op.f(f"fk_{table}_author_id")),
        sa.PrimaryKeyConstraint("id", name=op.f(f"pk_{table}")),
    )
    op.create_index(op.f(f"ix_{table}_{key}"), table, [key])
