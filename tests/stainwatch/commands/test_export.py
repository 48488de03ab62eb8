import json

from click.testing import CliRunner

from monitor.analysis.files.program import ProgramAnalysis
from monitor.program.core import analyses
from monitor.program.operations import exports
from monitor.program.submissions import submissions
from monitor.program.tables.analyses import Scope
from monitor.program.tables.people import Lab
from monitor.program.tables.rounds import ProgramMarker, RulingKind, Slide
from monitor.program.tables.submissions import Source
from stainwatch.cli import main
from tests.support.publishing import rule
from tests.support.world import CODES, CORES, OVER, RIGHT, UNDER, read


def run(world, *arguments):
    environment = {"STAINWATCH_DATABASE_URL": world.service.settings.database}
    return CliRunner().invoke(main, list(map(str, arguments)), env=environment)


def varied_program(world):
    with world.write() as tx:
        tx.get_one(Lab, world.lab_ids["005"]).code = "=1+1"
    first = world.closed_round("1", {"002": UNDER, "003": None}, markers=("ER", "PR"), pass_mark=0.7)
    rule(world, first, "A1")
    rule(world, first, "C10", RulingKind.OVERRIDE, level=1)
    with world.write() as tx:
        slide = tx.get_one(Slide, world.slide_id(first, "002"))
        slide.issued_verdict = "not evaluable"
        entry = submissions.NewSubmission(read(slide.challenge, RIGHT))
        submissions.store(tx, world.assessor, slide, Source.CENTRAL, entry)
    world.closed_round("2", {"004": OVER}, educational=True)
    third = world.open_round("3", markers=("ER", "HER2"), reference=None)
    for place, code in enumerate(CODES):
        percents = {core: f"{max(90 - 4 * number - 9 * place, 0)}%" for number, core in enumerate(CORES)}
        world.submit(third, code, percents | {"A1": "U", "B1": ""}, protocol={"lot": f"+L{place % 2}"})
        grades = {
            core: ("0", "1+", "2+", "3+")[(number + place // 5) % 4] for number, core in enumerate(CORES)
        }
        world.submit(third, code, grades, "HER2")
    world.open_round("4")
    world.settle()


def test_analyzing_an_export_gives_the_stored_analyses(world, tmp_path, monkeypatch):
    monkeypatch.setattr(exports, "ROWS_AT_ONCE", 500)
    varied_program(world)
    assert run(world, "export", tmp_path / "out").exit_code == 0
    files = tmp_path / "out/results.csv", "--settings", tmp_path / "out/settings.json"
    result = run(world, "analyze", *files, "--json")
    assert result.exit_code == 0, result.output
    with world.read() as session:
        stored = [analyses.current(session, one.id, Scope.PROVISIONAL) for one in world.all(ProgramMarker)]
    stored.sort(key=lambda analysis: analysis.marker)
    expected, found = ProgramAnalysis(stored, (), ()).to_dict(), json.loads(result.stdout)
    assert expected["flags"]
    for name in expected.keys() - {"notes", "linked_rounds"}:
        assert rounded(found[name]) == rounded(expected[name]), name


def rounded(value):
    return json.loads(json.dumps(value), parse_float=lambda text: round(float(text), 6))


def test_an_export_needs_results_and_replaces_nothing_unasked(world, tmp_path):
    assert "no results to export" in run(world, "export", tmp_path).output
    world.closed_round()
    (tmp_path / "results.csv").write_text("mine")
    refused = run(world, "export", tmp_path)
    assert (refused.exit_code, (tmp_path / "results.csv").read_text()) == (2, "mine")
    assert run(world, "export", tmp_path, "--force").exit_code == 0
