import pytest

from monitor.intake.presets import PRESETS
from monitor.program.tables.rounds import ProgramMarker
from monitor.program.tables.submissions import StoredCall
from tests.support.site import soup, words


@pytest.fixture
def staff(site, world):
    return site.client(world.coordinator)


def defined(world, name):
    return world.one(ProgramMarker, name=name).definition


def test_a_marker_that_staff_define_grades_a_round(staff, world):
    staff.send("/staff/markers/new", name="Ki-67", scale="percent", cutoffs="20%")
    round_id = world.open_round(markers=["Ki-67"], reference=None)
    submission = world.submit(round_id, "002", {"A1": "19%", "A2": "20%"}, marker="Ki-67")
    assert [call.level for call in world.all(StoredCall, submission_id=submission.id)] == [0, 1]


def test_a_graded_marker_has_a_cut_off_at_each_step_unless_told(staff, world):
    staff.send("/staff/markers/new", name="A", scale="ordinal", grades="none, weak, strong")
    staff.send("/staff/markers/new", name="B", scale="ordinal", grades="0,1,2", cutoffs="2")
    assert [[one.threshold for one in defined(world, name).cutoffs] for name in "AB"] == [[1, 2], [2]]


def test_an_unsound_definition_is_refused_with_its_cause(staff, world):
    for fields, cause in [
        ({"name": "oestrogen receptor", "cutoffs": "1"}, "already has this marker, as ER"),
        ({"cutoffs": ""}, "from which a result is positive"),
        ({"cutoffs": "1,5"}, "not a number"),
        ({"cutoffs": "nan"}, "finite"),
        ({"cutoffs": "9", "scale": "allred"}, "at most at 8"),
        ({"cutoffs": "10", "low_positive_to": "5"}, "Low positive needs"),
        ({"scale": "ordinal"}, "Give grades"),
        ({"scale": "binary", "cutoffs": "5"}, "has no cut-offs"),
    ]:
        assert cause in words(staff.send("/staff/markers/new", **{"name": "X", "scale": "percent"} | fields))
    assert len(world.all(ProgramMarker)) == 3


def test_saving_a_standard_marker_as_shown_changes_nothing(staff, world):
    for name in ("ER", "PR", "HER2"):
        marker = PRESETS[name]
        url = f"/staff/markers/{world.one(ProgramMarker, name=name).id}"
        inputs = soup(staff.get(url)).select("main input:not([type=radio]), main input[checked]")
        assert "Saved" in words(staff.send(url, **{one["name"]: one.get("value", "") for one in inputs}))
        assert defined(world, name) == marker


def test_a_round_keeps_its_definition_and_a_kept_cut_off_its_name(staff, world):
    round_id, url = world.open_round(), f"/staff/markers/{world.one(ProgramMarker, name='ER').id}"
    assert "name cannot change" in words(staff.send(url, name="Other", scale="percent", cutoffs="1"))
    staff.send(url, name="ER", scale="percent", cutoffs="10, 1")
    assert [one.name for one in defined(world, "ER").cutoffs] == ["positive", "10% or more"]
    assert world.challenge(round_id).definition == PRESETS["ER"]
