"""A program of six million calls: 1,000 labs x 40 rounds x 3 markers x 50 cores.

Run as `python -m benchmarks.scale [embedded|production]`. All data are synthetic.
`benchmarks.alerts` and `benchmarks.pages` take the usual size.
"""

import statistics
import sys
import time
from collections.abc import Sequence

from benchmarks.alerts import put_right, seconds_to_alert, time_alerts, unflagged
from benchmarks.installation import SET_UPS, Finished, Installation
from benchmarks.participants import Program, Sheet, sizes, spread
from monitor.analysis.simulate import Scheme
from tests.support.processes import wait_for_site

LARGE = Scheme(labs=1000, rounds=40, markers=("ER", "PR", "HER2"))
REPEATS = 3


def show(what: str, finished: Finished) -> None:
    print(f"  {what}: {finished.seconds:.1f} s, {finished.megabytes:,.0f} MB")


def time_pages(program: Program, sheet: Sheet) -> None:
    """The first view follows a refit, so it reads the new analysis."""
    staff, own = program.browser(), program.browser(sheet.lab)
    pages = {name: (staff, path) for name, path in program.staff_pages(sheet).items()} | {
        "a lab's round": (own, f"/lab/rounds/{sheet.round_id}"),
        "a lab's entry form": (own, f"/lab/slides/{sheet.slide_id}/results"),
        "a lab's results": (own, "/lab/results"),
    }
    after_refit = {}
    for name, (browser, path) in pages.items():
        browser.seconds_for(path)
        firsts = []
        for _ in range(REPEATS):
            put_right(program, sheet)
            firsts.append(browser.seconds_for(path))
        later = 1000 * statistics.median(browser.seconds_for(path) for _ in range(5))
        after_refit[name] = 1000 * statistics.median(firsts)
        print(f"    page, {name}: {later:,.0f} ms; {after_refit[name]:,.0f} ms after a refit")
    slowest = max(after_refit, key=after_refit.get)
    print(
        f"  first page after a refit of {sheet.marker}: {after_refit[slowest]:,.0f} ms"
        f" for the slowest ({slowest}); the target is 150 ms"
    )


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


def seconds_for_every_marker(program: Program, sheets: Sequence[Sheet]) -> float:
    """Bad results for all markers arrive together. The first time only warms the workers up."""
    each = [unflagged(program, [one for one in sheets if one.marker == name], 1)[0] for name in LARGE.markers]
    seconds = []
    for _ in range(1 + REPEATS):
        seconds.append(seconds_to_alert(program, *each))
        put_right(program, *each)
    return statistics.median(seconds[1:])


def start_second_worker(site: Installation) -> None:
    site.commands["second"] = site.commands["refits"]
    site.start("second")
    site.wait_for_worker("second")


def time_backup(site: Installation) -> None:
    backup = site.folder / "backup"
    show("backup", site.run("backup", backup))
    print(f"  backup file: {backup.stat().st_size / 2**20:,.0f} MB")
    with Installation(site.set_up) as empty:
        show("restore", empty.run("restore", backup))


def measure(set_up: str) -> None:
    print(f"{set_up}: {LARGE.labs:,} labs x {LARGE.rounds} rounds x {len(LARGE.markers)} markers")
    with Installation(set_up) as site:
        program = Program(site, LARGE)
        show(f"import of {LARGE.rounds - 1} rounds", program.imported)
        sheets, started = program.open_round(filled=True), time.perf_counter()
        site.start()
        print(f"  first analyses and snapshots: {time.perf_counter() - started:.0f} s")
        print(f"  submission to alert: {spread(time_alerts(program, sheets, 9))}")
        seconds = seconds_for_every_marker(program, sheets)
        print(f"  three markers sent at once: {seconds:.2f} s to the last alert; the target is 3 s")
        # HER2 has three cut-offs, and so the largest analysis.
        time_pages(program, [one for one in sheets if one.marker == "HER2"][-1])
        print(f"  peak memory: {sizes(site.megabytes())}")
        time_cold_worker(program, sheets)
        if site.production:
            start_second_worker(site)
            print(f"  three markers with two workers: {seconds_for_every_marker(program, sheets):.2f} s")
        time_backup(site)


if __name__ == "__main__":
    for name in sys.argv[1:] or SET_UPS:
        measure(name)
