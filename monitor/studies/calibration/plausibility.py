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
from monitor.studies.cohort.units import PER_YEAR, unit_doubt

# Of the rank test's z. A tool that is no better than a coin falls below these 1 time in 1,000, 100 and 6.
PLAINLY_BACKWARDS = -3.09
CLEARLY_BACKWARDS = -2.33
LEANING_BACKWARDS = -1.0
CLEARLY_FORWARDS = 2.33
# By this much of survival, the average prediction is nearer to what happened one way round than the other.
NEARER = 0.1
FAR_NEARER = 0.25
LONG_YEARS = 20  # a longest follow-up that could as well be months
TOO_FEW_DEATHS = 1 / 3  # of those predicted. Months read as years give about a tenth.
FEWEST_EXPECTED_DEATHS = 5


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
    nearer_as_read = abs(observed - (1 - predicted)) - abs(observed - predicted)
    notes = _doubt_ranking(follow_up, column) if z < _lowest_z(column, nearer_as_read) else []
    _check_unit(follow_up, years, horizon, predicted, observed)
    if column and column.basis != "stated" and nearer_as_read < -FAR_NEARER:
        # A small cohort's ranking is weak evidence, and need only fail to vouch for the reading.
        vouching = CLEARLY_FORWARDS if column.basis == "assumed" else 0
        if z < vouching:
            cause = "As read, the predictions are far nearer to the share who died than to that who lived."
            raise direction_doubt(column.name, cause, _reversed_status(follow_up))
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


def _lowest_z(column: PredictedColumn | None, nearer_as_read: float) -> float:
    """A weak tool ranks backwards by chance, so the more that vouches for a reading, the more it takes."""
    named = column is None or column.basis != "assumed"
    right_on_average = nearer_as_read > NEARER
    return (LEANING_BACKWARDS, CLEARLY_BACKWARDS, PLAINLY_BACKWARDS)[named + right_on_average]


def _reversed_status(follow_up: FollowUp) -> str:
    if not follow_up.coded:
        return ""
    return f"If 1 in '{follow_up.columns.status}' means alive, give {setting('died', '0')}."


def _doubt_ranking(follow_up: FollowUp, column: PredictedColumn | None) -> list[str]:
    cause = "As read, the patients who died had better predictions than those who lived."
    status = follow_up.columns.status
    reverse_status = _reversed_status(follow_up)
    if column and column.basis != "stated":
        raise direction_doubt(column.name, cause, reverse_status)
    if not column and follow_up.coded:
        advice = f"{reverse_status} If it means dead, give {setting('died', '1')}."
        raise InputError(Problem(f"{cause} {advice}", f"column {status}"))
    return [f"{cause} Check that neither the predictions nor the status is reversed."]


def _check_unit(
    follow_up: FollowUp, years: NDArray, horizon: float, predicted: float, observed: float
) -> None:
    columns = follow_up.columns
    if columns.time is None or columns.stated_unit:
        return
    if columns.named_unit:
        could_be_shorter = seems_too_long(years)
    else:
        could_be_shorter = years.max() >= min(LONG_YEARS, PER_YEAR["months"] * horizon)
    enough = (1 - predicted) * len(years) >= FEWEST_EXPECTED_DEATHS
    if could_be_shorter and enough and 1 - observed < TOO_FEW_DEATHS * (1 - predicted):
        cause = (
            f"Read as {columns.unit}, follow-up reaches {years.max():.0f} years, and far fewer patients "
            "died by the horizon than were predicted to."
        )
        raise unit_doubt(columns.time, cause, columns.unit)
