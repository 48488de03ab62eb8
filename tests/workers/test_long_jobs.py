"""The child process for long jobs, as a real one. `World.settle` does the same work in the test's own."""

import datetime as dt
import os
import sys
from types import SimpleNamespace

import psutil
import pytest
from click.testing import CliRunner
from sqlalchemy import update

from monitor.analysis.simulate import Scheme, simulate_table
from monitor.program.cohorts import cohort_reports
from monitor.program.core import work
from monitor.program.imports import imports
from monitor.program.tables.base import now
from monitor.program.tables.imports import Import, ImportState
from monitor.program.tables.operations import Queue, Work
from monitor.sheets.source import Upload
from stainwatch.cli import main
from tests.support import cohorts, processes
from tests.support.servers import wait_until
from tests.support.site import words
from workers import jobs, long_jobs


@pytest.fixture
def settings_overrides():
    return {"poll_seconds": 0.1, "retry_seconds": 0.1}


def children():
    def is_ours(process):
        try:
            return "workers.long_jobs_child" in process.cmdline()
        except psutil.Error:
            return False

    return [process for process in psutil.Process().children() if is_ours(process)]


def test_a_killed_child_is_replaced_and_the_next_imports_prompts_the_workers_and_ends(
    world, monkeypatch, caplog
):
    table = simulate_table(Scheme(labs=5, rounds=1), [], seed=1).to_csv(index=False)
    batch = world.do(imports.upload, world.coordinator, [Upload("synthetic.csv", table.encode())])
    world.settle()
    world.do(imports.confirm, world.coordinator, batch.id)
    prompts = []
    world.service.prompt = prompts.append
    monkeypatch.setattr(long_jobs, "LINGER_SECONDS", 0.1)

    with long_jobs.running_long_jobs(world.service):
        (first,) = wait_until(children)
        wait_until(lambda: first.nice() >= long_jobs.NICENESS)
        first.kill()
        wait_until(lambda: world.all(Import, state=ImportState.IMPORTED), 120)
        wait_until(lambda: not children())
    assert {Queue.REFITS, Queue.BACKGROUND} <= set(prompts)
    assert world.all(Work, queue=Queue.LONG) == []
    (logged,) = [record for record in caplog.records if record.levelname == "ERROR"]
    assert "code -9" in logged.why


def test_a_child_ends_when_its_parents_pipe_closes(world):
    """As the system closes it for a parent that was killed."""
    child = long_jobs.Child(world.service)
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), child._input.fileno())
    wait_until(lambda: not child.is_running(), long_jobs.LINGER_SECONDS - 10)
    assert child._process.returncode == 0


def test_a_worker_that_is_stopped_hands_back_its_long_job(world, redis_server, tmp_path):
    """Both processes get the signal, as under systemd."""
    cohorts.request(world, cohorts.upload(world))
    env = processes.environment(database_url=world.service.settings.database, broker_url=redis_server.url)
    with processes.start(["worker", "--queue", "background"], env, tmp_path / "log") as worker:
        try:
            wait_until(lambda: world.one(Work, queue=Queue.LONG).lease, every=0.02)
            (child,) = psutil.Process(worker.pid).children()
            child.terminate()
            worker.terminate()
            assert worker.wait(30) == 0
        finally:
            worker.kill()
    job = world.one(Work, queue=Queue.LONG)
    assert (job.attempts, job.lease, job.error) == (0, None, None)
    assert not child.is_running()


@pytest.mark.parametrize(("python", "why"), [("/bin/false", "ended with code 1"), ("/gone", "No such file")])
def test_a_child_that_cannot_start_is_tried_less_often_and_staff_see_why(
    site, world, monkeypatch, python, why
):
    report = cohorts.request(world, cohorts.upload(world))
    clock, tries, child_class = SimpleNamespace(monotonic=lambda: second), [], long_jobs.Child

    def start(service):
        tries.append(second)
        child = child_class(service)
        wait_until(lambda: not child.is_running(), every=0.002)
        return child

    monkeypatch.setattr(sys, "executable", python)
    monkeypatch.setattr(long_jobs, "time", clock)
    monkeypatch.setattr(long_jobs, "Child", start)
    monkeypatch.setattr(
        world.service, "settings", world.service.settings.model_copy(update={"retry_seconds": 5})
    )
    supervisor = long_jobs.Supervisor(world.service)
    for second in range(0, 200, 5):  # noqa: B007 (the clock reads it)
        supervisor.look()
        supervisor.look()
    assert tries == [0, 5, 20, 65, 125, 185]

    staff = site.client(world.coordinator)
    assert why in words(staff.get("/staff/status"))
    with world.read() as session:
        assert "could not start" in cohort_reports.status(session, report).problems[0]
    assert work.claim(world.service, Queue.LONG).attempts == 1
    assert world.one(Work, queue=Queue.LONG).error is None


def test_mail_passes_a_long_job_and_checks_watch_both_queues(site, world, monkeypatch):
    monkeypatch.setitem(jobs.HANDLERS, "mail", "operator:is_")
    for kind in (*work.LONG_JOBS, "mail"):
        world.do(work.request, kind, 1)
    jobs.drain(world.service, Queue.BACKGROUND)
    assert {(row.kind, row.attempts) for row in world.all(Work)} == {(kind, 0) for kind in work.LONG_JOBS}

    with world.write() as tx:
        tx.execute(update(Work).values(due_at=now() - dt.timedelta(minutes=2)))
    page = words(site.client(world.coordinator).get("/staff/status"))
    assert "Publishing and mail Up to date" in page
    assert "Cohort studies, imports and scans No worker is answering" in page
    database = {"STAINWATCH_DATABASE_URL": world.service.settings.database}
    checked = CliRunner().invoke(main, ["check", "background"], env=database)
    assert checked.exit_code == 1
    assert "cohort studies" in checked.output
