"""Whether the predictions, the status and the follow-up make sense together, as they were read.

A column read backwards or in another unit gives a confident report of a bad tool. A bad tool exists too, so
each doubt stops the report only until the person has stated what the column means. A doubt quotes no result:
a report that fails is no use of a held-out set.
"""

import math

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from monitor.errors import InputError, Problem
from monitor.option_wording import setting
from monitor.stats.survival import kaplan_meier
from monitor.studies.calibration.patients import ScoredPatients
from monitor.studies.cohort.follow_up import FollowUp, seems_too_long
from monitor.studies.cohort.predictions import PredictedColumn, direction_doubt
from monitor.studies.cohort.units import unit_doubt

# Of the rank test's z. A header that gives the direction is overruled only by strong evidence (p < 0.01).
CLEARLY_BACKWARDS = -2.33
LEANING_BACKWARDS = -1.0
CLEARLY_FORWARDS = 2.33
BETTER_REVERSED = 0.25  # by this much of survival, the reversed predictions are nearer to what happened
LONG_YEARS = 20  # a longest follow-up that could as well be months
TOO_FEW_DEATHS = 1 / 3  # of those predicted. Months read as years give about a tenth.
FEWEST_EXPECTED_DEATHS = 10


def check_predictions(
    patients: ScoredPatients, survival: NDArray, column: PredictedColumn | None, horizon: float
) -> list[str]:
    """Stops at a doubt, and returns notes. `column` is None for an index, whose direction is certain."""
    follow_up = patients.follow_up
    used = np.isfinite(follow_up.years) & np.isfinite(survival)
    if used.sum() < 2:
        return []
    years = follow_up.years[used]
    died = follow_up.died[used]
    predicted = float(survival[used].mean())
    observed = float(kaplan_meier(years, died).value(horizon))
    z = _ranking(survival[used], died)
    notes = _check_ranking(follow_up, column, z)
    _check_unit(follow_up, years, predicted, observed)
    nearer_reversed = abs(observed - predicted) - abs(observed - (1 - predicted)) > BETTER_REVERSED
    if column and column.basis == "assumed" and z < CLEARLY_FORWARDS and nearer_reversed:
        cause = "The predictions are far nearer to the share of patients who died than to that who lived."
        raise direction_doubt(column.name, cause)
    return notes


def competing_risk_note(follow_up: FollowUp, used: NDArray, horizon: float) -> list[str]:
    """The Aalen-Johansen risk, which is what a tool that allows for other deaths predicts."""
    years = follow_up.years[used]
    died = follow_up.died[used]
    other = follow_up.other[used]
    if not other.any() or (died | other).all():  # with no plain survivor, `other` holds them too
        return []
    of_either = kaplan_meier(years, died | other)
    times = years[died & (years <= horizon)]
    at_risk = len(years) - np.searchsorted(np.sort(years), times)
    risk = (of_either.before(times) / at_risk).sum()
    return [
        f"Allowing for those other deaths, {risk:.1%} of the patients died of the counted cause within "
        f"{horizon:g} years (Aalen-Johansen). If the tool allows for them too, compare its average risk with "
        "that figure: the rest of this report overstates the risk that it predicts."
    ]


def _ranking(survival: NDArray, died: NDArray) -> float:
    """Mann-Whitney z, above 0 if those who died had lower predictions.

    It ignores the times, so that reversing either column reverses it exactly.
    """
    ranks = pd.Series(survival).rank().to_numpy()
    if ranks.std() == 0 or died.std() == 0:
        return 0.0
    return -float(np.corrcoef(ranks, died)[0, 1]) * math.sqrt(len(died) - 1)


def _check_ranking(follow_up: FollowUp, column: PredictedColumn | None, z: float) -> list[str]:
    assumed = column is not None and column.basis == "assumed"
    if z >= (LEANING_BACKWARDS if assumed else CLEARLY_BACKWARDS):
        return []
    cause = "As read, the patients who died had better predictions than those who lived."
    status = follow_up.columns.status
    reverse_status = f"If 1 in '{status}' means alive, give {setting('died', '0')}." * follow_up.coded
    if column and column.basis != "stated":
        raise direction_doubt(column.name, cause, reverse_status)
    if not column and follow_up.coded:
        advice = f"{reverse_status} If it means dead, give {setting('died', '1')}."
        raise InputError(Problem(f"{cause} {advice}", f"column {status}"))
    return [f"{cause} Check that neither the predictions nor the status is reversed."]


def _check_unit(follow_up: FollowUp, years: NDArray, predicted: float, observed: float) -> None:
    columns = follow_up.columns
    if columns.time is None or columns.stated_unit:
        return
    could_be_shorter = seems_too_long(years) if columns.named_unit else years.max() > LONG_YEARS
    enough = (1 - predicted) * len(years) >= FEWEST_EXPECTED_DEATHS
    if could_be_shorter and enough and 1 - observed < TOO_FEW_DEATHS * (1 - predicted):
        cause = (
            f"Read as {columns.unit}, follow-up reaches {years.max():.0f} years, and far fewer patients "
            "died by the horizon than were predicted to."
        )
        raise unit_doubt(columns.time, cause, columns.unit)
