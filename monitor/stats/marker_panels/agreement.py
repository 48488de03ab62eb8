"""Do two platforms measure the same markers alike? Arrays are the same patients x the same markers.

statsmodels and scipy.stats are loaded on use: `select` and `audit` import this module and need neither.
"""

import numpy as np
import pandas as pd

from monitor.stats.estimate import Z95
from monitor.stats.sparse import RARE, carriers

FEWEST_PAIRS = 5
FEWEST_PER_OUTCOME = 3
IDENTICAL = 1e-9  # standard deviations. Differences below it are rounding error

COLUMNS = [
    *("correlation", "correlation_low", "correlation_high", "spearman", "effect_first", "effect_second"),
    *("interaction", "interaction_low", "interaction_high", "p"),
]
INFERENCE = ("correlation_low", "correlation_high", "interaction_low", "interaction_high", "p")


def compare_platforms(first: np.ndarray, second: np.ndarray, outcome: np.ndarray) -> pd.DataFrame:
    """A row per marker, each from the patients measured on both platforms.

    Effects are differences between the outcomes, in standard deviations of their own platform.
    """
    from statsmodels.stats.multitest import multipletests

    paired = ~(np.isnan(first) | np.isnan(second))
    table = np.full((first.shape[1], len(COLUMNS)), np.nan)
    notes = np.full(first.shape[1], None)
    varies = _varies(first, paired) & _varies(second, paired)
    notes[~varies] = "it is constant on a platform"
    notes[paired.sum(axis=0) < FEWEST_PAIRS] = f"fewer than {FEWEST_PAIRS} patients have both values"
    for columns in _sharing_patients(paired, np.flatnonzero(pd.isna(notes))):
        rows = paired[:, columns[0]]
        a, b = (_standard(values[np.ix_(rows, columns)]) for values in (first, second))
        table[columns, :4] = np.column_stack(_correlations(a, b))
        if min(outcome[rows].sum(), (~outcome[rows]).sum()) < FEWEST_PER_OUTCOME:
            notes[columns] = f"fewer than {FEWEST_PER_OUTCOME} patients of an outcome have both values"
        else:
            table[columns, 4:] = np.column_stack(_interactions(a, b, outcome[rows]))
        rare = np.array(columns)[
            _rests_on_few(*(values[np.ix_(rows, columns)] for values in (first, second)))
        ]
        table[np.ix_(rare, [COLUMNS.index(name) for name in INFERENCE])] = np.nan
        notes[rare] = f"it varies, or differs between the platforms, in {RARE} patients or fewer"
    found = pd.DataFrame(table, columns=COLUMNS)
    tested = found["p"].notna()
    for name, method in (("p_holm", "holm"), ("p_fdr", "fdr_bh")):
        found[name] = np.nan
        if tested.any():
            found.loc[tested, name] = multipletests(found["p"][tested], method=method)[1]
    found.insert(0, "patients", paired.sum(axis=0))
    return found.assign(note=notes)


def _varies(values: np.ndarray, paired: np.ndarray) -> np.ndarray:
    return values.max(axis=0, where=paired, initial=-np.inf) > values.min(
        axis=0, where=paired, initial=np.inf
    )


def _rests_on_few(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Per marker: whether all but a few patients share one value, or one difference between the platforms."""
    counts = np.array([carriers(values) for values in (first, second, second - first)])
    few = (counts > 0) & (counts <= RARE) & (counts < len(first))
    return np.asarray(few.any(axis=0))


def _sharing_patients(paired: np.ndarray, columns: np.ndarray) -> list[list[int]]:
    """Markers with the same gaps can be worked on as one matrix."""
    groups: dict[bytes, list[int]] = {}
    for column in columns:
        groups.setdefault(paired[:, column].tobytes(), []).append(column)
    return list(groups.values())


def _standard(values: np.ndarray) -> np.ndarray:
    return (values - values.mean(axis=0)) / values.std(axis=0, ddof=1)


def _correlations(a: np.ndarray, b: np.ndarray) -> list[np.ndarray]:
    """Pearson's, with Fisher's limits, and Spearman's."""
    from scipy.stats import rankdata

    ranks = [_standard(rankdata(values, axis=0)) for values in (a, b)]
    pearson, spearman = (np.clip((x * y).sum(axis=0) / (len(a) - 1), -1, 1) for x, y in ((a, b), ranks))
    margin = Z95 / np.sqrt(len(a) - 3)
    with np.errstate(divide="ignore"):
        z = np.arctanh(pearson)
    return [pearson, np.tanh(z - margin), np.tanh(z + margin), spearman]


def _interactions(a: np.ndarray, b: np.ndarray, outcome: np.ndarray) -> list[np.ndarray]:
    """A t-test of each patient's own difference between the platforms, which respects the pairing.

    Student's is too bold if a rare outcome scatters more, and Welch's if it is very rare: the warier stands.
    """
    from statsmodels.stats.weightstats import CompareMeans, DescrStatsW

    change = b - a
    means = CompareMeans(DescrStatsW(change[outcome]), DescrStatsW(change[~outcome]))
    with np.errstate(divide="ignore", invalid="ignore"):
        p = np.maximum(*(means.ttest_ind(usevar=kind)[1] for kind in ("pooled", "unequal")))
        limits = np.vstack([means.tconfint_diff(usevar=kind) for kind in ("pooled", "unequal")])
    effect_a, effect_b = (values[outcome].mean(axis=0) - values[~outcome].mean(axis=0) for values in (a, b))
    interaction = effect_b - effect_a
    # With no scatter at all, the platforms either agree exactly or differ for certain.
    exact = means.std_meandiff_separatevar < IDENTICAL
    p = np.where(exact, np.abs(interaction) < IDENTICAL, p)
    return [
        effect_a,
        effect_b,
        interaction,
        *np.where(exact, interaction, [limits.min(axis=0), limits.max(axis=0)]),
        p,
    ]
