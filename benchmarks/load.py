"""Deadline day: 500 labs send two markers' results within a minute, while staff browse.

Run as `python -m benchmarks.load [embedded|production]`. All data are synthetic.
"""

import html
import random
import re
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import requests

from benchmarks.installation import SET_UPS, Installation
from benchmarks.participants import Client, Program, Sheet, sizes, spread
from monitor.analysis.simulate import Scheme
from monitor.program.tables.operations import Queue

LABS, SECONDS, STAFF = 500, 60, 3
READING_SECONDS = 3  # on average, between one person's pages


class Day:
    def __init__(self, program: Program, sheets: Sequence[Sheet]) -> None:
        self.program, self.sheets = program, sheets
        self.seconds: dict[str, list[float]] = defaultdict(list)
        self.errors: list[str] = []
        self.over = threading.Event()

    def run(self) -> float:
        """Returns the time from the last acknowledgement until every alert is current."""
        by_lab = defaultdict(list)
        for sheet in self.sheets:
            by_lab[sheet.lab].append(sheet)
        clients = {lab: self.program.api(lab) for lab in by_lab}  # each stays connected once it has sent
        browsers = [self.program.browser() for _ in range(STAFF)]
        rng, start = random.Random(0), time.perf_counter() + 1
        arrivals = sorted((start + rng.uniform(0, SECONDS), lab) for lab in by_lab)
        with ThreadPoolExecutor(STAFF) as staff, ThreadPoolExecutor(100) as labs:
            browsing = [staff.submit(self.browse, one, random.Random(n)) for n, one in enumerate(browsers)]
            try:
                sending = [labs.submit(self.send, at, clients[lab], by_lab[lab]) for at, lab in arrivals]
                last = max(one.result() for one in sending)
                self.program.site.settle(Queue.REFITS)
                behind = time.perf_counter() - last
            finally:
                self.over.set()
        for one in browsing:
            one.result()
        return behind

    def send(self, arrival: float, client: Client, sheets: Sequence[Sheet]) -> float:
        """The clock starts when the lab was due to send, so a backlog here counts against the site."""
        time.sleep(max(0, arrival - time.perf_counter()))
        for sheet in sheets:
            try:
                client.submit(sheet).raise_for_status()
            except requests.RequestException as error:
                self.errors.append(str(error))
            self.seconds["acknowledgement"].append(time.perf_counter() - arrival)
            arrival = time.perf_counter()
        return arrival

    def browse(self, browser: Client, rng: random.Random) -> None:
        while not self.over.wait(rng.uniform(0, 2 * READING_SECONDS)):
            pages = self.program.staff_pages(rng.choice(self.sheets))
            try:
                path = rng.choice(list(pages.values()))
                page = self.get(browser, "staff page", path)
                for chart in re.findall(r'src="(\?chart=[^"&]+)', page):
                    self.get(browser, "chart", path + html.unescape(chart))
            except requests.RequestException as error:
                self.errors.append(str(error))

    def get(self, browser: Client, kind: str, path: str) -> str:
        started, answer = time.perf_counter(), browser.get(path)
        self.seconds[kind].append(time.perf_counter() - started)
        answer.raise_for_status()
        return answer.text


def measure(set_up: str) -> None:
    with Installation(set_up) as site:
        program = Program(site, Scheme(labs=LABS, rounds=13))
        day = Day(program, program.open_round())
        site.start()
        behind = day.run()
        print(f"{set_up}: {len(day.errors)} errors", *day.errors[:5], sep="\n  ")
        for kind, seconds in day.seconds.items():
            print(f"  {kind}: {spread(seconds)}")
        print(f"  alerts current {behind:.1f} s after the last acknowledgement")
        print(f"  peak memory: {sizes(site.megabytes())}", flush=True)


if __name__ == "__main__":
    for name in sys.argv[1:] or SET_UPS:
        measure(name)
