"""Panel grades on their way out of one installation and into another."""

import datetime as dt
import random

import numpy as np
import pytest
from click.testing import CliRunner

import stainwatch
from monitor.analysis.analyze import analyze_marker
from monitor.analysis.challenge import ChallengeCalls
from monitor.analysis.files.export import export
from monitor.analysis.files.export_panel import panel_sheet
from monitor.analysis.grading.marks import Mark, grade_of
from monitor.analysis.thresholds import Thresholds
from monitor.documents.spreadsheet import render_csv
from monitor.errors import InputError
from monitor.intake.markers import Marker
from monitor.intake.panel import AGREED, TOTALLED, GradeBand, GradedOn, MarkingSchemes, Panel, StainFault
from monitor.program.core import analyses
from monitor.program.core.access import OPERATOR
from monitor.program.imports import imports
from monitor.program.panels import marking
from monitor.program.rounds.challenges import read_calls
from monitor.program.submissions import central_reads
from monitor.program.tables.alerts import Alert
from monitor.program.tables.analyses import Scope
from monitor.program.tables.base import now
from monitor.program.tables.panels import AgreedGrade, RepeatSlide
from monitor.program.tables.rounds import Challenge, Program, ProgramMarker, Round, RoundState, Slide
from monitor.sheets.source import Upload
from stainwatch.cli import main
from tests.support import panels

TABLES = ("verdicts", "panel", "flags", "concerns")
ODD_BANDS = (
    GradeBand(name="=1+1", least=14, sufficient=True),
    GradeBand(name="12", least=4, sufficient=False),
)
STRICT = TOTALLED.model_copy(update={"bands": ODD_BANDS})
LABS = ("007", "7", "NA", "=A1", "Lab a", "lab A", "Total", "é", "#REF!", "12.0")
TEXTS = ("SP1", "sp1", "@x", "#REF!", 'a, "b"\nc', "")


def assert_same_tables(found, expected):
    for name in TABLES:
        assert found.tables[name].to_json() == expected.tables[name].to_json(), name


def any_grade(rng, scheme):
    value = rng.choice([None, *range(1, scheme.top_mark + 1), scheme.top_mark])
    mark = Mark(value, tuple(rng.sample(list(StainFault), rng.randrange(3))), rng.choice(TEXTS))
    other = rng.choice([[mark]] * 8 + [[], [Mark(1)]])  # or awaiting, or disputed
    return grade_of(scheme, [mark] * (scheme.assessors - 1) + other)


def any_protocol(rng):
    protocol = {"clone": rng.choice(TEXTS), "dilution": rng.choice(["1:50", "1:1000"]), "modified": "no"}
    return {name: value for name, value in protocol.items() if value}


def any_challenge(rng, name):
    scheme = rng.choice([AGREED, TOTALLED, STRICT])
    with_calls = rng.random() < 0.4
    returned = rng.sample(LABS, rng.randrange(1, len(LABS)))
    calling = tuple(rng.sample(LABS, 6)) if with_calls else ()
    cores = tuple(f"A{number}" for number in range(1, 13)) if with_calls else ()
    again = {lab: any_grade(rng, scheme) for lab in returned[:2]}
    repeats = {lab: grade for lab, grade in again.items() if grade.is_settled}
    grades = {lab: any_grade(rng, scheme) for lab in returned}
    level = [[int(rng.random() < 0.9) for _ in calling] for _ in cores]
    return ChallengeCalls(
        round=name,
        marker=Marker(name="CK5/6"),
        thresholds=Thresholds(persistent_rounds=2, educational=rng.random() < 0.1),
        labs=calling,
        cores=cores,
        cases=tuple(f"{name}-{core}" for core in cores),
        level=np.array(level, np.int8).reshape(len(cores), len(calling)),
        absent=tuple(lab for lab in LABS[:5] if lab not in (calling or returned)),
        protocols={lab: any_protocol(rng) for lab in calling or LABS[3:]},
        issued={returned[0]: "satisfactory"},
        panel=Panel(
            scheme=scheme,
            with_calls=with_calls,
            grades=grades,
            repeats=repeats,
            repeat_protocols={lab: any_protocol(rng) for lab in repeats},
        ),
    )


@pytest.mark.parametrize("seed", range(8))
def test_any_panel_rounds_survive_an_export(seed):
    rng = random.Random(seed)
    challenges = [any_challenge(rng, name) for name in ("10", "Total", "2")]
    table, saved = export(challenges)
    grades = Upload("panel.csv", render_csv(panel_sheet(challenges, saved)))
    if len(table):
        found = stainwatch.analyze(Upload("results.csv", render_csv(table)), saved, panel=grades)
    else:
        found = stainwatch.analyze(grades, saved)
    assert_same_tables(found.markers[0], analyze_marker(challenges))


def run(service_data, *arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)), env=service_data)
    assert result.exit_code == 0, result.output
    return result.stdout


def served(world, marker="ER"):
    with world.read() as session:
        return analyses.current(session, world.one(ProgramMarker, name=marker).id, Scope.PROVISIONAL)


