"""From sending results to the alert showing on an open page in Chromium, and what a page's polls cost.

Run as `python -m benchmarks.live_pages [embedded|production]`. All data are synthetic.
"""

import random
import shutil
import sys
import time
from collections.abc import Sequence

import psutil
from bs4 import BeautifulSoup
from playwright.sync_api import Page, sync_playwright
from sqlalchemy import select
from tabulate import tabulate

from benchmarks.installation import SET_UPS, Installation
from benchmarks.participants import Client, Program, Sheet, spread
from monitor.program.tables.alerts import Alert

ALERTS = 20
POLLS = 200
WHOLE_PAGES = 10
SECONDS_BETWEEN_POLLS = 2


def never_alerted(program: Program, sheets: Sequence[Sheet]) -> list[Sheet]:
    """One sheet each of labs that have no alert, with the markers in turn."""
    alerted = {row.lab_id for row in program.site.rows(select(Alert.lab_id))}
    labs = sorted({sheet.lab for sheet in sheets if program.lab_ids[sheet.lab] not in alerted})
    chosen = []
    for number, lab in enumerate(labs[:ALERTS]):
        own = [sheet for sheet in sheets if sheet.lab == lab]
        chosen.append(own[number % len(own)])
    return chosen


def seconds_to_show(program: Program, page: Page, sheet: Sheet, pause: float) -> float:
    """On an inbox that is filtered to the lab and marker. `pause` varies when the next poll falls."""
    page.goto(f"/staff/alerts?words={sheet.lab}+{sheet.marker}")
    time.sleep(pause)
    alerts = page.locator("tr[data-news]")
    if alerts.count():
        raise SystemExit(f"Lab {sheet.lab} had an alert already.")
    started = time.perf_counter()
    program.api(sheet.lab).submit(sheet.under_stained()).raise_for_status()
    while not alerts.count():  # Playwright's own wait looks only twice a second
        if time.perf_counter() - started > 60:
            raise SystemExit(f"Lab {sheet.lab}'s alert never showed.")
        time.sleep(0.03)
    seconds = time.perf_counter() - started
    program.api(sheet.lab).submit(sheet).raise_for_status()
    program.site.settle()
    return seconds


def time_alerts(program: Program, staff: Client, sheets: Sequence[Sheet]) -> list[float]:
    rng = random.Random(0)
    url = program.site.url
    with sync_playwright() as playwright:
        context = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_context(
            base_url=url
        )
        context.add_cookies([{"name": one.name, "value": one.value, "url": url} for one in staff.cookies])
        page = context.new_page()
        return [seconds_to_show(program, page, one, rng.uniform(0, SECONDS_BETWEEN_POLLS)) for one in sheets]


def cpu_ms(site: Installation, client: Client, path: str, count: int, **headers: str) -> tuple[float, int]:
    """The web process's CPU time for each request, and the status that they all had."""
    web = psutil.Process(site.processes["web"].pid)
    before = sum(web.cpu_times()[:2])
    (status,) = {client.get(path, headers={"X-Background": "1", **headers}).status_code for _ in range(count)}
    return 1000 * (sum(web.cpu_times()[:2]) - before) / count, status


def poll_costs(site: Installation, client: Client, path: str) -> list[float]:
    shown = BeautifulSoup(client.get(path).text, "html.parser").select("#page")[0]["data-pulse"]
    unchanged, status = cpu_ms(site, client, path, POLLS, **{"If-None-Match": f'"{shown}"'})
    if status != 304:
        raise SystemExit(f"{path} changed while it was measured.")
    return [unchanged, cpu_ms(site, client, path, WHOLE_PAGES)[0]]


def measure(set_up: str) -> None:
    with Installation(set_up) as site:
        program = Program(site)
        sheets = program.open_round(filled=True)
        site.start()
        staff = program.browser()
        pages = program.staff_pages(sheets[0])
        names = ("inbox", "alert", "round's results", "lab history")
        rows = [[name, *poll_costs(site, staff, pages[name])] for name in names]
        rows.append(["a lab's results", *poll_costs(site, program.browser(sheets[0].lab), "/lab/results")])
        print(f"{set_up}\n{tabulate(rows, ['Page', 'Unchanged, ms CPU', 'Changed, ms CPU'], floatfmt='.1f')}")
        seconds = time_alerts(program, staff, never_alerted(program, sheets))
        print(f"Submission to visible alert: {spread(seconds)}\n")


if __name__ == "__main__":
    for name in sys.argv[1:] or SET_UPS:
        measure(name)
