import datetime as dt
import sys
import time
from types import SimpleNamespace

import pytest
from sqlalchemy import update

from monitor.program import refits
from monitor.program.core import work
from monitor.program.tables.analyses import Analysis
from monitor.program.tables.base import now
from monitor.program.tables.operations import Queue, Work
from tests.support.site import words
from workers import jobs


def age_work(world, *columns):
    with world.write() as tx:
        tx.execute(update(Work).values(dict.fromkeys(columns, now() - dt.timedelta(seconds=1))))


def test_workers_are_prompted_only_after_the_commit(world):
    seen = []
    world.service.prompt = lambda queue: seen.append((queue, len(world.all(Work))))
    with pytest.raises(ZeroDivisionError), world.write() as tx:
        work.request(tx, work.REFIT, 1 // 0)
    world.do(work.request, work.REFIT, 1)
    assert seen == [(Queue.REFITS, 1)]


def test_a_burst_leaves_one_row_and_one_worker_holds_it(any_world):
    for _ in range(5):
        any_world.do(work.request, work.REFIT, 1)
    assert work.claim(any_world.service, Queue.REFITS).requests == 5
    assert work.claim(any_world.service, Queue.REFITS) is None


def test_work_requested_while_it_runs_stays_pending(any_world):
    any_world.do(work.request, work.REFIT, 1)
    job = work.claim(any_world.service, Queue.REFITS)
    any_world.do(work.request, work.REFIT, 1)
    any_world.do(work.finish, job)
    any_world.do(work.finish, work.claim(any_world.service, Queue.REFITS))
    assert any_world.all(Work) == []


def test_a_dead_workers_lease_expires_and_the_sweep_prompts_again(any_world):
    prompts = []
    any_world.do(work.request, work.REFIT, 1)
    any_world.service.prompt = prompts.append
    dead = work.claim(any_world.service, Queue.REFITS)
    assert not work.sweep(any_world.service)
    age_work(any_world, "leased_until")
    assert work.sweep(any_world.service)
    assert prompts == [Queue.REFITS]
    assert work.claim(any_world.service, Queue.REFITS).attempts == 2
    any_world.do(work.finish, dead)
    assert len(any_world.all(Work)) == 1


def test_orderly_stops_are_not_counted_and_forgive_no_death(any_world):
    for subject_id in (1, 2):
        any_world.do(work.request, "cohort_report", subject_id)
    others = work.claim(any_world.service, Queue.LONG, "other")
    for attempt in (1, 2):
        for _ in range(3):
            assert work.claim(any_world.service, Queue.LONG, "ours").attempts == attempt
            any_world.do(work.hand_back, "ours")
        assert not work.claim(any_world.service, Queue.LONG, "dies").follows_death
        age_work(any_world, "leased_until")
        any_world.do(work.renew, others)
    assert work.claim(any_world.service, Queue.LONG) is None
    assert any_world.one(Work, subject_id=2).failed_at
    assert any_world.one(Work, subject_id=1).lease == others.token


def test_work_that_keeps_failing_is_set_aside_and_blocks_nothing(world, monkeypatch):
    monkeypatch.setitem(jobs.HANDLERS, "broken", "math:sqrt")
    monkeypatch.setitem(jobs.HANDLERS, "sound", "operator:is_")
    world.do(work.request, "broken", 1)
    for _ in range(work.MOST_ATTEMPTS):
        world.do(work.request, "sound", 1)
        age_work(world, "due_at")
        jobs.drain(world.service, Queue.BACKGROUND)
    failed = world.one(Work)
    assert (failed.kind, failed.attempts, failed.error[:9]) == ("broken", work.MOST_ATTEMPTS, "TypeError")
    assert failed.failed_at
    world.do(work.request, "broken", 1)
    assert work.claim(world.service, Queue.BACKGROUND).attempts == 1


def test_work_that_kills_its_worker_is_set_aside_too(world):
    world.do(work.request, work.REFIT, 1)
    while work.claim(world.service, Queue.REFITS):
        age_work(world, "leased_until")
    assert "worker stopped" in world.one(Work).error


def test_work_that_waited_goes_before_a_job_whose_worker_died(any_world):
    for subject_id in (1, 2):
        any_world.do(work.request, "publish", subject_id)
    assert work.claim(any_world.service, Queue.BACKGROUND).subject_id == 1
    any_world.do(lambda tx: setattr(work.pending(tx, "publish", 1), "leased_until", now()))
    any_world.do(work.request, "publish", 3)
    assert [work.claim(any_world.service, Queue.BACKGROUND).subject_id for _ in range(3)] == [2, 1, 3]


def test_a_slow_refit_never_overwrites_a_newer_one(any_world, monkeypatch):
    round_id = any_world.open_round()
    slow, fit = work.claim(any_world.service, Queue.REFITS), refits.analyze_marker

    def overtaken(*inputs):
        monkeypatch.setattr(refits, "analyze_marker", fit)
        any_world.submit(round_id, "002")
        refits.refit(any_world.service, slow)
        return fit(*inputs)

    monkeypatch.setattr(refits, "analyze_marker", overtaken)
    refits.refit(any_world.service, slow)
    assert any_world.one(Analysis).revision == 2


def test_a_worker_passes_over_a_locked_row_and_holds_none(postgres_service):
    """A round's close takes its markers' rows in turn, and would deadlock with a worker that held one."""
    service = postgres_service
    with service.write() as tx:
        for marker_id in (1, 2):
            work.request(tx, work.REFIT, marker_id)
    with service.write() as closing:
        work.request(closing, work.REFIT, 1)
        assert work.claim(service, Queue.REFITS).subject_id == 2
        assert work.claim(service, Queue.REFITS) is None
        work.request(closing, work.REFIT, 2)
    assert work.claim(service, Queue.REFITS).subject_id == 1


@pytest.mark.parametrize(("during", "then", "rests"), [(1, 0, 0), (5, 0, 1), (5, 3, 4)])
def test_in_a_rush_the_next_refit_waits_for_a_lull(world, monkeypatch, during, then, rests):
    events = []

    def refit(_service, _job):
        for _ in range(0 if events else during):
            world.do(work.request, work.REFIT, 1)
        events.append("refit")

    def rest(_seconds):
        if events.count("rest") < then:
            world.do(work.request, work.REFIT, 1)
        events.append("rest")

    monkeypatch.setattr(refits, "refit", refit)
    monkeypatch.setattr(
        jobs, "time", SimpleNamespace(sleep=rest, perf_counter=time.perf_counter, monotonic=int)
    )
    world.do(work.request, work.REFIT, 1)
    jobs.drain(world.service, Queue.REFITS)
    assert events == ["refit", *["rest"] * rests, "refit"]


def test_a_rush_that_never_ends_still_gets_its_refits(world, monkeypatch):
    runs = []

    def more(*_):
        for _ in range(3 if len(runs) < 2 else 0):
            world.do(work.request, work.REFIT, 1)

    monkeypatch.setattr(refits, "refit", lambda *_: (runs.append(1), more()))
    clock = SimpleNamespace(sleep=more, perf_counter=time.perf_counter, monotonic=time.monotonic)
    monkeypatch.setattr(jobs, "time", clock)
    world.do(work.request, work.REFIT, 1)
    jobs.drain(world.service, Queue.REFITS)
    assert len(runs) == 2


@pytest.mark.parametrize("kind", ["history_import", "cohort_report", "claim_audit", "impact"])
def test_a_long_job_that_kills_two_workers_is_given_up_and_shown_to_staff(site, world, monkeypatch, kind):
    """Both kinds of worker run `drain`, in which an exit leaves the row as a crash would."""
    assert kind in jobs.HANDLERS
    monkeypatch.setattr(jobs, "resolve_name", lambda _: lambda *_: sys.exit("out of memory"))
    world.do(work.request, kind, 1)
    for _ in range(2):
        with pytest.raises(SystemExit):
            jobs.drain(world.service, Queue.LONG)
        age_work(world, "leased_until")
    jobs.drain(world.service, Queue.LONG)
    assert not work.sweep(world.service)
    status = words(site.client(world.administrator).get("/staff/status"))
    assert "Given up" in status
    assert "may need more memory" in status
