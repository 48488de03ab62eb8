# ruff: noqa: RUF001
"""Names and free text, from entry to reports, backups and exports."""

import io
from contextlib import suppress
from dataclasses import replace

import pytest
from hypothesis import HealthCheck, assume, example, given, settings
from hypothesis import strategies as st

import stainwatch
from monitor.analysis.analyze import analyze_marker
from monitor.analysis.files.export import export
from monitor.analysis.files.rounds_file import RoundsFile
from monitor.analysis.simulate import Fault, Scheme, simulate_challenges
from monitor.analysis.thresholds import Thresholds
from monitor.documents.spreadsheet import render_csv
from monitor.errors import InputError
from monitor.intake.markers import Marker
from monitor.program.accounts import labs
from monitor.program.core import analyses
from monitor.program.operations import backups, exports
from monitor.program.rounds import defaults, rounds
from monitor.program.tables.analyses import Scope
from monitor.program.tables.base import now
from monitor.program.tables.people import Lab
from monitor.program.tables.rounds import ProgramMarker, Round
from monitor.sheets.source import Upload
from tests.support.fixtures import quiet_service
from tests.support.labs import assert_same_analysis
from tests.support.publishing import pdf_text, publish, report_of, rule, run_verify
from tests.support.world import CODES, RIGHT, UNDER, World

AWKWARD = ["a  b", "a b", "A\u00a0b", "AB.", "№ 1", "No 1", "12", "12.0", "NA", "Total", "#REF!", "'=1", "=1"]
AWKWARD += [
    "ER",
    "ＥＲ",
    "estrogen receptor",
    "MIB-1",
    "PD-L1",
    "a;b",
    '"a",b',
    "2027-A",
    "x²",
    "x2",
    "Round 3",
]
NAMES = st.sampled_from(AWKWARD) | st.text(min_size=1, max_size=6)


def create_round(tx, actor, name):
    return rounds.create(tx, actor, rounds.Terms(name, [1], Thresholds()), rounds.Schedule(now()))


def analyze_export(world):
    files = exports.export_results(world.service, world.coordinator)
    table, saved = (b"".join(files[name]) for name in (exports.RESULTS, exports.SETTINGS))
    return stainwatch.analyze(Upload("results.csv", table), RoundsFile.model_validate_json(saved))


def assert_export_equals_service(world, markers):
    found = {one.marker: one for one in analyze_export(world).markers}
    assert found.keys() == set(markers)
    for name in markers:
        with world.read() as session:
            stored = analyses.current(session, world.one(ProgramMarker, name=name).id, Scope.PROVISIONAL)
        assert_same_analysis(found[name], stored)


def test_names_are_stored_as_a_file_would_give_them_and_only_once(world):
    staff = world.coordinator
    assert world.do(create_round, staff, " №\u00a05  b\x00").name == "No 5 b"
    assert world.do(labs.add, staff, "Ｌab  9", "").code == "Lab 9"
    graded = Marker(name="Ｃ  x", scale="ordinal", grades=("Ⅰ", "Ⅱ"))
    marker = world.do(defaults.add_marker, staff, graded).definition
    assert (marker.name, marker.grades) == ("C x", ("I", "II"))
    for use_case, *arguments in [
        *((create_round, name) for name in ("no5B.", "N/A", "#REF!", "\u200b")),
        (labs.add, "lab9", ""),
        (labs.add, "001.0", ""),
        (defaults.add_marker, Marker(name="ＥＲ")),
    ]:
        with pytest.raises(InputError):
            world.do(use_case, staff, *arguments)


def test_control_characters_never_get_in_by_a_form_or_a_file_name(site, world):
    staff = site.client(world.coordinator)
    for code, kind in (("7\x00a", "application/x-www-form-urlencoded"), ("8\x00a", "multipart/form-data")):
        staff.post("/staff/labs/new", data={"code": code, "name": "North\x0bside\x00"}, content_type=kind)
    assert [lab.code for lab in world.all(Lab, name="North side")] == ["7a", "8a"]
    upload = {"file": (io.BytesIO(b""), "a\x07.csv")}
    with site.app.test_request_context("/?q=a%00b", method="POST", data=upload) as context:
        assert (context.request.args["q"], context.request.files["file"].filename) == ("ab", "a.csv")


