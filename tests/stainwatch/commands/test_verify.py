import pytest
from sqlalchemy import delete, update

from monitor.analysis.grading import verdicts
from monitor.program.tables.publications import FrozenCalls, Report
from monitor.program.tables.submissions import StoredCall
from monitor.reports.publication import findings
from tests.support.publishing import (
    BORDERLINE,
    mark_imported,
    publish,
    published_round,
    report_of,
    rule,
    run_verify,
    undrawn,  # noqa: F401
)
from tests.support.world import UNDER

pytestmark = pytest.mark.usefixtures("undrawn")


def test_reports_verify_across_later_rounds_amendments_and_pending_changes(any_world):
    first = published_round(any_world, "1", {"002": BORDERLINE})
    second = published_round(any_world, "2", {"003": None})
    rule(any_world, first, "A1")
    publish(any_world, first, "A fold")
    rule(any_world, second, "B1")
    result = run_verify(any_world)
    assert result.exit_code == 0, result.output
    assert (
        "Round 1, SW-0001: verified\nRound 1, SW-0003: verified\nRound 2, SW-0002: verified" in result.output
    )
    assert "ER, round 2: staff have made changes that await an amendment." in result.output


def test_imported_history_is_verified_too(world):
    mark_imported(world, world.closed_round())
    assert run_verify(world).output.startswith("ER history since the last import or upgrade: verified")


def test_an_empty_program_says_that_there_was_nothing_to_run_verify(world):
    assert run_verify(world).output == "Nothing has been published yet.\n"


def test_damage_to_the_database_is_named(world):
    published_round(world)
    for damage, told in (
        (update(Report).values(pdf=b"another"), "Lab 002: the stored report is not the one that was issued."),
        (delete(Report).filter_by(lab_id=None), "Summary: the report is missing."),
        (
            update(StoredCall).values(level=0),
            "ER, round 1: the results changed, and Stainwatch did not change",
        ),
        (update(FrozenCalls).values(content=b"?"), "do not match their checksum"),
    ):
        with world.write() as tx:
            tx.execute(damage)
        result = run_verify(world)
        assert (result.exit_code, told in result.output) == (1, True), result.output


def test_a_changed_figure_is_shown_with_both_values(world):
    report = report_of(world, published_round(world, wrong={"002": BORDERLINE}), "002")
    report.findings["statistics"][0]["fn"] = 1
    with world.write() as tx:
        tx.execute(update(Report).filter_by(id=report.id).values(findings=report.findings))
    assert "Lab 002, statistics (ER positive), fn: published 1, recomputed 4." in run_verify(world).output


def test_a_release_that_grades_differently_is_caught(world, monkeypatch):
    published_round(world, wrong={"002": BORDERLINE})
    monkeypatch.setattr(verdicts, "falls_short", lambda *_: False)
    output = run_verify(world).output
    assert "Lab 002, verdicts (ER), verdict: published 'unsatisfactory', recomputed 'satisfactory'." in output
    assert "verdicts (1 002), verdict: published 'unsatisfactory'" in output


def test_a_missing_or_invented_row_is_named(world):
    report = report_of(world, published_round(world, wrong={"002": UNDER}), "002")
    [first, *others] = report.findings["flags"]
    forged = report.findings | {"flags": [first | {"rule": "hearsay"}, *others]}
    with world.write() as tx:
        tx.execute(update(Report).filter_by(id=report.id).values(findings=forged))
    output = run_verify(world).output
    assert "Lab 002, flags (ER positive hearsay): published, but not recomputed." in output
    assert f"Lab 002, flags (ER positive {first['rule']}): recomputed, but not published." in output


def test_a_figure_that_this_release_no_longer_gives_is_only_noted(world, monkeypatch):
    published_round(world)
    kept = tuple(column for column in findings.COLUMNS["statistics"] if column != "kappa")
    monkeypatch.setitem(findings.COLUMNS, "statistics", kept)
    result = run_verify(world)
    assert result.exit_code == 0
    assert "Not recomputed, because this release no longer gives them: statistics.kappa." in result.output
