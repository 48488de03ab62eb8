"""Changes that a later release will make must leave old reports verified, and damage must still show."""

import dataclasses

import numpy as np
import pytest
from sqlalchemy import select, update

from monitor.analysis import stored
from monitor.analysis.challenge import ChallengeCalls
from monitor.analysis.grading import verdicts
from monitor.analysis.rules import catalogue, run
from monitor.analysis.rules.kinds import STAINING, Kind
from monitor.analysis.rules.rule import Rule, slide_flag
from monitor.analysis.thresholds import Thresholds
from monitor.analysis.trends import pooled
from monitor.intake.markers import Cutoff
from monitor.program.publishing import changed_inputs, methods, publications, snapshots, verify
from monitor.program.publishing.published_reports import checksum
from monitor.program.rounds import challenges, frozen_calls
from monitor.program.tables.publications import FrozenCalls, PublishedChallenge, Report
from monitor.program.tables.rounds import Challenge, Core, Round, Ruling, RulingKind, Slide
from monitor.program.tables.submissions import StoredCall, Submission
from tests.support.publishing import publish, rule, run_verify, undrawn  # noqa: F401
from tests.support.released import verified

LAB_002_IN_ROUND_2 = 27  # its report's id


class LaterThresholds(Thresholds):
    most_major_errors: int | None = 0


@dataclasses.dataclass(frozen=True, eq=False)
class LaterCalls(ChallengeCalls):
    extent: np.ndarray | None = None


@pytest.fixture(autouse=True)
def new_process(monkeypatch):
    """Copies of the backup share their stamps, so one test's classes would reach the next in this cache."""
    monkeypatch.setattr(challenges, "_cache", {})


def add_a_threshold(monkeypatch):
    """To those that load from a round's column, and to those that thaw."""
    monkeypatch.setattr(Thresholds, "model_validate", lambda stored: LaterThresholds(**dict(stored)))


def reword_a_reason(monkeypatch):
    judge = verdicts._judge_score
    monkeypatch.setattr(
        verdicts, "_judge_score", lambda *score: judge(*score)._replace(reason="In other words.")
    )


def add_a_rule(monkeypatch):
    """It flags every lab, and overrules the other rules."""

    def find(view):
        for lab in range(len(view.challenge.labs)):
            yield slide_flag(view, lab, everyone, Kind.UNDER_STAINING, "took part.")

    everyone = Rule("everyone", "Took part", find, STAINING, overrules=tuple(STAINING))
    rules = [*catalogue.RULES[:-1], everyone, catalogue.RULES[-1]]
    for module in (catalogue, run, methods):
        monkeypatch.setattr(module, "RULES", rules)


def add_an_array(monkeypatch):
    def read_with_extent(**fields):
        return LaterCalls(**fields, extent=np.ones(fields["level"].shape, np.float32))

    monkeypatch.setattr(challenges, "ChallengeCalls", read_with_extent)
    monkeypatch.setattr(frozen_calls, "ChallengeCalls", LaterCalls)
    monkeypatch.setitem(frozen_calls.ARRAYS, "extent", "<f4")


def raise_the_format(monkeypatch):
    for module in (stored, snapshots, verify):
        monkeypatch.setattr(module, "FORMAT", module.FORMAT + 1)


def raise_version(monkeypatch, name):
    raised = [
        dataclasses.replace(one, version=one.version + 1) if one.name == name else one
        for one in methods.METHODS
    ]
    monkeypatch.setattr(methods, "METHODS", raised)


def change_a_call(world):
    """Lab 001 had called A1 positive in round 2."""
    with world.write() as tx:
        round_id = world.round_id("2")
        submission = world.one(Submission, slide_id=world.slide_id(round_id, "001"))
        core = world.one(Core, challenge_id=world.challenge(round_id).id, label="A1")
        tx.execute(update(StoredCall).filter_by(submission_id=submission.id, core_id=core.id).values(level=0))


def forge_report(world, table, column, value):
    """With a checksum to match, so that only a recomputation can tell."""
    with world.write() as tx:
        report = tx.get_one(Report, LAB_002_IN_ROUND_2)
        report.findings = report.findings | {table: [row | {column: value} for row in report.findings[table]]}
        report.checksum = checksum(report)


def differences(world):
    result = run_verify(world)
    assert result.exit_code == 1, result.output
    return result.output


@pytest.mark.parametrize(
    "change", [add_a_threshold, reword_a_reason, add_a_rule, add_an_array, raise_the_format]
)
def test_a_later_change_leaves_it_verified_and_damage_is_still_caught(released, monkeypatch, change):
    change(monkeypatch)
    assert "await an amendment" not in verified(released)

    change_a_call(released)
    forge_report(released, "verdicts", "verdict", "satisfactory")
    with released.write() as tx:
        tx.execute(update(Report).filter_by(id=2).values(pdf=b"%PDF another"))
    output = differences(released)
    assert "ER, round 2, Lab 001, core A1, level: published 1, in the database 0." in output
    assert "Lab 002, verdicts (ER), verdict: published 'satisfactory', recomputed 'unsatisfactory'." in output
    assert "Lab 001: the stored report is not the one that was issued." in output
    assert "Found 3 differences." in output


