"""Check a lone reference lab from now on. The rounds that have opened took it on trust, and still do."""

import sqlalchemy as sa
from alembic import op

revision = "0035"
down_revision = "0034"

rounds = sa.table("rounds", sa.column("id"), sa.column("state"), sa.column("rules", sa.JSON))


def upgrade() -> None:
    connection = op.get_bind()
    opened = sa.select(rounds.c.id, rounds.c.rules).where(rounds.c.state != "draft")
    for round_id, rules in connection.execute(opened).all():
        trusting = rules | {"lone_reference": "trusted"}
        connection.execute(rounds.update().where(rounds.c.id == round_id).values(rules=trusting))
