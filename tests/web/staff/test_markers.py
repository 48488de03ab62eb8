from urllib.parse import quote_plus

import pytest

from monitor.intake.bands import bands
from monitor.intake.presets import PRESETS
from monitor.intake.usual_harm import with_harm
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
        inputs = soup(staff.get(url)).select(".definition input:not([type=radio]), .definition [checked]")
        assert "Saved" in words(staff.send(url, **{one["name"]: one.get("value", "") for one in inputs}))
        assert defined(world, name) == marker


def test_a_round_keeps_its_definition_and_a_kept_cut_off_its_name(staff, world):
    round_id, url = world.open_round(), f"/staff/markers/{world.one(ProgramMarker, name='ER').id}"
    assert "name cannot change" in words(staff.send(url, name="Other", scale="percent", cutoffs="1"))
    staff.send(url, name="ER", scale="percent", cutoffs="10, 1")
    assert [one.name for one in defined(world, "ER").cutoffs] == ["positive", "10% or more"]
    assert world.challenge(round_id).definition == with_harm(PRESETS["ER"])


def page_of(world, name):
    return f"/staff/markers/{world.one(ProgramMarker, name=name).id}"


def save_table(staff, url, **changes):
    """As a browser would send the form."""
    form = soup(staff.get(url)).select_one("#differences")
    fields = {one["name"]: one.get("value", "") for one in form.select("input")}
    fields |= {one["name"]: one.select_one("[selected]")["value"] for one in form.select("select")}
    fields["band"] = [one["value"] for one in form.select("[name=band]")]
    return words(staff.send(form["action"], **fields | changes))


def test_each_preset_is_one_click_away_and_is_saved_as_shown(staff, world):
    for name in list(PRESETS)[3:]:
        staff.send(f"/staff/markers/ready-made?name={quote_plus(name)}")
        preset = PRESETS[name]
        assert defined(world, preset.name) == preset
        url = page_of(world, preset.name)
        inputs = soup(staff.get(url)).select(".definition input:not([type=radio]), .definition [checked]")
        assert "Saved" in words(staff.send(url, **{one["name"]: one.get("value", "") for one in inputs}))
        assert "Table saved" in save_table(staff, url)
        assert defined(world, preset.name) == preset
    assert [one.text for one in soup(staff.get("/staff/markers")).select(".cards h3")] == ["HER2"]


def test_a_marker_that_staff_made_changes_only_when_they_take_the_preset(staff, world):
    staff.send("/staff/markers/new", name="mlh-1", scale="binary")
    round_id = world.open_round(markers=["mlh-1"], reference=None)
    assert "Use for mlh-1" in words(staff.get("/staff/markers"))
    staff.send("/staff/markers/ready-made?name=MLH1")
    assert defined(world, "mlh-1").abnormal == "low"
    assert world.challenge(round_id, "mlh-1").definition.abnormal == "high"


def test_staff_define_unordered_and_numeric_markers_in_their_own_words(staff, world):
    new = "/staff/markers/new"
    staff.send(new, name="A", scale="nominal", grades="membranous, faint, nuclear", cutoffs="nuclear")
    staff.send(new, name="B", scale="number", maximum="500", cutoffs="5", lower_word="few", upper_word="many")
    round_id = world.open_round(markers=["A", "B"], reference=None)
    for marker, entries in (("A", ["faint", "Nuclear"]), ("B", ["1", "many"])):
        sent = world.submit(round_id, "002", dict(zip(["A1", "A2"], entries, strict=True)), marker=marker)
        assert [call.level for call in world.all(StoredCall, submission_id=sent.id)] == [0, 1]
    for fields, cause in [
        ({"scale": "number", "cutoffs": "5"}, "Give the highest value"),
        ({"scale": "number", "cutoffs": "5", "maximum": "3"}, "at most at 3"),
        ({"scale": "binary", "lower_word": "lost"}, "Give both words"),
        ({"scale": "binary", "lower_word": "positive", "upper_word": "negative"}, "another meaning"),
        ({"scale": "nominal", "grades": "a, b", "lower_word": "b", "upper_word": "c"}, "already means"),
    ]:
        assert cause in words(staff.send(new, name="X", **fields))


def test_an_edited_table_lasts_until_the_cut_offs_change_or_staff_go_back(staff, world):
    url = page_of(world, "PR")
    save_table(staff, url, cell_1_0="major")
    assert defined(world, "PR").harm.table[1][0] == "major"
    staff.send(url, name="PR", scale="percent", cutoffs="1", low_positive_to="10")
    assert defined(world, "PR").harm.table[1][0] == "major"
    assert "the usual one again" in words(staff.send(url, name="PR", scale="percent", cutoffs="5"))
    assert defined(world, "PR").harm is None
    save_table(staff, url, tolerated="2")
    assert defined(world, "PR").harm.ratios.tolerated == 2
    staff.send(f"{url}/usual-differences")
    assert defined(world, "PR").harm is None


def test_a_further_band_takes_after_the_one_that_it_was_cut_from(staff, world):
    save_table(staff, page_of(world, "ER"), edges="5, over 10, 50")
    marker = defined(world, "ER")
    assert [band.name for band in bands(marker)][1:3] == ["1% to under 5%", "5% to 10%"]
    assert marker.harm.table[2] == ("error", "tolerated", "agrees", "tolerated", "tolerated")
    assert marker.harm.table[4] == ("major", "major", "major", "tolerated", "agrees")


def test_an_unsound_table_is_refused_with_its_cause(staff, world):
    for changes, cause in [
        ({"edges": "1"}, "not where another does"),
        ({"edges": "200"}, "inside the scale"),
        ({"edges": "ten"}, "not where a band begins"),
        ({"error": "3"}, "factor that is tolerated too"),
        ({"tolerated": "3", "error": "2"}, "cannot be under"),
        ({"tolerated": "nan"}, "A factor lies above 1"),
        ({"cell_0_1": "agrees"}, "Nothing was saved"),
        ({"band": ["0", "1+"]}, "has changed since"),
    ]:
        assert cause in save_table(staff, page_of(world, "ER"), **changes)
    assert defined(world, "ER").harm is None
