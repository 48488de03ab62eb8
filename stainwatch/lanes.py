"""Each kind of request has threads of its own, so that changes which wait for a lock hold up no other."""

from enum import Enum, auto
from typing import Any

from waitress.task import ThreadedTaskDispatcher

from monitor.program.core.arrival import Arrival
from monitor.program.core.waits import PATIENT_WRITERS
from web import arrival


class Lane(Enum):
    LIVENESS = auto()
    SIGN_IN = auto()
    READING = auto()
    CHANGING = auto()


THREADS = {Lane.LIVENESS: 1, Lane.SIGN_IN: 2, Lane.READING: 8, Lane.CHANGING: PATIENT_WRITERS + 4}


def lane_of(method: str, path: str) -> Lane:
    if path == "/healthz":
        return Lane.LIVENESS
    if method in ("GET", "HEAD", "OPTIONS"):
        return Lane.READING
    return Lane.SIGN_IN if path.startswith("/sign-in") else Lane.CHANGING


class Lanes:
    """Takes the place of Waitress's one dispatcher, which is handed each request once it is whole."""

    def __init__(self) -> None:
        self._dispatchers = {lane: ThreadedTaskDispatcher() for lane in Lane}
        for lane, dispatcher in self._dispatchers.items():
            dispatcher.set_thread_count(THREADS[lane])

    def add_task(self, channel: Any) -> None:
        request = channel.requests[0]
        request.headers[arrival.HEADER] = Arrival()
        # A request that could not be parsed has no method, and gets its error without reaching the site.
        lane = Lane.READING if request.error else lane_of(request.command.upper(), request.path)
        self._dispatchers[lane].add_task(channel)

    def shutdown(self) -> None:
        for dispatcher in self._dispatchers.values():
            dispatcher.shutdown()
