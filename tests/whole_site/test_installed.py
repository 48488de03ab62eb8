"""The built wheel, run outside the checkout."""

import json
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import requests

from tests.support import processes
from tests.support.servers import free_port, wait_until
from tests.support.site import fields_of, soup, words

ROOT = Path(__file__).parents[2]
PACKAGES = ("migrations", "monitor", "stainwatch", "web", "workers")


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=ROOT, check=True
    )
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder)
    return folder


def test_the_wheel_holds_every_file_of_the_packages(installed):
    sources = [
        path for name in PACKAGES for path in (ROOT / name).rglob("*") if "__pycache__" not in path.parts
    ]
    assert [path for path in sources if not (installed / path.relative_to(ROOT)).exists()] == []


def signed_in(url, email, password):
    browser = requests.Session()
    form = fields_of(browser.get(f"{url}/sign-in"))
    return browser, browser.post(f"{url}/sign-in", form | {"email": email, "password": password})


def test_the_demo_takes_a_labs_file_to_an_alert_and_analyze_reads_a_simulation(
    installed, tmp_path, monkeypatch
):
    monkeypatch.chdir(installed)  # `python -m` looks here first
    url, log = f"http://127.0.0.1:{(port := free_port())}", tmp_path / "log"
    env = processes.environment(database_url="sqlite:///must-not-be-used.db")
    demo = processes.start(["demo", "--port", port], env, log)
    try:
        wait_until(lambda: "Ctrl+C" in log.read_text() or demo.poll(), 180)
        password = re.search(r"password: (\S+)", log.read_text())[1]
        sample = Path(re.search(r"\S+lab-003\S+", log.read_text())[0])
        staff, inbox = signed_in(url, "coordinator@example.org", password)
        assert "Lab 007 may be under-staining ER" in words(inbox)
        assert "Lab 003 may be under-staining ER" not in words(inbox)
        lab, rounds = signed_in(url, "lab003@example.org", password)
        upload = f"{url}{soup(rounds).find('a', string='Send results')['href']}/upload"
        review = lab.post(
            upload, fields_of(lab.get(upload)) | {"step": "file"}, files={"file": sample.read_bytes()}
        )
        assert "Received" in words(lab.post(upload, fields_of(review) | {"step": "send"}))
        wait_until(lambda: "Lab 003 may be under-staining ER" in staff.get(f"{url}/staff/alerts").text)
    finally:
        demo.terminate()
        demo.wait()
    assert "ERROR" not in log.read_text()
    assert not sample.exists()
    assert not (installed / "must-not-be-used.db").exists()

    program = tmp_path / "program.csv"
    assert processes.start(["simulate", program, "--labs", 6, "--rounds", 2], env, log).wait() == 0
    assert processes.start(["analyze", program, "--json"], env, tmp_path / "json").wait() == 0
    assert len(json.loads((tmp_path / "json").read_text())["results"]) == 6 * 2 * 2
