"""Only the test's own session of the server is frozen."""

from contextlib import ExitStack, contextmanager

import psutil
import pytest
from psycopg.errors import ConnectionTimeout
from sqlalchemy import event, func, select
from sqlalchemy.exc import OperationalError

from monitor.program.accounts import api_tokens
from monitor.program.core import arrival, database, schema
from monitor.program.core.outages import Outage, outage_of
from monitor.program.core.postgresql_connection import ImpatientConnection
from monitor.program.tables.submissions import Submission
from tests.support.servers import wait_until
from tests.support.site import Site
from tests.support.world import RIGHT, World

SESSION = select(func.pg_backend_pid())


@pytest.fixture
def settings_overrides():
    return {"lock_seconds": 0.2}


@contextmanager
def frozen(pid):
    process = psutil.Process(pid)
    process.suspend()
    try:
        yield
    finally:
        process.resume()


def test_a_frozen_server_is_given_up_in_a_transaction_and_between_two(postgres_service, monkeypatch):
    monkeypatch.setattr(database, "ANSWER_SECONDS", 0.1)
    monkeypatch.setattr(database, "STATEMENT_SECONDS", 0.5)
    with postgres_service.read() as session:
        session.execute(select(func.pg_sleep(0.15)))  # a statement has longer than a ping
        first = session.scalar(SESSION)
    with frozen(first), postgres_service.read() as session:
        second = session.scalar(SESSION)
        assert second != first
        with frozen(second), pytest.raises(OperationalError, match=r"not answered for 0\.8 s") as raised:
            session.scalar(SESSION)
    assert outage_of(raised.value) == Outage.AWAY
    with postgres_service.read() as session:
        assert session.scalar(SESSION) not in (first, second)


def test_a_migration_or_restore_has_longer(postgres_service, monkeypatch):
    monkeypatch.setattr(database, "ANSWER_SECONDS", 0.1)
    monkeypatch.setattr(database, "STATEMENT_SECONDS", 0.5)
    with schema.migrating(postgres_service.writer) as connection:
        assert connection.exec_driver_sql("SELECT 1 FROM pg_sleep(0.85)").scalar() == 1


def test_a_commit_that_was_not_answered_is_not_repeated_by_the_retry(postgres_service, monkeypatch):
    world = World(postgres_service)
    address = f"/api/v1/slides/{world.slide_id(world.open_round(), '001')}/submissions"
    token = world.do(api_tokens.create, world.labs["001"], "System")
    headers = {"Authorization": f"Bearer {token}", "Idempotency-Key": "first"}
    client = Site(world).client()
    with ExitStack() as thaw:

        def freeze_if_it_submits(connection):
            if connection.scalar(select(func.count(Submission.id))):
                thaw.enter_context(frozen(connection.scalar(SESSION)))
                monkeypatch.setattr(database, "ANSWER_SECONDS", 0.1)
                database.expect_statements(connection, 0)

        event.listen(postgres_service.writer, "commit", freeze_if_it_submits)
        first = client.post(address, json={"entries": RIGHT}, headers=headers)
        event.remove(postgres_service.writer, "commit", freeze_if_it_submits)
    assert first.status_code == 503
    assert first.json["message"] == "The database did not answer. Try again in a moment."
    (stored,) = wait_until(lambda: world.all(Submission), 20)  # the server read the commit when it woke
    assert client.post(address, json={"entries": RIGHT}, headers=headers).status_code == 201
    assert world.one(Submission).id == stored.id


def test_requests_that_queued_behind_a_silent_server_do_not_each_wait(postgres_service, monkeypatch):
    tries = []

    def silent(*_, **__):
        tries.append(None)
        raise ConnectionTimeout

    def ask(arrived):
        with arrival.handling(arrived), pytest.raises(OperationalError):
            postgres_service.reader.connect()

    postgres_service.writer.dispose()
    monkeypatch.setattr(ImpatientConnection, "connect", silent)
    for queued in [arrival.Arrival() for _ in range(3)]:
        ask(queued)
    assert len(tries) == 1
    ask(arrival.Arrival())
    assert len(tries) == 2
