from monitor.program.tables.operations import AuditEntry
from monitor.program.tables.rounds import LatePolicy, Program, Round
from tests.support.site import soup, words


def test_the_hub_guides_a_new_program_until_its_first_round(site, world):
    client = site.client(world.coordinator)
    assert "To run your first round" in words(client.get("/staff/manage"))
    world.draft_round()
    assert "To run your first round" not in words(client.get("/staff/manage"))


def test_settings_change_the_defaults_and_no_existing_round(site, world):
    world.draft_round()
    client, url = site.client(world.coordinator), "/staff/manage/settings"
    page = soup(client.get(url))
    shown = {one["name"]: one["value"] for one in page.select("main input")}
    shown |= {one["name"]: one.select_one("[selected]")["value"] for one in page.select("select")}
    assert client.send(url, **shown | {"time_zone": "Mars/Olympus"}).status_code == 422
    unsound = client.send(url, **shown | {"persistent_rounds": "6", "persistent_window": "2"})
    assert "6 bad rounds of the last 2" in words(unsound)
    assert "has to be above 50" in words(client.send(url, **shown | {"consensus": "50"}))
    client.send(url, **shown | {"name": "Northern", "pass_mark": "95", "late_policy": "accept"})
    program = world.one(Program)
    assert (program.name, program.thresholds.pass_mark, program.late_policy) == (
        "Northern",
        0.95,
        LatePolicy.ACCEPT,
    )
    assert world.one(Round).thresholds.pass_mark == 0.9
    audited = world.one(AuditEntry, action="changed settings")
    assert (audited.before["rules"]["pass_mark"], audited.after["rules"]["pass_mark"]) == (0.9, 0.95)
