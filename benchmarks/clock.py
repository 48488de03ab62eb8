"""A time of day that a benchmark can set back, for itself and its own processes. The machine's is untouched.

Run as a module, this is the `stainwatch` command on that clock.
"""

import mmap
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from stainwatch.cli import main
from tests.support.clock import stepped

STEP_SECONDS = 3600
VARIABLE = "BENCHMARK_CLOCK"  # names a file of one byte, which is 1 while the clock is set back


class Clock:
    def __init__(self, file: Path) -> None:
        with file.open("r+b") as opened:
            self._is_back = mmap.mmap(opened.fileno(), 1)

    def offset(self) -> float:
        return -STEP_SECONDS * self._is_back[0]

    @contextmanager
    def set_back(self) -> Iterator[None]:
        self._is_back[0] = 1
        try:
            with stepped(self.offset):
                yield
        finally:
            self._is_back[0] = 0


if __name__ == "__main__":
    with stepped(Clock(Path(os.environ[VARIABLE])).offset):
        main()
