import pytest

from monitor.analysis.files.program import analyze_program
from monitor.analysis.simulate import Fault, Scheme, simulate_challenges
from tests.support.labs import row


@pytest.fixture(scope="module")
def analysis():
    faults = [Fault("under", ("007",), marker="PR", size=2.5), Fault("under", ("012",), start=5, size=3.5)]
    return analyze_program(simulate_challenges(Scheme(labs=40, rounds=8), faults))


def test_a_fault_in_one_marker_is_a_lab_by_marker_interaction(analysis):
    found = row(analysis.lab_by_marker, lab="007")
    assert found["p"] < 0.001
    assert (found["lowest"], found["highest"]) == ("PR", "ER")


def test_a_fault_that_begins_midway_is_a_lab_by_round_interaction(analysis):
    assert row(analysis.labs, marker="ER", lab="012")["lab_by_round_p"] < 0.001


def test_few_healthy_labs_show_an_interaction(analysis):
    for table, column in ((analysis.labs, "lab_by_round_p"), (analysis.lab_by_marker, "p")):
        assert (table[column][~table["lab"].isin(["007", "012"])] <= 0.05).mean() < 0.12
