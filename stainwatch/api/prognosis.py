"""Fit a joint model of recurrences and death, and predict from it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from monitor.errors import InputError
from monitor.sheets.source import Source
from monitor.sheets.table import read_table
from monitor.studies.independence import judge
from monitor.studies.prognosis.intervals import USUAL_HEADERS
from monitor.studies.prognosis.options import PrognosisOptions, Window
from monitor.studies.prognosis.prediction import Predictions, predict_patients, read_patient_table
from monitor.studies.prognosis.result import Prognosis, PrognosisModel
from monitor.studies.prognosis.run import build_prognosis


def prognosis(
    source: Source,
    covariates: Sequence[str] | str = (),
    baseline: str = "splines",
    timescale: str = "calendar",
    *,
    patient: str | None = None,
    sheet: str | None = None,
    **options: Any,
) -> Prognosis:
    """Fit a joint frailty model of recurrences and death, and validate its predictions.

    Parameters
    ----------
    source : path or DataFrame
        A row per interval of follow-up, with the columns id, t.start, t.stop, event (1 if the interval ends
        in a recurrence) and death (1 on the last row of a patient who died).
    covariates : list of str, optional
        The columns that may affect recurrence and death.
    baseline : {"splines", "weibull"}, default "splines"
        The form of the baseline hazards.
    timescale : {"calendar", "gap"}, default "calendar"
        Whether recurrences are timed from entry, or from the last one.
    patient : str, optional
        The column of patients' ids, if its header does not say so.
    sheet : str, optional
        The sheet of a workbook.
    start, stop, recurrence, death : str, optional
        The columns to use in place of t.start, t.stop, event and death.
    recurred, died : str, optional
        The values that mean a recurrence, and death, such as ``"2"`` for R's coding. Any other value, such
        as a competing cause of death, is censored. By default 1 or yes.
    at_risk : str, optional
        A column that is 0 where a recurrence would not have been recorded.
    unit : {"days", "weeks", "months", "years"}, optional
        Of the table's times. `predict` needs it to read dates.
    at, horizon : float, optional
        The time that predictions are scored from, and how far they look. By default they suit the follow-up.
    recorded : {"auto", "all", "first"}, default "auto"
        Which recurrences the registry recorded.
    references : str, optional
        Reference levels, such as ``"sex=Male; grade=1"``. Otherwise the first in alphabetical order.
    alpha : float, optional
        Fixes the association between recurrence and death. 1 is one shared frailty.
    knots : int, default 8
        Of each spline.
    recurrence_kappa, death_kappa : float, optional
        Fix the splines' smoothing. Give both or neither.

    Returns
    -------
    Prognosis
        The DataFrames `coefficients` (log hazard ratios), `brier` and `curves`. `to_dict()` gives the
        command's JSON. `predict` takes either.

    Raises
    ------
    InputError
        If an option is unknown or out of range, intervals overlap, or the events are too few to fit.

    Examples
    --------
    A synthetic cohort, in which positive nodes treble both hazards:

    >>> import numpy as np
    >>> import pandas as pd
    >>> import stainwatch
    >>> rng = np.random.default_rng(0)
    >>> rows = []
    >>> for patient in range(150):
    ...     nodes = patient % 2
    ...     hazard = 0.1 * 3**nodes * rng.gamma(2, 0.5)  # a year, with the patient's own frailty
    ...     end = min(rng.exponential(1 / hazard), 10)
    ...     start = 0
    ...     while (stop := start + rng.exponential(1 / hazard)) < end:
    ...         rows.append([patient, start, stop, 1, 0, nodes])
    ...         start = stop
    ...     rows.append([patient, start, end, 0, int(end < 10), nodes])
    >>> cohort = pd.DataFrame(rows, columns=["id", "t.start", "t.stop", "event", "death", "nodes"])
    >>> fitted = stainwatch.prognosis(cohort, ["nodes"], baseline="weibull")
    >>> log_hazard_ratio = fitted.to_dict()["death"]["nodes"]
    >>> print(log_hazard_ratio["low"] < np.log(3) < log_hazard_ratio["high"])
    True
    """
    chosen = PrognosisOptions.parse(covariates=covariates, baseline=baseline, timescale=timescale, **options)
    table = read_table(source, optional=[*chosen.covariates, *USUAL_HEADERS], sheet=sheet)
    result = build_prognosis(table, chosen, id_column=patient)
    return replace(result, independence=[judge(result.use)])


def predict(
    source: Source,
    model: Prognosis | Mapping[str, Any] | Path | str,
    at: float | None = None,
    horizon: float | None = None,
    *,
    sheet: str | None = None,
    **options: Any,
) -> Predictions:
    """Predict each patient's risk of death from a fitted model. For audit, not for treatment decisions.

    Parameters
    ----------
    source : path or DataFrame
        A row per patient, with the model's covariates and recurrence_times (such as "120; 400", or empty).
        A table in the cohort's own layout works too.
    model : Prognosis, mapping or path
        The result of `prognosis`, its `to_dict()`, or a file holding that JSON.
    at : float, optional
        The time since entry to predict from, for patients without their own. By default the model's.
    horizon : float, optional
        How far ahead to predict. By default the model's.
    sheet : str, optional
        The sheet of a workbook.
    unit : {"days", "weeks", "months", "years"}, optional
        Of the table's times, if it is not the model's. `at`, `horizon` and the results stay in the model's.
    recurred, died : str, optional
        In a cohort's layout, the values that mean a recurrence, and death. By default 1 or yes.

    Returns
    -------
    Predictions
        The DataFrame `patients` has three risks with their limits: given `exactly` these recurrences,
        `at_least` these, and with recurrences `ignored`. `to_dict()` gives the command's JSON.

    Raises
    ------
    InputError
        If the model or a patient cannot be read, or the prediction reaches past the cohort's follow-up.

    Examples
    --------
    Fit a synthetic cohort:

    >>> import numpy as np
    >>> import pandas as pd
    >>> import stainwatch
    >>> rng = np.random.default_rng(0)
    >>> rows = []
    >>> for patient in range(150):
    ...     nodes = patient % 2
    ...     hazard = 0.1 * 3**nodes * rng.gamma(2, 0.5)  # a year, with the patient's own frailty
    ...     end = min(rng.exponential(1 / hazard), 10)
    ...     start = 0
    ...     while (stop := start + rng.exponential(1 / hazard)) < end:
    ...         rows.append([patient, start, stop, 1, 0, nodes])
    ...         start = stop
    ...     rows.append([patient, start, end, 0, int(end < 10), nodes])
    >>> cohort = pd.DataFrame(rows, columns=["id", "t.start", "t.stop", "event", "death", "nodes"])
    >>> fitted = stainwatch.prognosis(cohort, ["nodes"], baseline="weibull")

    Of two patients alive at three years, the one with two recurrences is at greater risk:

    >>> patients = pd.DataFrame({"nodes": [1, 1], "recurrence_times": ["", "1; 2.5"]})
    >>> without, with_two = stainwatch.predict(patients, fitted, at=3, horizon=5).patients["exactly"]
    >>> with_two > without
    True
    """
    fitted = model.model if isinstance(model, Prognosis) else PrognosisModel.from_report(_report(model))
    window = Window.parse(at=at, horizon=horizon, **options)
    return predict_patients(fitted, read_patient_table(fitted, source, sheet=sheet), window)


def _report(model: Mapping[str, Any] | Path | str) -> Any:
    try:
        return model if isinstance(model, Mapping) else json.loads(Path(model).read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {model}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{model} is not JSON. Give the report.json that `prognosis --out` wrote."
        ) from error
