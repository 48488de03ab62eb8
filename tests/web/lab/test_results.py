import pytest

from monitor.analysis import stored
from monitor.program.core import analyses
from monitor.program.core.stamp_cache import StampCache
from monitor.program.publishing import publications
from monitor.program.publishing.published_reports import FILES
from monitor.program.tables.people import Lab, Role
from tests.support.publishing import (
    BORDERLINE,
    mark_imported,
    publish,
    published_round,
    report_of,
    rule,
    undrawn,  # noqa: F401
)
from tests.support.site import soup, words
from tests.support.world import UNDER

pytestmark = pytest.mark.usefixtures("undrawn")


def test_a_lab_sees_its_result_only_once_the_round_is_published(world, site):
    round_id = world.closed_round(wrong={"002": UNDER})
    lab = site.client(world.labs["002"])
    world.do(publications.request_publication, world.coordinator, round_id)
    assert "No published results yet" in words(lab.get("/lab/results"))
    assert "No statistics yet" in words(lab.get("/lab/results/statistics"))
    assert lab.get("/lab/results/statistics?chart=history").status_code == 404
    assert lab.get(f"/lab/results/{round_id}").status_code == 404
    world.settle()
    assert "ER: Unsatisfactory. 22 of 30 cases agree" in words(lab.get(f"/lab/results/{round_id}"))
    history = lab.get("/lab/results")
    assert "Unsatisfactory PDF" in words(history)
    assert "Over round 1, the lab calls cores negative" in words(lab.get("/lab/results/statistics"))
    assert lab.get("/lab/results/statistics?chart=history").mimetype == "image/svg+xml"


def test_results_open_with_what_to_do_and_link_to_the_statistics(world, site):
    published_round(world)
    published_round(world, "2", wrong={"002": UNDER})
    pages = {world.labs["002"]: "/lab/results", world.coordinator: f"/staff/labs/{world.lab_ids['002']}"}
    for actor, address in pages.items():
        page = soup(site.client(actor).get(address)).main
        assert page.select_one(f'a[href="{address}/statistics"]')
        for fold in page.select("details"):
            fold.decompose()
        shown = " ".join(page.get_text(" ").split())
        assert "ER, round 2 ER: Unsatisfactory." in shown
        assert "(round 1), until now" in shown
        assert "A1 negative positive positive No" in shown
        assert len(page.select("img")) == 1
        jargon = ("lean", "shift", "slope", "interval", "calibration", "pooled", "target", "kappa")
        assert [word for word in jargon if word in shown.lower()] == []


def test_results_show_neither_an_open_round_nor_a_change_that_awaits_an_amendment(world, site):
    rule(world, published_round(world, wrong={"002": UNDER}), "A1")
    world.closed_round("2")
    for actor, address in (
        (world.labs["002"], "/lab/results"),
        (world.insider, f"/staff/labs/{world.lab_ids['002']}"),
    ):
        shown = words(site.client(actor).get(address))
        assert "8 missed cores" in shown
        assert "round 2" not in shown.lower()


def test_after_an_upgrade_results_are_said_to_be_on_their_way(world, site, monkeypatch):
    round_id = world.closed_round()
    mark_imported(world, round_id)
    monkeypatch.setattr(stored, "FORMAT", stored.FORMAT + 1)
    monkeypatch.setattr(analyses, "_cache", StampCache())
    lab = site.client(world.labs["002"])
    for page in (
        lab.get("/lab/results"),
        lab.get(f"/lab/results/{round_id}", follow_redirects=True),
        site.client(world.insider).get(f"/staff/labs/{world.lab_ids['002']}"),
    ):
        assert "Results are being updated" in words(page)
        assert "results yet" not in words(page)


def test_a_lab_reaches_its_own_files_and_the_summary_and_no_others(world, site):
    round_id = published_round(world)
    with world.write() as tx:
        tx.add(newcomer := Lab(code="007"))
    world.lab_ids["007"] = newcomer.id
    own, other, summary = (report_of(world, round_id, code).id for code in ("002", "003", None))
    lab, outsider = site.client(world.labs["002"]), site.client(world.add_user("new", Role.LAB, "007"))
    for ending in ("", *(f"/{name}" for name in FILES)):
        assert lab.get(f"/reports/{own}{ending}").status_code == 200
        assert lab.get(f"/reports/{other}{ending}").status_code == 404
        assert lab.get(f"/reports/{summary}{ending}").status_code == (404 if "certificate" in ending else 200)
        assert outsider.get(f"/reports/{summary}{ending}").status_code == 404
    assert lab.get(f"/lab/results/appeal/{world.slide_id(round_id, '003')}").status_code == 404


def test_a_superseded_report_stays_readable_and_is_marked(world, site):
    round_id = published_round(world, wrong={"002": BORDERLINE})
    old, lab = report_of(world, round_id, "002"), site.client(world.labs["002"])
    for core in ("A1", "A2"):
        rule(world, round_id, core, reason="<b>Folded</b>")
    publish(world, round_id, "Folds")
    page = words(lab.get(f"/reports/{old.id}"))
    assert "Superseded. This is kept for the record. It was replaced by SW-0002/002" in page
    assert "ER: Unsatisfactory." in page
    pdf = lab.get(f"/reports/{old.id}/report.pdf")
    assert (pdf.data, "superseded" in pdf.headers["Content-Disposition"]) == (old.pdf, True)
    current = lab.get(f"/lab/results/{round_id}")
    assert "<b>Folded</b>" in words(current)
    assert soup(current).find("b") is None
    assert "Satisfactory PDF Amended" in words(lab.get("/lab/results"))


def test_imported_verdicts_are_shown_without_a_report(world, site):
    round_id = world.closed_round(wrong={"002": UNDER})
    mark_imported(world, round_id)
    lab = site.client(world.labs["002"])
    assert "Unsatisfactory Imported" in words(lab.get("/lab/results"))
    assert "ER Unsatisfactory" in words(lab.get(f"/lab/results/{round_id}"))
