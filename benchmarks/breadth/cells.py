"""The table being filled, and the ways in that all features share."""

import statistics
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
import requests

import stainwatch
from benchmarks.installation import Installation
from benchmarks.intake import write_csv
from benchmarks.participants import Client
from tests.support.site import fields_of, words

INTERFACES = PAGE, API, COMMAND, PYTHON = "Page", "JSON API", "Command line", "Python"
FACTORS = (1, 10)
REPEATED_UNDER = 1  # seconds


@dataclass
class Table:
    wanted: set[str]
    seconds: dict[tuple[str, str, int], float] = field(default_factory=dict)

    def note(self, feature: str, interface: str, factor: int, seconds: float) -> None:
        self.seconds[feature, interface, factor] = seconds
        print(f"{feature}, {interface}, x{factor}: {seconds:.2f} s", file=sys.stderr)

    def time(self, feature: str, interface: str, factor: int, job: Callable[[], object]) -> None:
        """A quick job gets the median of three runs."""
        if feature in self.wanted:
            runs = [elapsed(job)]
            runs += [elapsed(job) for _ in range(2 if runs[0] < REPEATED_UNDER else 0)]
            self.note(feature, interface, factor, statistics.median(runs))

    def time_alone(
        self, site: Installation, feature: str, factor: int, *paths: Path, **options: object
    ) -> None:
        """The command as a whole process, and the function of the same name once its libraries are loaded."""
        self.time(feature, COMMAND, factor, lambda: site.run(feature, *paths, *as_flags(options)))
        function = getattr(stainwatch, feature)
        self.time(feature, PYTHON, factor, lambda: function(*paths, **options))


def elapsed(job: Callable[[], object]) -> float:
    started = time.perf_counter()
    job()
    return time.perf_counter() - started


def as_flags(options: Mapping[str, object]) -> list[str]:
    values = {name: ",".join(value) if isinstance(value, tuple) else value for name, value in options.items()}
    return [f"--{name.replace('_', '-')}={value}" for name, value in values.items()]


def saved(site: Installation, name: str, frame: pd.DataFrame) -> Path:
    write_csv(frame, path := site.folder / f"{name}.csv")
    return path


def attached(path: Path, field_name: str = "file") -> dict[str, tuple[str, bytes]]:
    return {field_name: (path.name, path.read_bytes())}


def checked(answer: requests.Response) -> requests.Response:
    if not answer.ok:
        raise RuntimeError(f"{answer.url} answered {answer.status_code}: {words(answer)[:1000]}")
    return answer


def send_form(browser: Client, path: str, files: object = None, **typed: object) -> str:
    """Open a page, and send its form with these changes. Returns the path that it leads to."""
    fields = fields_of(checked(browser.get(path)), "form[method=post]") | typed
    return checked(browser.post(path, data=fields, files=files)).url.removeprefix(browser.base)
