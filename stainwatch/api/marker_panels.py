"""Marker panels: build and validate one, audit a claimed accuracy, compare two platforms."""

from dataclasses import replace
from typing import Any

from monitor.errors import InputError
from monitor.options import Progress, no_progress
from monitor.sheets.source import Source, stem
from monitor.sheets.table import read_table
from monitor.studies.marker_panels.claim_audit import AuditResult, build_audit
from monitor.studies.marker_panels.options import AuditOptions, MarkerPanelOptions, PlatformsOptions
from monitor.studies.marker_panels.pairing import read_pair, read_stacked
from monitor.studies.marker_panels.platforms import PlatformsResult, build_platforms
from monitor.studies.marker_panels.run import MarkerPanelResult, build_marker_panel
from monitor.studies.marker_panels.samples import read_sets


def select(
    source: Source,
    outcome: str,
    features: int = 14,
    *,
    held_out: Source | None = None,
    split: str | None = None,
    patient: str | None = None,
    sheet: str | None = None,
    held_out_sheet: str | None = None,
    progress: Progress = no_progress,
    **options: Any,
) -> MarkerPanelResult:
    """Build a marker panel, and estimate honestly how well it will do in new patients.

    The markers are chosen again inside every fold, so the estimate owes nothing to the choice.

    Parameters
    ----------
    source : path or DataFrame
        A row per sample, and a column per marker or gene.
    outcome : str
        A column with two values, such as 1 and 0.
    features : int, default 14
        The number of markers in the panel.
    held_out : path or DataFrame, optional
        Other patients, to test the finished panel on once.
    split : str, optional
        A column that marks each sample train or test, in place of `held_out`.
    patient : str, optional
        The column of patients' ids, if its header does not say so.
    sheet, held_out_sheet : str, optional
        The sheet of each workbook.
    progress : callable, optional
        Called often as ``progress(share, step)``, with the share done and the step now running.
    positive : str, optional
        The outcome's positive value. By default 1 or yes, a word such as relapse, or else the rarer value.
    negative : str, optional
        For an outcome of more than two values: the negative ones, such as ``"0,2"``. `positive` can then list
        several too, and samples with any other value are left out.
    markers : list of str, optional
        Use only these columns. By default every column of measurements is used.
    ignore : list of str, optional
        Columns that are not markers: above all, anything that was known only after the outcome.
    tune : bool, default False
        Also try smaller panels, choosing inside every fold.
    folds : int, default 5
        Of the cross-validation.
    permutations : int, default 499
        Repeats with the outcomes shuffled.
    seed : int, default 0
        Of the folds and the shuffles.

    Returns
    -------
    MarkerPanelResult
        `features` names the markers, `performance` is cross-validated, and `permutation_p` says whether
        noise would do as well. `panel` and `scores` are DataFrames. `to_dict()` gives the command's JSON.

    Raises
    ------
    InputError
        If an option is unknown or out of range, the outcome does not have two values, or the patients are
        too few.

    Examples
    --------
    Two of thirty synthetic genes are higher in patients who relapse:

    >>> import numpy as np
    >>> import pandas as pd
    >>> import stainwatch
    >>> samples = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 30))).add_prefix("G")
    >>> samples["relapse"] = [0, 1] * 30
    >>> samples.loc[samples["relapse"] == 1, ["G3", "G7"]] += 2
    >>> built = stainwatch.select(samples, "relapse", features=2, permutations=19)
    >>> sorted(built.features)
    ['G3', 'G7']
    """
    chosen = MarkerPanelOptions.parse(outcome=outcome, features=features, **options)
    columns, table = chosen.sample_columns(patient), read_table(source, [chosen.outcome], sheet=sheet)
    other = None
    if held_out is not None:
        other = read_table(held_out, [chosen.outcome], sheet=held_out_sheet, sheet_option="held_out_sheet")
    if split:
        if other is not None:
            raise InputError("Give the held-out set either as a file or as a column, not both.")
        aside = table.flags(
            split, yes=("test", "held out", "holdout", "validation"), no=("train", "training")
        )
        if aside.all() or not aside.any():
            raise InputError(f"The column {split} must mark some samples as train and some as test.")
        table, other = table.take(~aside), table.take(aside)
        columns = replace(columns, ignore=(*columns.ignore, split))
    return build_marker_panel(*read_sets(table, other, columns), chosen, progress).judged()


