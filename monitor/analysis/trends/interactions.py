"""Per-lab tests of whether a lab's bias changes between rounds, or between markers."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from monitor.analysis.columns import Columns, text
from monitor.analysis.grading.reference import Grading, once_per_grading
from monitor.analysis.stored import MarkerAnalysis
from monitor.analysis.tables import LAB_BY_MARKER
from monitor.stats.arrays import Floats
from monitor.stats.exact import ratio
from monitor.stats.homogeneity import heterogeneity, homogeneity_p

SCORES = ("excess", "variance", "squares")


@once_per_grading
def peer_scores(grading: Grading) -> Columns:
    """Per lab: its positives beyond its peers', their variance, and their sum of squares over cases."""
    called = ~np.isnan(grading.calls)
    rate = ratio((grading.calls == 1).sum(axis=1), called.sum(axis=1))
    excess = grading.by_case(np.where(called, grading.calls - rate[:, None], 0))
    present = grading.by_case(called) > 0
    spread = (excess**2).sum(axis=1) / np.maximum(present.sum(axis=1), 1)
    return dict(zip(SCORES, (excess.sum(axis=0), spread @ present, (excess**2).sum(axis=0)), strict=True))


def lab_by_round(excess: Floats, variance: Floats, squares: Floats) -> Columns:
    """Arguments are labs x rounds. The other columns are what `lab_by_marker` needs of one marker."""
    q, freedom = heterogeneity(excess, variance)
    noise = ratio(squares.sum(axis=1), variance.sum(axis=1))
    return {
        "lab_by_round_p": homogeneity_p(excess, variance, noise),
        "excess_positives": excess.sum(axis=1),
        "excess_variance": variance.sum(axis=1),
        "dispersion": np.fmax(np.fmax(noise, ratio(q, freedom)), 1),
    }


def lab_by_marker(analyses: Sequence[MarkerAnalysis], only_lab: str | None = None) -> pd.DataFrame:
    """A row per lab with two markers or more, each taken at its lowest cut-off.

    A small p says that the lab leans differently on `lowest` and `highest`, which points to one
    antibody or protocol and away from what they share, such as fixation or the reader.
    """
    by_cutoff = [one.rows("labs", lab=only_lab) if only_lab else one.labs for one in analyses]
    tables = [table.drop_duplicates("lab").set_index("lab") for table in by_cutoff]
    labs = list(dict.fromkeys(lab for table in tables for lab in table.index))
    excess, variance, dispersion = np.zeros((3, len(labs), max(len(tables), 1)))
    for marker, table in enumerate(tables):
        own = table.reindex(labs)
        excess[:, marker] = own["excess_positives"].fillna(0)
        variance[:, marker] = own["excess_variance"].fillna(0)
        dispersion[:, marker] = own["dispersion"].fillna(0)
    tested = (variance > 0).sum(axis=1) > 1
    excess = excess[tested]
    variance = variance[tested]
    bias = ratio(excess, variance)
    markers = text([one.marker for one in analyses])
    rows = {
        "lab": text(labs)[tested],
        "markers": (variance > 0).sum(axis=1),
        "p": homogeneity_p(excess, variance, dispersion[tested].max(axis=1)),
        "lowest": markers[np.nanargmin(bias, axis=1)],
        "highest": markers[np.nanargmax(bias, axis=1)],
    }
    return LAB_BY_MARKER.frame([rows])
