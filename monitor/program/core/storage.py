"""Can the database take more? Reading it does not tell, and neither does a small write."""

import logging
import math
import os
import tempfile
import time
from pathlib import Path

from sqlalchemy import Engine
from sqlalchemy.exc import DBAPIError

from monitor.program.core.database import sqlite_file
from monitor.program.core.outages import Outage, outage_of

log = logging.getLogger(__name__)

TRIAL_BYTES = 2**18  # several submissions' worth
REFUSAL_SECONDS = 60  # for which a refused write counts, if nothing shows that there is room again


class Storage:
    """A trial write finds a full disk. Refused writes are remembered, for limits that it cannot see."""

    def __init__(self, writer: Engine, seconds_between_trials: float) -> None:
        self._writer = writer
        self._seconds_between_trials = seconds_between_trials
        self._tried_at = -math.inf
        self._trial_failed = False
        self._refused_at = -math.inf

    def note_refusal(self) -> None:
        self._refused_at = time.monotonic()

    def note_room(self) -> None:
        self._refused_at = -math.inf

    def is_full(self) -> bool:
        if time.monotonic() - self._tried_at >= self._seconds_between_trials:
            failed = not self._takes_trial()
            if self._trial_failed and not failed:
                self.note_room()
            self._trial_failed = failed
            self._tried_at = time.monotonic()
        return self._trial_failed or time.monotonic() - self._refused_at < REFUSAL_SECONDS

    def _takes_trial(self) -> bool:
        """It needs no lock that a stuck process could hold, and leaves nothing behind."""
        try:
            if file := sqlite_file(self._writer.url):
                _write_beside(file)
            else:
                _write_temporary_table(self._writer)
        except OSError as error:
            log.error("the data folder refused a trial write", exc_info=error)
            return False
        except DBAPIError as error:
            log.error("the database refused a trial write", exc_info=error)
            return outage_of(error) == Outage.BUSY
        return True


def _write_beside(database: Path) -> None:
    with tempfile.TemporaryFile(dir=database.parent) as file:
        file.write(os.urandom(TRIAL_BYTES))  # random, since some file systems compress


def _write_temporary_table(writer: Engine) -> None:
    """A new table needs new blocks, where one of ours might have room left in its own."""
    rows = TRIAL_BYTES // 64
    with writer.connect() as connection:  # never committed
        connection.exec_driver_sql(
            f"CREATE TEMPORARY TABLE trial AS SELECT gen_random_uuid() a, gen_random_uuid() b "
            f"FROM generate_series(1, {rows})"
        )
