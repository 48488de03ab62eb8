import datetime as dt

import pytest
from click.testing import CliRunner

from monitor.program.tables.rounds import Round
from monitor.program.tables.submissions import StoredCall
from stainwatch.cli import main


@pytest.fixture
def run(world, tmp_path, monkeypatch):
    monkeypatch.setenv("STAINWATCH_DATA_DIR", str(world.service.settings.data_dir))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "old.csv").write_text("round,marker,lab,case,result\n1,ER,17,a,5%\n2,ER,001,b,5%\n")
    (tmp_path / "dates.csv").write_text("Round;Date\n1;31.01.2009\n")
    (tmp_path / "labs.csv").write_text("old,new\n17,002\n")
    return lambda line: CliRunner().invoke(main, ["import", *line.split()])


def test_preview_import_repeat_and_undo(run, world):
    line = "old.csv --round-cutoff 1:ER=10 --dates dates.csv --date 2=2011-06-01 --renamed-labs labs.csv"
    assert "2 new calls in 2 rounds." in run(f"{line} --preview").stdout
    assert world.all(StoredCall) == []
    assert "--undo 1" in run(line).stdout
    assert sorted(call.level for call in world.all(StoredCall)) == [0, 1]
    assert world.one(Round, name="1").held_on == dt.date(2009, 1, 31)
    assert "Nothing is new" in run(line).stdout
    assert run("--undo 1").exit_code == 0
    assert world.all(Round) == []


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "Give the files"),
        ("--undo 9", "There is no import 9"),
        ("labs.csv", "labs.csv, row 1: There is no column"),
        ("old.csv --date 1=01/02/2009", "day or the month first"),
        ("old.csv --round-cutoff ER=10", "1,2,3:ER=10%"),
        ("old.csv --rename-lab 17", "OLD=NEW"),
    ],
)
def test_bad_input_exits_with_its_cause(run, line, cause):
    result = run(line)
    assert (result.exit_code, cause in result.stderr) == (2, True)


def test_a_refusal_names_the_option_that_settles_it(run, tmp_path):
    (tmp_path / "one.csv").write_text("round,marker,case,result\n1,ER,a,5%\n")
    assert "--lab NAME" in run("one.csv").stderr
