import pytest
from sqlalchemy import delete, text, update

from monitor.analysis.grading import verdicts
from monitor.program.core import work
from monitor.program.publishing import snapshots
from monitor.program.tables.publications import FrozenCalls, PublishedChallenge, Report
from monitor.program.tables.submissions import StoredCall, Submission
from monitor.reports.publication import lab_findings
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


def test_a_pending_amendment_hides_no_changed_call_and_a_correction_is_not_taken_for_one(world):
    round_id = published_round(world)
    world.submit(round_id, "002", UNDER, by=world.coordinator, reason="Typed in the wrong order")
    assert run_verify(world).exit_code == 0
    with world.write() as tx:
        tx.execute(update(StoredCall).values(level=0))
    output = run_verify(world).output
    assert "Lab 003, core A1, level: published 1, in the database 0." in output
    assert "Lab 002, core" not in output


def test_changes_to_typed_text_intensity_and_lateness_are_named_even_in_a_replaced_version(any_world):
    world = any_world
    round_id = world.closed_round(wrong={"002": UNDER | {"A1": "90% strong"}})
    publish(world, round_id)
    first = world.one(Submission, slide_id=world.slide_id(round_id, "002"))
    world.submit(round_id, "002", UNDER, by=world.coordinator, reason="Typed in the wrong order")
    with world.write() as tx:
        typed = update(StoredCall).filter_by(submission_id=first.id, raw="90% strong")
        tx.execute(typed.values(raw="90% weak", intensity=1))
        tx.execute(update(Submission).filter_by(id=first.id).values(late=True))
    result = run_verify(world)
    assert result.exit_code == 1
    for told in (
        "core A1, typed text: published '90% strong', in the database '90% weak'.",
        "core A1, intensity: published 3.0, in the database 1.0.",
        "late: published False, in the database True.",
    ):
        assert f"ER, round 1, Lab 002, version 1, {told}" in result.output


def test_a_round_published_with_no_copy_gets_one_and_an_amendment_of_words_does_not_replace_it(world):
    first = published_round(world, "1")
    with world.write() as tx:
        tx.execute(update(PublishedChallenge).values(sent=None))
    mark_imported(world, world.closed_round("2"))
    with world.write() as tx:
        tx.execute(update(Submission).values(late=True))
    publish(world, first, "A word was misspelt")
    output = run_verify(world).output
    for name in "12":
        assert f"ER, round {name}, Lab 002, version 1, late: published False" in output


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
        (update(PublishedChallenge).values(sent=b"?"), "what labs typed does not match its checksum"),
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
    kept = tuple(column for column in lab_findings.COLUMNS["statistics"] if column != "kappa")
    monkeypatch.setitem(lab_findings.COLUMNS, "statistics", kept)
    result = run_verify(world)
    assert result.exit_code == 0
    assert "Not recomputed, because this release no longer gives them: statistics.kappa." in result.output


def amended_round(world):
    """Publications 1 and 2 are round 1's, and 3 is round 2's."""
    first = published_round(world)
    rule(world, first, "A1")
    publish(world, first, "A fold")
    published_round(world, "2")


def without_publication(number):
    tables = {"reports": "publication_id", "snapshots": "publication_id", "publications": "id"}
    return [f"DELETE FROM {table} WHERE {column} = {number}" for table, column in tables.items()]


@pytest.mark.parametrize(
    ("statements", "told"),
    [
        (without_publication(1), "Round 1: reports that an amendment replaced are missing."),
        (without_publication(2), "ER, round 1: the reports of its last amendment are missing."),
        (without_publication(3), "Round 2: it was published, but its reports are missing."),
        (["DELETE FROM published_challenges"], "ER, round 1: the record of what was published is missing."),
        (["UPDATE rounds SET state = 'closed'"], "its reports were issued, but it is marked as closed."),
        (["UPDATE reports SET certified = NOT certified"], "Lab 001: the stored report is not the one"),
    ],
)
def test_what_was_removed_or_hidden_is_named(world, statements, told):
    amended_round(world)
    with world.write() as tx:
        for statement in statements:
            tx.execute(text(statement))
    result = run_verify(world)
    assert (result.exit_code, told in result.output) == (1, True), result.output


def test_the_deleted_snapshot_of_an_import_is_named(world):
    mark_imported(world, world.closed_round())
    with world.write() as tx:
        tx.execute(text("DELETE FROM analyses WHERE scope = 'published'"))
    assert "ER, round 1: the snapshot that puts it in labs' histories is missing." in run_verify(world).output


def test_an_imported_round_may_go_only_while_its_next_snapshot_is_awaited(world):
    for name in ("1", "2"):
        mark_imported(world, world.closed_round(name))
    with world.write() as tx:
        tx.execute(text("DELETE FROM rounds WHERE name = '1'"))
    assert "ER: labs' histories hold a published round that the database lacks." in run_verify(world).output
    world.do(work.request, snapshots.WORK, 1)
    assert run_verify(world).exit_code == 0


def test_an_import_that_awaits_its_snapshot_is_only_noted(world):
    world.closed_round()
    with world.write() as tx:
        tx.execute(text("UPDATE rounds SET imported = true, state = 'published'"))
    result = run_verify(world)
    assert (result.exit_code, "has not been frozen yet" in result.output) == (0, True), result.output


def test_labs_with_the_same_results_cannot_have_each_others_reports(world):
    round_id = published_round(world)
    first = report_of(world, round_id, "004")
    second = report_of(world, round_id, "005")
    with world.write() as tx:
        for report, lab_id in ((first, None), (second, first.lab_id), (first, second.lab_id)):
            tx.execute(update(Report).filter_by(id=report.id).values(lab_id=lab_id))
    output = run_verify(world).output
    assert "Lab 004: the stored report is not the one that was issued." in output
    assert "Found 2 differences." in output


def test_rows_that_cannot_be_read_are_differences_and_the_run_goes_on(any_world):
    published_round(any_world)
    published_round(any_world, "2")
    for damage, told in (
        ("UPDATE publications SET facts = NULL WHERE id = 1", "Round 1, SW-0001: 1 difference"),
        ("DELETE FROM cores WHERE id = 30", "ER, round 1: What is stored cannot be read (IndexError"),
        ("""UPDATE rounds SET rules = '{"consensus" : 5}' WHERE id = 1""", "for Thresholds consensus"),
    ):
        with any_world.write() as tx:
            tx.execute(text(damage))
        result = run_verify(any_world)
        assert (result.exit_code, told in result.output) == (1, True), result.output
        assert "Round 2, SW-0002: verified" in result.output
