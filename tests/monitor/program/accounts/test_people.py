from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from monitor.errors import Conflict, Forbidden, InputError, NotFound, Refusal
from monitor.program.accounts import api_tokens, credentials, first_run, password_links, people
from monitor.program.accounts.people import Person
from monitor.program.tables.operations import AuditEntry, Mail
from monitor.program.tables.people import ApiToken, Role, User
from tests.support.accounts import PASSWORD, quick_hashing, user_of, with_password  # noqa: F401


def edited(world, actor, **changes):
    user = user_of(world, actor)
    return replace(Person(user.email, user.name, user.role, user.lab_id), **changes)


def redeem(world, link):
    return world.do(password_links.redeem, link.rpartition("/")[2], PASSWORD)


def ways_into(world, target):
    """Every use case that could hand over someone's account or their rights."""
    return [
        (people.invite, edited(world, target, email="new@example.org")),
        (people.change, target.id, edited(world, target, email="mine@example.org")),
        (people.change, target.id, edited(world, target, role=Role.LAB, lab_id=world.lab_ids["002"])),
        (people.send_link, target.id),
        (people.clear_totp, target.id),
        (people.set_active, target.id, False),
    ]


def succeeds(world, *call):
    try:
        world.do(*call)
    except Refusal:
        return False
    return True


def test_with_no_mail_server_the_inviter_gets_the_link_and_nothing_stores_it(world):
    person = Person(" New@Example.org", "New", Role.LAB, world.lab_ids["002"])
    link = world.do(people.invite, world.coordinator, person).link
    assert world.all(Mail) == []
    assert redeem(world, link).email == "new@example.org"


def test_a_person_needs_a_sound_address_of_their_own_and_a_lab_user_a_lab(world):
    for person, cause in [
        (Person("LAB001@example.org", "x", Role.ASSESSOR), "already has an account"),
        (Person("a@example.org\nBcc: b@example.org", "x", Role.ASSESSOR), "not an email address"),
        (Person("a@example.org", "x", Role.LAB), "Choose the lab"),
    ]:
        with pytest.raises(InputError, match=cause):
            world.do(people.invite, world.administrator, person)


def test_a_coordinator_has_no_way_into_a_staff_account(world):
    calls = [(people.change, world.labs["002"].id, edited(world, world.labs["002"], role=Role.ASSESSOR))]
    for target in (world.administrator, world.coordinator, world.assessor, world.insider):
        calls += ways_into(world, target)
    for use_case, *arguments in calls:
        with pytest.raises(Forbidden):
            world.do(use_case, world.coordinator, *arguments)


def test_nobody_who_belongs_to_a_lab_manages_anyone_not_even_an_administrator(world):
    inside = world.add_user("inside", Role.ADMINISTRATOR, "001")
    for actor in (world.insider, inside, world.labs["001"], world.assessor):
        calls = [(people.change, actor.id, edited(world, actor, lab_id=None))]
        for use_case, *arguments in calls + ways_into(world, world.labs["002"]):
            with pytest.raises(Forbidden):
                world.do(use_case, actor, *arguments)


def test_what_a_coordinator_held_of_a_lab_account_is_void_once_it_joins_the_staff(world):
    target = world.labs["002"]
    redeem(world, world.do(people.send_link, world.coordinator, target.id).link)
    world.do(api_tokens.create, target, "planted")
    kept = world.do(people.send_link, world.coordinator, target.id).link
    session_key = user_of(world, target).session_key
    promoted = edited(world, target, role=Role.ADMINISTRATOR, lab_id=None)
    (invitation,) = world.do(people.change, world.administrator, target.id, promoted)
    user = user_of(world, target)
    assert not credentials.is_password(user, PASSWORD)
    assert (world.all(ApiToken), user.session_key == session_key) == ([], False)
    with pytest.raises(NotFound):
        redeem(world, kept)
    assert redeem(world, invitation.link).role == Role.ADMINISTRATOR


def test_links_that_a_coordinator_copied_are_void_once_they_join_a_lab(world):
    kept = world.do(people.send_link, world.coordinator, world.labs["002"].id).link
    moved = edited(world, world.coordinator, lab_id=world.lab_ids["001"])
    world.do(people.change, world.administrator, world.coordinator.id, moved)
    with pytest.raises(NotFound):
        redeem(world, kept)
    entry = world.one(AuditEntry, action="changed person")
    assert (entry.before, entry.after) == ({"lab_id": None}, {"lab_id": world.lab_ids["001"]})


def test_the_last_administrator_stays_until_another_can_sign_in(world):
    me, heir = world.administrator, world.add_user("heir", Role.ADMINISTRATOR)
    with_password(world, world.add_user("inside", Role.ADMINISTRATOR, "001"))
    for use_case, argument in [
        (people.set_active, False),
        (people.change, edited(world, me, role=Role.COORDINATOR)),
        (people.change, edited(world, me, lab_id=world.lab_ids["001"])),
    ]:
        with pytest.raises(Conflict, match="needs an active administrator"):
            world.do(use_case, me, me.id, argument)
    with_password(world, heir)
    world.do(people.set_active, me, me.id, False)
    assert not user_of(world, me).active


def test_of_two_racing_requests_only_one_removes_an_administrator_or_spends_a_link(any_world):
    world = any_world
    pair = [world.administrator, world.add_user("other", Role.ADMINISTRATOR)]
    for one in pair:
        with_password(world, one)
    token = world.do(people.send_link, world.coordinator, world.labs["002"].id).link.rpartition("/")[2]
    with ThreadPoolExecutor(2) as pool:
        removed = pool.map(lambda a, b: succeeds(world, people.set_active, a, b.id, False), pair, pair[::-1])
        spent = pool.map(lambda _: succeeds(world, password_links.redeem, token, PASSWORD), pair)
        assert sorted(removed) == sorted(spent) == [False, True]
    with world.read() as session:
        assert [one.name for one in session.scalars(people.search("HOSPITAL 001"))] == ["insider", "lab001"]


def test_recovery_lets_a_deactivated_administrator_with_a_lost_phone_back_in(world):
    with world.write() as tx:
        user = tx.get_one(User, world.administrator.id)
        user.active, user.totp_secret = False, "A" * 32
    user = redeem(world, world.do(first_run.recover, "Administrator@example.org", promote=False))
    assert (user.active, user.totp_secret) == (True, None)
