"""`stainwatch import` of six million synthetic calls: 1,000 labs, 40 rounds, 3 markers and 50 cores.

Run as `python -m benchmarks.imports`. It uses a new SQLite program, or the empty database that
STAINWATCH_DATABASE_URL names.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.intake import synthetic_results, write_csv


def timed(name: str, folder: Path, *arguments: str) -> None:
    command = [sys.executable, "-m", "stainwatch", "import", *arguments]
    started = time.perf_counter()
    process = subprocess.Popen(
        command, env=os.environ | {"STAINWATCH_DATA_DIR": str(folder / "data")}, stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{name} failed")
    print(
        f"{name}: {time.perf_counter() - started:.0f} s on the clock, "
        f"{usage.ru_utime + usage.ru_stime:.0f} s of its own CPU, {usage.ru_maxrss / 1024:.0f} MB"
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        path = folder / "past_rounds.csv"
        write_csv(synthetic_results(40, 1001, percent=True, markers=3), path)
        timed("import", folder, str(path))
        timed("the same import again", folder, str(path))
        timed("undo", folder, "--undo", "1")


if __name__ == "__main__":
    main()
