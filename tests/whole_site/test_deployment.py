"""The commands of docker-compose.yml, run as processes on throwaway servers."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
import requests
import yaml

from monitor.program.accounts import api_tokens
from monitor.program.core.settings import Settings
from monitor.program.tables.alerts import Alert
from monitor.program.tables.operations import ScheduledRun
from monitor.program.tables.rounds import Round
from tests.support import processes
from tests.support.fixtures import SECRET_KEY, quiet_service
from tests.support.servers import free_port, wait_until
from tests.support.world import UNDER, World

ROOT = Path(__file__).parents[2]
COMPOSE = (ROOT / "docker-compose.yml").read_text()
SERVICES = yaml.safe_load(COMPOSE)["services"]
OURS = {name: service for name, service in SERVICES.items() if "build" in service}


def test_only_the_web_port_is_published_and_no_secret_has_a_default():
    assert [name for name, service in SERVICES.items() if "ports" in service] == ["web"]
    assert [name for name, service in SERVICES.items() if "healthcheck" not in service] == ["migrate"]
    secrets = re.findall(r"\$\{\w*(?:PASSWORD|SECRET_KEY|TOKEN)(.*?)\}", COMPOSE)
    assert len(secrets) > 4
    assert all(rest == ":-" or rest.startswith(":?") for rest in secrets)
    assert re.search("^USER stainwatch$", (ROOT / "Dockerfile").read_text(), re.MULTILINE)


def test_compose_passes_on_every_setting():
    settings = {f"STAINWATCH_{name.upper()}" for name in Settings.model_fields} - {"STAINWATCH_DATA_DIR"}
    assert all(set(service["environment"]) == settings for service in OURS.values())


def test_the_image_that_runs_has_fonts_for_other_scripts():
    last_stage = (ROOT / "Dockerfile").read_text().rpartition("FROM ")[2]
    assert {"fontconfig", "fonts-noto-cjk", "fonts-noto-core"} <= set(last_stage.split())


@pytest.fixture
def stack(postgres, redis_server, tmp_path):
    port, database = free_port(), postgres.new_database()
    env = processes.environment(
        database_url=database, broker_url=redis_server.url, secret_key=SECRET_KEY, poll_seconds=0.3
    )

    def here(words):
        return [str(word).replace("8000", str(port)).replace("0.0.0.0", "127.0.0.1") for word in words]

    def start(name):
        return processes.start(here(OURS[name]["command"]), env, tmp_path / "log")

    def is_healthy(name):
        _, program, *arguments = here(OURS[name]["healthcheck"]["test"])
        return subprocess.run([Path(sys.executable).with_name(program), *arguments], env=env).returncode == 0

    assert start("migrate").wait() == 0
    running = [start(name) for name in OURS if name != "migrate"]
    try:
        processes.wait_for_site(url := f"http://127.0.0.1:{port}")
        yield World(quiet_service(database_url=database)), url, is_healthy
    finally:
        for process in running:
            process.terminate()
            process.wait()
    log = (tmp_path / "log").read_text()
    assert "ERROR" not in log
    assert SECRET_KEY not in log


def test_a_submission_reaches_a_separate_worker_and_the_scheduler_closes_the_round(stack):
    world, url, is_healthy = stack
    round_id = world.open_round()
    world.submit_all(round_id, {"002": None})
    token = world.do(api_tokens.create, world.labs["002"], "Information system")
    address = f"{url}/api/v1/slides/{world.slide_id(round_id, '002')}/submissions"
    assert requests.post(address, json={"entries": UNDER}, headers={"Authorization": f"Bearer {token}"}).ok
    wait_until(lambda: world.all(Alert, title="Lab 002 may be under-staining ER"))
    world.pass_deadline(round_id)
    wait_until(lambda: world.one(Round).state == "closed" and world.all(ScheduledRun, job="close"))
    assert all(is_healthy(name) for name in OURS if name != "migrate")


def test_production_refuses_to_start_without_a_secret_key(tmp_path):
    env = processes.environment(data_dir=tmp_path, broker_url=f"redis://127.0.0.1:{free_port()}")
    assert processes.start(["serve", "--port", free_port()], env, tmp_path / "log").wait() == 2
    assert "STAINWATCH_SECRET_KEY" in (tmp_path / "log").read_text()
