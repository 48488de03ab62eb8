"""What a calibration means, in a few sentences."""

import math

from monitor.documents.document import Callout
from monitor.studies.calibration.result import Calibration
from monitor.wording import interval, p_clause, percent

SIGNIFICANT = 0.05
WIDE = 0.2  # an interval for observed survival this wide cannot vouch for a tool


def verdict(result: Calibration) -> Callout:
    overall = result.headline.overall
    observed, tool = overall.observed, result.predictor[0].upper() + result.predictor[1:]
    test = f"calibration test {p_clause(overall.test.p)}" if overall.test.df else "no calibration test"
    figures = (
        f"It predicted that {percent(overall.predicted)} of {overall.n:,} patients would be alive at "
        f"{result.horizon:g} {result.unit}; observed survival was {percent(observed.estimate)} (95% interval "
        f"{percent(observed.low)} to {percent(observed.high)}; {test})."
    )
    off_on_average = not observed.low <= overall.predicted <= observed.high
    direction = "overestimate" if overall.predicted > observed.estimate else "underestimate"
    if overall.test.p < SIGNIFICANT:
        fault = (
            f"{direction}s survival"
            if off_on_average
            else _fault_of_slope(overall.slope.low, overall.slope.high)
        )
        return Callout(f"{tool} {fault}. {figures}", "bad")
    if off_on_average and overall.test.df:
        return Callout(f"{tool} may {direction} survival, but the evidence is not firm. {figures}", "warning")
    if observed.high - observed.low > WIDE or not overall.test.df:
        return Callout(
            f"Too few patients were followed to tell whether {result.predictor} is right. {figures}"
        )
    return Callout(f"{tool} shows no clear miscalibration overall. {figures}", "good")


def warnings(result: Calibration) -> list[Callout]:
    found, overall = [], result.headline.overall
    if result.headline.accuracy.auc.high < 0.5:
        found.append(
            "Patients with higher predictions died sooner. Check that the predictions are of survival, not "
            "of risk, and that a status of 1 means death."
        )
    if overall.notes:
        found.append(f"In the whole cohort: {'; '.join(overall.notes)}.")
    return [Callout(text, "warning") for text in found]


def summary(result: Calibration) -> list[str]:
    """The lesser findings. A marker that does not survive a correction for their number is hedged."""
    headline, lines = result.headline, []
    if math.isfinite(headline.accuracy.auc.estimate):
        lines.append(
            f"Telling survivors from those who died: AUC {interval(headline.accuracy.auc)}, where 0.5 is a "
            "coin toss and 1 is perfect."
        )
    tested = [one.effect for one in headline.added if one.effect.test.df]
    for effect in tested:
        if effect.test.p < SIGNIFICANT:
            firm = effect.test.p < SIGNIFICANT / len(tested)
            doubt = "" if firm else f", though among {len(tested)} markers that could be chance"
            lines.append(f"{effect.factor} adds to {result.predictor} ({p_clause(effect.test.p)}){doubt}.")
    if quiet := [effect.factor for effect in tested if effect.test.p >= SIGNIFICANT]:
        lines.append(f"No clear sign of adding to {result.predictor}: {', '.join(quiet)}.")
    untested = [one.effect for one in headline.added if not one.effect.test.df]
    lines += [f"{effect.factor}: {effect.note}." for effect in untested]
    return [*lines, *result.notes]


def _fault_of_slope(low: float, high: float) -> str:
    if high < 1:
        return "is about right on average, but its predictions are too extreme"
    if low > 1:
        return "is about right on average, but its predictions are too close to the average"
    return "is miscalibrated"
