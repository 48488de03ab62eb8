import pytest

from monitor.errors import Conflict, Forbidden, InputError
from monitor.intake.array_map import MappedCore
from monitor.intake.harm import Severity
from monitor.program.publishing import publications
from monitor.program.rounds import answers, arrays, rounds
from monitor.program.rounds.challenges import load_calls
from monitor.program.tables.operations import AuditEntry
from monitor.program.tables.publications import Publication
from monitor.program.tables.rounds import Core, CoreAnswers, Round
from tests.support.publishing import publish, report_of, run_verify, undrawn  # noqa: F401
from tests.support.site import fields_of, words
from tests.support.tokens import api
from tests.support.world import CODES, CORES

pytestmark = pytest.mark.usefixtures("undrawn")

HER2 = dict(zip(CORES, ["2+"] * 5 + ["3+"] * 10 + ["0"] * 15, strict=True))
TWO_READ_LOWER = HER2 | {"A1": "1+", "A2": "1+"}  # one grade is tolerated, but two major errors fail
AMPLIFIED = {"0": Severity.MAJOR, "1+": Severity.MAJOR}


def her2_draft(world):
    return world.draft_round(markers=["HER2"], reference=HER2)


def run_round(world, round_id):
    world.do(rounds.open_round, world.coordinator, round_id)
    for code in CODES:
        world.submit(round_id, code, TWO_READ_LOWER if code == "002" else HER2, "HER2")
    world.close(round_id)
    return round_id


def give(world, label, given, reason="", by=None):
    decision = answers.AnswersDecision(given, reason)
    world.do(answers.set_answers, by or world.coordinator, world.one(Core, label=label).id, decision)


def in_force(world, round_id):
    with world.read() as session:
        return load_calls(session, session.get_one(Round, round_id).challenges[0]).answers


def is_due(world, round_id):
    with world.read() as session:
        return publications.amendment_due(session, session.get_one(Round, round_id))


def test_amplified_cores_marked_in_the_draft_fail_the_lab_that_reads_them_lower(any_world):
    world = any_world
    round_id = her2_draft(world)
    give(world, "A1", AMPLIFIED, "Case case-1-0 is amplified")
    give(world, "A2", AMPLIFIED)
    publication = publish(world, run_round(world, round_id))
    assert report_of(world, round_id, "002").verdicts == {"HER2": "unsatisfactory"}
    with world.read() as session:
        listed = session.get_one(Publication, publication.id).facts.markers["HER2"].answers
    assert list(listed) == ["A1", "A2"]
    assert (listed["A1"].answers, listed["A1"].reason) == (AMPLIFIED, "[withheld] is amplified")
    assert run_verify(world).exit_code == 0


def test_answers_survive_a_new_map_only_where_the_core_is_unchanged(any_world):
    world = any_world
    round_id = her2_draft(world)
    give(world, "A1", AMPLIFIED)
    give(world, "A2", AMPLIFIED)
    array = [MappedCore("A1", 0, 0, "case-1-0"), MappedCore("A2", 0, 1, "another")]
    world.do(arrays.set_map, world.coordinator, round_id, array)
    world.do(rounds.open_round, world.coordinator, round_id)
    assert in_force(world, round_id) == {"A1": AMPLIFIED}


def test_after_publication_they_need_a_reason_and_an_amendment_and_can_be_lifted(world):
    round_id = run_round(world, her2_draft(world))
    publish(world, round_id)
    with pytest.raises(InputError, match="say why"):
        give(world, "A1", AMPLIFIED)
    give(world, "A1", AMPLIFIED, "ISH is back")
    assert is_due(world, round_id)
    assert "await an amendment" in run_verify(world).output
    give(world, "A1", {}, "Another case's ISH")
    assert not is_due(world, round_id)
    assert len(world.all(CoreAnswers)) == len(world.all(AuditEntry, action="set answers for core")) == 2


def test_what_cannot_be_meant_is_refused(world):
    her2_draft(world)
    with pytest.raises(Forbidden):
        give(world, "A1", AMPLIFIED, by=world.insider)
    with pytest.raises(InputError, match=r"Its results are: 0, 1\+, 2\+, 3\+"):
        give(world, "A1", {"4+": Severity.ERROR})
    with pytest.raises(InputError, match="Only the reference agrees"):
        give(world, "A1", {"1+": Severity.AGREES})
    with pytest.raises(Conflict, match="no answers of its own"):
        give(world, "A1", {})


def test_the_page_saves_at_once_in_a_draft_and_previews_afterwards(world, site):
    round_id = her2_draft(world)
    staff = site.client(world.coordinator)
    first, second = (f"/staff/cores/{world.one(Core, label=core).id}/answers" for core in ("A1", "A2"))
    staff.send(first, **fields_of(staff.get(first)) | {"amplified": "y", "bands-3": "tolerated"})
    run_round(world, round_id)
    assert in_force(world, round_id) == {"A1": AMPLIFIED | {"3+": "tolerated"}}
    assert fields_of(staff.get(first))["amplified"] == "y"

    preview = staff.send(second, **fields_of(staff.get(second)) | {"amplified": "y", "reason": "ISH is back"})
    assert "002 Satisfactory Unsatisfactory" in words(preview)
    assert "A2" not in in_force(world, round_id)
    staff.send(second, **fields_of(preview))
    world.settle()
    results = words(staff.get(f"/staff/results/{world.challenge(round_id, 'HER2').id}"))
    assert "A2 – – 0, 1+ ISH is back" in results
    assert "2 of 30, 2 major" in results.replace(" ,", ",")


def test_staff_from_a_lab_see_no_answer_that_awaits_an_amendment(world, site):
    round_id = run_round(world, her2_draft(world))
    publish(world, round_id)
    insider = site.client(world.insider)
    url = f"/staff/results/{world.challenge(round_id, 'HER2').id}"
    before = words(insider.get(url))
    give(world, "A1", AMPLIFIED, "ISH is back")
    world.settle()
    assert words(insider.get(url)) == before
    assert "Every call" in before


def test_the_api_previews_and_lists_them(world, site):
    url = f"/api/v1/rounds/{run_round(world, her2_draft(world))}/answers"
    client = api(site, world.coordinator)
    amplified = {"marker": "HER2", "amplified": True, "reason": "ISH is back"}
    assert client.post(url, json=amplified | {"core": "a01"}).json == {"moved": []}
    moved = client.post(f"{url}?dry_run=true", json=amplified | {"core": "A2"}).json["moved"]
    assert moved == [{"lab": "002", "before": "satisfactory", "after": "unsatisfactory"}]
    assert client.post(url, json=amplified | {"core": "Z9"}).status_code == 422
    assert client.get(f"{url}?marker=HER2").json == {
        "bands": ["0", "1+", "2+", "3+"],
        "cores": {"A1": {"answers": AMPLIFIED, "reason": "ISH is back"}},
    }
    assert api(site, world.insider).get(f"{url}?marker=HER2").status_code == 403