@settings(max_examples=2, suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(*[st.lists(NAMES, min_size=2, max_size=2)] * 3)
@example(["2027  A", "№\u00a05"], ["NA", "12.0"], ["CD 3", "PD-L1"])
def test_analyze_on_the_export_equals_the_service_for_any_names_that_are_accepted(
    sqlite_template, tmp_path_factory, round_names, codes, marker_names
):
    folder = tmp_path_factory.mktemp("names")
    (folder / "stainwatch.db").write_bytes((sqlite_template / "stainwatch.db").read_bytes())
    world = World(quiet_service(data_dir=folder))
    staff = world.coordinator
    for old, code in zip(CODES, codes, strict=False):
        with suppress(InputError):
            world.do(labs.change, staff, world.lab_ids[old], code, "", active=True)
    markers = []
    for name in marker_names:
        with suppress(InputError, ValueError):
            markers.append(world.do(defaults.add_marker, staff, Marker(name=name)).name)
    markers = markers or ["ER"]
    opened = []
    for name in round_names:
        with suppress(InputError):
            opened.append(world.open_round(name, markers, pass_mark=0.7, grading="flat"))
    assume(opened)
    for round_id in opened:
        for marker in markers:
            for code in CODES[:2]:
                world.submit(round_id, code, UNDER if code == "002" else RIGHT, marker)
    world.settle()
    assert_export_equals_service(world, markers)
    world.service.writer.dispose()


def distinct(names, count):
    return st.lists(names, min_size=count, max_size=count, unique=True)


STORED = (NAMES | st.sampled_from(["a\x00b", "a\x0bb", "\x00", "x" * 150])).filter(
    lambda one: one != "REFERENCE"
)
SIMULATED = simulate_challenges(
    Scheme(labs=5, rounds=2, cores=8, markers=("ER",)), [Fault("under", ("003",))]
)


@settings(max_examples=4)
@given(
    distinct(STORED, 2), distinct(STORED, 5), distinct(STORED, 8), distinct(STORED, 2), distinct(STORED, 5)
)
@example(AWKWARD[:2], AWKWARD[2:7], AWKWARD[5:13], AWKWARD[13:15], AWKWARD[:5])
def test_an_export_keeps_apart_whatever_names_an_earlier_release_stored(names, codes, cores, markers, lots):
    assume(all(marker == marker.strip() and len(marker) <= 100 for marker in markers))
    program = {}
    for marker in markers:
        program[marker] = [
            replace(
                challenge,
                round=name,
                marker=challenge.marker.model_copy(update={"name": marker}),
                labs=tuple(codes),
                cores=tuple(cores),
                cases=tuple(reversed(cores)),
                protocols={code: {"lot": lot} for code, lot in zip(codes, lots, strict=True)},
                sections={},
            )
            for name, challenge in zip(names, SIMULATED["ER"], strict=True)
        ]
    table, saved = export([challenge for own in program.values() for challenge in own])
    saved = RoundsFile.model_validate_json(saved.to_json())
    found = stainwatch.analyze(Upload("results.csv", render_csv(table)), saved).markers
    assert {one.marker for one in found} == set(markers)
    for one in found:
        others = [challenge for marker in markers if marker != one.marker for challenge in program[marker]]
        assert_same_analysis(one, analyze_marker(program[one.marker], others=others))


@pytest.mark.filterwarnings("ignore:Glyph")
def test_names_stored_uncleaned_publish_restore_to_postgresql_and_export(world, postgres, tmp_path):
    round_id = world.open_round(pass_mark=0.7)
    with world.write() as tx:
        tx.get_one(Round, round_id).name = "№  1\x0b\x00a"
        tx.get_one(Lab, world.lab_ids["002"]).name = "North\x00\x0bside"
        tx.get_one(Lab, world.lab_ids["002"]).code = "００１"
    world.submit_all(round_id, {"002": UNDER})
    world.close(round_id)
    rule(world, round_id, "A1", reason="Folded\x00\x0b")
    publish(world, round_id)
    assert "North" in pdf_text(report_of(world, round_id, "002").pdf)
    assert_export_equals_service(world, ["ER"])

    backups.back_up(world.service, tmp_path / "backup")
    moved = quiet_service(database_url=postgres.new_database())
    backups.restore(moved, tmp_path / "backup")
    world.service, world.read, world.write = moved, moved.read, moved.write
    assert world.one(Round).name == "№  1\x0b\x00a"
    assert run_verify(world).exit_code == 0
    assert_export_equals_service(world, ["ER"])
    moved.writer.dispose()
