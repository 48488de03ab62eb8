"""ER and PR are cut from one block of 30 cores, and HER2 from another of four."""

import datetime as dt
import io

import pytest

from monitor.analysis.thresholds import Thresholds
from monitor.intake.presets import PRESETS
from monitor.program.rounds import defaults, rounds
from monitor.program.tables.base import now
from monitor.program.tables.rounds import Core, ProgramMarker, Round
from monitor.program.tables.submissions import Submission
from tests.support.site import fields_of, soup, words
from tests.support.tokens import api
from tests.support.world import CORES

HER2_MAP = {"A1": "h1", "A2": "h2", "D1": "h3", "D2": "case-0-0"}


@pytest.fixture
def draft(world, site):
    world.do(defaults.add_marker, world.coordinator, PRESETS["Ki-67"])
    round_id = world.draft_round(markers=["ER", "PR", "HER2"], reference=None)
    sent = {"cores": HER2_MAP, "markers": ["HER2"]}
    assert (
        api(site, world.coordinator).put(f"/api/v1/rounds/{round_id}/array-map", json=sent).status_code == 200
    )
    return round_id


def sizes(world, round_id):
    with world.read() as session:
        return {one.marker.name: len(one.cores) for one in session.get_one(Round, round_id).challenges}


def terms(world, name, *markers):
    return rounds.Terms(name, [world.one(ProgramMarker, name=one).id for one in markers], Thresholds())


def test_the_api_gives_each_markers_map_and_does_not_guess_which(world, site, draft):
    client = api(site, world.coordinator)
    url = f"/api/v1/rounds/{draft}/array-map"
    assert client.get(f"{url}?marker=HER2").json == {"cores": HER2_MAP}
    assert set(client.get(f"{url}?marker=PR").json["cores"]) == set(CORES)
    assert client.get(url).status_code == 422
    assert client.put(url, json={"cores": HER2_MAP, "markers": ["Ki-67"]}).status_code == 422


def test_the_page_shows_each_array_with_its_own_earlier_uses_and_sets_one(world, site, draft):
    world.draft_round("0")
    staff = site.client(world.coordinator)
    url = f"/staff/rounds/{draft}/array"
    page = staff.get(url)
    assert "Array for ER, PR 30 cores from 30 cases. " in words(page)
    assert "Array for HER2 4 cores from 4 cases, 1 of them also used" in words(page)
    pr = world.challenge(draft, "PR")
    staff.send(url, **fields_of(page) | {"marker": pr.marker_id, "rows": 1, "columns": 2})
    assert sizes(world, draft) == {"ER": 30, "PR": 2, "HER2": 4}
    assert {core.case for core in world.all(Core, challenge_id=pr.id)} == {"1/PR/A1", "1/PR/A2"}


def test_a_marker_added_among_several_arrays_waits_for_its_own_map(world, draft):
    world.do(rounds.change_terms, world.coordinator, draft, terms(world, "1", "ER", "HER2", "Ki-67"))
    assert sizes(world, draft) == {"ER": 30, "HER2": 4, "Ki-67": 0}
    with world.read() as session:
        assert "Enter the array map for Ki-67." in rounds.missing_setup(
            session, session.get_one(Round, draft)
        )


def test_a_copy_takes_each_markers_own_array(world, draft):
    schedule = rounds.Schedule(now() + dt.timedelta(days=60))
    with world.write() as tx:
        copy = rounds.create(tx, world.coordinator, terms(world, "2", "PR", "HER2", "Ki-67"), schedule)
        rounds.copy_setup(tx, world.coordinator, draft, copy, with_array=True)
    assert sizes(world, copy.id) == {"PR": 30, "HER2": 4, "Ki-67": 0}


def test_the_reference_is_entered_on_the_markers_own_grid(world, site, draft):
    page = site.client(world.coordinator).get(f"/staff/results/{world.challenge(draft, 'HER2').id}/reference")
    assert [one["name"].rpartition(":")[2] for one in soup(page).select("input[name*=':core:']")] == [
        *HER2_MAP
    ]


@pytest.mark.parametrize("layout", ["template", "column per marker"])
def test_one_file_holds_markers_with_different_cores(world, site, draft, layout):
    world.do(rounds.open_round, world.coordinator, draft)
    if layout == "template":
        blank = site.client(world.labs["002"]).get(f"/lab/rounds/{draft}/template.csv").text
        header, *rows = blank.lstrip("\ufeff").splitlines()
        assert len(rows) == 64
        filled = [row.replace(",,", ",3+," if "HER2" in row else ",90%,", 1) for row in rows]
    else:
        header = "Core,ER,PR,HER2"
        filled = ["A1,90%,90%,3+", "A3,0%,0%,", "D1,,,0"]
    file = (io.BytesIO("\n".join([header, *filled]).encode()), "results.csv")
    answer = api(site, world.labs["002"]).post(f"/api/v1/rounds/{draft}/submissions", data={"file": file})
    assert answer.status_code == 201, answer.json
    assert len(world.all(Submission)) == 3
