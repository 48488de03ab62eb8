"""Mail is stored with its change, and delivered to a real SMTP server on loopback."""

import asyncio

import pytest
from aiosmtpd.smtp import AuthResult
from sqlalchemy import event

from monitor.program.accounts import people
from monitor.program.core import mail, smtp, work
from monitor.program.core.settings import Settings
from monitor.program.tables.base import now
from monitor.program.tables.operations import Mail, Queue, Work
from tests.support.certificates import self_signed, serving
from tests.support.servers import MailServer
from workers import jobs

PASSWORD = "pässwörd-密码"

pytestmark = pytest.mark.filterwarnings(
    "ignore:Requiring AUTH while not requiring TLS", "ignore:Session.login_data"
)


@pytest.fixture
def server():
    server = MailServer()
    yield server
    server.stop()


@pytest.fixture
def settings_overrides(server):
    return server.settings


def post(world, *recipients, body="Body", **settings):
    changed = world.service.settings.model_dump(exclude_unset=True) | settings
    world.service.settings = Settings(**changed)
    world.do(mail.send, recipients or ["a@example.org"], "Subject", body)
    jobs.drain(world.service, Queue.BACKGROUND)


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


def test_a_letter_to_many_labs_leaves_its_work_in_one_statement(any_world):
    statements = []
    event.listen(any_world.service.writer, "before_execute", lambda _, sql, *__: statements.append(sql))
    any_world.do(mail.send_to_labs, any_world.lab_ids.values(), "Subject", "Body")
    assert sum(sql.is_insert and sql.table.name == "work" for sql in statements) == 1
    letters = any_world.all(Mail)
    assert sorted(letter.lab_id for letter in letters) == sorted(any_world.lab_ids.values())
    assert {row.subject_id for row in any_world.all(Work)} == {letter.id for letter in letters}


def authenticate(_server, _session, _envelope, _mechanism, given):
    return AuthResult(success=(given.login, given.password) == (b"qc", PASSWORD.encode()), handled=False)


def start_secured(server, certificate, implicit):
    """Returns the settings that suit it."""
    login = {"authenticator": authenticate, "auth_required": True}
    if implicit:  # aiosmtpd counts only STARTTLS as TLS
        server.start(ssl_context=serving(certificate), auth_require_tls=False, **login)
    else:
        server.start(tls_context=serving(certificate), require_starttls=True, **login)
    return {
        "smtp_starttls": True,
        "smtp_implicit_tls": implicit,
        "smtp_user": "qc",
        "smtp_password": PASSWORD,
    }


@pytest.mark.parametrize("implicit", [False, True], ids=["starttls", "implicit"])
def test_mail_needs_a_trusted_certificate_and_the_password(world, server, tmp_path, monkeypatch, implicit):
    certificate = self_signed(tmp_path / "mail.pem")
    settings = start_secured(server, certificate, implicit)
    post(world, "untrusted@example.org", **settings)
    assert "CERTIFICATE_VERIFY_FAILED" in world.one(Work, subject_id=1).error

    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    post(world, "wrong@example.org", **settings | {"smtp_password": "wrong"})
    refused = world.one(Work, subject_id=2)
    assert "535" in refused.error
    assert refused.failed_at is None  # the operator can still put the password right

    post(world, **settings)
    assert [recipients for recipients, _ in server.received] == [["a@example.org"]]


@pytest.mark.parametrize("implicit", [False, True], ids=["starttls", "implicit"])
def test_a_certificate_for_another_host_is_refused(world, server, tmp_path, monkeypatch, implicit):
    certificate = self_signed(tmp_path / "other.pem", address="127.0.0.2")
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    post(world, **start_secured(server, certificate, implicit))
    assert "mismatch" in world.one(Work).error
    assert server.received == []


def test_nothing_goes_in_the_clear_to_a_server_without_starttls(world, server):
    server.start()
    post(world, smtp_starttls=True)
    assert "STARTTLS" in world.one(Work).error
    assert server.received == []


def test_port_465_means_implicit_tls_unless_the_operator_says_otherwise():
    assert Settings(smtp_port=465).smtp_begins_with_tls
    assert not Settings().smtp_begins_with_tls
    assert not Settings(smtp_port=465, smtp_implicit_tls=False).smtp_begins_with_tls


def test_a_rude_goodbye_sends_no_second_copy(world, server):
    async def rude(*_):
        return "421 Go away"

    server.handle_QUIT = rude
    server.start()
    post(world)
    assert (len(server.received), world.all(Work)) == (1, [])
    assert world.one(Mail).sent_at


def test_an_unknown_address_is_tried_once_and_holds_up_no_other(world, server):
    server.unknown.add("gone@example.org")
    server.start()
    post(world, "gone@example.org", "b@example.org")
    failed = world.one(Work)
    assert failed.failed_at
    assert (failed.attempts, "550" in failed.error, len(server.received)) == (1, True, 1)


def test_any_text_passes_a_server_that_takes_only_ascii(world, server):
    kept = []

    async def keep(_server, _session, envelope):
        kept.append(envelope.original_content)
        return "250 OK"

    server.handle_DATA = keep
    server.start(decode_data=True, enable_SMTPUTF8=False)
    post(world, body="Łódź")
    assert kept[0].isascii()
    assert b"=C5=81=C3=B3d=C5=BA" in kept[0]


def test_a_server_that_is_slow_to_confirm_gets_one_copy(world, server, monkeypatch):
    monkeypatch.setattr(smtp, "LONGEST_SECONDS", 1)
    deliver = server.handle_DATA

    async def deliver_then_dawdle(*arguments):
        reply = await deliver(*arguments)
        await asyncio.sleep(1.1)
        return reply

    server.handle_DATA = deliver_then_dawdle
    server.start()
    post(world)
    try_again(world)
    assert (len(server.received), world.all(Work)) == (1, [])


@pytest.mark.parametrize("fault", ["hangs at the address", "hangs at the text", "is slow"])
def test_other_work_waits_for_one_letter_at_most(any_world, server, monkeypatch, fault):
    hangs = fault != "is slow"
    at_address = fault == "hangs at the address"
    monkeypatch.setattr(smtp, "LONGEST_SECONDS" if at_address else "ACCEPTANCE_SECONDS", 0.3 if hangs else 15)
    monkeypatch.setattr(smtp, "SLOW_SECONDS", 0.01)
    began = []

    async def dawdle(*_):
        began.append(now())
        await asyncio.sleep(60 if hangs else 0.02)
        return "250 OK"

    letters_before = []
    monkeypatch.setattr(
        "monitor.program.publishing.build.publish", lambda *_: letters_before.append(len(began))
    )
    setattr(server, "handle_RCPT" if at_address else "handle_DATA", dawdle)
    server.start()
    any_world.do(mail.send, [f"{number}@example.org" for number in range(4)], "Subject", "Body")
    any_world.do(work.request, "publish", 1)
    jobs.drain(any_world.service, Queue.BACKGROUND)
    assert letters_before == [1]
    if hangs:
        waiting = any_world.all(Work)
        assert sorted(row.attempts for row in waiting) == [0, 0, 0, 1]
        assert all(row.due_at > now() for row in waiting)
    else:
        assert all(letter.sent_at for letter in any_world.all(Mail))
