import re
import subprocess
import sys

import click
import pytest
from click.testing import CliRunner

from stainwatch.cli import main

# The flags of release 0.1.0, as spellings:type=default. Scripts depend on them, so none may go or change.
RELEASED = {
    "analyze": """
        --settings:file --column:text --labs:text --reference:text --round:text --marker:text --lab:text
        --sheet:text --scale:allred|binary|h_score|ordinal|percent --cutoff:text --grades:text
        --link-cases/--no-link-cases:boolean --json:boolean --out:directory
    """,
    "audit": """
        --train:integer=51 --test:integer=28 --models:integer=100 --claimed:float
        --markers/--genes:integer=20000 --features:integer=14 --subsample:float=0.7 --prevalence:float=0.5
        --seed:integer=0 --json:boolean --out:directory
    """,
    "calibrate": """
        --horizon:float=10 --in-tool:text --added:text --compare:text --predictor:cox|npi|risk|survival
        --development:file --predicted:text --status:text --time:text --unit:days|months|years --start:text
        --end:text --death-date:text --size:text --nodes:text --grade:text --patient:text --cuts:text
        --references:text --sheet:text --seed:integer=0 --json:boolean --out:directory
    """,
    "demo": "--port:integer-range=8000",
    "export": "--force:boolean",
    "import": """
        --preview:boolean --undo:integer --date:text --dates:file --round-cutoff:text --rename-lab:text
        --renamed-labs:file --rename-round:text --column:text --labs:text --reference:text --round:text
        --marker:text --lab:text --sheet:text --scale:allred|binary|h_score|ordinal|percent --cutoff:text
        --grades:text --link-cases/--no-link-cases:boolean
    """,
    "meta": "--sheet:text --json:boolean --out:directory",
    "plan": """
        --accuracy:share=95% --lower-limit:share=90% --cores:integer=45 --labs:integer=40
        --negative:share=28% --weak:share=14% --lost:share=16% --percentages/--calls-only:boolean=yes
        --false-alarms:share=1.1% --json:boolean --out:directory
    """,
    "platforms": """
        --outcome:text --positive:text --patient:text --markers:text --ignore:text --platform:text=platform
        --json:boolean --out:directory
    """,
    "predict": "--model:file --at:float --horizon:float --sheet:text --json:boolean --out:directory",
    "prognosis": """
        --covariates:text --baseline:splines|weibull=splines --timescale:calendar|gap=calendar
        --unit:days|months|years --at:float --horizon:float --references:text --recorded:all|auto|first
        --alpha:float --knots:integer=8 --recurrence-kappa:float --death-kappa:float --patient:text
        --start:text --stop:text --recurrence:text --death:text --at-risk:text --sheet:text --json:boolean
        --out:directory
    """,
    "recover": "--administrator:boolean",
    "select": """
        --outcome:text --positive:text --patient:text --markers:text --ignore:text --features:integer=14
        --tune:boolean --held-out:file --split:text --folds:integer=5 --permutations:integer=499
        --sheet:text --seed:integer=0 --json:boolean --out:directory
    """,
    "serve": "--host:text=127.0.0.1 --port:integer-range=8000",
    "simulate": """
        --labs:integer=40 --rounds:integer=12 --cores:integer=50 --markers:text=ER,PR --fault:text
        --seed:integer-range=0
    """,
    "verify": "--all:boolean",
    "worker": "--queue:background|refits",
}


def command_named(name):
    return main.get_command(click.Context(main), name)


@pytest.mark.parametrize("name", RELEASED)
def test_every_released_flag_keeps_its_type_and_shows_its_default(name):
    command = command_named(name)
    context = click.Context(command)
    flags = {
        spelling: one for one in command.get_params(context) for spelling in one.opts + one.secondary_opts
    }
    for released in RELEASED[name].split():
        spellings, kind, default = re.fullmatch(r"([^:]+):([^=]+)=?(.*)", released).groups()
        [flag] = {flags[spelling] for spelling in spellings.split("/")}
        if isinstance(flag.type, click.Choice):
            assert set(kind.split("|")) <= set(flag.type.choices)
        else:
            assert flag.type.name.replace(" ", "-") == kind
        if default:
            assert re.search(rf"\[default: {re.escape(default)}[];]", flag.get_help_record(context)[1])


@pytest.mark.parametrize(
    ("line", "passed"),
    [
        ("plan", {}),
        (
            "plan --calls-only --lower-limit 85% --weak 0.2",
            {"percentages": False, "lower_limit": 0.85, "weak": 0.2},
        ),
        ("plan --percentages --lost 0", {"percentages": True, "lost": 0}),
        ("audit --genes 500 --claimed 86%", {"markers": 500, "claimed": 86}),
    ],
)
def test_a_command_gets_only_the_options_that_were_given(monkeypatch, line, passed):
    received = {}
    monkeypatch.setattr(command_named(line.split()[0]), "callback", received.update)
    assert CliRunner().invoke(main, line).exit_code == 0
    assert received == passed | {"as_json": False, "out": None}


def test_an_option_without_a_default_is_a_required_flag():
    ran = CliRunner().invoke(main, ["select", __file__])
    assert ran.exit_code == 2
    assert "Missing option '--outcome'" in ran.stderr


def test_the_list_of_commands_loads_no_heavy_library():
    ran = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "stainwatch", "--help"],
        capture_output=True,
        text=True,
        check=True,
    )
    loaded = {line.rpartition("|")[2].strip() for line in ran.stderr.splitlines()}
    assert "click" in loaded
    assert not loaded & {"numpy", "pandas", "pydantic", "sqlalchemy"}


def test_a_commands_words_lose_their_control_characters(tmp_path):
    table = tmp_path / "calls\x0b.csv"
    table.write_text("case,A,B\nT1,P,P\nT2,N,N\n")
    result = CliRunner().invoke(
        main, ["analyze", str(table), "--marker", "ER", "--round", "a\x0bb\x07", "--json"]
    )
    assert '"round": "a b"' in result.output
