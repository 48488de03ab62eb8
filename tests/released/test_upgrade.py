"""What the first release stored opens whole in this one, and the program goes on from there."""

import hashlib
from collections import Counter, deque
from urllib.parse import urldefrag, urljoin, urlsplit

import pytest
from click.testing import CliRunner
from sqlalchemy import select

from monitor.program.core import analyses
from monitor.program.imports import imports
from monitor.program.imports.preview import Preview
from monitor.program.publishing import publications
from monitor.program.tables.alerts import Alert
from monitor.program.tables.analyses import Scope
from monitor.program.tables.imports import Import, ImportFile
from monitor.program.tables.publications import Report
from monitor.program.tables.rounds import Round
from monitor.sheets.source import Upload
from stainwatch.cli import main
from tests.support.accounts import is_signed_in, sign_in
from tests.support.fixtures import quiet_service
from tests.support.publishing import publish, report_of, undrawn  # noqa: F401
from tests.support.released import MANIFEST, row_counts, unpack, verified
from tests.support.site import Site, soup
from tests.support.world import CORES, UNDER

PAGES_PER_ROUTE = 2
# What the migrations change, and why. Every other table keeps its count.
ROWS = MANIFEST["rows"] | {
    "analyses": 5,  # of 7: the provisional analyses of ER and HER2 are made again
    "work": 4,  # a refit and a snapshot for each of the two, in place of the HER2 refit that was pending
}


def crawl(site, client):
    """Follow the links from the home page, and return the routes that were opened."""
    routes = site.app.url_map.bind("localhost")
    opened = Counter()
    waiting = deque(["/"])
    seen = {"/"}
    while waiting:
        address = waiting.popleft()
        route, _ = routes.match(urlsplit(address).path)
        if opened[route] == PAGES_PER_ROUTE:
            continue
        opened[route] += 1
        answer = client.get(address, follow_redirects=True)
        assert answer.status_code == 200, address
        for link in soup(answer).select("a[href^='/']") if answer.mimetype == "text/html" else ():
            target = urldefrag(urljoin(address, link["href"])).url
            if target not in seen:
                seen.add(target)
                waiting.append(target)
    return set(opened)


def test_every_row_arrives(any_released):
    assert row_counts(any_released.service) == ROWS
    assert min(MANIFEST["rows"].values()) > 0


def test_the_command_restores_it_into_a_new_data_folder(tmp_path):
    backup = unpack(tmp_path / "backup")
    folder = tmp_path / "data"
    result = CliRunner().invoke(main, ["restore", str(backup)], env={"STAINWATCH_DATA_DIR": str(folder)})
    assert result.exit_code == 0, result.output
    assert row_counts(quiet_service(data_dir=folder)) == ROWS


@pytest.mark.parametrize("workers_have_run", [False, True])
def test_it_verifies_and_no_round_looks_changed(any_released, workers_have_run):
    if workers_have_run:
        any_released.settle()
    output = verified(any_released)
    assert "The ER history tables are an earlier release's, and were not compared." in output
    not_recomputed = {line for line in output.splitlines() if "Not recomputed" in line}
    assert not_recomputed
    assert all("flags" in line and "verdicts and counts" not in line for line in not_recomputed)
    assert "Round 1, SW-0001: verified" in output
    assert "Round 2, SW-0003: verified" in output
    assert "await an amendment" not in output
    with any_released.read() as session:
        assert not any(
            publications.amendment_due(session, one) for one in session.scalars(select(Round)).all()
        )


def test_its_reports_come_back_byte_for_byte(any_released):
    client = Site(any_released).client(any_released.coordinator)
    files = dict(MANIFEST["workbooks"])
    for report in MANIFEST["reports"]:
        assert any_released.one(Report, id=report["id"]).verdicts == report["verdicts"]
        files |= report["sha256"]
    assert {address: hashlib.sha256(client.get(address).data).hexdigest() for address in files} == files


def test_its_pages_open_before_the_workers_have_run(released):
    site = Site(released)
    assert "round_results.show" in crawl(site, site.client(released.administrator))
    assert "lab_results.show" in crawl(site, site.client(released.labs["002"]))


def test_staff_open_its_pages(any_released):
    any_released.settle()
    site = Site(any_released)
    client = site.client(any_released.administrator)
    assert len(crawl(site, client)) > 50
    addresses = [f"/staff/alerts/{alert['id']}" for alert in MANIFEST["alerts"]]
    addresses += [
        f"/staff/cohorts/reports/{number + 1}" for number in range(MANIFEST["rows"]["cohort_reports"])
    ]
    for address in addresses:
        assert client.get(address, follow_redirects=True).status_code == 200, address


def test_a_lab_signs_in_as_before_and_opens_its_pages(any_released):
    any_released.settle()
    site = Site(any_released)
    client = site.client()
    sign_in(client, "lab002@example.org", MANIFEST["password"])
    assert is_signed_in(client)
    assert len(crawl(site, client)) > 12
    token = {"Authorization": f"Bearer {MANIFEST['api_token_of_lab_001']}"}
    for address in ("me", "rounds", "results", "reports/2", "appeals"):
        assert site.client().get(f"/api/v1/{address}", headers=token).status_code == 200, address


@pytest.mark.usefixtures("undrawn")
def test_the_program_goes_on(any_released):
    world = any_released
    open_round = world.round_id("4")
    world.submit(open_round, "011", UNDER | dict.fromkeys(CORES[:12], "N"))
    world.settle()
    with world.read() as session:
        results = analyses.current(session, world.challenge(open_round).marker_id, Scope.PROVISIONAL).results
    assert results.query("round == '4' and lab == '011'")[["tp", "fn", "tn"]].to_numpy().tolist() == [
        [8, 12, 10]
    ]
    alerts = world.all(Alert, lab_id=world.lab_ids["011"], closed_at=None)
    assert "under_staining" in {alert.kind for alert in alerts}

    closed_round = world.round_id("3")
    assert publish(world, closed_round).published_at
    assert report_of(world, closed_round, "001").verdicts == {"ER": "satisfactory"}
    assert report_of(world, closed_round, "002").verdicts == {"ER": "unsatisfactory"}
    assert "Round 3, SW-0004: verified" in verified(world)


def test_a_file_that_the_release_imported_is_known_again(released):
    """Its slides are known by digests, so a change in how those are made would turn it into a conflict."""
    stored = released.one(ImportFile, name="synthetic-history.csv")
    batch = released.do(imports.upload, released.coordinator, [Upload(stored.name, stored.content)])
    released.settle()
    with released.read() as session:
        preview = Preview.model_validate(session.get_one(Import, batch.id).preview)
    assert (preview.problems, preview.new_calls, len(preview.challenges)) == ([], 0, 4)
