"""Labs that keep correcting their results, and keep their own record of every answer."""

import itertools
import random
import re
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace

import requests

from benchmarks.participants import Client, Program, Sheet
from monitor.program.tables.base import now
from tests.support.servers import wait_until

SENDERS = 4
PATIENCE_SECONDS = 90
UNAVAILABLE = "answers of 503"
TOO_LATE = re.compile("deadline has passed|is (being )?published")


class Labs:
    """A slide has one sender, so the last acknowledged sheet for it is the one that has to count."""

    def __init__(self, program: Program, sheets: Sequence[Sheet], seed: int, pause_seconds: float) -> None:
        self.program, self.sheets, self.seed = program, sheets, seed
        self.pause_seconds = pause_seconds  # on average, between one sender's submissions
        self.acknowledged: dict[str, Sheet] = {}  # by idempotency key, oldest first
        self.refused: dict[str, Sheet] = {}
        self.surprises: list[str] = []
        self.counts: Counter[str] = Counter()
        self.started_at = now()
        self.in_flight: set[str] = set()
        self.hurry, self._stop = threading.Event(), threading.Event()

    @property
    def round_id(self) -> int:
        return self.sheets[0].round_id

    @contextmanager
    def submitting(self) -> Iterator[None]:
        with ThreadPoolExecutor(SENDERS) as pool:
            senders = [pool.submit(self._keep_sending, number) for number in range(SENDERS)]
            try:
                yield
            finally:
                self._stop.set()
        for sender in senders:
            sender.result()

    def wait_for(self, acknowledged: int) -> None:
        self.hurry.set()
        wait_until(lambda: len(self.acknowledged) >= acknowledged, 300, every=0.01)
        self.hurry.clear()

    def _keep_sending(self, sender: int) -> None:
        rng = random.Random(f"{self.seed} {sender}")
        clients = {lab: self.program.api(lab) for lab in self.program.lab_ids}
        for number in itertools.count():
            self.hurry.wait(rng.uniform(0, 2 * self.pause_seconds))
            if self._stop.is_set():
                return
            sheet = _corrected(rng.choice(self.sheets[sender::SENDERS]), rng)
            self._send(clients[sheet.lab], sheet, f"{sender}-{number}")

    def _send(self, client: Client, sheet: Sheet, key: str) -> None:
        """Try under one key until the answer is yes or no."""
        give_up = time.monotonic() + PATIENCE_SECONDS
        while (answer := self._attempt(client, sheet, key)) is None and time.monotonic() < give_up:
            self.counts["retries by labs"] += 1
            time.sleep(0.2)
        if answer is not None and answer.status_code == 201:
            self.acknowledged[key] = sheet
        elif answer is not None and answer.status_code == 409 and TOO_LATE.search(answer.text):
            self.refused[key] = sheet
            self.counts["submissions refused as late"] += 1
        else:
            self.surprises.append("no answer" if answer is None else f"{answer.status_code} {answer.text}")

    def _attempt(self, client: Client, sheet: Sheet, key: str) -> requests.Response | None:
        self.in_flight.add(key)
        try:
            answer = client.submit(sheet, key)
        except requests.RequestException:
            return None
        finally:
            self.in_flight.discard(key)
        if answer.status_code == 503:
            self.counts[UNAVAILABLE] += 1
            return None
        return answer


def _corrected(sheet: Sheet, rng: random.Random) -> Sheet:
    """Every version differs, and one in ten is bad enough to raise an alert."""
    sheet = sheet.under_stained() if rng.random() < 0.1 else sheet
    changed = {core: f"{rng.randint(1, 100)}%" for core in rng.sample(sorted(sheet.entries), 1)}
    return replace(sheet, entries={**sheet.entries, **changed})
