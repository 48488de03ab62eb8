import datetime as dt

import pytest

from monitor.analysis.thresholds import Thresholds
from monitor.errors import Conflict, Forbidden, InputError
from monitor.intake.markers import Marker
from monitor.program.core import analyses
from monitor.program.rounds import arrays, enrolment, rounds, slides
from monitor.program.rounds.arrays import CoreDecision, MovedVerdict
from monitor.program.submissions import central_reads, submissions
from monitor.program.tables.analyses import Scope
from monitor.program.tables.base import now
from monitor.program.tables.operations import Mail
from monitor.program.tables.people import Role
from monitor.program.tables.rounds import Core, LatePolicy, ProgramMarker, Round, RulingKind, Slide
from tests.support.world import CODES, RIGHT

NEXT_MONTH = rounds.Schedule(now() + dt.timedelta(days=30))
FOUR_WRONG = RIGHT | dict.fromkeys(["A1", "A2", "A3", "A4"], "N")


def verdict(world, code):
    world.settle()
    with world.read() as session:
        verdicts = analyses.current(session, 1, Scope.PROVISIONAL).verdicts
    return verdicts.set_index("lab").loc[code, "verdict"]


def test_a_round_says_what_it_lacks_before_opening(world):
    draft = world.do(rounds.create, world.coordinator, rounds.Terms("1", [1, 2], Thresholds()), NEXT_MONTH)
    with pytest.raises(Conflict, match=r"array map.*Enrol labs for ER.*Enrol labs for PR"):
        world.do(rounds.open_round, world.coordinator, draft.id)


def test_an_open_round_keeps_its_rules_markers_array_and_labs(world):
    round_id = world.open_round()
    with world.write() as tx:
        tx.get_one(ProgramMarker, 1).definition = Marker(name="ER")
    assert world.challenge(round_id).definition.scale == "percent"
    for use_case, arguments in (
        (rounds.change_terms, [rounds.Terms("1", [1], Thresholds(pass_mark=0.5))]),
        (arrays.set_map, [[]]),
        (enrolment.enrol, [{}, ()]),
        (rounds.delete_draft, []),
    ):
        with pytest.raises(Conflict):
            world.do(use_case, world.coordinator, round_id, *arguments)


def test_names_are_unique_in_any_letter_case(world):
    world.draft_round("Spring")
    with pytest.raises(InputError, match="already a round"):
        world.draft_round("SPRING")


@pytest.mark.parametrize(("with_array", "cores"), [(True, 30), (False, 0)])
def test_a_copy_has_the_labs_and_never_the_answers(any_world, with_array, cores):
    source = any_world.closed_round()
    with any_world.write() as tx:
        copy = rounds.create(tx, any_world.coordinator, rounds.Terms("2", [1], Thresholds()), NEXT_MONTH)
        rounds.copy_setup(tx, any_world.coordinator, source, copy, with_array=with_array)
    challenge_id = any_world.challenge(copy.id).id
    assert len(any_world.all(Slide, challenge_id=challenge_id)) == len(CODES)
    assert [core.reference_level for core in any_world.all(Core, challenge_id=challenge_id)] == [None] * cores


def test_a_marker_added_to_a_draft_gets_its_array_and_a_deleted_draft_leaves_nothing(any_world):
    round_id = any_world.draft_round()
    any_world.do(
        rounds.change_terms, any_world.coordinator, round_id, rounds.Terms("1", [2, 3], Thresholds())
    )
    assert len(any_world.all(Core)) == 60
    any_world.do(rounds.delete_draft, any_world.coordinator, round_id)
    assert any_world.all(Core) == any_world.all(Slide) == any_world.all(Round) == []


@pytest.mark.parametrize(
    "decision", [CoreDecision(RulingKind.VOID, "Folded"), CoreDecision(RulingKind.OVERRIDE, "Re-read", 0)]
)
def test_the_preview_of_a_ruling_is_what_then_happens(world, decision):
    world.closed_round(wrong={"002": FOUR_WRONG})
    world.do(
        arrays.rule, world.coordinator, world.one(Core, label="A2").id, CoreDecision(RulingKind.VOID, "Torn")
    )
    core = world.one(Core, label="A1")
    assert verdict(world, "002") == "unsatisfactory"
    with world.read() as session:
        moved = arrays.moved_verdicts(session, core, decision)
    assert moved == [MovedVerdict("002", "unsatisfactory", "satisfactory")]
    world.do(arrays.rule, world.coordinator, core.id, decision)
    assert verdict(world, "002") == "satisfactory"
    world.do(arrays.rule, world.coordinator, core.id, CoreDecision(RulingKind.RESTORE, "Mistake"))
    assert verdict(world, "002") == "unsatisfactory"


def test_staff_from_a_lab_neither_map_nor_rule(world):
    round_id = world.draft_round()
    with pytest.raises(Forbidden):
        world.do(arrays.set_map, world.insider, round_id, [])
    with pytest.raises(Forbidden):
        world.do(
            arrays.rule, world.insider, world.one(Core, label="A1").id, CoreDecision(RulingKind.VOID, "Hard")
        )


def test_reference_labs_give_the_reference(world):
    round_id = world.draft_round(reference=None)
    everyone = {world.challenge(round_id).id: world.lab_ids.values()}
    world.do(
        enrolment.enrol, world.coordinator, round_id, everyone, [world.lab_ids[code] for code in CODES[:2]]
    )
    world.do(rounds.open_round, world.coordinator, round_id)
    world.submit_all(round_id, dict.fromkeys(CODES[2:], FOUR_WRONG))
    assert (verdict(world, "001"), verdict(world, "005")) == ("satisfactory", "unsatisfactory")


