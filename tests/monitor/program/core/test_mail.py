import pytest

from monitor.program.accounts import people
from monitor.program.core import mail
from monitor.program.tables.base import now
from monitor.program.tables.operations import Mail, Queue, Work
from tests.support.servers import MailServer
from workers import jobs


@pytest.fixture
def server():
    server = MailServer()
    yield server
    server.stop()


@pytest.fixture
def settings_overrides(server):
    return server.settings


def try_again(world):
    """Run the mail that waits, without waiting for its next attempt to fall due."""
    with world.write() as tx:
        tx.query(Work).update({"due_at": now()})
    jobs.drain(world.service, Queue.BACKGROUND)


def test_mail_arrives_with_its_text_intact_and_no_header_from_the_subject(world, server):
    server.start()
    world.do(mail.send, ["a@example.org"], "Łódź\r\nBcc: b@example.org", "<b>=1+1</b>\n.\nCafé")
    world.settle()
    ((recipients, message),) = server.received
    assert (recipients, message["Bcc"]) == (["a@example.org"], None)
    assert message["Subject"] == "Łódź Bcc: b@example.org"
    assert message.get_content().splitlines() == ["<b>=1+1</b>", ".", "Café"]


def test_mail_waits_while_the_server_is_down_and_is_then_sent_once(world, server):
    world.do(mail.send, ["a@example.org"], "Subject", "Body")
    try_again(world)
    assert world.one(Work).error
    assert world.one(Mail).sent_at is None
    server.start()
    try_again(world)
    try_again(world)
    assert (len(server.received), world.all(Work)) == (1, [])
    assert world.one(Mail).sent_at


def test_one_refused_address_holds_up_no_other(world, server):
    server.start()
    server.refused.add("a@example.org")
    world.do(mail.send, ["a@example.org", "b@example.org"], "Subject", "Body")
    try_again(world)
    server.refused.clear()
    try_again(world)
    assert [recipients for recipients, _ in server.received] == [["b@example.org"], ["a@example.org"]]


def test_a_change_that_is_rolled_back_sends_nothing(world):
    with pytest.raises(ZeroDivisionError), world.write() as tx:
        mail.send(tx, ["a@example.org"], "Subject", "Body")
        raise ZeroDivisionError
    assert world.all(Mail) == world.all(Work) == []


def test_a_password_link_is_erased_once_it_is_sent(world, server):
    server.start()
    world.do(people.send_link, world.coordinator, world.labs["001"].id)
    world.settle()
    assert "/password/" in server.received[0][1].get_content()
    assert world.one(Mail).body == ""
