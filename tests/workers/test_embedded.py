from functools import partial

import pytest

from monitor.program.core import work
from monitor.program.tables.operations import Queue, Work
from tests.support.servers import wait_until
from workers import embedded


@pytest.fixture
def settings_overrides():
    return {"poll_seconds": 0.05}


@pytest.mark.parametrize("ending", [None, SystemExit, MemoryError])
def test_a_worker_that_stops_is_started_again(service, monkeypatch, ending):
    starts = []

    def short_lived(queue, *_):
        starts.append(queue)
        if ending:
            raise ending

    workers = {"run_refit_worker": Queue.REFITS, "run_background_worker": Queue.BACKGROUND}
    for name, queue in workers.items():
        monkeypatch.setattr(embedded, name, partial(short_lived, queue))
    with embedded.running_embedded(service):
        assert wait_until(lambda: all(starts.count(queue) > 1 for queue in workers.values()), 20)


def test_work_that_is_cut_off_by_an_orderly_stop_is_handed_back(world, monkeypatch):
    def take_one(service, holder):
        work.claim(service, Queue.REFITS, holder)

    monkeypatch.setattr(embedded, "run_refit_worker", take_one)
    monkeypatch.setattr(embedded, "run_background_worker", lambda *_: 0)
    world.do(work.request, work.REFIT, 99)
    with embedded.running_embedded(world.service):
        wait_until(lambda: world.one(Work, subject_id=99).lease, 20)
        monkeypatch.setattr(work, "claim", lambda *_: None)
    job = world.one(Work, subject_id=99)
    assert (job.attempts, job.lease) == (0, None)
