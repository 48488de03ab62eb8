from flask import url_for
from sqlalchemy import delete, select

from monitor.program.cohorts import cohorts, marker_links
from monitor.program.tables.alerts import Alert
from monitor.program.tables.base import now
from monitor.program.tables.cohorts import CohortReport
from monitor.program.tables.impact import MarkerLink
from monitor.program.tables.operations import Work
from tests.support.frailty import breast_cohort, cohort_file, link_er, stored_report
from tests.support.site import soup, words
from tests.support.world import OVER, UNDER


def test_staff_link_a_cohort_compare_the_labs_and_unlink_it(site, world):
    world.closed_round(wrong={"004": UNDER, "003": OVER})
    client, form = site.client(world.coordinator), f"/staff/cohorts/reports/{stored_report(world).id}/impact"
    er = soup(client.get(form)).find("option", string="ER")["value"]
    linked = client.send(form, marker=er, column="er")
    assert "Working out patient impact" in words(linked)
    world.settle()
    page = client.get(linked.request.path)
    assert [cell.text for cell in soup(page).select("tbody th")][:2] == ["004", "003"]
    assert "no estimate of deaths caused" in words(page)
    assert not soup(site.client(world.insider).get(linked.request.path)).select("table")
    client.send(f"{linked.request.path}/unlink")
    assert not world.all(MarkerLink)


def test_an_alert_gives_the_patients_to_review_with_no_cohort_linked(site, world):
    world.closed_round()
    world.closed_round("2", wrong={"004": UNDER})
    with site.app.test_request_context():
        page = url_for("alerts.show", alert_id=world.all(Alert, lab_id=world.lab_ids["004"])[0].id)
    assert "(round 1), until now" in words(site.client(world.coordinator).get(page))


def test_impact_is_on_the_alert_and_the_labs_history_for_impartial_staff_only(site, world):
    world.closed_round(wrong={"004": UNDER})
    link_er(world, stored_report(world))
    world.settle()
    lab_id = world.lab_ids["004"]
    with site.app.test_request_context():
        pages = (
            url_for("alerts.show", alert_id=world.all(Alert, lab_id=lab_id)[0].id),
            url_for("lab_history.show", lab_id=lab_id),
        )
    for page in pages:
        assert "wrongly called ER negative" in words(site.client(world.coordinator).get(page))
        for actor in (world.insider, world.labs["004"]):
            assert "wrongly called" not in words(site.client(actor).get(page))


def test_a_new_version_with_a_blank_marker_leaves_the_figures_and_says_so(site, world):
    world.closed_round(wrong={"004": UNDER})
    report = stored_report(world)
    cohort = breast_cohort().assign(er_status=lambda rows: rows["er"])

    def add_version(frame):
        """Its report is taken as built, which spares the fit."""
        world.do(cohorts.add_version, world.coordinator, report.version.cohort_id, cohort_file(frame))
        with world.write() as tx:
            tx.execute(delete(Work))
            rebuilt = tx.scalars(select(CohortReport).filter_by(state="pending")).one()
            rebuilt.finished_at = now()
            rebuilt.state = "done"
            marker_links.follow(tx, rebuilt)
        world.settle()
        return rebuilt

    marker_id = link_er(
        world,
        add_version(cohort.assign(er=cohort["er"].mask(cohort["age"] % 3 == 0, "negative"))),
        column="er_status",
        horizon=1825,
    )
    world.settle()
    add_version(cohort.assign(er_status=cohort["er"].mask(cohort.index == 7)))

    client = site.client(world.coordinator)
    alert = words(client.get(f"/staff/alerts/{world.all(Alert, lab_id=world.lab_ids['004'])[0].id}"))
    assert "wrongly called ER negative" in alert
    assert "come from version 2 of Synthetic <cohort>, which is not the latest" in alert
    page = client.get(f"/staff/cohorts/impact/{marker_id}")
    assert "column er_status" in soup(page).select_one("[role=alert] li").text
    form = soup(client.get(soup(page).find("a", string="Change")["href"]))
    assert [option.text for option in form.select("option[selected]")] == ["ER", "er_status"]
    assert float(form.select_one("#horizon")["value"]) == 1825
    assert "Survival at (days)" in form.text
