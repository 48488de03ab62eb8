"""Why the database refused a transaction that was sound."""

from enum import Enum, auto

from sqlalchemy.exc import DBAPIError, OperationalError


class Outage(Enum):
    BUSY = auto()  # a wait reached its limit, and the transaction was undone
    FULL = auto()  # the disk took no more, and the transaction was undone
    AWAY = auto()  # anything else: if it came during the commit, nobody knows the outcome


POSTGRESQL_STATES = {
    "55P03": Outage.BUSY,  # lock_not_available
    "57014": Outage.BUSY,  # query_canceled, by the limit on a statement
    "40P01": Outage.BUSY,  # deadlock_detected
    "53100": Outage.FULL,  # disk_full
}
SQLITE_ERRORS = {
    "SQLITE_BUSY": Outage.BUSY,
    "SQLITE_FULL": Outage.FULL,
    "SQLITE_IOERR_WRITE": Outage.FULL,  # a quota, or a limit on a file's size
    "SQLITE_IOERR_SHMSIZE": Outage.FULL,
}


def waited_too_long() -> OperationalError:
    """For a wait inside this process, which callers need not tell from one inside the database."""
    return OperationalError(None, None, TimeoutError("database is locked"))


def outage_of(error: DBAPIError) -> Outage:
    if isinstance(error.orig, TimeoutError):
        return Outage.BUSY
    if name := getattr(error.orig, "sqlite_errorname", None):
        return SQLITE_ERRORS.get(name, Outage.AWAY)
    return POSTGRESQL_STATES.get(getattr(error.orig, "sqlstate", ""), Outage.AWAY)
