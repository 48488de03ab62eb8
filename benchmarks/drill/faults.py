"""The faults. Each acts on a process that the drill started, and most begin before the last has healed."""

import datetime as dt
import random
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import psutil
import requests
from sqlalchemy import Executable, select

from benchmarks.clock import Clock
from benchmarks.drill.labs import UNAVAILABLE, Labs
from benchmarks.installation import WORKERS
from benchmarks.participants import Program
from monitor.program.core.database import fetch
from monitor.program.rounds import changes, rounds
from monitor.program.tables.base import now
from monitor.program.tables.operations import Queue, ScheduledRun, Work
from monitor.program.tables.rounds import ProgramMarker, Round, RoundState
from tests.support.processes import wait_for_site
from tests.support.servers import MailServer, wait_until
from workers.celery_app import TASKS, create_celery


class Saboteur:
    def __init__(
        self, program: Program, labs: Labs, mail: MailServer, clock: Clock, rng: random.Random
    ) -> None:
        self.program, self.site, self.labs, self.mail, self.rng = program, program.site, labs, mail, rng
        self.clock = clock
        self.problems: list[str] = []  # that a fault's own checks found

    def kill_a_worker_mid_fit(self) -> None:
        self._wait_for_work(Queue.REFITS)
        self._kill("refits")

    def freeze_a_worker_past_its_lease(self) -> None:
        self._wait_for_work(Queue.REFITS)
        with frozen(self.site.processes["refits"]):
            time.sleep(1.2 * self.site.service.settings.lease_seconds)

    def kill_a_worker_mid_mail(self) -> None:
        self._cause_mail()
        self._wait_for_work(Queue.BACKGROUND)
        self._kill("background")

    def kill_the_web_process_mid_request(self) -> None:
        self._wait_for_request()
        self._kill("web")

    def kill_the_scheduler_across_a_deadline(self) -> None:
        self._kill_across_deadline("scheduler")

    def race_submissions_with_a_close(self) -> None:
        """Staff close the round, just as its deadline has the scheduler close it too."""
        self._wait_for_request()
        self.labs.hurry.set()
        self._move_deadline(0.5)
        time.sleep(self.rng.uniform(0.2, 0.7))
        answer = self.program.api().post(f"/rounds/{self.labs.round_id}/close")
        if answer.status_code not in (200, 409, 503):
            self.labs.surprises.append(f"closing: {answer.status_code} {answer.text}")
        self.labs.hurry.clear()
        self._next_round()

    def flush_redis(self) -> None:
        self._wait_for_request()
        self.site.redis.client.flushall()

    def freeze_redis(self) -> None:
        with frozen(self.site.redis.process):
            time.sleep(self.rng.uniform(0.5, 2.5))

    def restart_redis(self) -> None:
        self.site.redis.stop()
        time.sleep(self.rng.uniform(0, 1))
        self.site.redis.start()

    def restart_postgresql(self) -> None:
        """Cleanly, or as a crash that it has to recover from."""
        for queue in WORKERS:  # one that is still starting would exit, and leave the rest to a supervisor
            self.site.wait_for_worker(queue.value)
        self._wait_for_request()
        self.site.postgres.stop(self.rng.choice([signal.SIGINT, signal.SIGQUIT]))
        self.site.postgres.start()

    def deliver_messages_twice(self) -> None:
        """A message says only which queue to look at, so these are copies of every one that was sent."""
        with create_celery(self.site.service.settings) as publisher:
            for queue, task in [*TASKS.items()] * 10:
                publisher.send_task(task, queue=queue.value)

    def fail_the_mail_server(self) -> None:
        """It refuses connections, or else every letter, until a delivery has failed."""
        failed = select(Work.id).filter_by(kind="mail").where(Work.error.is_not(None))
        with self.rng.choice([self.mail.stopped, self.mail.refusing])():
            self._cause_mail()
            self._wait_for(failed)

    def freeze_a_lock_holder(self) -> None:
        """A transaction takes what every submission needs and falls silent, until a lab is turned away."""
        wait_for_site(self.site.url)
        with self.site.service.write() as tx:
            for marker_id in tx.scalars(select(ProgramMarker.id).order_by(ProgramMarker.id)).all():
                changes.touch_marker(tx, marker_id)
            refusals = self.labs.counts[UNAVAILABLE]
            self._require_reading()
            wait_until(lambda: self.labs.counts[UNAVAILABLE] > refusals, 20)

    def fill_the_disk(self) -> None:
        """For the server alone, by a limit on the size of its files."""
        wait_for_site(self.site.url)
        self._require_reading()
        server = psutil.Process(self.site.processes["web"].pid)
        usual, highest = server.rlimit(psutil.RLIMIT_FSIZE)
        refusals = self.labs.counts[UNAVAILABLE]
        server.rlimit(psutil.RLIMIT_FSIZE, (0, highest))
        try:
            wait_until(lambda: self.labs.counts[UNAVAILABLE] > refusals and "disk" in self._problems(), 20)
            self._require_reading()
        finally:
            server.rlimit(psutil.RLIMIT_FSIZE, (usual, highest))

    def set_the_clock_back(self) -> None:
        """By an hour, until a round has closed and the checks have noticed. Then it steps forward again."""
        wait_for_site(self.site.url)
        polled_from_now = (
            select(ScheduledRun.job).where(ScheduledRun.checked_at > now()).filter_by(job="close")
        )
        self._wait_for(polled_from_now)
        with self.clock.set_back():
            with self.site.service.write() as tx:
                tx.get_one(Round, self.labs.round_id).deadline = now()
            self._wait_for_close()
            wait_until(lambda: "clock" in self._problems(), 20)
        self._next_round()

    def kill_the_server_mid_request(self) -> None:
        self.kill_the_web_process_mid_request()

    def kill_the_server_mid_fit(self) -> None:
        self._wait_for_work(Queue.REFITS)
        self._kill("web")

    def kill_the_server_across_a_deadline(self) -> None:
        self._kill_across_deadline("web")

    def _kill(self, name: str) -> None:
        self.site.kill(name)
        self.site.start(name)

    def _kill_across_deadline(self, name: str) -> None:
        self.site.kill(name)
        self._move_deadline(0.3)
        time.sleep(0.3)
        self.site.start(name)
        self._next_round()

    def _problems(self) -> list[str]:
        problems: list[str] = requests.get(f"{self.site.url}/readyz", timeout=20).json().get("problems", [])
        return problems

    def _require_reading(self) -> None:
        answers = [requests.get(self.site.url + path, timeout=20) for path in ("/healthz", "/sign-in")]
        answers.append(self.program.api().get("/rounds"))
        self.labs.surprises += [f"{one.url}: {one.status_code}" for one in answers if not one.ok]

    def _wait_for_close(self) -> None:
        self._wait_for(select(Round.id).filter_by(id=self.labs.round_id, state=RoundState.CLOSED))

    def _next_round(self) -> None:
        self._wait_for_close()
        self.labs.sheets = self.program.open_round()

    def _cause_mail(self) -> None:
        self._move_deadline(self.rng.uniform(1800, 3600))

    def _move_deadline(self, seconds: float) -> None:
        """Every lab is told by mail."""
        with self.site.service.write() as tx:
            # Locked first, or the new deadline could pass during the wait, and be refused.
            opens_at = fetch(tx, Round, self.labs.round_id, lock=True).opens_at
            schedule = rounds.Schedule(now() + dt.timedelta(seconds=seconds), opens_at=opens_at)
            rounds.reschedule(tx, self.program.staff, self.labs.round_id, schedule)

    def _wait_for_work(self, queue: Queue) -> None:
        """Until a worker holds a job that it took from now on."""
        lease = dt.timedelta(seconds=self.site.service.settings.lease_seconds)
        held = select(Work.id).where(Work.queue == queue, Work.leased_until > now() + lease)
        waiting = select(Work.id).where(Work.queue == queue)
        if queue == Queue.REFITS:
            self._wait_for(held)
        else:  # the last letter can go between two looks
            wait_until(lambda: self.site.rows(held) or not self.site.rows(waiting), every=0.01)

    def _wait_for_request(self) -> None:
        wait_for_site(self.site.url)
        wait_until(lambda: self.labs.in_flight, every=0.002)
        time.sleep(self.rng.uniform(0, 0.03))

    def _wait_for(self, query: Executable) -> None:
        wait_until(lambda: self.site.rows(query), every=0.02)


@contextmanager
def frozen(process: Any) -> Iterator[None]:
    process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)


FAULTS: dict[str, list[Callable[[Saboteur], None]]] = {
    "production": [
        Saboteur.kill_a_worker_mid_fit,
        Saboteur.freeze_a_worker_past_its_lease,
        Saboteur.kill_a_worker_mid_mail,
        Saboteur.kill_the_web_process_mid_request,
        Saboteur.kill_the_scheduler_across_a_deadline,
        Saboteur.race_submissions_with_a_close,
        Saboteur.flush_redis,
        Saboteur.freeze_redis,
        Saboteur.restart_redis,
        Saboteur.restart_postgresql,
        Saboteur.deliver_messages_twice,
        Saboteur.freeze_a_lock_holder,
        Saboteur.set_the_clock_back,
        Saboteur.fail_the_mail_server,
    ],
    "embedded": [
        Saboteur.kill_the_server_mid_request,
        Saboteur.kill_the_server_mid_fit,
        Saboteur.kill_the_server_across_a_deadline,
        Saboteur.freeze_a_lock_holder,
        Saboteur.fill_the_disk,
        Saboteur.set_the_clock_back,
        Saboteur.race_submissions_with_a_close,
        Saboteur.fail_the_mail_server,
    ],
}
