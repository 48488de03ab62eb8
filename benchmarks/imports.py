"""`stainwatch import` of the large synthetic program of `benchmarks.scale`, beside the released commit's.

Run as `python -m benchmarks.imports [embedded|production] [ROUNDS]`, for SQLite or PostgreSQL.
Its 39 past rounds hold nearly six million calls.
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from benchmarks.released import PRESENT, RELEASED, print_ratio, released_tree, run_in
from tests.support import processes, servers


def timed(name: str, folder: Path, *arguments: str, tree: Path = PRESENT, **settings: object) -> float:
    command = [sys.executable, "-m", "stainwatch", "import", *arguments]
    environment = processes.environment(data_dir=folder / "data", **settings) | {"PYTHONPATH": str(tree)}
    os.sync()  # or it would wait for what the step before wrote
    started = time.perf_counter()
    process = subprocess.Popen(command, cwd=tree, env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - started
    if status:
        raise SystemExit(f"{name} failed")
    print(
        f"{name}: {seconds:.0f} s on the clock, {usage.ru_utime + usage.ru_stime:.0f} s of its own CPU, "
        f"at most {usage.ru_maxrss * 1024 / 1e6:,.0f} MB",
        flush=True,
    )
    return seconds


def write_past_rounds(path: Path, numbered_path: Path, rounds: int) -> None:
    """Run in a process of its own, since a child's peak memory starts from its parent's."""
    from dataclasses import replace
    from datetime import date

    from benchmarks.intake import write_csv
    from benchmarks.scale import LARGE
    from monitor.analysis.simulate import simulate_table

    calls = simulate_table(replace(LARGE, rounds=rounds, first_date=date(2010, 2, 1)))  # none in the future
    write_csv(calls, path)
    write_csv(calls.assign(record=range(10_000_000, 10_000_000 + len(calls))), numbered_path)


def new_database(set_up: str, stack: ExitStack) -> dict[str, object]:
    """The settings that name it."""
    if set_up == "embedded":
        return {}
    postgres = servers.Postgres(durable=True)
    stack.callback(postgres.remove)
    return {"database_url": postgres.url()}


def main(set_up: str = "embedded", rounds: str = "39") -> None:
    if set_up not in ("embedded", "production"):
        raise SystemExit(__doc__)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        path = folder / "past_rounds.csv"
        numbered_path = folder / "numbered.csv"
        run_in(PRESENT, write_past_rounds, path, numbered_path, int(rounds))
        with ExitStack() as stack, released_tree() as tree:
            database = new_database(set_up, stack)
            released = timed(f"import at {RELEASED}", folder / "released", str(path), tree=tree, **database)
        with ExitStack() as stack:
            database = new_database(set_up, stack)
            present = timed("import", folder, str(path), **database)
            print_ratio("import", released, present)
            timed("the same import again", folder, str(path), **database)
            timed("undo", folder, "--undo", "1", **database)
            timed("import with a record number on every row", folder, str(numbered_path), **database)


if __name__ == "__main__":
    main(*sys.argv[1:])
