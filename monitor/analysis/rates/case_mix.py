"""What was known of the patients behind each report."""

import numpy as np
import pandas as pd

from monitor.analysis.rates.result import CaseMix
from monitor.stats.rates.reports import BLANK, Reports


def case_mixes(reports: Reports) -> np.ndarray:
    """A report gives its mix if most of its patients have a grade or an age. An empty one is as the last."""
    is_labelled = (reports.strata.labels != BLANK).any(axis=1)
    patients = pd.Series(reports.tested.sum(axis=1))
    is_split = (reports.tested @ is_labelled > patients / 2).astype(float).where(patients > 0)
    is_given = is_split.groupby(reports.lab).ffill().fillna(0)
    was_given = is_given.groupby(reports.lab).cummax()
    known = [CaseMix.GIVEN.value, CaseMix.EARLIER.value]
    return np.select([is_given > 0, was_given > 0], known, CaseMix.UNKNOWN.value)
