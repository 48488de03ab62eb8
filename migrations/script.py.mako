"""${message}"""

# Before you finish, follow these and delete them:
# - Alter a table inside `op.batch_alter_table`. On SQLite that rebuilds it, with its rows, indexes and checks.
# - On SQLite foreign keys are off while this runs, so a DELETE does not cascade. Delete the children
#   yourself: a row left with no parent undoes the whole upgrade.
# - All migrations share one transaction. Never commit, and use no `autocommit_block`.
# - Import nothing from `monitor`, which will change. Name the columns that you need with `sa.table`.
# - Alembic does not detect a changed check constraint, or a partial index's condition. Write those by hand.
# - Never change `reports`, `frozen_panels` or `publications.facts`. They are what was signed.
# - A stored JSON value that lacks a field takes today's default. If a default changes, write the old one in.
# - Run `tests/released`, which takes the first release's data through every migration.

import sqlalchemy as sa
from alembic import op
${imports if imports else ""}
revision = ${repr(up_revision)}
down_revision = ${repr(down_revision)}


def upgrade() -> None:
    ${upgrades if upgrades else "pass"}
