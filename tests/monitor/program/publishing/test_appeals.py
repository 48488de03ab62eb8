import pytest

from monitor.errors import Conflict, Forbidden, InputError, NotFound
from monitor.program.publishing import appeals, publications
from monitor.program.publishing.appeals import AppealDecision
from monitor.program.submissions import submissions
from monitor.program.tables.operations import Mail
from monitor.program.tables.people import Role
from monitor.program.tables.publications import Appeal, Publication
from monitor.program.tables.rounds import Round, Slide
from monitor.program.tables.submissions import Source
from tests.support.publishing import (
    BORDERLINE,
    page_text,
    publish,
    published_round,
    report_of,
    rule,
    seen_verdicts,
    undrawn,  # noqa: F401
)
from tests.support.world import RIGHT, read

pytestmark = pytest.mark.usefixtures("undrawn")

PASS = AppealDecision(True, "The section was damaged in the post.", "satisfactory")


def appeal(world, round_id, code="002"):
    return world.do(
        appeals.file, world.labs[code], world.slide_id(round_id, code), "Our slide was cracked"
    ).id


def decide(world, appeal_id, decision=PASS, by=None):
    world.do(appeals.decide, by or world.administrator, appeal_id, decision)
    world.settle()


def test_an_upheld_appeal_corrects_the_history_through_an_amendment(any_world):
    round_id = published_round(any_world, wrong={"002": BORDERLINE})
    decide(any_world, appeal(any_world, round_id))
    assert seen_verdicts(any_world, "002") == {"1": "satisfactory"}
    assert any_world.one(Publication, number=2).authoriser == "administrator"
    assert "ER: Satisfactory. This was decided on appeal." in page_text(report_of(any_world, round_id, "002"))
    assert "cracked" not in page_text(report_of(any_world, round_id, "003"))


def test_the_decider_may_void_cores_first_and_let_the_results_decide(world):
    round_id = published_round(world, wrong={"002": BORDERLINE})
    appeal_id = appeal(world, round_id)
    with pytest.raises(InputError, match="would change nothing"):
        decide(world, appeal_id, AppealDecision(True, "Agreed"))
    with world.write() as tx:  # as imported history can have it
        tx.get_one(Slide, world.slide_id(round_id, "002")).issued_verdict = "unsatisfactory"
    for core in ("A1", "A2"):
        rule(world, round_id, core, by=world.administrator)
    decide(world, appeal_id, AppealDecision(True, "Agreed"))
    assert seen_verdicts(world, "002") == {"1": "satisfactory"}
    assert world.one(Slide, id=world.slide_id(round_id, "002")).issued_verdict is None


def test_a_rejected_appeal_changes_nothing_and_is_final(world):
    round_id = published_round(world, wrong={"002": BORDERLINE})
    appeal_id = appeal(world, round_id)
    with pytest.raises(Conflict, match="waiting for a decision"):
        appeal(world, round_id)
    with pytest.raises(InputError, match="Only an upheld appeal"):
        decide(world, appeal_id, AppealDecision(False, "No", "satisfactory"))
    decide(world, appeal_id, AppealDecision(False, "The slide was whole."))
    assert (seen_verdicts(world, "002"), len(world.all(Publication))) == ({"1": "unsatisfactory"}, 1)
    with pytest.raises(Conflict, match="has been decided"):
        appeal(world, round_id)
    with pytest.raises(Conflict, match="already been decided"):
        decide(world, appeal_id)


def test_a_lab_appeals_only_its_own_published_verdict(world):
    round_id = world.closed_round(educational=True)
    with pytest.raises(Conflict, match="no report"):
        appeal(world, round_id)
    publish(world, round_id)
    with pytest.raises(Conflict, match="no verdict"):
        appeal(world, round_id)
    for actor, refusal in ((world.labs["003"], NotFound), (world.coordinator, Forbidden)):
        with pytest.raises(refusal):
            world.do(appeals.file, actor, world.slide_id(round_id, "002"), "On their behalf")


def test_nobody_with_a_hand_in_the_verdict_decides_and_the_lack_of_anyone_is_said(world):
    round_id = world.closed_round(wrong={"001": BORDERLINE})
    reader = world.add_user("reader", Role.COORDINATOR)
    rule(world, round_id, "C10", by=world.administrator)
    with world.write() as tx:
        slide = tx.get_one(Slide, world.slide_id(round_id, "001"))
        submissions.store(
            tx, reader, slide, Source.CENTRAL, submissions.NewSubmission(read(slide.challenge, RIGHT))
        )
    publish(world, round_id)
    appeal_id = appeal(world, round_id, "001")
    for actor, why in (
        (world.coordinator, "authorised"),
        (world.administrator, "ruled on a core"),
        (reader, "read this slide"),
        (world.insider, "member of this lab"),
    ):
        with pytest.raises(Forbidden, match=f"{why}.*Nobody on the staff"):
            decide(world, appeal_id, by=actor)
    assert world.all(Mail, subject="Appeal: Lab 001, ER, round 1")[0].body.startswith(appeals.NOBODY)
    decide(world, appeal_id, by=world.add_user("newcomer", Role.COORDINATOR))
    assert world.one(Appeal).state == "upheld"


def test_upholding_one_appeal_does_not_bar_the_decider_from_another_labs(world):
    round_id = published_round(world, wrong={"002": BORDERLINE, "003": BORDERLINE})
    for code in ("002", "003"):
        decide(world, appeal(world, round_id, code))
        assert seen_verdicts(world, code) == {"1": "satisfactory"}
    with pytest.raises(Forbidden, match="authorised"):
        decide(world, appeal(world, round_id, "002"), AppealDecision(False, "No"))


def test_staff_of_another_lab_can_uphold_but_not_publish(world):
    round_id = published_round(world, wrong={"002": BORDERLINE})
    decide(world, appeal(world, round_id), by=world.insider)
    assert seen_verdicts(world, "002") == {"1": "unsatisfactory"}
    assert world.all(Mail, subject="Round 1 needs an amendment")
    with world.read() as session:
        assert publications.amendment_due(session, session.get_one(Round, round_id))
