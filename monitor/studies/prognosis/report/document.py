"""The prognosis report: what recurrences say about death, the hazard ratios, and how well it predicts."""

import math
from functools import partial

from monitor.documents.document import Block, Bullets, Callout, Chart, Document, Heading, Paragraph, Table
from monitor.stats.estimate import Estimate
from monitor.stats.offset_models import as_ratio
from monitor.studies.calibration.report.document import calibration_blocks
from monitor.studies.factors import term_label
from monitor.studies.independence_notice import independence_blocks
from monitor.studies.prognosis.prediction import AUDIT_ONLY
from monitor.studies.prognosis.report.charts import baseline_chart, hazard_ratio_chart, survival_chart
from monitor.studies.prognosis.report.wording import KIND_LABELS, duration
from monitor.studies.prognosis.result import Prognosis
from monitor.studies.prognosis.validation import FOLDS, BrierScore
from monitor.wording import interval, number, p_value


def prognosis_document(result: Prognosis) -> Document:
    counts = result.counts
    blocks = [
        _finding(result),
        *independence_blocks(result.independence),
        *(Callout(note, "warning") for note in result.notes),
        *_hazard_ratios(result),
        *_frailty(result),
        *_accuracy(result),
        *_curves(result),
        Heading("The fit"),
        Bullets(_fit(result)),
    ]
    subtitle = f"{counts.patients:,} patients, {counts.recurrences:,} recurrences, {counts.deaths:,} deaths"
    return Document("Prognosis report", subtitle, blocks, AUDIT_ONLY)


def _finding(result: Prognosis) -> Callout:
    alpha = result.fit.alpha
    if result.fit.weak_heterogeneity:
        return Callout(
            "Once the covariates are allowed for, patients differ too little in their recurrence rates to "
            "tell whether recurrences are linked to death. Do not read the association (alpha).",
            "warning",
        )
    opening = "Patients differ in their recurrence rates beyond what the covariates explain."
    if alpha.se is None:
        return Callout(
            f"{opening} The link with death was fixed at alpha = {alpha.estimate:g}, not estimated."
        )
    if alpha.low <= 0 <= alpha.high:
        return Callout(f"{opening} There is no clear link between that and death (alpha {interval(alpha)}).")
    doubled = Estimate(2**alpha.estimate, 2**alpha.low, 2**alpha.high)
    return Callout(
        f"{opening} Those prone to recurrence die {'sooner' if alpha.estimate > 0 else 'later'}: twice the "
        f"rate of recurrence goes with {interval(doubled)} times the rate of death."
    )


def _hazard_ratios(result: Prognosis) -> list[Block]:
    models = {
        "Recurrence": result.effects("recurrence"),
        "Death": result.effects("death"),
        "Death, plain Cox": result.cox,
    }
    if not result.cox:
        return []
    rows = []
    for term in result.cox:
        recurrence, death, cox = effects = [one[term] for one in models.values()]
        notes = "; ".join(dict.fromkeys(one.note for one in effects if one.note))
        joint = [_ratio(recurrence), p_value(recurrence.p), _ratio(death), p_value(death.p)]
        rows.append([term_label(term), *joint, _ratio(cox), notes])
    references = [f"{name}: {levels[0]}" for name, levels in result.model.levels.items() if levels]
    text = (
        "A ratio above 1 means more, or earlier, events; a number's ratio is per unit. "
        + (f"The reference levels are {'; '.join(references)}. " if references else "")
        + "The joint model compares patients who are equally frail. The plain Cox model ignores frailty and "
        "recurrences, so its ratios usually lie nearer 1."
    )
    return [
        Heading("Hazard ratios"),
        Paragraph(text),
        Table.with_notes(
            ["Term", "Recurrence", "p", "Death", "p", "Death, plain Cox"], rows, "With 95% intervals"
        ),
        Chart("hazard_ratios", "Hazard ratios with 95% intervals.", partial(hazard_ratio_chart, models)),
    ]


def _ratio(effect: Estimate) -> str:
    ratio = as_ratio(effect)
    # A ratio per unit of a measurement can be within a thousandth of 1.
    width = ratio.high - ratio.low
    digits = min(6, max(2, 1 - math.floor(math.log10(width)))) if 0 < width < math.inf else 2
    return interval(ratio, partial(number, digits=digits))