def test_an_export_gives_the_services_analysis_and_the_same_history_elsewhere(world, tmp_path):
    first = panels.closed_panel_round(world, "1", {"002": (1, 1), "003": (None, None)})
    panels.closed_panel_round(world, "2", {"002": (2, 2, 1, 1)}, TOTALLED, GradedOn.BOTH)
    panels.closed_panel_round(world, "3", {"002": (3, 3, 3, 3)}, STRICT, with_array=True)
    slide_id = world.slide_id(first, "002")
    with world.write() as tx:
        tx.add(RepeatSlide(slide_id=slide_id, returned_on=panels.BACK_ON, protocol={"dilution": "1:50"}))
        tx.add(AgreedGrade(slide_id=slide_id, on_repeat=True, band="good", score=3, faults=[], comment="=ok"))
        for month, round_ in enumerate(tx.query(Round).order_by(Round.id), start=1):
            round_.held_on = dt.date(2024, month, 1)
            round_.state, round_.published_at = RoundState.PUBLISHED, now()
            panels.touch(tx, round_.challenges)
    world.settle()
    here = {"STAINWATCH_DATABASE_URL": world.service.settings.database}
    out = tmp_path / "out"
    run(here, "export", out)
    [found] = stainwatch.analyze(out / "results.csv", out / "settings.json").markers
    assert_same_tables(found, served(world))
    assert "persistent" in set(found.flags["kind"])
    assert "1,2024-01-01,ER,002,yes,agreed,good,yes,3,4,,,,,,'=ok,,1 in 50" in (out / "panel.csv").read_text()

    there = {"STAINWATCH_DATABASE_URL": f"sqlite:///{tmp_path}/new.sqlite"}
    again = tmp_path / "again"
    run(there, "import", out / "panel.csv", out / "results.csv", "--settings", out / "settings.json")
    run(there, "export", again)
    [moved] = stainwatch.analyze(again / "results.csv", again / "settings.json").markers
    assert_same_tables(moved, found)
    assert "'=ok,,1 in 50" in (again / "panel.csv").read_text()


def test_a_program_with_only_a_panel_exports_no_calls(world, tmp_path):
    panels.closed_panel_round(world, "1", {"002": (1, 1)})
    panels.send_protocol(world, panels.open_panel_round(world, "2"), "001")
    panels.open_panel_round(world, "3")
    world.settle()
    (tmp_path / "results.csv").write_text("of an earlier export")
    run({"STAINWATCH_DATABASE_URL": world.service.settings.database}, "export", tmp_path, "--force")
    assert not (tmp_path / "results.csv").exists()
    [found] = stainwatch.analyze(tmp_path / "panel.csv", tmp_path / "settings.json").markers
    assert_same_tables(found, served(world))


def test_an_import_grades_by_the_programs_own_scheme(world):
    with world.write() as tx:
        tx.get_one(Program, 1).schemes = MarkingSchemes(totalled=STRICT)
    imports.import_now(world.service, OPERATOR, [Upload("1.csv", b"marker,lab,total\nCD20,001,13/20")])
    assert (world.one(Challenge).scheme, world.one(AgreedGrade).band) == (STRICT, "12")


def test_imported_slides_are_offered_to_no_assessor(world):
    grades = Upload("grades.csv", b"round,marker,lab,grade,repeat\n1,ER,001,poor,\n1,ER,001,unassessable,yes")
    calls = Upload("calls.csv", b"round,marker,lab,case,result\n1,ER,001,C1,positive")
    imports.import_now(world.service, OPERATOR, [grades, calls])
    assert world.one(Challenge).graded_on == GradedOn.BOTH
    with world.read() as session:
        assert marking.trays(session, world.assessor) == []
        assert session.scalars(central_reads.readable(world.assessor)).all() == []


def old_grades(last="poor"):
    rows = [f"{n},202{n}-01-31,SOX10,001,good,,\n{n},202{n}-01-31,SOX10,900,poor,weak,EP268" for n in (1, 2)]
    rows.append(f"3,2023-01-31,SOX10,900,{last},weak,EP268\n3,2023-01-31,SOX10,001,,,")
    return Upload("old.csv", "\n".join(["round,date,marker,lab,grade,faults,clone", *rows]).encode())


def test_imported_grades_raise_alerts_are_not_stored_twice_and_can_be_undone(world):
    number, shown = imports.import_now(world.service, OPERATOR, [old_grades()])
    world.settle()
    assert shown.summary()[0] == "5 new grades in 3 rounds."
    assert [grade.author_id for grade in world.all(AgreedGrade)] == [None] * 5
    with world.read() as session:
        last = read_calls(session, session.query(Challenge).join(Round).filter(Round.name == "3").one())
    assert (last.graded_on, last.absent, last.protocols) == ("panel", ("001",), {"900": {"clone": "EP268"}})
    assert "persistent" in set(served(world, "SOX10").flags["kind"])
    assert len(world.all(Alert)) == 1

    assert imports.import_now(world.service, OPERATOR, [old_grades()])[0] is None
    with pytest.raises(InputError, match="other results or verdicts for labs 900"):
        imports.import_now(world.service, OPERATOR, [old_grades("good")])
    calls = Upload("calls.csv", b"round,marker,lab,case,result\n3,SOX10,900,C1,P")
    with pytest.raises(InputError, match="calls and grades together"):
        imports.import_now(world.service, OPERATOR, [calls])

    imports.undo(world.service, OPERATOR, number)
    world.settle()
    assert [world.all(table) for table in (Round, Slide, AgreedGrade, Alert)] == [[]] * 4
