from dataclasses import fields, replace

import numpy as np
import pytest

from monitor.analysis.analyze import analyze_marker
from monitor.analysis.simulate import Scheme, simulate_challenges
from monitor.intake.panel import AGREED, Panel, PanelGrade
from monitor.program.core import analyses, work
from monitor.program.publishing import snapshots
from monitor.program.rounds import frozen_calls
from monitor.program.submissions import submissions
from monitor.program.tables.analyses import Analysis, Scope
from monitor.program.tables.operations import Mail
from monitor.program.tables.publications import FrozenCalls, Report, Snapshot
from monitor.program.tables.rounds import ProgramMarker, Round, RulingKind
from monitor.program.tables.submissions import Submission
from tests.support.labs import assert_same_analysis
from tests.support.publishing import (
    BORDERLINE,
    mark_imported,
    page_text,
    publish,
    published_round,
    report_of,
    rule,
    seen_verdicts,
    undrawn,  # noqa: F401
)
from tests.support.world import UNDER

pytestmark = pytest.mark.usefixtures("undrawn")


def published(world):
    with world.read() as session:
        return analyses.current(session, world.one(ProgramMarker, name="ER").id, Scope.PUBLISHED)


def test_a_frozen_challenge_keeps_every_field():
    [plain] = simulate_challenges(Scheme(labs=6, rounds=1, cores=20, markers=("HER2",)))["HER2"]
    extras = {"voided": frozenset({"A1"}), "overrides": {"A2": 1}, "issued": {"001": "satisfactory"}}
    extras |= {"low": plain.score - 1, "high": plain.score + 1, "reference_ends": plain.score[:, :2].T}
    extras |= {"answers": {"A3": {"1+": "major"}}, "ruled_sound": ("001", "002"), "sections": {"001": 7}}
    extras |= {"central_ends": np.array([plain.score, plain.score + 1])}
    extras |= {"panel": Panel(scheme=AGREED, with_calls=True, grades={"001": PanelGrade()})}
    calls = replace(plain, central=plain.level[::-1], percent=plain.score / 3, absent=("009",), **extras)
    thawed = frozen_calls.thaw(frozen_calls.freeze(calls))
    for field in fields(calls):
        assert getattr(calls, field.name) is not None
        np.testing.assert_equal(getattr(thawed, field.name), getattr(calls, field.name))
    assert frozen_calls.freeze(thawed).digest == frozen_calls.freeze(calls).digest


def test_unpublished_rounds_of_any_marker_stay_out_of_a_snapshot(world):
    world.closed_round("1", {"002": UNDER}, markers=("ER", "PR"))
    world.submit_all(world.open_round("3"), {"002": UNDER})
    published_round(world, "2")
    assert seen_verdicts(world, "002") == {"2": "satisfactory"}
    assert published(world).labs["sensitivity_total"].unique().tolist() == [20]
    assert world.one(Snapshot).inputs["others"] == []


def test_a_snapshot_is_fitted_only_if_staffs_analysis_holds_more_and_keeps_none_of_that(world, monkeypatch):
    fitted = []

    def fit(own, previous, others):
        fitted.append([one.round for one in own])
        return analyze_marker(own, previous, others)

    def assert_as_if_fitted_from_nothing():
        with world.read() as session:
            [snapshot] = snapshots.newest(session)
            calls = frozen_calls.load(session, snapshot.inputs["own"])
        afresh = analyze_marker([calls[digest] for digest in snapshot.inputs["own"]])
        assert_same_analysis(published(world), afresh)

    monkeypatch.setattr(snapshots, "analyze_marker", fit)
    published_round(world, "1", {"002": UNDER})
    assert fitted == []
    assert_as_if_fitted_from_nothing()

    second = world.closed_round("2", {"002": BORDERLINE})
    world.submit_all(world.open_round("3"), {"002": UNDER, "003": UNDER})
    publish(world, second)
    assert fitted == [["1", "2"]]
    assert_as_if_fitted_from_nothing()


def test_staffs_later_changes_do_not_ride_on_another_rounds_publication(world):
    first = published_round(world, "1", {"002": BORDERLINE, "004": None})
    before = published(world).results[["lab", "tp", "fn", "fp", "tn", "verdict"]]
    rule(world, first, "A1")
    rule(world, first, "A2", RulingKind.OVERRIDE, level=0)
    sent = world.one(Submission, slide_id=world.slide_id(first, "003"))
    world.do(submissions.withdraw, world.coordinator, sent.id, "Another lab's slide")
    world.submit(first, "004", by=world.coordinator, reason="Found in the post")
    second = published_round(world, "2")
    assert published(world).results[before.columns].head(len(before)).equals(before)
    assert report_of(world, second, "002").findings["pooled"][0]["sensitivity_correct"] == 16 + 20
    publish(world, first, "Corrections")
    now = {code: seen_verdicts(world, code)["1"] for code in ("002", "003", "004")}
    assert now == {"002": "satisfactory", "003": "not submitted", "004": "satisfactory"}


def test_an_amendment_changes_later_flags_in_the_history_but_not_in_signed_reports(world):
    rounds = [published_round(world, name, {"002": BORDERLINE}, persistent_rounds=2) for name in "12"]
    assert "persistent" in published(world).flags["rule"].tolist()
    for core in ("A1", "A2", "A3", "A4"):
        rule(world, rounds[0], core)
    publish(world, rounds[0], "Four cores were folded")
    assert "persistent" not in published(world).flags["rule"].tolist()
    assert "persistent problem" in page_text(report_of(world, rounds[1], "002"))


def test_imported_history_is_seen_without_reports_or_mail_and_goes_when_undone(any_world):
    world = any_world
    round_id = world.closed_round("1", {"002": UNDER})
    letters = len(world.all(Mail))
    mark_imported(world, round_id)
    assert seen_verdicts(world, "002") == {"1": "unsatisfactory"}
    assert (world.all(Report), len(world.all(Mail))) == ([], letters)
    with world.write() as tx:
        tx.delete(tx.get_one(Round, round_id))
        work.request(tx, "snapshot", world.one(ProgramMarker, name="ER").id)
    world.settle()
    assert seen_verdicts(world, "002") == {}
    assert (world.all(FrozenCalls), len(world.all(Analysis, scope=Scope.PUBLISHED))) == ([], 1)


def test_a_change_to_imported_history_also_waits_for_an_amendment(world):
    first = world.closed_round("1", {"002": BORDERLINE})
    mark_imported(world, first)
    for core in ("A1", "A2"):
        rule(world, first, core)
    mark_imported(world, world.closed_round("2"))
    assert seen_verdicts(world, "002") == {"1": "unsatisfactory", "2": "satisfactory"}
    publish(world, first, "Two cores were folded")
    assert seen_verdicts(world, "002")["1"] == "satisfactory"
    assert "It replaces the imported record." in page_text(report_of(world, first, "002"))


def test_the_snapshot_job_refits_only_what_is_stale(world, monkeypatch):
    published_round(world)
    snapshots.snapshot_imports(world.service, None)
    assert len(world.all(Snapshot)) == 1
    monkeypatch.setattr(snapshots, "FORMAT", snapshots.FORMAT + 1)
    snapshots.snapshot_imports(world.service, None)
    assert len(world.all(Snapshot)) == 2
