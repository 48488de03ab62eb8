"""From sending results to the stored alert, at the usual size, alone and beside a long cohort job.

Run as `python -m benchmarks.alerts [embedded|production]`. All data are synthetic.
"""

import sys
import time
from collections.abc import Sequence

from sqlalchemy import Select, select

from benchmarks.installation import SET_UPS, Installation
from benchmarks.participants import Program, Sheet, sizes, spread
from monitor.program.tables.alerts import Alert, AlertFlag
from monitor.program.tables.operations import Queue, Work
from monitor.program.tables.rounds import ProgramMarker
from monitor.studies.marker_panels.synthetic import synthetic_samples
from tests.support.servers import wait_until

LONGEST_WAIT = 120  # seconds


def flags_on(program: Program, sheet: Sheet) -> Select[int]:
    query = select(AlertFlag.id).join(Alert).join(ProgramMarker).where(ProgramMarker.name == sheet.marker)
    ours = AlertFlag.lab == sheet.lab, AlertFlag.round_id == sheet.round_id
    return query.where(*ours, AlertFlag.gone_at.is_(None))


def unflagged(program: Program, sheets: Sequence[Sheet], count: int) -> list[Sheet]:
    """Spread over the labs and markers."""
    chosen = sheets[:: max(1, len(sheets) // (2 * count))]
    clean = [sheet for sheet in chosen if not program.site.rows(flags_on(program, sheet))]
    return [clean[number * len(clean) // count] for number in range(count)]


def seconds_to_alert(program: Program, *sheets: Sheet) -> float:
    """Sound labs send bad results. The clock runs from the first request to the last stored alert."""
    started = time.perf_counter()
    for sheet in sheets:
        program.api(sheet.lab).submit(sheet.under_stained()).raise_for_status()
    for sheet in sheets:
        while not program.site.rows(flags_on(program, sheet)):
            waited = time.perf_counter() - started
            if waited > LONGEST_WAIT:
                raise TimeoutError(f"No alert came for lab {sheet.lab}.")
            # Asking takes a share of the cores, so a long wait is checked less often.
            time.sleep(max(0.01, waited / 50))
    return time.perf_counter() - started


def put_right(program: Program, *sheets: Sheet) -> None:
    for sheet in sheets:
        program.api(sheet.lab).submit(sheet).raise_for_status()
    program.site.settle(Queue.REFITS)


def time_alerts(program: Program, sheets: Sequence[Sheet], count: int) -> list[float]:
    seconds = []
    for sheet in unflagged(program, sheets, count):
        seconds.append(seconds_to_alert(program, sheet))
        put_right(program, sheet)
    return seconds


def start_long_job(program: Program) -> Select[int]:
    """A marker panel with as many permutations as are allowed. Returns the query that finds it running."""
    staff, samples = program.api(), synthetic_samples(200, 2000, planted=8, effect=1)
    file = {"file": ("synthetic.csv", samples.to_csv(index=False))}
    cohort = staff.post("/cohorts", data={"name": "Synthetic genes"}, files=file).json()
    options = {"outcome": "relapse", "permutations": 9999, "tune": True}
    staff.post(
        f"/cohorts/{cohort['id']}/reports", json={"kind": "selection", "options": options}
    ).raise_for_status()
    running = select(Work.id).where(Work.kind == "cohort_report", Work.progress > 0)
    wait_until(lambda: program.site.rows(running))
    return running


def measure(set_up: str) -> None:
    with Installation(set_up) as site:
        program = Program(site)
        sheets = program.open_round(filled=True)
        site.start()
        print(f"{set_up}: submission to alert: {spread(time_alerts(program, sheets, 60))}")
        print(f"  peak memory: {sizes(site.megabytes())}")
        running = start_long_job(program)
        beside = time_alerts(program, sheets, 20)
        if not site.rows(running):
            raise SystemExit("The cohort job ended before the measurement did.")
        print(f"  beside a cohort job: {spread(beside)}")
        print(f"  peak memory: {sizes(site.megabytes())}")


if __name__ == "__main__":
    for name in sys.argv[1:] or SET_UPS:
        measure(name)