def copy_with_array(world, actor, source):
    with world.write() as tx:
        copy = rounds.create(tx, actor, rounds.Terms("2", [1], Thresholds()), NEXT_MONTH)
        rounds.copy_setup(tx, actor, source, copy, with_array=True)


def test_cores_known_only_by_their_case_ids_are_not_copied_into_a_live_round(world):
    source = world.closed_round()
    with world.write() as tx:
        for core in tx.get_one(Round, source).challenges[0].cores:
            core.label, core.row, core.column = core.case, None, None
    with pytest.raises(InputError, match="no map to copy"):
        copy_with_array(world, world.coordinator, source)


def test_staff_from_a_lab_neither_reuse_a_published_array_nor_choose_reference_labs(world):
    source = world.closed_round()
    with world.write() as tx:
        tx.get_one(Round, source).state = "published"
    with pytest.raises(Forbidden):
        copy_with_array(world, world.insider, source)
    draft = world.draft_round("3")
    everyone = {world.challenge(draft).id: world.lab_ids.values()}
    world.do(enrolment.enrol, world.insider, draft, everyone, ())
    with pytest.raises(Forbidden):
        world.do(enrolment.enrol, world.insider, draft, everyone, [world.insider.lab_id])


@pytest.mark.parametrize(
    ("source", "remedy"), [("participants", "Enrol 5 labs"), ("reference_labs", "Mark a reference lab")]
)
def test_a_round_whose_reference_could_grade_nothing_does_not_open(any_world, source, remedy):
    world, labs = any_world, list(any_world.lab_ids.values())
    draft = world.do(
        rounds.create, world.coordinator, rounds.Terms("1", [1], Thresholds(reference=source)), NEXT_MONTH
    )
    world.do(arrays.set_map, world.coordinator, draft.id, arrays.all_new_cases(draft, 2, 2))
    world.do(enrolment.enrol, world.coordinator, draft.id, {world.challenge(draft.id).id: labs[:4]}, ())
    with pytest.raises(Conflict, match=remedy):
        world.do(rounds.open_round, world.coordinator, draft.id)
    world.do(enrolment.enrol, world.coordinator, draft.id, {world.challenge(draft.id).id: labs[:5]}, labs[:1])
    world.do(rounds.open_round, world.coordinator, draft.id)


def test_a_round_closed_early_comes_before_one_that_is_due_sooner_than_it_was(world):
    world.do(rounds.close_round, world.coordinator, world.open_round("Spring"))
    next_week = rounds.Schedule(now() + dt.timedelta(days=7))
    world.do(rounds.create, world.coordinator, rounds.Terms("Repeat", [1], Thresholds()), next_week)
    assert [one.name for one in world.do(rounds.all_rounds)] == ["Spring", "Repeat"]


def subjects(world, code):
    return [letter.subject for letter in world.all(Mail, recipient=f"lab{code}@example.org")]


def test_a_lab_hears_of_each_decision_on_its_slide_but_of_none_in_a_draft(world):
    round_id, staff = world.draft_round(), world.coordinator
    challenge_id, labs = world.challenge(round_id).id, list(world.lab_ids.values())
    world.do(slides.excuse, staff, world.slide_id(round_id, "006"), "Moving")
    world.do(enrolment.enrol, staff, round_id, {challenge_id: labs[:5]}, ())
    world.do(rounds.open_round, staff, round_id)
    assert subjects(world, "006") == []
    world.do(enrolment.enrol, staff, round_id, {challenge_id: labs}, ())
    slide_id = world.slide_id(round_id, "006")
    world.do(slides.request_replacement, world.labs["006"], slide_id, "Broken")
    world.do(slides.record_shipping, staff, slide_id, slides.Shipping(section=9))
    world.do(slides.excuse, staff, slide_id, "Flooded")
    world.do(slides.reinstate, staff, slide_id, "Dry again")
    entered = world.submit(round_id, "006", by=staff, reason="By fax")
    world.do(submissions.withdraw, staff, entered.id, "Another lab's fax")
    steps = "Another slide", "Excused", "Reinstated", "Results entered for you", "Results withdrawn"
    news = [f"{one}: ER, round 1" for one in steps]
    assert subjects(world, "006") == ["Round 1 is open", *news]
    assert subjects(world, "005") == ["Round 1 is open"]


def test_a_lab_reinstated_after_publication_has_not_submitted(world):
    round_id = world.open_round()
    slide_id = world.slide_id(round_id, "006")
    world.do(slides.excuse, world.coordinator, slide_id, "By mistake")
    world.close(round_id)
    with world.write() as tx:
        tx.get_one(Round, round_id).state = "published"
    world.do(slides.reinstate, world.coordinator, slide_id, "It was another lab")
    assert verdict(world, "006") == "not submitted"


def test_an_assessor_reads_no_slide_while_their_own_lab_can_still_send_results(any_world):
    world, assessor = any_world, any_world.add_user("reader", Role.ASSESSOR, "001")
    round_id = world.closed_round(wrong={"001": None}, late=LatePolicy.ACCEPT)
    returned = slides.Shipping(returned_on=now().date())
    world.do(slides.record_shipping, world.coordinator, world.slide_id(round_id, "002"), returned)

    def waiting():
        with world.read() as session:
            return len(session.scalars(central_reads.readable(assessor)).all())

    assert waiting() == 0
    world.submit(round_id, "001")
    assert waiting() == 1
    world.do(slides.extend, world.coordinator, world.slide_id(round_id, "001"), NEXT_MONTH.deadline, "Asked")
    assert waiting() == 0
