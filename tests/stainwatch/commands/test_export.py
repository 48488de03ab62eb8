import datetime as dt
import json
import shutil
from types import SimpleNamespace

import pytest
from click.testing import CliRunner
from sqlalchemy import select

import stainwatch
from monitor.analysis.files.program import ProgramAnalysis
from monitor.analysis.grading.judgement import Verdict
from monitor.analysis.json_rows import json_rows
from monitor.intake.harm import Severity
from monitor.program.core import analyses
from monitor.program.core.access import OPERATOR
from monitor.program.imports import imports
from monitor.program.operations import exports
from monitor.program.rounds import answers, splits
from monitor.program.rounds.changes import touch
from monitor.program.submissions import submissions
from monitor.program.tables.analyses import Scope
from monitor.program.tables.base import now
from monitor.program.tables.operations import Queue
from monitor.program.tables.people import Lab
from monitor.program.tables.rounds import (
    Challenge,
    ProgramMarker,
    Round,
    RoundState,
    RulingKind,
    Slide,
    SplitChoice,
    SplitRuling,
)
from monitor.program.tables.submissions import Source
from monitor.sheets.source import Upload
from stainwatch.cli import main
from tests.support.fixtures import quiet_service
from tests.support.publishing import mark_imported, publish, rule
from tests.support.world import CODES, CORES, OVER, RIGHT, UNDER, read
from workers import jobs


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


@pytest.fixture
def there(sqlite_template, tmp_path):
    """Another installation, with nothing in it."""
    service = quiet_service(data_dir=shutil.copytree(sqlite_template, tmp_path / "there"))
    yield SimpleNamespace(service=service)
    service.writer.dispose()


def ruled_program(world):
    """Nearly every ruling moves a verdict."""
    first = world.closed_round("1", {"002": UNDER, "003": None, "004": OVER}, pass_mark=0.7, grading="flat")
    rule(world, first, "A1")
    rule(world, first, "C10", RulingKind.OVERRIDE, level=1)
    with world.write() as tx:
        slide = tx.get_one(Slide, world.slide_id(first, "002"))
        slide.section = 7
        entry = submissions.NewSubmission(read(slide.challenge, RIGHT | {"A2": "80%", "A3": "11-20%"}))
        submissions.store(tx, world.assessor, slide, Source.CENTRAL, entry)
        tx.get_one(Slide, world.slide_id(first, "004")).issued_verdict = "not evaluable"
    second = world.closed_round("2", {"004": OVER, "005": UNDER}, educational=True, reference=None)
    with world.write() as tx:
        slide = tx.get_one(Slide, world.slide_id(second, "005"))
        slide.is_reference = True
        decision = answers.AnswersDecision({"under 1%": Severity.TOLERATED}, "Weak")
        answers.set_answers(tx, world.coordinator, slide.challenge.cores[12].id, decision)
    third = world.closed_round("3", dict.fromkeys(CODES[:3], UNDER), reference=None)
    with world.write() as tx:
        challenge = tx.get_one(Challenge, world.challenge(third).id)
        seen = splits.camps(tx, world.coordinator, challenge).version
        splits.rule(tx, world.coordinator, challenge.id, splits.SplitDecision(SplitChoice.MORE, "Why", seen))
        for year, round_id in enumerate((first, second, third), start=2020):
            round_ = tx.get_one(Round, round_id)
            round_.held_on = dt.date(year, 1, 1)
            round_.state, round_.published_at = RoundState.PUBLISHED, now()
        touch(tx, tx.scalars(select(Challenge)).all())


def test_importing_an_export_gives_labs_the_verdicts_that_they_had(world, there, tmp_path):
    ruled_program(world)
    run(world, "export", tmp_path)
    results, settings = tmp_path / "results.csv", tmp_path / "settings.json"
    [expected] = stainwatch.analyze(results, settings).markers

    assert "reference labs" in run(there, "import", results, "--settings", settings, "--preview").output
    assert run(there, "import", results).exit_code == 0
    assert "other thresholds" in run(there, "import", results, "--settings", settings).output
    assert run(there, "import", "--undo", 1).exit_code == 0
    uploads = [Upload(file.name, file.read_bytes()) for file in (settings, results)]
    imports.import_now(there.service, OPERATOR, uploads)
    assert "Nothing is new" in run(there, "import", results, "--settings", settings).output

    run(there, "export", tmp_path / "again")
    assert json.loads((tmp_path / "again/settings.json").read_text()) == json.loads(settings.read_text())
    for queue in (*Queue, *Queue):
        jobs.drain(there.service, queue)
    with there.service.read() as session:
        found = analyses.current(session, 1, Scope.PUBLISHED)
        assert session.scalar(select(SplitRuling.choice)) == SplitChoice.MORE
    assert rounded(json_rows(found.verdicts)) == rounded(json_rows(expected.verdicts))
    assert set(found.verdicts["verdict"]) == set(Verdict)

    settings.write_text(settings.read_text().replace('"voided": []', '"voided": ["B1"]'))
    assert "other rulings" in run(there, "import", results, "--settings", settings).output
    results.write_text("".join(line for line in results.read_text().splitlines(True) if ",006," not in line))
    assert "lack the calls of labs 006" in run(there, "import", results, "--settings", settings).output
    assert run(there, "import", "--undo", 2).exit_code == 0


def test_importing_an_export_publishes_no_round_that_was_under_way(world, there, tmp_path):
    first = world.closed_round("1")
    world.submit(world.open_round("2"), "001")
    files = tmp_path / "results.csv", "--settings", tmp_path / "settings.json"
    run(world, "export", tmp_path)
    assert "None of these rounds was published" in run(there, "import", *files).output

    with world.write() as tx:
        round_ = tx.get_one(Round, first)
        round_.held_on = dt.date(2020, 1, 1)
        touch(tx, round_.challenges)
        round_.state, round_.published_at = RoundState.PUBLISHED, now()
    run(world, "export", tmp_path, "--force")
    assert "not published before the export: round 2" in run(there, "import", *files).output
    with there.service.read() as session:
        assert session.scalars(select(Round.name)).all() == ["1"]


def test_importing_an_export_publishes_no_correction_that_awaits_its_amendment(world, there, tmp_path):
    first, second = world.closed_round("1"), world.closed_round("2")
    with world.write() as tx:
        for year, round_id in enumerate((first, second), start=2020):
            round_ = tx.get_one(Round, round_id)
            round_.held_on = dt.date(year, 1, 1)
            touch(tx, round_.challenges)
    mark_imported(world, first)
    publish(world, second)
    rule(world, second, "A1")
    run(world, "export", tmp_path)
    imported = run(there, "import", tmp_path / "results.csv", "--settings", tmp_path / "settings.json")
    assert "had not been sent the corrections: round 2" in imported.output
    with there.service.read() as session:
        assert session.scalars(select(Round.name)).all() == ["1"]
