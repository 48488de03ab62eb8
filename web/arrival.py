"""Note when each request arrived, before anything can keep it waiting."""

from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from monitor.program.core.arrival import Arrival, handling

# A server that queues requests gives their `Arrival` as this header. No client can send it: servers
# put the names of real headers into capitals.
HEADER = "stainwatch.arrival"


def noting_arrival(application: WSGIApplication) -> WSGIApplication:
    def noted(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        with handling(environ.pop(f"HTTP_{HEADER}", None) or Arrival()):
            return application(environ, start_response)

    return noted
