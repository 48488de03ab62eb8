"""How closely a lab agreed with the reference, round by round, beside a typical lab."""

import numpy as np
import pandas as pd

from monitor.analysis.grading.cores import SMALLEST_CROWD
from monitor.analysis.grading.verdicts import Verdict
from monitor.stats.arrays import Floats
from monitor.stats.exact import ratio


def agreement(verdicts: pd.DataFrame) -> Floats:
    """The share that the pass mark applies to: cases without an error, or under flat grading, calls."""
    by_harm = 1 - ratio(verdicts["error_cases"], verdicts["cases"])
    return np.where(verdicts["grading"] == "harm", by_harm, verdicts["concordance"])


def records(verdicts: pd.DataFrame) -> pd.DataFrame:
    """An analysis's `verdicts`, with each lab's `agreement` and its round's median as `typical`."""
    # A lab that called too little can agree on all that it called, and must not be drawn at 100%.
    unproven = (verdicts["verdict"] == Verdict.NOT_EVALUABLE) & ~verdicts["educational"]
    table = verdicts.assign(agreement=np.where(unproven, np.nan, agreement(verdicts)))
    of_round = table.groupby("round")["agreement"]
    crowded = of_round.transform("count") >= SMALLEST_CROWD
    return table.assign(typical=of_round.transform("median").where(crowded))
