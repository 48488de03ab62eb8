"""Features whose size is the program's: the usual one has 88 labs, and the large one ten times as many."""

import statistics
from dataclasses import replace
from functools import partial
from itertools import repeat

from sqlalchemy import select

import stainwatch
from benchmarks.alerts import flags_on, put_right, seconds_to_alert, unflagged
from benchmarks.breadth.cells import (
    API,
    COMMAND,
    FACTORS,
    PAGE,
    PYTHON,
    Table,
    as_flags,
    attached,
    checked,
    elapsed,
    saved,
    send_form,
)
from benchmarks.breadth.studies import SMALL
from benchmarks.busy_program import SCHEME
from benchmarks.installation import Installation
from benchmarks.participants import Program, Sheet
from monitor.analysis.simulate import Scheme, simulate_table
from monitor.program.tables.imports import Import, ImportState
from monitor.program.tables.rounds import Round, RoundState
from tests.support.servers import wait_until

FEATURES = ("submit", "analyze", "meta", "import", "export", "publish", "verify", "simulate")
SERVED = {"submit", "analyze", "meta", "import", "export", "publish", "verify"}
COLUMNS = ["round", "marker", "lab", "core", "case", "result", "percent"]


def time_files(table: Table, site: Installation, scheme: Scheme, factor: int) -> None:
    size = {"labs": scheme.labs, "rounds": scheme.rounds, "cores": scheme.cores}
    table.time(
        "simulate", COMMAND, factor, lambda: site.run("simulate", site.folder / "made.csv", *as_flags(size))
    )
    table.time("simulate", PYTHON, factor, lambda: stainwatch.simulate(**size))
    if table.wanted & {"analyze", "meta"}:
        calls = saved(site, "calls", simulate_table(scheme)[COLUMNS])
        one_marker = stainwatch.analyze(simulate_table(replace(scheme, markers=("ER",))))
        counts = one_marker.results[["lab", "round", "tp", "fp", "fn", "tn"]]
        table.time_alone(site, "analyze", factor, calls)
        table.time_alone(site, "meta", factor, saved(site, "counts", counts))


def time_import_page(table: Table, scheme: Scheme, factor: int) -> None:
    """Upload, wait for the preview, confirm, and wait for the calls to be stored."""
    with Installation("embedded") as site:
        program = Program(site, SMALL)
        site.run("import", "--undo", 1)
        site.start()
        browser = program.browser()
        path = saved(site, "past", simulate_table(replace(scheme, rounds=scheme.rounds - 1))[COLUMNS])

        def reach(state: ImportState) -> None:
            wait_until(lambda: site.rows(select(Import.id).filter_by(state=state)), 300)

        def upload_and_confirm() -> None:
            preview = send_form(browser, "/staff/history", attached(path, "files"))
            reach(ImportState.PREVIEWED)
            send_form(browser, preview, confirm="")
            reach(ImportState.IMPORTED)

        table.note("import", PAGE, factor, elapsed(upload_and_confirm))


def seconds_to_alert_by_page(program: Program, sheet: Sheet) -> float:
    """Open the grid, send it, and wait for the alert."""
    browser, bad = program.browser(sheet.lab), sheet.under_stained()
    marker_id = 1 + SCHEME.markers.index(sheet.marker)
    typed = {f"{marker_id}:core:{core}": text for core, text in bad.entries.items()}

    def send() -> None:
        send_form(browser, f"/lab/slides/{sheet.slide_id}/results", step="send", **typed)
        wait_until(lambda: program.site.rows(flags_on(program, sheet)), every=0.01)

    return elapsed(send)


def time_submitting(table: Table, program: Program, sheets: list[Sheet], factor: int) -> None:
    for interface, timer in ((API, seconds_to_alert), (PAGE, seconds_to_alert_by_page)):
        seconds = []
        for sheet in unflagged(program, sheets, 3):
            seconds.append(timer(program, sheet))
            put_right(program, sheet)
        table.note("submit", interface, factor, statistics.median(seconds))


def time_reading(table: Table, program: Program, sheet: Sheet, factor: int) -> None:
    """The site never fits while somebody waits: it shows the stored analysis."""
    browser, api, pages = program.browser(), program.api(), program.staff_pages(sheet)
    histories = (f"/staff/labs/{one}/statistics" for one in program.lab_ids.values())  # none is cached
    for feature, paths, address in (
        ("analyze", repeat(pages["round's results"]), "/markers/1/results"),
        ("meta", histories, "/markers/1/accuracy"),
        ("export", repeat("/staff/export.zip"), "/export.zip"),
    ):
        table.time(feature, PAGE, factor, lambda paths=paths: browser.seconds_for(next(paths)))
        table.time(feature, API, factor, partial(api.seconds_for, address))
    table.time(
        "export", COMMAND, factor, lambda: program.site.run("export", program.site.folder / "out", "--force")
    )


def time_publishing(table: Table, program: Program, round_id: int, factor: int) -> None:
    """The API publishes, and the page then amends, which builds every report again."""
    site, api, browser = program.site, program.api(), program.browser()
    checked(api.post(f"/rounds/{round_id}/close"))
    site.settle()

    def by_api() -> None:
        checked(api.post(f"/rounds/{round_id}/publications", json={}))
        site.settle()

    def by_page() -> None:
        send_form(browser, f"/staff/rounds/{round_id}/publication", reason="Timing an amendment.")
        site.settle()

    table.note("publish", API, factor, elapsed(by_api))
    if not site.rows(select(Round.id).filter_by(id=round_id, state=RoundState.PUBLISHED)):
        raise RuntimeError("The round was not published.")
    table.time("verify", COMMAND, factor, lambda: site.run("verify"))
    table.time("publish", PAGE, factor, by_page)


def time_service(table: Table, site: Installation, scheme: Scheme, factor: int) -> None:
    program = Program(site, scheme)
    if "import" in table.wanted:
        table.note("import", COMMAND, factor, program.imported.seconds)
    if not table.wanted & SERVED - {"import"}:
        return
    sheets = program.open_round(filled=True)
    site.start()
    if "submit" in table.wanted:
        time_submitting(table, program, sheets, factor)
    time_reading(table, program, sheets[-1], factor)
    if table.wanted & {"publish", "verify"}:
        time_publishing(table, program, sheets[0].round_id, factor)


def measure(table: Table) -> None:
    for factor in FACTORS if table.wanted.intersection(FEATURES) else ():
        scheme = replace(SCHEME, labs=SCHEME.labs * factor)
        with Installation("embedded") as site:
            time_files(table, site, scheme, factor)
            if table.wanted & SERVED:
                time_service(table, site, scheme, factor)
        if "import" in table.wanted:
            time_import_page(table, scheme, factor)
