"""The usual program, and one of six million calls: 1,000 labs x 40 rounds x 3 markers x 50 cores.

Run as `python -m benchmarks.scale [embedded|production]`. All data are synthetic.
"""

import statistics
import sys
import time
from collections.abc import Sequence

from benchmarks.alerts import put_right, seconds_to_alert, time_alerts, unflagged
from benchmarks.installation import SET_UPS, Finished, Installation
from benchmarks.participants import USUAL, Program, Sheet, sizes, spread
from monitor.analysis.simulate import Scheme
from tests.support.processes import wait_for_site

LARGE = Scheme(labs=1000, rounds=40, markers=("ER", "PR", "HER2"))


def show(what: str, finished: Finished) -> None:
    print(f"  {what}: {finished.seconds:.1f} s, {finished.megabytes:,.0f} MB")


def time_pages(program: Program, sheets: Sequence[Sheet]) -> None:
    """The first view follows a refit, so it reads the new analysis."""
    staff, sheet = program.browser(), sheets[-1]
    own = program.browser(sheet.lab)
    pages = {name: (staff, path) for name, path in program.staff_pages(sheet).items()} | {
        "a lab's round": (own, f"/lab/rounds/{sheet.round_id}"),
        "a lab's entry form": (own, f"/lab/slides/{sheet.slide_id}/results"),
        "a lab's results": (own, "/lab/results"),
    }
    for name, (browser, path) in pages.items():
        browser.seconds_for(path)
        put_right(program, sheet)
        first, *later = (1000 * browser.seconds_for(path) for _ in range(6))
        print(f"  page, {name}: {statistics.median(later):,.0f} ms; {first:,.0f} ms after a refit")


def time_cold_worker(program: Program, sheets: Sequence[Sheet]) -> None:
    site, seconds = program.site, []
    name = "refits" if site.production else "web"
    for sheet in unflagged(program, sheets, 3):
        site.kill(name)
        site.start(name)
        site.wait_for_worker(name)
        wait_for_site(site.url)
        seconds.append(seconds_to_alert(program, sheet))
        put_right(program, sheet)
    print(f"  submission to alert, the first after a restart: {spread(seconds)}")


def time_second_worker(program: Program, sheets: Sequence[Sheet]) -> None:
    """Refits of different markers run side by side, so a lab sends all of its markers."""
    site, seconds = program.site, []
    markers = dict.fromkeys(sheet.marker for sheet in sheets)
    each = [unflagged(program, [one for one in sheets if one.marker == name], 1)[0] for name in markers]
    for workers in (1, 2):
        if workers == 2:
            site.commands["second"] = site.commands["refits"]
            site.start("second")
            site.wait_for_worker("second")
        times = []
        for _ in range(4):
            times.append(seconds_to_alert(program, *each))
            put_right(program, *each)
        seconds.append(statistics.median(times[1:]))
    print(
        f"  alerts for every marker at once: {seconds[0]:.2f} s with one worker, {seconds[1]:.2f} s with two"
    )


def time_backup(site: Installation) -> None:
    backup = site.folder / "backup"
    show("backup", site.run("backup", backup))
    print(f"  backup file: {backup.stat().st_size / 2**20:,.0f} MB")
    with Installation(site.set_up) as empty:
        show("restore", empty.run("restore", backup))


def measure(set_up: str, scheme: Scheme) -> None:
    print(f"{set_up}: {scheme.labs:,} labs x {scheme.rounds} rounds x {len(scheme.markers)} markers")
    with Installation(set_up) as site:
        program = Program(site, scheme)
        show(f"import of {scheme.rounds - 1} rounds", program.imported)
        sheets, started = program.open_round(filled=True), time.perf_counter()
        site.start()
        print(f"  first analyses and snapshots: {time.perf_counter() - started:.0f} s")
        print(f"  submission to alert: {spread(time_alerts(program, sheets, 9))}")
        time_pages(program, sheets)
        print(f"  peak memory: {sizes(site.megabytes())}")
        time_cold_worker(program, sheets)
        if site.production:
            time_second_worker(program, sheets)
        time_backup(site)


if __name__ == "__main__":
    for name in sys.argv[1:] or SET_UPS:
        for size in (USUAL, LARGE):
            measure(name, size)
