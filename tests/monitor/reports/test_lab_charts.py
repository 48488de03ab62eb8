from concurrent.futures import ThreadPoolExecutor
from functools import partial
from xml.etree import ElementTree

import pytest

from monitor.analysis.analyze import analyze_marker
from monitor.documents.figures import repeated_chart
from monitor.reports.lab_charts import accuracy, forest_chart, history_chart, history_notes
from tests.support.labs import POSITIVES, calls, challenge, row


@pytest.fixture(scope="module")
def analysis():
    rounds = [
        challenge("<b>$1$", labs={"007": calls(wrong=[3])}),
        challenge("2", labs={"007": calls(wrong=POSITIVES)}),
        challenge("3", labs={"007": calls(wrong=range(14))}, reference=calls(lost=range(14))),
        challenge("4", absent=("007",)),
    ]
    return analyze_marker(rounds)


def texts(svg):
    return {element.text for element in ElementTree.fromstring(svg).findall(".//{*}text")}


def test_markers_stand_side_by_side_and_names_stay_text(analysis):
    rows = analysis.results[analysis.results["lab"] == "007"]
    assert {"ER", "PR", "<b>$1$"} <= texts(history_chart({"ER": rows, "PR": rows[:1], "HER2": rows[:0]}))


def test_the_notes_explain_an_edge_point_and_a_suppressed_flag(analysis):
    edge, suppressed = history_notes({"ER": analysis.results[analysis.results["lab"] == "007"]})
    assert edge.startswith("ER, round 2: every core was called below the cut-off")
    assert suppressed.startswith("ER, round 3: the calls lean one way, but no graded core was wrong")


def test_the_forest_plot_states_the_pooled_value(analysis):
    svg = forest_chart(analysis.results[analysis.results["lab"] == "007"], row(analysis.labs, lab="007"))
    assert {"Specificity: 100.0% pooled", "Pooled"} <= texts(svg)


def test_a_chart_holds_nothing_of_those_drawn_before_it_or_beside_it(analysis):
    rows = analysis.results[analysis.results["lab"] == "007"]
    named = rows.assign(round="Autumn " + rows["round"])
    pooled = row(analysis.labs, lab="007")
    cases = [
        (history_chart, {"ER": named, "PR": named[:2], "Ki-67": named}),
        (history_chart, {"HER2": rows[2:]}),
        (history_chart, {"ER": rows[:1], "PR": rows}),
        (history_chart, {}),
        (forest_chart, named, pooled),
        (forest_chart, rows[:1], pooled),
    ]
    on_new_figures = [repeated_chart(chart.__wrapped__)(*data) for chart, *data in cases]
    drawings = [partial(*case) for case in cases]
    assert [draw() for draw in drawings] == on_new_figures
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(lambda draw: draw(), drawings[::-1])) == on_new_figures[::-1]


def test_a_lab_that_made_errors_is_never_shown_as_perfect():
    assert [accuracy(share) for share in (0.9997, 1)] == [">99.9%", "100.0%"]
