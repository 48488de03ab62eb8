import numpy as np
import pytest

from monitor.analysis.analyze import analyze_marker
from monitor.analysis.grading.cores import error_grid, wrong_cores
from monitor.intake.bands import level_label
from monitor.intake.markers import Cutoff, Marker
from tests.support.labs import HER2, calls, challenge, row

KI67 = Marker(
    name="Ki-67", scale="percent", cutoffs=(Cutoff(name="a", threshold=5), Cutoff(name="b", threshold=30))
)


def test_each_core_keeps_its_votes_and_says_why_it_is_ungraded():
    labs = {"a": calls(wrong=[0, 1]), "b": calls(wrong=[1])}
    one = challenge(labs=labs, sound=3, reference=None, voided=frozenset({"c2"}), overrides={"c3": 0})
    cores = analyze_marker([one]).cores.head(4)
    assert cores["reference"].tolist() == [1, -1, -1, 0]
    assert cores["source"].tolist() == ["participants", "participants", "void", "override"]
    assert row(cores, core="c1")["votes"] == "negative: 2, positive: 3"
    assert row(cores, core="c1")["reason"] == "Fewer than 80% of the votes agree."


def test_a_split_between_two_grades_still_grades_the_other_cutoffs():
    one = challenge(
        labs=dict.fromkeys("abc", (1,)), sound=3, truth=np.array([2]), marker=HER2, reference=None
    )
    analysis = analyze_marker([one])
    assert analysis.rounds["graded"].tolist() == [1, 0, 1]
    assert analysis.cores["reference_label"].tolist() == ["1+ to 2+"]


def test_wrong_cores_name_the_cause_where_there_is_a_central_read():
    central = np.full((40, 5), -2, dtype=np.int8)
    central[:2, 0] = 0, 1
    one = challenge(labs={"007": calls(wrong=[0, 1, 30]), "a": calls(wrong=[0])}, sound=3, central=central)
    found = [(core.core, core.direction, core.cause, core.peers_agreeing) for core in wrong_cores(one, "007")]
    assert found == [
        ("c0", "under", "staining", 0.75),
        ("c1", "under", "reading", 1),
        ("c30", "over", None, 1),
    ]


def test_the_grid_puts_the_worst_lab_first_and_a_split_core_between_the_bands():
    order = error_grid(challenge(labs={"a": calls(wrong=[3]), "b": calls(wrong=[3, 5, 30])}, sound=2))
    assert order.labs[:2].tolist() == [1, 0]
    assert order.cores[22:25].tolist() == [5, 3, 30]
    assert order.error[[3, 30], 1].tolist() == [-1, 1]


@pytest.mark.parametrize(
    ("marker", "labels"),
    [(HER2, ["0", "1+", "2+", "3+"]), (KI67, ["under 5%", "5% to under 30%", "30% or more"])],
)
def test_levels_are_named_on_the_markers_scale(marker, labels):
    assert [level_label(marker, level) for level in range(len(labels))] == labels
