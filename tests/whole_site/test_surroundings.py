"""What the host, the proxy and the libraries must not change."""

import os
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import requires
from importlib.resources import files
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from monitor.errors import InputError
from monitor.program.accounts import credentials, labs
from monitor.program.operations import oversight
from tests.support.fixtures import require
from tests.support.site import fields_of

ROOT = Path(__file__).parents[2]


def test_a_hospitals_local_domain_is_an_address():
    assert credentials.email_address("QC@Hospital.local") == "qc@hospital.local"
    with pytest.raises(InputError):
        credentials.email_address("qc@hospital.invalid")


def test_a_search_ignores_the_case_of_any_letter(world):
    world.do(labs.add, world.coordinator, "099", "Åberg Пастер")
    with world.read() as session:
        for words in ("åberg", "ÅBERG", "пастер"):
            assert [lab.code for lab in session.scalars(labs.search(words))] == ["099"]
            trail = oversight.audit_trail(world.coordinator, oversight.Sought(words=words), "UTC")
            assert len(session.scalars(trail).all()) == 1
        assert session.scalars(labs.search("öberg")).all() == []


def test_the_hosts_zone_files_are_not_read(tmp_path):
    (tmp_path / "Asia").mkdir()
    (tmp_path / "Asia" / "Tokyo").write_bytes((files("tzdata") / "zoneinfo" / "UTC").read_bytes())
    script = (
        "import monitor.program, datetime, zoneinfo;"
        "print(datetime.datetime(2027, 1, 1, tzinfo=zoneinfo.ZoneInfo('Asia/Tokyo')).utcoffset())"
    )
    env = os.environ | {"PYTHONTZPATH": str(tmp_path)}
    assert subprocess.check_output([sys.executable, "-c", script], env=env, text=True).strip() == "9:00:00"


def test_the_log_says_why_a_form_behind_a_proxy_was_refused(site, caplog):
    site.app.config["WTF_CSRF_ENABLED"] = True
    client, inside = site.client(), "https://localhost"
    form = fields_of(client.get("/sign-in", base_url=inside))
    public = {"Referer": "https://qc.example.org/sign-in"}
    assert client.post("/sign-in", base_url=inside, data=form, headers=public).status_code == 400
    (record,) = [one for one in caplog.records if "CSRF" in one.message]
    assert (record.reason, record.host) == ("The referrer does not match the host.", "localhost")


def test_the_declared_versions_are_ones_that_work():
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    ours = {one.name: one.specifier for one in map(Requirement, declared)}
    (kombus,) = [one.specifier for one in map(Requirement, requires("kombu")) if one.name == "redis"]
    assert all(version in kombus for version in ours["redis"].filter(["7.0", "8.0", "8.9", "9.0", "10.0"]))
    assert "3.0.0" not in ours["python-json-logger"]  # it has no `pythonjsonlogger.json`
    assert "threadpoolctl" not in ours


def test_make_finds_a_new_enough_python_and_replaces_an_old_environment(tmp_path):
    require(make := shutil.which("make"), "make")

    def program(path, script):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / path).chmod(0o755)

    def run(*arguments):
        command = [make, "-f", ROOT / "Makefile", *arguments, ".venv/.synced"]
        env = {"PATH": str(tmp_path / "path")}
        return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)

    for old in ("path/python3", ".venv/bin/python", ".venv/bin/uv"):
        program(old, "exit 1")
    for name in ("pyproject.toml", "uv.lock"):
        (tmp_path / name).touch()
    assert "needs Python 3.11 or newer" in run().stderr
    program("path/python3.12", "exit 0")
    assert "python3.12 -m venv .venv" in run("--dry-run").stdout
    program(".venv/bin/python", "exit 0")
    assert "-m venv" not in run("--dry-run").stdout
