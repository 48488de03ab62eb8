"""Reading and checking results against a bare pandas read, and the cost of refusing oversized files.

All input is synthetic. Run as `python -m benchmarks.intake`, or with `lab` or `staff` to time only
the costliest files that each can upload.
"""

import io
import resource
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from benchmarks.costly_files import costly_files
from benchmarks.timing import cpu_seconds
from monitor.documents.spreadsheet import render_xlsx
from monitor.errors import InputError
from monitor.intake.expected import Expected, PlacedCore
from monitor.intake.presets import PRESETS
from monitor.intake.results import read_results
from monitor.intake.submission import SubmissionFile
from monitor.sheets.formats import read_sheets
from monitor.sheets.source import BULK_LIMITS, FILE_LIMITS, MB, UPLOAD_LIMITS, Pasted, Upload

MARKERS = ("ER", "PR", "HER2")
CORES = 50
MEMORY_CAP = 2**30
SLIDE = Expected("1", "001", (PRESETS["ER"],), {"ER": [PlacedCore(f"A{n + 1}", 0, n) for n in range(CORES)]})
UPLOADERS = {"lab": UPLOAD_LIMITS, "staff": BULK_LIMITS}


def synthetic_results(rounds: int, labs: int, *, percent: bool = False, markers: int = 2) -> pd.DataFrame:
    """A row per call, with the first lab as the reference."""
    rng = np.random.default_rng(3)
    round_, marker, lab, core = np.indices((rounds, markers, labs, CORES), np.int32).reshape(4, -1)
    truth = rng.integers(0, 4, (rounds, markers, CORES), np.int8)[round_, marker, core]
    grade = np.where((rng.random(len(lab)) < 0.03) & (lab > 0), rng.integers(0, 4, len(lab), np.int8), truth)
    lost = (rng.random(len(lab)) < 0.05) & (lab > 0)
    result = np.where(lost, 6, np.where(marker == 2, grade, 4 + (grade > 0)))
    names = {
        "round": (round_, [str(number + 1) for number in range(rounds)]),
        "marker": (marker, MARKERS),
        "lab": (lab, ["REFERENCE", *(f"{number:04d}" for number in range(1, labs))]),
        "case": (round_ * CORES + core, [f"C{number + 1000}" for number in range(rounds * CORES)]),
        "result": (result, ["0", "1+", "2+", "3+", "N", "P", "U"]),
    }
    frame = pd.DataFrame({name: pd.Categorical.from_codes(*coded) for name, coded in names.items()})
    if percent:
        stained = np.where(grade > 0, rng.integers(1, 101, len(lab)), 0)
        frame["percent"] = np.where(lost | (marker == 2), np.nan, stained)
    return frame


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    options = pyarrow.csv.WriteOptions(quoting_style="none")
    pyarrow.csv.write_csv(pa.Table.from_pandas(frame), path, options)


def compare_with_pandas(path: Path) -> None:
    for name, rounds, labs, percent in (
        ("calls", 20, 500, False),
        ("calls and percentages", 20, 500, True),
        ("calls and percentages", 10, 60, True),
    ):
        frame = synthetic_results(rounds, labs, percent=percent)
        write_csv(frame, path)
        bare = cpu_seconds(lambda: pd.read_csv(path, dtype=str), 5)
        checked = cpu_seconds(lambda: read_results(path), 5)
        print(f"{len(frame):>9,} rows of {name}: {checked:.3f} s against {bare:.3f} s, {checked / bare:.1f}x")
    strings = pd.read_csv(path, dtype={"lab": str})
    print(f"{len(strings):>9,} rows as a DataFrame: {cpu_seconds(lambda: read_results(strings), 9):.3f} s")


def oversized_files(folder: Path) -> Iterator[Path]:
    """Each is past a limit for commands, and so for uploads too."""
    with (folder / "large.csv").open("wb") as file:
        file.truncate(FILE_LIMITS.size + 1)
    (folder / "many-rows.csv").write_bytes(b"a,1\n" * (FILE_LIMITS.rows + 1))
    (folder / "many-columns.csv").write_bytes(b"a," * 2_000_000)
    workbook = zipfile.ZipFile(io.BytesIO(render_xlsx({"Results": pd.DataFrame({"core": ["A1"]})})))
    for name in ("unpacks-large.xlsx", "far-cell.xlsx"):
        with zipfile.ZipFile(folder / name, "w", zipfile.ZIP_DEFLATED) as changed:
            for part in workbook.namelist():
                with changed.open(part, "w") as member:
                    member.write(workbook.read(part).replace(b'r="A2"', b'r="XFD1048576"'))
                    for _ in range(FILE_LIMITS.unpacked // MB if name[0] == "u" and "Strings" in part else 0):
                        member.write(b" " * MB)
    yield from sorted(folder.iterdir())


def refuse(path: Path) -> None:
    """In a process of its own, whose address space is capped."""
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
    for name, limits in (("upload", UPLOAD_LIMITS), ("command", FILE_LIMITS)):
        started = time.process_time()
        try:
            read_results(path, limits=limits)
        except InputError as error:
            print(
                f"{path.name} as {name}: {time.process_time() - started:.3f} s. {str(error).split('. ')[0]}"
            )


def read_costly(who: str, path: Path, name: str) -> None:
    """In a process of its own, whose address space is capped."""
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
    source = Pasted(path.read_text()) if name.startswith("pasted") else Upload(path.name, path.read_bytes())
    outcome = "Read"
    started = time.process_time()
    try:
        if who == "lab":
            SubmissionFile(source, SLIDE).read(["ER"])
        else:
            read_sheets(source, UPLOADERS[who])
    except InputError as error:
        outcome = str(error)[:70].splitlines()[0]
    seconds = time.process_time() - started
    # Not `ru_maxrss`, which starts from the peak of the parent that made the file.
    peak = int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) // 1000
    print(f"{who}, {name}: {seconds:.2f} s, {peak} MB. {outcome}", flush=True)


def time_costly(who: str, path: Path) -> None:
    for name, make in costly_files(UPLOADERS[who]).items():
        source = make()
        path.write_bytes(source.text.encode() if isinstance(source, Pasted) else source.content)
        if subprocess.run(
            [sys.executable, "-m", "benchmarks.intake", who, path, name], check=False
        ).returncode:
            print(f"{who}, {name}: CRASHED", flush=True)


def main() -> None:
    match sys.argv[1:]:
        case [who, path, name]:
            read_costly(who, Path(path), name)
        case [who] if who in UPLOADERS:
            with tempfile.TemporaryDirectory() as folder:
                time_costly(who, Path(folder) / "costly")
        case [path]:
            refuse(Path(path))
        case _:
            time_all()


def time_all() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for path in oversized_files(Path(folder)):
            subprocess.run([sys.executable, "-m", "benchmarks.intake", str(path)], check=True)
        time_costly("lab", Path(folder) / "costly")
        compare_with_pandas(Path(folder) / "results.csv")


if __name__ == "__main__":
    main()