def test_a_changed_method_is_a_difference_until_its_version_is_raised(released, monkeypatch):
    totals = pooled.totals

    def other_totals(*arguments):
        columns = totals(*arguments)
        return columns | {"sensitivity_worst": columns["sensitivity_worst"] / 2}

    assert "accuracy over all rounds" not in verified(released)
    monkeypatch.setattr("monitor.analysis.trends.lab_summary.totals", other_totals)
    assert "Lab 001, pooled (ER positive), sensitivity_worst: published" in differences(released)

    raise_version(monkeypatch, "pooled")
    assert "; accuracy over all rounds; " in verified(released)

    forge_report(released, "statistics", "gee", 0.25)
    assert "Lab 002, statistics (ER positive), gee: published 0.25, recomputed" in differences(released)


def test_with_every_method_changed_checksums_and_calls_are_still_checked(released, monkeypatch):
    raise_version(monkeypatch, "grading")
    monkeypatch.setattr(verdicts, "falls_short", lambda *_: False)
    assert "the method has changed since: verdicts and counts;" in verified(released)
    change_a_call(released)
    with released.write() as tx:
        tx.execute(update(Report).filter_by(id=2).values(verdicts={"ER": "unsatisfactory"}))
    assert "Found 2 differences." in differences(released)


def test_every_published_figure_has_a_method(released):
    """Otherwise nobody could declare that it has changed."""
    with released.read() as session:
        inputs = snapshots.newest(session)[0].inputs
        analysis = snapshots.fit(inputs, frozen_calls.load(session, snapshots.cited([inputs])))
        findings = session.scalars(select(Report.findings)).all()
    figures = set()
    for name, table in analysis.tables.items():
        figures |= {(name, column) for column in table.select_dtypes(["number", "bool"])}
    for report in findings:
        for name, rows in report.items():
            figures |= {
                (name, key) for row in rows for key, value in row.items() if isinstance(value, int | float)
            }
    figures |= {(name, methods.ROWS) for name, _ in figures}
    assert len(figures) > 200
    assert [figure for figure in sorted(figures) if methods.method_of(*figure) is None] == []


def test_changes_to_the_reference_rulings_thresholds_and_marker_are_named(released):
    round_id = released.round_id("1")
    challenge = released.challenge(round_id)
    with released.write() as tx:
        tx.execute(update(Core).filter_by(challenge_id=challenge.id, label="B2").values(reference_level=0))
        tx.execute(
            update(Slide)
            .filter_by(id=released.slide_id(round_id, "002"))
            .values(issued_verdict="satisfactory")
        )
        tx.execute(update(Ruling).filter_by(kind=RulingKind.OVERRIDE).values(level=3))
        round_ = tx.get_one(Round, round_id)
        round_.thresholds = round_.thresholds.model_copy(update={"pass_mark": 0.5})
        definition = challenge.definition.model_copy(update={"cutoffs": (Cutoff(threshold=10),)})
        tx.execute(update(Challenge).filter_by(id=challenge.id).values(definition=definition))
    output = differences(released)
    for told in (
        "ER, round 1, core B2, reference: published 1, in the database 0.",
        "ER, round 1, issued, 002: published None, in the database 'satisfactory'.",
        "HER2, round 1, overrides, A3: published 1, in the database 3.",
        "ER, round 1, thresholds, pass_mark: published 0.9, in the database 0.5.",
        "ER, round 1, marker, cutoffs, threshold: published 1.0, in the database 10.0.",
    ):
        assert told in output


def test_a_field_whose_default_is_new_thaws_as_it_was_meant(released, monkeypatch):
    add_a_threshold(monkeypatch)
    monkeypatch.setitem(frozen_calls.FORMER_THRESHOLDS, "most_major_errors", None)
    frozen = released.all(FrozenCalls)[0]
    calls = frozen_calls.thaw(frozen)
    assert calls.thresholds.most_major_errors is None
    assert not changed_inputs.would_change(frozen, calls)

    stricter = dataclasses.replace(
        calls, thresholds=calls.thresholds.model_copy(update={"most_major_errors": 0})
    )
    assert changed_inputs.would_change(frozen, stricter)
    assert changed_inputs.differences(frozen, stricter) == []
    assert frozen_calls.thaw(frozen_calls.freeze(stricter)).thresholds.most_major_errors == 0


@pytest.mark.usefixtures("undrawn")
def test_new_fields_neither_call_for_an_amendment_nor_spoil_one(released, monkeypatch):
    add_a_threshold(monkeypatch)
    add_an_array(monkeypatch)
    round_id = released.round_id("1")
    her2 = released.one(PublishedChallenge, challenge_id=released.challenge(round_id, "HER2").id)

    def is_due():
        with released.read() as session:
            return publications.amendment_due(session, session.get_one(Round, round_id))

    rule(released, round_id, "B1")
    rule(released, round_id, "B1", RulingKind.RESTORE)
    assert not is_due()
    rule(released, round_id, "B1")
    assert is_due()
    publish(released, round_id, "A fold")
    assert released.one(PublishedChallenge, challenge_id=her2.challenge_id).digest == her2.digest
    assert "Round 1, SW-0004: verified" in verified(released)


@pytest.mark.usefixtures("undrawn")
def test_what_a_later_release_publishes_is_recomputed_in_full(released, monkeypatch):
    add_a_rule(monkeypatch)
    raise_version(monkeypatch, "drift")
    publish(released, released.round_id("3"))
    earlier, _, later = verified(released).partition("Round 3, SW-0004: verified\n")
    assert "Not recomputed" in earlier.partition("Round 2, SW-0003: verified\n")[2]
    assert [line for line in later.splitlines() if line.startswith(" ")] == []  # notes are indented
