"""Publish the last round of a synthetic program.

python -m benchmarks.publishing [LABS [ROUNDS]]             one worker, then verifying and exporting
python -m benchmarks.publishing [LABS [ROUNDS]] --released  one worker, against the released commit
python -m benchmarks.publishing [LABS [ROUNDS]] --workers   one Celery worker against two, on PostgreSQL
"""

import argparse
import os
import resource
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import psutil
from sqlalchemy import func, select

from benchmarks.installation import Installation
from benchmarks.released import print_ratio, released_and_present
from monitor.analysis.simulate import Fault, Scheme, simulate_table
from monitor.program.core import schema
from monitor.program.core.access import OPERATOR
from monitor.program.core.service import Service
from monitor.program.core.settings import Settings
from monitor.program.imports import imports
from monitor.program.operations.exports import export_archive
from monitor.program.publishing import publications, verify
from monitor.program.rounds import rounds
from monitor.program.tables.operations import Queue, Work
from monitor.program.tables.publications import Publication, Report
from monitor.program.tables.rounds import RoundState
from workers import jobs

# Two rounds are published in turn. In the first, workers load their libraries, and the models are fitted
# again without the second.
CASES = ("New workers, with a later round unpublished", "Warm workers")


def closed_program(service: Service, labs: int, count: int) -> int:
    """All rounds but the last are imported. Returns the last one's id."""
    [round_id] = closed_rounds(service, labs, count, closed=1)
    return round_id


def closed_rounds(service: Service, labs: int, count: int, closed: int) -> list[int]:
    """The ids of the last few rounds, which await publication. The others are imported."""
    faults = [Fault("under", ("002",), start=count - 3, change="lot"), Fault("over", ("005",), start=count)]
    schema.migrate(service.writer)
    imports.import_now(service, OPERATOR, [simulate_table(Scheme(labs=labs, rounds=count), faults, seed=4)])
    with service.write() as tx:
        latest = rounds.all_rounds(tx)[-closed:]
        for round_ in latest:
            round_.state, round_.imported, round_.published_at = RoundState.CLOSED, False, None
    for queue in Queue:
        jobs.drain(service, queue)
    return [round_.id for round_ in latest]


@contextmanager
def timed(label: str) -> Iterator[None]:
    cpu, wall, peak = time.process_time(), time.perf_counter(), peak_megabytes()
    yield
    print(
        f"{label}: {time.process_time() - cpu:.1f} s of CPU, {time.perf_counter() - wall:.1f} s elapsed; "
        f"peak memory {peak:.0f} MB before, {peak_megabytes():.0f} MB after"
    )


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def on_one_worker(folder: Path, labs: int, count: int) -> None:
    service = Service(Settings(data_dir=folder, database_url=None), prompt=lambda queue: None)
    round_id = closed_program(service, labs, count)
    with timed(f"Publishing {labs} labs x 2 markers x {count} rounds"):
        with service.write() as tx:
            publications.request_publication(tx, OPERATOR, round_id)
        jobs.drain(service, Queue.BACKGROUND)
    with service.read() as session:
        reports, size = session.execute(select(func.count(), func.avg(func.length(Report.pdf)))).one()
    print(f"{reports} reports, {size / 1000:.0f} kB a PDF")
    with timed("Verifying"):
        print(f"{sum(len(check.differences) for check in verify.verify(service))} differences")
    with timed("Exporting"):
        export_archive(service, OPERATOR)


def cpu_of_publishing(labs: int, count: int) -> float:
    """Read from the benchmark of the tree that this runs in, which knows that tree's modules."""
    import re
    import subprocess
    import sys

    command = [sys.executable, "-m", "benchmarks.publishing", str(labs), str(count)]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return float(re.findall(r"^Publishing .*: ([\d.]+) s of CPU", output, re.MULTILINE)[0])


def compare_workers(labs: int, count: int) -> None:
    one, two = (seconds_with(workers, labs, count) for workers in (1, 2))
    for case in CASES:
        print(f"{case}: two workers are {one[case] / two[case]:.2f}x as fast as one")


def seconds_with(workers: int, labs: int, count: int) -> dict[str, float]:
    """By case. Each arm has a database of its own, with the same rounds and the same settings."""
    print(f"{labs} labs, workers: {workers}")
    with Installation("production") as site:
        round_ids = closed_rounds(site.service, labs, count, closed=len(CASES))
        site.postgres.execute("VACUUM ANALYZE")  # or it tidies up after the import while the clock runs
        site.postgres.execute("CHECKPOINT")
        names = [f"background-{number}" for number in range(workers)]
        site.commands = dict.fromkeys(names, site.commands[Queue.BACKGROUND])
        site.start(*names)
        for name in names:
            site.wait_for_worker(name)
        seconds = {}
        for case, round_id in zip(CASES, round_ids, strict=True):
            seconds[case] = seconds_to_publish(site, round_id, case)
            site.settle(Queue.BACKGROUND)
        print(f"  {sum(len(check.differences) for check in verify.verify(site.service))} differences")
    return seconds


def seconds_to_publish(site: Installation, round_id: int, case: str) -> float:
    """From the request until labs can read their reports."""
    cpu_before, started = cpu_by_process(site), time.perf_counter()
    with site.service.write() as tx:
        publication = publications.request_publication(tx, OPERATOR, round_id)
    problem = select(func.max(Work.error)).scalar_subquery()
    state = select(Publication.published_at, func.coalesce(Publication.halted, problem))
    state = state.where(Publication.id == publication.id)
    published_at = None
    while published_at is None:
        time.sleep(0.1)
        [(published_at, failure)] = site.rows(state)
        if failure:
            raise SystemExit(f"Publishing failed: {failure}")
    seconds = time.perf_counter() - started
    cpu = {name: used - cpu_before[name] for name, used in cpu_by_process(site).items()}
    shares = ", ".join(f"{name} {used:.1f}" for name, used in cpu.items())
    print(f"  {case}: {seconds:.1f} s elapsed, {sum(cpu.values()) / seconds:.2f} cores busy")
    print(f"    Seconds of CPU: {shares}")
    return seconds


def cpu_by_process(site: Installation) -> dict[str, float]:
    """With their children. It shows whether one worker has help from a second core, and whether two idle."""
    used = {"this benchmark": time.process_time()}
    for name, started in {**site.processes, "PostgreSQL": site.postgres.process}.items():
        process = psutil.Process(started.pid)
        used[name] = 0
        for one in (process, *process.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                spent = one.cpu_times()
                used[name] += spent.user + spent.system + spent.children_user + spent.children_system
    return used


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("labs", type=int, nargs="?", default=74)
    parser.add_argument("rounds", type=int, nargs="?", default=13)
    parser.add_argument("--released", action="store_true")
    parser.add_argument("--workers", action="store_true")
    given = parser.parse_args()
    size = given.labs, given.rounds
    if given.released:
        print_ratio(f"CPU to publish {given.labs} labs", *released_and_present(cpu_of_publishing, *size))
    elif given.workers:
        compare_workers(*size)
    else:
        with tempfile.TemporaryDirectory() as scratch:
            on_one_worker(Path(scratch), *size)


if __name__ == "__main__":
    main()
