"""The calibration report: the finding, then the evidence, then the complete-case analysis for comparison."""

from functools import partial

from monitor.documents.document import Block, Bullets, Chart, Document, Heading, Paragraph
from monitor.stats.accuracy import DRAWS
from monitor.studies.calibration.report import findings, tables
from monitor.studies.calibration.report.charts import calibration_chart, subgroup_chart
from monitor.studies.calibration.result import Calibration, Validation
from monitor.studies.independence_notice import independence_blocks

MOST_CHARTED = 40  # subgroups; more would not fit on a page


def calibration_document(result: Calibration) -> Document:
    summary = findings.summary(result)
    verdict, *overall = calibration_blocks(result)
    blocks = [
        verdict,
        *independence_blocks(result.independence),
        *([Bullets(summary)] if summary else []),
        Heading("Predicted against observed survival"),
        *overall,
        *_subgroups(result.headline),
        *_offset_models(result),
        *_cox_model(result),
        *_baseline(result),
        *_complete_case(result),
    ]
    subtitle = f"Survival at {result.horizon:g} {result.unit}, as predicted by {result.predictor}"
    footer = f"Bootstrap: {DRAWS} draws, seed {result.seed}. For audit, not for treatment decisions."
    return Document("Calibration report", subtitle, blocks, footer)


def calibration_blocks(result: Calibration, chart_name: str = "calibration") -> list[Block]:
    """The verdict, the overall figures and the plot, for this report or as part of another."""
    analyses = {"All patients": result.complete_case}
    explanation = "Every patient's status at the horizon is known, so censoring needs no allowance."
    if result.censored:
        analyses = {
            "Censoring-aware (headline)": result.censoring_aware,
            "Complete cases only": result.complete_case,
        }
        overall = result.censoring_aware.overall
        explanation = (
            f"Of {overall.n:,} patients, {overall.unknown:,} were last seen alive before {result.horizon:g} "
            f"{result.unit}. The censoring-aware analysis uses what is known of them. The complete-case "
            "analysis, common in papers, drops them but keeps every early death, so it makes survival look "
            "too low."
        )
    caption = (
        "Patients in 5% bins of predicted survival, with 95% intervals; larger dots hold more patients. "
        "Below the dashed line, fewer survived than predicted."
    )
    draw = partial(calibration_chart, {name: one.bins for name, one in analyses.items()})
    return [
        findings.verdict(result),
        *findings.warnings(result),
        Paragraph(explanation),
        tables.overall_table(analyses),
        Chart(chart_name, caption, draw),
    ]


def _subgroups(validation: Validation) -> list[Block]:
    subgroups = validation.subgroups
    if not subgroups:
        return []
    tests = [one.calibration.test.p for one in subgroups if one.calibration.test.df]
    text = (
        f"Of {len(tests)} subgroup tests, {sum(p < findings.SIGNIFICANT for p in tests)} gave p below 0.05. "
        "They are not corrected for their number: a perfect tool would give about "
        f"{findings.SIGNIFICANT * len(tests):.1f}."
    )
    caption = "Left of the dashed line, fewer survived than predicted. Lines are 95% intervals."
    chart = (
        [Chart("subgroups", caption, partial(subgroup_chart, subgroups))]
        if len(subgroups) <= MOST_CHARTED
        else []
    )
    return [Heading("Subgroups"), Paragraph(text), *chart, tables.subgroup_table(subgroups, "")]


def _offset_models(result: Calibration) -> list[Block]:
    headline = result.headline
    blocks: list[Block] = []
    if headline.in_tool or headline.added:
        text = (
            "Odds ratios are odds of surviving, among patients with the same prediction. Below 1, patients "
            "at that level did worse than the predictions allow for."
        )
        if result.censored and headline.in_tool:
            text += " The joint model assumes that loss to follow-up is unrelated to its factors."
        blocks = [Heading("What the predictions miss"), Paragraph(text), *_odds_ratios(headline)]
    text = (
        "Inaccuracy is the mean distance between a patient's outcome (1 alive, 0 dead) and their chance of "
        "surviving, once the predictions are shifted to fit this cohort. Explained is the share of it that "
        "a marker removes. Both are measured on the patients they were fitted to, which flatters a marker. "
        "Compare AUCs along a row, never down a column: each row has its own patients and censoring weights."
    )
    return [*blocks, Heading("Accuracy"), Paragraph(text), tables.accuracy_table(headline, "")]


def _odds_ratios(validation: Validation) -> list[Block]:
    models = {
        "The tool's own factors, together": validation.in_tool,
        "New markers, each alone": [one.effect for one in validation.added],
    }
    return [tables.odds_ratio_table(effects, caption) for caption, effects in models.items() if effects]


def _cox_model(result: Calibration) -> list[Block]:
    return (
        [Heading("The Cox model"), tables.hazard_ratio_table(result.hazard_ratios)]
        if result.hazard_ratios
        else []
    )


def _baseline(result: Calibration) -> list[Block]:
    comparisons = [tables.baseline_table(one) for one in result.baseline if one.factors]
    text = (
        "The complete-case analysis includes only patients of known status. P-values are from chi-square "
        "tests."
    )
    return [Heading("The patients"), Paragraph(text), *comparisons] if comparisons else []


def _complete_case(result: Calibration) -> list[Block]:
    validation = result.complete_case
    if not (result.censored and validation.subgroups):
        return []
    return [
        Heading("Complete cases only, for comparison with papers"),
        Paragraph(
            "These tables leave out patients of unknown status, and are biased by it. Do not act on them."
        ),
        tables.subgroup_table(validation.subgroups, "Subgroups"),
        *_odds_ratios(validation),
        tables.accuracy_table(validation, "Accuracy"),
    ]
