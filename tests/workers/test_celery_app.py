import threading

from celery import Celery

from monitor.program.core.settings import Settings
from monitor.program.tables.operations import Queue
from tests.support.servers import wait_until
from workers.celery_app import create_prompt


def test_a_prompt_reaches_its_queue(redis_server):
    create_prompt(Settings(broker_url=redis_server.url))(Queue.REFITS)
    assert wait_until(lambda: redis_server.client.llen("refits")) == 1


def test_nobody_waits_for_a_stuck_broker_and_the_prompts_meanwhile_become_one(monkeypatch):
    sent, thawed = [], threading.Event()

    def stuck(_app, _task, queue):
        sent.append(queue)
        assert thawed.wait(30)

    monkeypatch.setattr(Celery, "send_task", stuck)
    prompt = create_prompt(Settings(broker_url="memory://"))
    prompt(Queue.REFITS)
    wait_until(lambda: sent)
    for queue in [Queue.REFITS] * 50 + [Queue.BACKGROUND]:
        prompt(queue)
    assert sent == ["refits"]
    thawed.set()
    wait_until(lambda: "background" in sent)
    assert sent == ["refits", "refits", "background"]
