"""A log line and a timing for each request, and the program's state as Prometheus metrics."""

import logging
import time
from collections.abc import Iterator

from flask import Flask, Response, current_app, g, request
from prometheus_client import CollectorRegistry, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from monitor.analysis.rules.kinds import Urgency
from monitor.program.alerts import inbox
from monitor.program.core.access import OPERATOR
from monitor.program.operations import status
from web.context import db, is_background, service

log = logging.getLogger(__name__)

UNLOGGED = ("static", "health.alive", "health.ready", "health.metrics")
QUEUE_GAUGES = {
    "pending": ("stainwatch_work_pending", "Work that is waiting or running."),
    "failed": ("stainwatch_work_failed", "Work that was given up on."),
    "oldest_seconds": ("stainwatch_work_oldest_seconds", "Age of the oldest pending work."),
}


class ProgramCollector(Collector):
    """Read from the database, so any web process reports for the workers and the scheduler too."""

    def collect(self) -> Iterator[Metric]:
        state = status.read(service(), db())
        found = state.problems
        problems: dict[str, float] = {problem: problem in found for problem in status.Problem}
        yield _gauge("stainwatch_problem", "1 while the Status page shows this problem.", "problem", problems)
        for field, (name, about) in QUEUE_GAUGES.items():
            yield _gauge(name, about, "queue", {one.queue: getattr(one, field) for one in state.queues})
        tick = state.last_tick.timestamp() if state.last_tick else 0
        yield GaugeMetricFamily("stainwatch_scheduler_tick_timestamp_seconds", "The last poll.", tick)
        counts = inbox.open_counts(db(), OPERATOR)
        alerts: dict[str, float] = {urgency: counts.get(urgency, 0) for urgency in Urgency}
        yield _gauge("stainwatch_alerts_open", "Open alerts for current problems.", "urgency", alerts)


def init_app(app: Flask) -> None:
    registry = app.extensions["metrics"] = CollectorRegistry()
    registry.register(ProgramCollector())
    ProcessCollector(registry=registry)
    labels = ["endpoint", "status"]
    seconds = Histogram("stainwatch_request_seconds", "Server time of requests.", labels, registry=registry)

    @app.before_request
    def start() -> None:
        g.started = time.perf_counter()

    @app.after_request
    def finish(response: Response) -> Response:
        took = time.perf_counter() - g.started
        seconds.labels(request.endpoint or "", response.status_code).observe(took)
        is_routine = is_background() and response.status_code < 500
        if request.endpoint not in UNLOGGED and not is_routine:
            log.info("request", extra=_fields(response, took))
        return response


def registry() -> CollectorRegistry:
    found: CollectorRegistry = current_app.extensions["metrics"]
    return found


def _fields(response: Response, seconds: float) -> dict[str, object]:
    """The endpoint's name and not the address, which can hold a token or a patient's factors."""
    user = getattr(g.get("actor"), "id", None)
    where = {"method": request.method, "endpoint": request.endpoint, "status": response.status_code}
    return where | {"user": user, "seconds": round(seconds, 4)}


def _gauge(name: str, about: str, label: str, values: dict[str, float]) -> Metric:
    gauge = GaugeMetricFamily(name, about, labels=[label])
    for key, value in values.items():
        gauge.add_metric([key], value)
    return gauge
