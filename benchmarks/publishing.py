"""Publish the last round of a synthetic program. Run: python -m benchmarks.publishing [LABS [ROUNDS]]"""

import os
import resource
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from sqlalchemy import func, select

from monitor.analysis.simulate import Fault, Scheme, simulate_table
from monitor.program.core import schema
from monitor.program.core.access import OPERATOR
from monitor.program.core.service import Service
from monitor.program.core.settings import Settings
from monitor.program.imports import imports
from monitor.program.operations.exports import export_archive
from monitor.program.publishing import publications, verify
from monitor.program.rounds import rounds
from monitor.program.tables.operations import Queue
from monitor.program.tables.publications import Report
from monitor.program.tables.rounds import RoundState
from workers import jobs


def closed_program(service: Service, labs: int, count: int) -> int:
    """All rounds but the last are imported. Returns the last one's id."""
    faults = [Fault("under", ("002",), start=count - 3, change="lot"), Fault("over", ("005",), start=count)]
    schema.migrate(service.writer)
    imports.import_now(service, OPERATOR, [simulate_table(Scheme(labs=labs, rounds=count), faults, seed=4)])
    with service.write() as tx:
        last = rounds.all_rounds(tx)[-1]
        last.state, last.imported, last.published_at = RoundState.CLOSED, False, None
    for queue in Queue:
        jobs.drain(service, queue)
    return last.id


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


def main(folder: Path, labs: int = 74, count: int = 13) -> None:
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


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), *map(int, sys.argv[1:]))
