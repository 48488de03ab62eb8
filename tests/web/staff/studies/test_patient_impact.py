from flask import url_for

from monitor.program.tables.alerts import Alert
from monitor.program.tables.impact import MarkerLink
from tests.support.frailty import link_er, stored_report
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
