import pandas as pd
import pytest

import stainwatch
from monitor.analysis.files.rounds_file import load_rounds_file
from monitor.errors import InputError

CALLS = pd.DataFrame({"round": "1", "marker": "ER", "lab": ["REFERENCE", "001"], "case": "c1", "result": "P"})


def settings(program, own):
    return {"rules": program, "rounds": [{"round": "1", "rules": own}]}


@pytest.mark.parametrize(
    ("program", "own"),
    [
        ({"persistent_rounds": 6, "persistent_window": 2}, {}),
        ({}, {"persistent_rounds": 6, "persistent_window": 2}),
        ({"persistent_rounds": 6, "persistent_window": 8}, {"persistent_window": 2}),
    ],
)
def test_analyze_refuses_more_bad_rounds_than_the_window_holds(program, own):
    with pytest.raises(InputError, match="6 bad rounds of the last 2"):
        stainwatch.analyze(CALLS, settings=settings(program, own))


def test_a_rounds_change_is_judged_against_the_programs_thresholds_not_the_defaults():
    rounds_file = load_rounds_file(settings({"persistent_window": 10}, {"persistent_rounds": 6}))
    thresholds = rounds_file.thresholds_for("1", "ER")
    assert (thresholds.persistent_rounds, thresholds.persistent_window) == (6, 10)