def _frailty(result: Prognosis) -> list[Block]:
    parameters = {
        "Frailty variance (theta)": result.fit.theta,
        "Association with death (alpha)": result.fit.alpha,
    }
    text = (
        "Frailty is a patient's unmeasured proneness to recurrence. Theta is 0 if all patients are alike. "
        "Alpha is 0 if frailty has no bearing on death, and 1 if it bears on death as much as on recurrence."
    )
    rows = [[name, interval(one), p_value(one.p)] for name, one in parameters.items()]
    notes = [Paragraph(f"{name}: {one.note}.") for name, one in parameters.items() if one.note]
    return [
        Heading("Frailty"),
        Paragraph(text),
        Table(["Parameter", "Estimate (95% interval)", "p"], rows),
        *notes,
    ]


def _accuracy(result: Prognosis) -> list[Block]:
    validation, model = result.validation, result.model
    heading = Heading("How well it predicts")
    if validation.calibration is None:
        return [heading, Callout(validation.note or "", "warning")]
    how = (
        "on the held-out patients"
        if validation.held_out
        else f"by {FOLDS}-fold cross-validation, split by patient"
    )
    text = (
        "For patients alive at each time, the model predicted death in the next "
        f"{duration(model.horizon, model.unit)}. It was scored {how}. The Brier score is the mean squared "
        "error, allowing for censoring: lower is better. The null model gives everyone the same risk, and "
        "the gain is the share of its error that is saved."
    )
    rows = [row for score in validation.scores for row in _score_rows(score, model.unit)]
    calibrated = (
        f"Patients alive at {duration(model.at, model.unit)}, predicted from exactly the recurrences that "
        "they had had. Time here is counted from then."
    )
    return [
        heading,
        Paragraph(text),
        Table(["From", "Deaths", "Prediction", "Brier", "Gain (95% interval)"], rows),
        Heading("Calibration of the predictions"),
        Paragraph(calibrated),
        *calibration_blocks(validation.calibration),
    ]


def _score_rows(score: BrierScore, unit: str | None) -> list[list[str]]:
    null = [
        duration(score.at, unit),
        f"{score.deaths:,} of {score.patients:,}",
        "Null model",
        number(score.null, 4),
        "",
    ]
    return [
        null,
        *(
            [
                "",
                "",
                KIND_LABELS[kind],
                number(brier, 4),
                interval(score.gain[kind], "{:z.0%}".format),
            ]
            for kind, brier in score.brier.items()
        ),
    ]


def _curves(result: Prognosis) -> list[Block]:
    model = result.model
    centres = zip(model.design.terms, result.fit.reference, strict=True)
    typical = "".join(f"{term_label(term)} at {centre:.4g}, " for term, centre in centres if centre)
    baseline = (
        f"Baseline curves with 95% bands, for a patient with {typical}a frailty of 1, and any other "
        "covariate at 0 or at its reference level. They are not the cohort's average."
    )
    survival = "Observed survival with its 95% band, and the model's. A gap between them shows a poor fit."
    gap_time = model.joint.timescale == "gap"
    return [
        Heading("Survival curves"),
        Chart("survival", survival, partial(survival_chart, result.curves, model.unit)),
        Chart("baselines", baseline, partial(baseline_chart, result.curves, model.unit, gap_time)),
    ]


def _fit(result: Prognosis) -> list[str]:
    fit, options = result.fit, result.options
    baselines = "Weibull baselines"
    if options.baseline == "splines":
        origin = "chosen from the data" if options.death_kappa is None else "as given"
        baselines = (
            f"Cubic M-spline baselines on {options.knots} knots, with smoothing {origin} (kappa "
            f"{fit.smoothing[0]:.3g} for recurrence, {fit.smoothing[1]:.3g} for death)"
        )
    return [
        f"Joint gamma frailty model, with recurrences in {options.timescale} time. {baselines}.",
        f"Log-likelihood {number(fit.log_likelihood)}, with {number(fit.effective_parameters, 1)} effective "
        "parameters.",
        "Intervals come from the inverse of the penalised information. The test of theta is one-sided.",
    ]
