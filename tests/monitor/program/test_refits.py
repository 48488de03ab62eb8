import numpy as np
import pandas as pd
import pytest
from sqlalchemy import update

from monitor.analysis import analyze
from monitor.analysis.analyze import analyze_marker
from monitor.program.core import analyses
from monitor.program.rounds import arrays, challenges, counting_calls, rounds
from monitor.program.tables.analyses import Scope
from monitor.program.tables.publications import FrozenCalls
from monitor.program.tables.rounds import Challenge, ProgramMarker
from tests.support.publishing import published_round, undrawn  # noqa: F401
from tests.support.world import CORES, OVER, RIGHT, UNDER, read

pytestmark = pytest.mark.usefixtures("undrawn")

PR = RIGHT | dict.fromkeys(CORES[12:20], "N")


def stored(world, marker="ER"):
    with world.read() as session:
        return analyses.current(session, world.one(ProgramMarker, name=marker).id, Scope.PROVISIONAL)


def calls_in_a_new_process(world, round_id):
    challenges._cache.clear()
    challenges._readings.clear()
    return calls_seen(world, round_id)


def calls_seen(world, round_id):
    with world.read() as session:
        return challenges.load_calls(session, session.get(Challenge, world.challenge(round_id).id))


def test_a_swap_shows_under_both_markers_until_either_is_corrected(any_world):
    world = any_world
    round_id = world.draft_round(markers=("ER", "PR"))
    challenge = world.challenge(round_id, "PR")
    world.do(arrays.set_reference, world.coordinator, challenge.id, read(challenge, PR))
    world.do(rounds.open_round, world.coordinator, round_id)

    def swaps_after(entries, marker):
        world.submit(round_id, "002", entries, marker)
        world.settle()
        return [list(stored(world, name).tables["leads"]["cause"]).count("swap") for name in ("ER", "PR")]

    assert swaps_after(PR, "ER") == [0, 0]
    assert swaps_after(RIGHT, "PR") == [1, 1]
    assert swaps_after(RIGHT, "ER") == [0, 0]


def test_refits_after_each_change_and_a_restart_equal_one_full_analysis(world):
    published_round(world, "1", {"002": UNDER})
    round_id = world.open_round("2")
    for code, entries in [("002", UNDER), ("003", OVER), ("004", RIGHT), ("003", RIGHT)]:
        world.submit(round_id, code, entries)
        world.settle()
        if code == "004":
            challenges._cache.clear()
            analyses._cache.clear()
    with world.read() as session:
        begun = challenges.begun_challenges(session, world.challenge(round_id).marker_id)
        full = analyze_marker([challenges.read_calls(session, one) for one in begun])
    assert len(full.flags)
    for name, table in full.tables.items():
        pd.testing.assert_frame_equal(stored(world).tables[name], table, obj=name)


def test_a_refit_carries_on_from_an_analysis_that_a_page_read_without_its_state(any_world, monkeypatch):
    world = any_world
    published_round(world, "1", {"002": UNDER})
    round_id = world.open_round("2")
    world.submit(round_id, "002", UNDER)
    world.settle()
    analyses._cache.clear()
    assert not stored(world).state.digests

    tabulated = []
    core_columns = analyze.core_columns
    monkeypatch.setattr(
        analyze, "core_columns", lambda one: tabulated.append(one[0].challenge.round) or core_columns(one)
    )
    world.submit(round_id, "003", UNDER)
    world.settle()
    assert tabulated == ["2"]


def test_after_a_correction_only_its_calls_are_read(world, monkeypatch):
    round_id = world.open_round("1")
    world.submit(round_id, "002", UNDER)
    world.submit(round_id, "003", UNDER)
    world.settle()
    world.submit(round_id, "002", RIGHT)
    asked = []
    read_rows = counting_calls._read_rows
    monkeypatch.setattr(counting_calls, "_read_rows", lambda tx, ids: asked.extend(ids) or read_rows(tx, ids))
    calls = calls_seen(world, round_id)
    positives = dict(zip(calls.labs, calls.level.sum(axis=0), strict=True))
    assert (len(asked), positives["002"], positives["003"]) == (1, 20, 12)


def test_a_new_process_reads_no_calls_of_a_round_that_is_as_it_was_published(world, monkeypatch):
    round_id = published_round(world, "1", {"002": UNDER})
    monkeypatch.delattr(challenges, "CountingCalls")
    assert calls_in_a_new_process(world, round_id).level[:, 1].sum() == 12


def test_a_new_process_reads_the_calls_of_a_round_that_changed_since(world):
    round_id = published_round(world, "1", {"002": UNDER})
    world.submit(round_id, "002", RIGHT, by=world.coordinator, reason="Typed in wrongly.")
    assert np.all(calls_in_a_new_process(world, round_id).level.sum(axis=0) == 20)


def test_a_damaged_frozen_copy_stops_no_refit(world):
    round_id = published_round(world, "1", {"002": UNDER})
    with world.write() as tx:
        tx.execute(update(FrozenCalls).values(content=b"damaged"))
    assert calls_in_a_new_process(world, round_id).level[:, 1].sum() == 12
