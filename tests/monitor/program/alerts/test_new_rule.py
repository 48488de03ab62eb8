"""The example in docs/architecture.md, run as it is printed there."""

import re
from pathlib import Path

import pytest

from monitor.analysis.rules.catalogue import RULES, rule_label
from monitor.program.rounds.changes import touch_marker
from monitor.program.tables.alerts import Alert
from tests.support.publishing import publish
from tests.support.world import RIGHT

MANUAL = Path(__file__).parents[4] / "docs" / "architecture.md"


@pytest.fixture
def add_rule():
    [source] = re.findall(r'```python\n("""Rule .*?)```', MANUAL.read_text(), re.DOTALL)
    module = {}
    exec(source, module)
    usual = list(RULES)
    yield lambda: RULES.insert(-1, module["RULE"])
    RULES[:] = usual


def test_a_new_rule_reaches_the_inbox_and_the_labs_report_even_for_a_round_analysed_before(site, add_rule):
    world = site.world
    round_id = world.closed_round(wrong={"002": RIGHT | {"A1": "U", "A2": "U", "A3": "U"}})
    assert world.all(Alert) == []

    add_rule()
    world.do(touch_marker, world.challenge(round_id).marker_id)
    world.settle()
    alert = world.one(Alert)
    assert (alert.title, alert.urgency) == ("Lab 002 is losing ER tissue", "routine")
    assert rule_label("lost_tissue") in site.client(world.coordinator).get(f"/staff/alerts/{alert.id}").text

    publish(world, round_id)
    report = site.client(world.labs["002"]).get(f"/lab/results/{round_id}").text
    assert "could not interpret 3 cores" in report
    assert "Check how the slides are baked" in report
