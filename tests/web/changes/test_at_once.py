"""On PostgreSQL writers run side by side, so a change can arrive between a form's check and its commit."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import text

from monitor.program.submissions import submissions
from monitor.program.tables.people import Lab, User
from monitor.program.tables.rounds import Core, Ruling
from tests.support.servers import wait_until
from tests.support.site import fields_of, words
from tests.support.tokens import api
from tests.support.world import UNDER, World, read


@pytest.fixture
def world(postgres_service):
    return World(postgres_service)


def someone_waits(world):
    with world.read() as session:
        return session.scalar(text("SELECT count(*) FROM pg_locks WHERE NOT granted"))


def behind(world, change, send):
    """Sends while `change` is made but not committed, and commits it once the request waits for a lock."""
    with ThreadPoolExecutor(1) as pool:
        with world.write() as tx:
            change(tx)
            tx.flush()
            answer = pool.submit(send)
            wait_until(lambda: someone_waits(world), seconds=20)
        return answer.result()


def test_a_change_that_commits_while_a_form_waits_for_its_lock_is_noticed(site, world):
    round_id = world.open_round()
    url, staff = f"/staff/cores/{world.one(Core, label='A1').id}", site.client(world.coordinator)
    preview = staff.post(url, data=fields_of(staff.get(url)) | {"ruling": "void", "reason": "Folded"})
    results = submissions.NewSubmission(read(world.challenge(round_id), UNDER))
    slide_id = world.slide_id(round_id, "002")

    def submit(tx):
        submissions.submit(tx, world.labs["002"], slide_id, results)

    refused = behind(world, submit, lambda: staff.post(url, data=fields_of(preview)))
    assert "Lab 002, ER results – Version 1" in words(refused)
    assert world.all(Ruling) == []

    script, url = api(site, world.coordinator), "/api/v1/labs/1"
    version = {"If-Match": script.get(url).headers["ETag"]}

    def rename(tx):
        tx.get_one(Lab, 1).name = "Theirs"

    refused = behind(world, rename, lambda: script.patch(url, json={"name": "Ours"}, headers=version))
    assert (refused.status_code, world.one(Lab, id=1).name) == (412, "Theirs")


def test_of_forms_sent_at_once_one_is_saved_and_twins_share_its_answer(site, world):
    clients = [site.client(world.administrator) for _ in range(4)]

    def send_all(url, forms):
        with ThreadPoolExecutor(len(clients)) as pool:
            return list(pool.map(lambda client, form: client.post(url, data=form), clients, forms))

    url = "/staff/labs/1/edit"
    rivals = [fields_of(client.get(url)) | {"name": f"Name {n}"} for n, client in enumerate(clients)]
    assert sorted(answer.status_code for answer in send_all(url, rivals)) == [302, 409, 409, 409]

    twins = [fields_of(clients[0].get(url)) | {"name": "Twins"}] * len(clients)
    assert {answer.status_code for answer in send_all(url, twins)} == {302}

    url = "/staff/people/new"
    person = fields_of(clients[0].get(url)) | {"name": "New", "email": "new@example.org", "role": "assessor"}
    (address,) = {answer.location for answer in send_all(url, [person] * len(clients))}
    assert address.startswith("/done/")
    assert len(world.all(User, name="New")) == 1
