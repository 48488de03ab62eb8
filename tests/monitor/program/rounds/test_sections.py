from collections import Counter

import pytest

from monitor.errors import Forbidden
from monitor.program.publishing import publications
from monitor.program.rounds import arrays, slides
from monitor.program.tables.base import now
from monitor.program.tables.operations import Work
from monitor.program.tables.rounds import Round, Slide
from tests.support.publishing import publish, report_of, run_verify, undrawn  # noqa: F401
from tests.support.site import words
from tests.support.world import CODES, CORES, RIGHT

pytestmark = pytest.mark.usefixtures("undrawn")

SHORT = RIGHT | dict.fromkeys(CORES[:7], "U")


def dispatch(world, round_id, marker="ER"):
    """Returns each lab's section, by code."""
    world.do(slides.dispatch_all, world.coordinator, round_id, now().date())
    sent = world.all(Slide, challenge_id=world.challenge(round_id, marker).id)
    return {slide.lab.code: slide.section for slide in sent}


def set_section(world, round_id, code, section, by=None):
    shipping = slides.Shipping(section)
    world.do(slides.record_shipping, by or world.coordinator, world.slide_id(round_id, code), shipping)


def round_that_ran_out(world):
    """Labs 005 and 006 have the deepest sections, which lack seven cores."""
    round_id = world.open_round()
    for section, code in enumerate(CODES, start=1):
        set_section(world, round_id, code, 10 * section)
    world.submit_all(round_id, {"005": SHORT, "006": SHORT})
    world.close(round_id)
    return round_id


def is_due(world, round_id):
    with world.read() as session:
        return publications.amendment_due(session, session.get_one(Round, round_id))


def test_labs_take_turns_at_the_deep_sections(world):
    turns = Counter()
    deep_before = set()
    for name in "123456":
        sections = dispatch(world, world.draft_round(name, reference=None))
        assert sorted(sections.values()) == [1, 2, 3, 4, 5, 6]
        deep = {code for code, section in sections.items() if section > 4}
        assert not deep & deep_before
        turns.update(deep)
        deep_before = deep
    assert turns == dict.fromkeys(CODES, 2)


def test_each_block_has_its_own_section_numbers(world):
    round_id = world.draft_round(markers=["ER", "PR", "HER2"], reference=None)
    her2 = world.challenge(round_id, "HER2")
    with world.write() as tx:
        array = arrays.all_new_cases(tx.get_one(Round, round_id), 2, 2, [her2.marker_id])
        arrays.set_map(tx, world.coordinator, round_id, array, [her2.marker_id])
    assert sorted(dispatch(world, round_id, "HER2").values()) == [1, 2, 3, 4, 5, 6]
    er, pr = dispatch(world, round_id), dispatch(world, round_id, "PR")
    assert sorted([*er.values(), *pr.values()]) == list(range(1, 13))
    assert all(abs(er[code] - pr[code]) == 1 for code in CODES)


def test_cores_that_ran_out_are_shown_and_not_held_against_the_lab(world, site):
    round_id = round_that_ran_out(world)
    staff = site.client(world.coordinator)
    slide = f"/staff/slides/{world.slide_id(round_id, '006')}"
    assert "had run out by this section in cores A1, A2" in words(staff.get(slide))
    assert "had run out" not in words(site.client(world.insider).get(slide))
    results = words(staff.get(f"/staff/results/{world.challenge(round_id).id}"))
    assert "A7 50 005, 006" in results
    assert "7 cores ran out" in results
    publish(world, round_id)
    assert report_of(world, round_id, "006").verdicts == {"ER": "satisfactory"}


def test_a_corrected_section_refits_but_not_by_the_labs_own_staff(world):
    round_id = round_that_ran_out(world)
    set_section(world, round_id, "006", 60)
    assert world.all(Work, kind="refit") == []
    with pytest.raises(Forbidden):
        set_section(world, round_id, "001", 70, by=world.insider)
    set_section(world, round_id, "006", 5)
    assert len(world.all(Work, kind="refit")) == 1


def test_after_publication_a_correction_is_news_only_if_other_cores_ran_out(any_world):
    world = any_world
    round_id = round_that_ran_out(world)
    publish(world, round_id)
    set_section(world, round_id, "001", 11)
    assert not is_due(world, round_id)
    assert run_verify(world).exit_code == 0
    set_section(world, round_id, "006", 5)
    assert is_due(world, round_id)
    result = run_verify(world)
    assert (result.exit_code, "await an amendment" in result.output) == (0, True)
