"""Bring a database to this release's schema, or refuse it."""

from collections.abc import Iterator
from contextlib import contextmanager

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, Engine, insert, select

from monitor.errors import InputError
from monitor.intake.presets import PRESETS, STARTING_MARKERS
from monitor.program.core.database import expect_statements, sqlite_file
from monitor.program.tables.rounds import Program, ProgramMarker
from monitor.wording import counted

MIGRATION_LOCK = 0x5741_7443  # any number that all releases agree on
MIGRATION_SECONDS = 3600


def alembic_config(connection: Connection | None = None) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "migrations:.")
    return config


def migrate(engine: Engine) -> None:
    """All of it or none: both databases roll back schema changes."""
    with migrating(engine):
        pass


@contextmanager
def migrating(engine: Engine) -> Iterator[Connection]:
    """The block shares the migration's transaction. SQLite enforces no foreign key there: see `orphans`."""
    with engine.connect() as connection, _foreign_keys_off(connection), connection.begin():
        if connection.dialect.name == "postgresql":
            # A migration takes as long as the data need, and another process's is worth waiting for.
            for limit in ("lock_timeout", "statement_timeout", "idle_in_transaction_session_timeout"):
                connection.exec_driver_sql(f"SET LOCAL {limit} = '{MIGRATION_SECONDS}s'")
            expect_statements(connection, MIGRATION_SECONDS)
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({MIGRATION_LOCK})")
            connection.exec_driver_sql("SET LOCAL lock_timeout = '30s'")
        if not is_current(connection):
            command.upgrade(alembic_config(connection), "head")
            _check_foreign_keys(connection)
        if connection.scalar(select(Program.id)) is None:
            _start_program(connection)
        yield connection


def require_program(engine: Engine) -> None:
    """Of any release. Connecting to an SQLite file that is not there would make one."""
    file = sqlite_file(engine.url)
    if file is None or file.is_file():
        with engine.connect() as connection:
            if MigrationContext.configure(connection).get_current_revision():
                return
    where = f"at {file}" if file else f"in the database {engine.url.database}"
    raise InputError(
        f"There is no Stainwatch program {where}. Check STAINWATCH_DATA_DIR and STAINWATCH_DATABASE_URL. "
        "To start a new program, run `stainwatch migrate`."
    )


def require_current(engine: Engine) -> None:
    with engine.connect() as connection:
        if not is_current(connection):
            raise InputError("The database is not set up for this release. Run `stainwatch migrate` first.")


@contextmanager
def _foreign_keys_off(connection: Connection) -> Iterator[None]:
    """SQLite alters a table by dropping it for a copy, and the drop would cascade to its children's rows."""
    if connection.dialect.name != "sqlite":
        yield
        return
    # Straight to the driver: SQLAlchemy would begin a transaction, and inside one this pragma does nothing.
    driver = connection.connection.dbapi_connection
    assert driver is not None
    driver.cursor().execute("PRAGMA foreign_keys=OFF")
    try:
        yield
    except BaseException:
        connection.invalidate()  # its state is unknown, so the pool replaces it with a freshly set up one
        raise
    driver.cursor().execute("PRAGMA foreign_keys=ON")


def orphans(connection: Connection) -> str:
    """Rows that refer to a missing row, in words. PostgreSQL never lets any in."""
    if connection.dialect.name != "sqlite":
        return ""
    broken = connection.exec_driver_sql(
        'SELECT "table", parent, count(*) FROM pragma_foreign_key_check GROUP BY 1, 2 ORDER BY 1, 2'
    )
    found = [f"{counted(rows, 'row')} of {table} with no row in {parent}" for table, parent, rows in broken]
    return "; ".join(found)


def _check_foreign_keys(connection: Connection) -> None:
    if found := orphans(connection):
        raise InputError(
            f"The upgrade was undone, because it would have left {found}. "
            "Nothing has changed: keep running the earlier release, and report this message."
        )


def is_current(connection: Connection) -> bool:
    scripts = ScriptDirectory.from_config(alembic_config())
    found = MigrationContext.configure(connection).get_current_revision()
    if found and found not in {script.revision for script in scripts.walk_revisions()}:
        raise InputError(
            f"The database (schema {found}) was written by a newer Stainwatch. "
            "Upgrade Stainwatch, or restore a backup made with this release."
        )
    return found == scripts.get_current_head()


def _start_program(connection: Connection) -> None:
    connection.execute(insert(Program))
    markers = [{"name": name, "definition": PRESETS[name]} for name in STARTING_MARKERS]
    connection.execute(insert(ProgramMarker), markers)
