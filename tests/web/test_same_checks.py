"""A page and an API route that do the same thing refuse the same things."""

import pytest
from sqlalchemy import delete

from monitor.program.rounds import rounds
from monitor.program.tables.rounds import Core, Round, Slide
from monitor.program.tables.submissions import Submission
from tests.support.site import soup, words
from tests.support.tokens import api
from tests.support.world import CODES, RIGHT


class Pages:
    def __init__(self, site):
        self.site = site
        self.world = site.world
        self.staff = site.client(site.world.coordinator)

    def enrol(self, round_id, codes, references):
        ids = self.world.lab_ids
        ticked = {str(self.world.challenge(round_id).id): [ids[code] for code in codes]}
        if references is not None:
            ticked["reference"] = [ids[code] for code in references]
        return words(self.staff.send(f"/staff/rounds/{round_id}/enrolment", **ticked))

    def reschedule(self, round_id, deadline):
        return words(self.staff.send(f"/staff/rounds/{round_id}/edit", deadline=deadline, time_zone="UTC"))

    def set_reference(self, round_id):
        url = f"/staff/results/{self.world.challenge(round_id).id}/reference"
        return words(self.staff.send(url, step="send"))

    def submit(self, round_id, code, protocol):
        typed = {f"1:core:{core}": text for core, text in RIGHT.items()}
        typed |= {f"1:{name}": value for name, value in protocol.items()}
        url = f"/lab/slides/{self.world.slide_id(round_id, code)}/results"
        self.site.client(self.world.labs[code]).send(url, step="send", **typed)

    def sees(self, round_id, code):
        return self.site.client(self.world.labs[code]).get(f"/lab/rounds/{round_id}").status_code == 200


class Api:
    def __init__(self, site):
        self.site = site
        self.world = site.world
        self.staff = api(site, site.world.coordinator)

    def enrol(self, round_id, codes, references):
        sent = {"labs": {"ER": codes}, "reference_labs": references}
        return self.staff.put(f"/api/v1/rounds/{round_id}/enrolment", json=sent).text

    def reschedule(self, round_id, deadline):
        return self.staff.put(
            f"/api/v1/rounds/{round_id}/schedule", json={"deadline": f"{deadline}:00Z"}
        ).text

    def set_reference(self, round_id):
        return self.staff.put(
            f"/api/v1/rounds/{round_id}/reference", json={"marker": "ER", "entries": {}}
        ).text

    def submit(self, round_id, code, protocol):
        url = f"/api/v1/slides/{self.world.slide_id(round_id, code)}/submissions"
        api(self.site, self.world.labs[code]).post(url, json={"entries": RIGHT, "protocol": protocol})

    def sees(self, round_id, code):
        return api(self.site, self.world.labs[code]).get(f"/api/v1/rounds/{round_id}").status_code == 200


@pytest.fixture(params=[Pages, Api])
def interface(request, site):
    return request.param(site)


def reference_labs(world):
    return [slide.lab.code for slide in world.all(Slide, is_reference=True)]


def test_reference_labs_have_to_be_enrolled_and_are_fixed_once_the_round_opens(interface, world):
    round_id = world.draft_round()
    assert "has to be enrolled too" in interface.enrol(round_id, CODES[:5], ["006"])
    interface.enrol(round_id, CODES[:5], ["001"])
    world.do(rounds.open_round, world.coordinator, round_id)
    assert "reference labs cannot change" in interface.enrol(round_id, CODES, ["002"])
    assert len(world.all(Slide)) == 5
    interface.enrol(round_id, CODES, None)
    assert len(world.all(Slide)) == 6
    assert reference_labs(world) == ["001"]


def test_a_refused_enrolment_keeps_its_ticks(site, world):
    round_id = world.draft_round()
    name = str(world.challenge(round_id).id)
    ticks = {name: world.lab_ids["001"], "reference": world.lab_ids["002"]}
    page = site.client(world.coordinator).send(f"/staff/rounds/{round_id}/enrolment", **ticks)
    assert {box["name"]: int(box["value"]) for box in soup(page).select("input[checked]")} == ticks


def test_a_lab_sees_a_round_only_if_it_is_enrolled_and_the_round_has_opened_here(interface, world):
    round_id = world.draft_round()
    interface.enrol(round_id, CODES[:5], [])
    assert not interface.sees(round_id, "001")
    world.do(rounds.open_round, world.coordinator, round_id)
    assert interface.sees(round_id, "001")
    assert not interface.sees(round_id, "006")
    with world.write() as tx:
        tx.get_one(Round, round_id).imported = True
    assert not interface.sees(round_id, "001")


def test_the_protocol_is_carried_forward_but_for_what_is_changed_or_cleared(interface, world):
    interface.submit(world.open_round("1"), "002", {"clone": "SP1", "lot": "7", "vendor": "V"})
    second = world.open_round("2")
    interface.submit(second, "002", {"lot": "8", "vendor": ""})
    assert world.one(Submission, slide_id=world.slide_id(second, "002")).protocol == {
        "clone": "SP1",
        "lot": "8",
    }


def test_moving_a_deadline_checks_its_year_and_keeps_the_time_of_opening(interface, world):
    round_id = world.open_round()
    opened = world.one(Round).opens_at
    for deadline in ("9999-12-31T23:59", "0001-01-01T00:00"):
        assert "Check the year" in interface.reschedule(round_id, deadline)
    assert "That time has passed" in interface.reschedule(round_id, "2020-07-01T17:00")
    interface.reschedule(round_id, "2090-07-01T17:00")
    assert (world.one(Round).opens_at, world.one(Round).deadline.year) == (opened, 2090)


def test_a_reference_needs_an_array_map(interface, world):
    round_id = world.draft_round()
    with world.write() as tx:
        tx.execute(delete(Core))
    assert "Set the array map first" in interface.set_reference(round_id)
