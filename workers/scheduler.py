"""APScheduler polls the database. It keeps no jobs of its own, so any number of schedulers can run."""

import datetime as dt

from apscheduler.schedulers.base import BaseScheduler

from monitor.program.core import work
from monitor.program.core.service import Service
from monitor.program.rounds import schedule
from monitor.program.versions import handled


def add_jobs(scheduler: BaseScheduler, service: Service) -> None:
    # Two jobs, so that a broker which hangs the sweep cannot delay a deadline.
    for job in (schedule.tick, _sweep):
        scheduler.add_job(
            job,
            "interval",
            args=[service],
            seconds=service.settings.poll_seconds,
            next_run_time=dt.datetime.now(dt.UTC),
            misfire_grace_time=None,
            coalesce=True,
        )


def _sweep(service: Service) -> None:
    found = work.sweep(service)
    with service.write() as tx:
        schedule.note_run(tx, "sweep", acted=found)
        handled.forget_old(tx)
