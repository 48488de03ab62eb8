from dataclasses import replace

from monitor.analysis.simulate import Fault
from monitor.analysis.trends.drift import PEERS_MOVED
from monitor.documents.document import Document
from monitor.documents.text import render_text
from monitor.intake.presets import PRESETS
from monitor.reports.trends import lab_trend_blocks, quality_blocks, trend_blocks
from tests.support.trends import er_rounds, trends

ER = PRESETS["ER"]
FAULTS = (
    Fault("under", ("007",), start=5, size=2, change="lot"),
    Fault("over", ("009",), start=3, until=4, size=3),
)
CHALLENGES = er_rounds(*FAULTS)
TABLES = trends(CHALLENGES)


def words(blocks):
    return " ".join(render_text(Document("", "", blocks)).replace("\n>", "").split())


def test_a_drifted_lab_reads_since_when_why_and_at_what_rate_of_false_alarms():
    blocks = lab_trend_blocks(ER, TABLES, "007")
    assert "drifted into reporting ER too low, since about round 5." in words(blocks)
    assert "to ER-X1." in words(blocks)
    drift, calibration = Document("", "", blocks).charts
    assert f"{100 * CHALLENGES[0].thresholds.drift_false_alarms:.2g}% of rounds" in drift.caption
    assert "likely onset" in drift.draw()
    assert "Fitted curve" in calibration.draw()


def test_drift_is_told_in_the_markers_own_words():
    mlh1 = PRESETS["MLH1"]
    text = words(lab_trend_blocks(mlh1, TABLES, "007"))
    assert "reporting MLH1 “lost” too often" in text
    assert "positive" not in text


def test_a_lab_that_the_reference_clears_is_not_told_that_it_went_unjudged():
    cleared = TABLES | {"drift": TABLES["drift"].assign(kind=None, note=PEERS_MOVED)}
    assert f"No drift is flagged in round 8. {PEERS_MOVED}" in words(lab_trend_blocks(ER, cleared, "007"))


def test_a_recovered_lab_is_told_so_and_sees_no_other_lab_or_case():
    text = words(lab_trend_blocks(ER, TABLES, "009"))
    assert "No drift is flagged in round 8. The last flag was in round" in text
    assert "for reporting ER too high" in text
    assert "007" not in text
    assert "C0" not in text


def test_staff_blocks_have_distinct_safe_chart_names_whatever_the_marker_is_called():
    names = [chart.name for chart in Document("", "", trend_blocks("../E R$", TABLES)).charts]
    assert len(set(names)) == len(names) >= 3
    assert all(name.replace("-", "").isalnum() for name in names)


def test_a_rounds_quality_is_charted_up_to_that_round():
    tables = trends([replace(challenge, round=f"Run {challenge.round}") for challenge in CHALLENGES[:3]])
    (chart,) = Document("", "", quality_blocks("ER", tables, "Run 2")).charts
    assert "Run 2" in chart.draw()
    assert "Run 3" not in chart.draw()
    assert quality_blocks("ER", tables, "Run 9") == []