def audit(*, progress: Progress = no_progress, **study: Any) -> AuditResult:
    """Check a claimed accuracy against pure noise, for a study that reports the best of many models.

    Parameters
    ----------
    progress : callable, optional
        Called often as ``progress(share, step)``, with the share done and the step now running.
    claimed : float, optional
        The claimed accuracy, as 86 or 0.86.
    train : int, default 51
        The number of training samples.
    test : int, default 28
        The number of test samples.
    models : int, default 100
        How many models were scored on the test set.
    markers : int, default 20000
        The number of markers or genes measured.
    features : int, default 14
        The number of markers in each model.
    subsample : float, default 0.7
        The share of the training samples that each model saw.
    prevalence : float, default 0.5
        The share of the samples with the outcome.
    seed : int, default 0
        Of the simulation.

    Returns
    -------
    AuditResult
        `best` is the best model's accuracy on noise, `single` that of a model named beforehand, and `p` the
        share of studies on noise that reach the claim. `to_dict()` gives the command's JSON.

    Raises
    ------
    InputError
        If an option is unknown or out of range, or the study is too large to simulate.

    Examples
    --------
    One model scores about 50% on noise, but the best of twenty often reaches 65%:

    >>> import stainwatch
    >>> noise = stainwatch.audit(train=30, test=20, models=20, markers=200, claimed=0.65)
    >>> round(noise.single.estimate, 1)
    0.5
    >>> noise.p > 0.05
    True
    """
    return build_audit(AuditOptions.parse(**study), progress)


def platforms(
    source: Source,
    second: Source | None = None,
    *,
    outcome: str,
    patient: str | None = None,
    sheet: str | None = None,
    second_sheet: str | None = None,
    **options: Any,
) -> PlatformsResult:
    """Compare markers that two platforms measured on the same patients.

    Parameters
    ----------
    source : path or DataFrame
        A row per sample, with the patient's id and a column per marker. It holds the first platform, or both.
    second : path or DataFrame, optional
        The second platform. It need not repeat the outcome.
    outcome : str
        A column with two values, such as 1 and 0.
    patient : str, optional
        The column of patients' ids, if its header does not say so.
    sheet, second_sheet : str, optional
        The sheet of each workbook.
    platform : str, default "platform"
        The column that names each row's platform, when one table holds both.
    positive : str, optional
        The outcome's positive value. By default 1 or yes, a word such as relapse, or else the rarer value.
    negative : str, optional
        For an outcome of more than two values: the negative ones, such as ``"0,2"``. `positive` can then list
        several too, and samples with any other value are left out.
    markers : list of str, optional
        Use only these columns. By default every column of measurements is used.
    ignore : list of str, optional
        Columns that are not markers: above all, anything that was known only after the outcome.

    Returns
    -------
    PlatformsResult
        The DataFrame `markers` has a row for each. `differing` names those whose link with the outcome
        depends on the platform. `to_dict()` gives the command's JSON.

    Raises
    ------
    InputError
        If there are not two platforms, or too few patients or no markers are on both.

    Examples
    --------
    Three synthetic genes predict relapse on an array, but the PCR assay of one reads only noise:

    >>> import numpy as np
    >>> import pandas as pd
    >>> import stainwatch
    >>> rng = np.random.default_rng(0)
    >>> relapse = np.repeat([0, 1], 50)
    >>> array = pd.DataFrame({"patient": range(100), "relapse": relapse})
    >>> for gene in ["G1", "G2", "G3"]:
    ...     array[gene] = rng.normal(3 * relapse)
    >>> pcr = array.assign(G2=rng.normal(size=100))
    >>> stainwatch.platforms(array, pcr, outcome="relapse").differing
    ['G2']
    """
    chosen = PlatformsOptions.parse(outcome=outcome, **options)
    columns = chosen.sample_columns(patient)
    if second is None:
        table = read_table(source, [chosen.outcome, chosen.platform], sheet=sheet)
        return build_platforms(read_stacked(table, columns, chosen.platform))
    sides = read_pair(
        read_table(source, [chosen.outcome], sheet=sheet),
        read_table(second, optional=[chosen.outcome], sheet=second_sheet, sheet_option="second_sheet"),
        columns,
    )
    names = (stem(source), stem(second))
    distinct = all(names) and names[0] != names[1]
    return build_platforms(dict(zip(names if distinct else ("First", "Second"), sides, strict=True)))
