import pytest

import stainwatch
from monitor.intake.presets import find_marker
from monitor.intake.protocols import changes
from monitor.sheets.source import Upload


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("ck 15", "CK15"), ("CK-15", "CK15"), ("ck 1-5", "CK1/5"), ("CK1 / 5", "CK1/5"), ("CK56", None)],
)
def test_a_gap_between_digits_tells_markers_apart(typed, meant):
    assert find_marker(typed, ["CK1/5", "CK15", "CK5/6"]) == meant


@pytest.mark.parametrize(("now", "is_new"), [("a 12 345", False), ("A123-45", True), ("A12345", True)])
def test_a_gap_between_digits_tells_lots_apart(now, is_new):
    assert bool(changes({"lot": "A12-345"}, {"lot": now})) == is_new


def test_a_file_can_hold_both_markers():
    table = b"round,marker,lab,case,result\n1,CK1/5,001,C1,positive\n1,CK15,001,C1,negative\n"
    found = stainwatch.analyze(Upload("calls.csv", table))
    assert sorted(one.marker for one in found.markers) == ["CK1/5", "CK15"]
