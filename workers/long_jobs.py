"""Keep a child process for the long queue while that has work.

There a job shares no interpreter with the site, mail or publishing. Its memory is given back when the child
ends, and a job that exhausts the memory ends only the child. `workers.long_jobs_child` is the other side.
"""

import logging
import math
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, cast

from monitor.program.core import work
from monitor.program.core.service import Service
from monitor.program.tables.operations import Queue
from workers import jobs

log = logging.getLogger(__name__)

NICENESS = 15  # behind the site at 0, and the workers at 10
FIRST_TO_BE_KILLED = "1000"  # when Linux runs out of memory
# The child takes seconds to load its libraries, and scans or patient impacts come one after another.
LINGER_SECONDS = 60.0
LONGEST_PAUSE_SECONDS = 60.0  # between two tries to start it
READY = "ready"  # the child's first line, once it has reached the database


@contextmanager
def running_long_jobs(service: Service) -> Iterator[Callable[[], None]]:
    """Gives a function that says "look now". A job that is cut off at the end is handed back."""
    prompted, stopping = threading.Event(), threading.Event()
    thread = threading.Thread(
        target=_supervise, args=(service, prompted, stopping), name=Queue.LONG.value, daemon=True
    )
    thread.start()
    try:
        yield prompted.set
    finally:
        stopping.set()
        prompted.set()
        thread.join()


def _supervise(service: Service, prompted: threading.Event, stopping: threading.Event) -> None:
    """It looks unprompted too, since the worker passes on no prompt while it publishes."""
    supervisor = Supervisor(service)
    while not stopping.is_set():
        try:
            supervisor.look()
        except Exception:  # the database is away
            log.exception("long jobs could not be started")
        prompted.wait(service.settings.poll_seconds)
        prompted.clear()
    supervisor.stop()


class Supervisor:
    """Starts a child when there is work, and pauses for longer each time that one cannot start."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._child: Child | None = None
        self._pause = 0.0
        self._paused_until = -math.inf

    def look(self) -> None:
        if self._child and not self._child.is_running():
            self._note_end(self._child)
        if time.monotonic() < self._paused_until or not work.is_waiting(self._service, Queue.LONG):
            return
        try:
            self._child = self._child or Child(self._service)
        except (OSError, RuntimeError) as error:  # no room for a process or a thread, or Python has moved
            self._back_off(str(error))
        else:
            self._child.prompt()

    def stop(self) -> None:
        """A child that died by itself keeps its lease, so that the death is counted."""
        if self._child and self._child.is_running():
            self._child.stop()
            jobs.hand_back(self._service, self._child.holder)

    def _note_end(self, child: "Child") -> None:
        self._child = None
        if child.was_ready:
            self._pause = 0
        else:
            self._back_off(f"it ended with code {child.exit_code}. The operator can find more in the log.")

    def _back_off(self, why: str) -> None:
        longer = work.BACKOFF * self._pause or self._service.settings.retry_seconds
        self._pause = min(longer, LONGEST_PAUSE_SECONDS)
        self._paused_until = time.monotonic() + self._pause
        log.error("the process for long jobs could not start", extra={"why": why, "pause": self._pause})
        with self._service.write_each() as tx:
            work.note_not_started(tx, Queue.LONG, why)


class Child:
    """It reads its settings and then prompts, and writes `READY` and then each queue that it left work on."""

    def __init__(self, service: Service) -> None:
        self.holder = work.new_holder()
        self.was_ready = False
        self._is_stopped = False
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "workers.long_jobs_child"],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},  # the same code as ours
            process_group=0,  # Ctrl+C is for the parent, whose end is the child's
        )
        self._input = cast(IO[bytes], self._process.stdin)
        self._output = cast(IO[bytes], self._process.stdout)
        _put_last(self._process.pid)
        # Not as arguments, which anyone could list, nor from the environment, which the demo must not read.
        self._send(pickle.dumps((service.settings, log.getEffectiveLevel(), LINGER_SECONDS, self.holder)))
        self._listener = threading.Thread(target=self._listen, args=(service,), name="child", daemon=True)
        self._listener.start()

    @property
    def exit_code(self) -> int | None:
        return self._process.returncode

    def is_running(self) -> bool:
        return self._listener.is_alive()

    def prompt(self) -> None:
        self._send(b"\n")

    def stop(self) -> None:
        self._is_stopped = True
        self._process.kill()
        self._listener.join()

    def _send(self, message: bytes) -> None:
        with suppress(OSError, ValueError):  # it has just ended, and the next look starts another
            self._input.write(message)

    def _listen(self, service: Service) -> None:
        """An embedded broker is in this process's memory, so the child cannot prompt workers itself."""
        with self._process:
            for line in self._output:
                word = line.decode().strip()
                if word == READY:
                    self.was_ready = True
                elif word in tuple(Queue):  # a library may have printed something as it loaded
                    service.prompt(Queue(word))
        if self.was_ready and self.exit_code and not self._is_stopped:
            log.error("the process for long jobs died", extra={"exit_code": self.exit_code})


def _put_last(pid: int) -> None:
    """For the processor and for memory, as far as the system allows."""
    if hasattr(os, "setpriority"):  # Windows has none
        with suppress(OSError):
            os.setpriority(os.PRIO_PROCESS, pid, NICENESS)
    with suppress(OSError):
        Path(f"/proc/{pid}/oom_score_adj").write_text(FIRST_TO_BE_KILLED)
