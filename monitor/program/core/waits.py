"""How long each of a process's writers may wait for a lock."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy.exc import OperationalError

from monitor.program.core.arrival import arrived
from monitor.program.core.outages import Outage, outage_of, waited_too_long

PATIENT_WRITERS = 8  # fewer than the site has threads for changes, so one lock never holds them all
SIGN_IN_SECONDS = 10.0  # on SQLite it has to outlast a large program's refit or publication
BRIEF_SECONDS = 3.0
MOMENT_SECONDS = 0.25  # enough for a lock whose holder is alive
LONGEST_PAUSE_SECONDS = 0.15  # a writer that waits for SQLite looks every 0.1 s
PAUSE_SHARE = 0.25


def pause_after(held_seconds: float) -> float:
    """SQLite keeps no queue, so a process that takes its lock again at once shuts out every other."""
    return min(PAUSE_SHARE * held_seconds, LONGEST_PAUSE_SECONDS)


class Waits:
    def __init__(self, longest: float, *, one_writer: bool) -> None:
        self._longest = longest
        # SQLite makes waiting writers poll with growing sleeps; a lock hands over at once.
        self._only_writer = threading.Lock() if one_writer else None
        self._patient = threading.Semaphore(PATIENT_WRITERS)
        self._ran_out_at: dict[float, float] = {}  # by limit, since a short one says nothing of a long one

    @contextmanager
    def turn(self, at_most: float = math.inf) -> Iterator[float]:
        """Around a transaction. Gives the seconds for which the database may keep it waiting."""
        limit = min(self._longest, at_most)
        turn = self._alone(self._only_writer, limit) if self._only_writer else self._beside_others(limit)
        try:
            with turn as seconds:
                yield seconds
        except OperationalError as error:
            if outage_of(error) == Outage.BUSY:
                self._ran_out_at[limit] = time.monotonic()
            raise

    @contextmanager
    def _alone(self, lock: threading.Lock, limit: float) -> Iterator[float]:
        seconds = self._allowance(limit)
        until = time.monotonic() + seconds
        if not lock.acquire(timeout=seconds):
            raise waited_too_long()
        try:
            yield max(0, until - time.monotonic())
        finally:
            lock.release()

    @contextmanager
    def _beside_others(self, limit: float) -> Iterator[float]:
        if not self._patient.acquire(blocking=False):
            yield self._allowance(limit, at_most=BRIEF_SECONDS)
            return
        try:
            yield self._allowance(limit)
        finally:
            self._patient.release()

    def _allowance(self, limit: float, at_most: float = math.inf) -> float:
        """Time spent queueing behind a wait that ran out counts as waiting. Time spent in a rush does not."""
        since = arrived().monotonic
        seconds = min(limit, at_most)
        if self._ran_out_at.get(limit, -math.inf) < since:
            return seconds
        left = seconds - (time.monotonic() - since)
        return max(left, min(seconds, MOMENT_SECONDS))
