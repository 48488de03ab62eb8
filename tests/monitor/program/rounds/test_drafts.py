"""A draft follows its markers and takes the program's way of grading. An open round does neither."""

import pytest

from monitor.errors import Conflict
from monitor.intake.harm import Severity
from monitor.intake.markers import Cutoff, Marker
from monitor.intake.usual_harm import HORMONE_RECEPTOR, with_harm
from monitor.program.rounds import answers, arrays, defaults, rounds
from monitor.program.tables.operations import Work
from monitor.program.tables.rounds import Core, CoreAnswers, Program, ProgramMarker, Round
from tests.support.site import fields_of, words
from tests.support.tokens import api
from tests.support.world import read

REFERENCE = {"A1": "5%", "A2": "80", "A3": "1", "A4": "0"}
CUT_AT_TEN = Marker(name="ER", scale="percent", cutoffs=(Cutoff(threshold=10),))


def change_er(world, marker):
    world.do(defaults.change_marker, world.coordinator, world.one(ProgramMarker, name="ER").id, marker)


def levels(world, round_id):
    cores = world.all(Core, challenge_id=world.challenge(round_id).id)
    by_label = {core.label: core.reference_level for core in cores}
    return [by_label[label] for label in REFERENCE]


def test_a_draft_follows_a_new_cutoff_with_its_reference_and_an_open_round_does_not(any_world):
    world = any_world
    opened = world.open_round("1", reference=REFERENCE)
    draft = world.draft_round("2", reference=REFERENCE)
    change_er(world, CUT_AT_TEN)
    assert world.challenge(draft).definition.cutoffs[0].threshold == 10
    assert levels(world, draft) == [0, 1, 0, 0]
    assert world.challenge(opened).definition.harm.table == HORMONE_RECEPTOR
    assert levels(world, opened) == [1, 1, 1, 0]


def test_a_draft_that_an_earlier_release_left_stale_catches_up_as_it_opens(world):
    draft = world.draft_round(reference=REFERENCE)
    with world.write() as tx:
        tx.get_one(ProgramMarker, world.challenge(draft).marker_id).definition = CUT_AT_TEN
    world.do(rounds.open_round, world.coordinator, draft)
    assert levels(world, draft) == [0, 1, 0, 0]
    assert world.challenge(draft).definition == with_harm(CUT_AT_TEN)


def test_a_reference_that_no_longer_reads_is_kept_and_holds_the_round_back(world):
    draft = world.draft_round(reference=REFERENCE | {"A1": "5-20%"})
    change_er(world, CUT_AT_TEN)
    assert world.one(Core, label="A1").reference_raw == "5-20%"
    assert levels(world, draft) == [None, 1, 0, 0]
    with pytest.raises(Conflict, match="Enter the ER reference again"):
        world.do(rounds.open_round, world.coordinator, draft)


def test_answers_for_bands_that_are_gone_are_dropped(world):
    draft = world.draft_round()
    lowest = answers.band_names(world.challenge(draft).definition)[1]
    decision = answers.AnswersDecision({lowest: Severity.TOLERATED})
    world.do(answers.set_answers, world.coordinator, world.one(Core, label="A1").id, decision)
    change_er(world, CUT_AT_TEN)
    assert [row.answers for row in world.all(CoreAnswers)] == [{lowest: "tolerated"}, {}]


def test_saving_the_same_reference_refits_if_it_stood_for_another_level(world):
    round_id = world.open_round(reference=REFERENCE)
    world.settle()
    with world.write() as tx:
        tx.get_one(Core, world.one(Core, label="A1").id).reference_level = 0
    challenge = world.challenge(round_id)
    world.do(arrays.set_reference, world.coordinator, challenge.id, read(challenge, REFERENCE))
    assert len(world.all(Work, kind="refit")) == 1


def test_a_flat_90_is_two_choices_in_the_settings(world, site):
    staff = site.client(world.coordinator)
    url = "/staff/manage/settings"
    staff.send(url, **fields_of(staff.get(url)) | {"grading": "flat", "voting": "every_lab"})
    chosen = world.one(Program).thresholds
    assert (chosen.grading, chosen.voting, chosen.pass_mark) == ("flat", "every_lab", 0.9)
    assert fields_of(staff.get("/staff/rounds/new"))["grading"] == "flat"


def test_the_api_sets_the_programs_grading_and_a_round_can_have_its_own(world, site):
    client = api(site, world.coordinator)
    assert client.patch("/api/v1/settings", json={"rules": {"grading": "flat"}}).status_code == 200
    assert client.patch("/api/v1/settings", json={"rules": {"educational": True}}).status_code == 422
    rules = client.get("/api/v1/settings").json["rules"]
    assert (rules["grading"], rules["voting"]) == ("flat", "sound_labs")
    new = {"name": "1", "markers": ["ER"], "deadline": "2040-01-01T12:00:00Z", "rules": {"major_errors": 3}}
    assert client.post("/api/v1/rounds", json=new).json["rules"] == rules | {"major_errors": 3}


def test_a_copy_of_a_flat_round_starts_from_the_programs_grading_and_says_so(world, site):
    source = world.open_round(grading="flat", voting="every_lab", pass_mark=0.8)
    staff = site.client(world.coordinator)
    url = f"/staff/rounds/new?copy={source}"
    page = staff.get(url)
    assert "Round 1 was graded by a flat pass mark" in words(page)
    staff.send(url, **fields_of(page) | {"name": "2", "deadline": "2040-01-01T12:00"})
    copied = world.one(Round, name="2").thresholds
    assert (copied.grading, copied.voting, copied.pass_mark) == ("harm", "sound_labs", 0.8)
