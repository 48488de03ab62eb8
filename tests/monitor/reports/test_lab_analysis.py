import pandas as pd

import stainwatch
from monitor.documents.document import Table
from monitor.reports.lab_analysis import describe_program
from tests.support.typed import HER2_SLIDE, copies


def test_a_round_with_several_cutoffs_is_one_row_that_counts_each_failed_lab_once():
    labs = copies(HER2_SLIDE, 9) | {"007": ["0"] * 40}
    calls = [(lab, f"T{case}", result) for lab, slide in labs.items() for case, result in enumerate(slide)]
    table = pd.DataFrame(calls, columns=["lab", "case", "result"]).assign(round="1", marker="HER2")
    blocks = describe_program(stainwatch.analyze(table), charted=False).blocks
    rounds = next(block for block in blocks if isinstance(block, Table))
    assert rounds.rows == [["1", "10", "40 of 40", "consensus", "90%", "1", "1"]]
