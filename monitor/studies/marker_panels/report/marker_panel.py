"""The report on a marker panel."""

from functools import partial

from monitor.documents.document import Block, Bullets, Callout, Chart, Document, Heading, Paragraph, Table
from monitor.sheets.sheet import listed
from monitor.stats.estimate import Estimate
from monitor.stats.marker_panels.performance import Performance
from monitor.studies.independence_notice import independence_blocks
from monitor.studies.marker_panels.held_out import HeldOut
from monitor.studies.marker_panels.report.charts import validation_chart
from monitor.studies.marker_panels.run import MarkerPanelResult
from monitor.wording import interval, number, p_value, percent

LEVEL = 0.05
GIVEAWAY = 3  # a signal-to-noise ratio at which the outcomes' values hardly ever overlap
MARKERS_SHOWN = 50
SHARES = {
    "accuracy": "Accuracy",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "Positive predictive value",
    "npv": "Negative predictive value",
}

whole_percent = partial(percent, digits=0)


def marker_panel_document(result: MarkerPanelResult) -> Document:
    outcome, found = result.outcome, result.performance
    subtitle = (
        f"Built on {found.patients:,} patients, {found.tp + found.fn:,} of them positive "
        f"({outcome.column} = {outcome.positive}); {result.candidates:,} candidate markers"
    )
    blocks = [
        *_held_out(result.held_out),
        _finding(result),
        *_giveaways(result),
        *independence_blocks(result.independence),
        *_performance(result),
        *_panel(result),
        *_notes(result),
    ]
    return Document("Marker panel", subtitle, blocks, _method(result))


def _finding(result: MarkerPanelResult) -> Callout:
    found = result.performance
    figures = (
        f"In cross-validation it was right for {_against_guessing(found)} "
        f"Permutation p: {p_value(result.permutation_p)}."
    )
    if result.held_out:
        return Callout(f"The training patients give a second estimate. {figures}")
    if result.permutation_p > LEVEL:
        return Callout(f"There is no evidence that the panel predicts the outcome. {figures}", "warning")
    lead = "The panel tells the outcomes apart better than chance."
    return Callout(f"{lead} {figures}", "good" if found.accuracy.estimate > found.majority else "info")


def _against_guessing(found: Performance) -> str:
    return (
        f"{interval(found.accuracy, whole_percent)} of {found.patients:,} patients; "
        f"giving everybody the commoner outcome is right for {whole_percent(found.majority)}."
    )


def _giveaways(result: MarkerPanelResult) -> list[Block]:
    names = list(result.panel["marker"][result.panel["signal_to_noise"].abs() > GIVEAWAY])
    text = (
        f"The outcome can be read straight from {listed(names)}. If that was recorded with or after the "
        "outcome, it is no marker: ignore the column and run this again."
    )
    return [Callout(text, "warning")] if names else []


def _held_out(test: HeldOut | None) -> list[Block]:
    if test is None:
        return []
    found = test.performance
    confirmed = found.auc.low > 0.5
    shows = "shows" if confirmed else "does not show"
    text = (
        f"The held-out set {shows} that the panel does better than chance. "
        f"It was right for {_against_guessing(found)}"
    )
    if test.reused:
        text += (
            f" That leaves out those whose id or profile is in the training set too: {listed(test.reused)}."
        )
    return [Callout(text, "info" if confirmed and not test.reused else "warning")]


def _performance(result: MarkerPanelResult) -> list[Block]:
    tested = {"Cross-validation": result.performance}
    tested |= {"Held-out set": result.held_out.performance} if result.held_out else {}
    labels = [*SHARES.values(), "AUC", "Positive patients found", "Negative patients cleared"]
    rows = list(zip(labels, *map(_figures, tested.values()), strict=True))
    return [
        Heading("How well it predicts"),
        Table(["Measure", *tested], rows, "With 95% intervals"),
        Paragraph(
            "Predictive values hold only where the outcome is as common as it is here. The AUC is the chance "
            "that a positive patient outscores a negative one: 0.5 is a coin toss."
        ),
        Chart(
            "validation",
            "A panel with real signal bows towards the top left, and lies to the right of the shuffles.",
            partial(validation_chart, result),
        ),
    ]


def _figures(found: Performance) -> list[str]:
    def spelled(value: Estimate, name: str) -> str:
        return value.note or interval(value, number if name == "auc" else whole_percent)

    counts = [f"{found.tp:,} of {found.tp + found.fn:,}", f"{found.tn:,} of {found.tn + found.fp:,}"]
    return [*(spelled(getattr(found, name), name) for name in (*SHARES, "auc")), *counts]


def _panel(result: MarkerPanelResult) -> list[Block]:
    rows = [
        [
            row["marker"],
            "higher" if row["signal_to_noise"] > 0 else "lower",
            number(abs(row["signal_to_noise"])),
            f"{row['folds_chosen']} of {result.options.folds}",
        ]
        for row in result.panel.head(MARKERS_SHOWN).to_dict("records")
    ]
    caption = (
        f"The strongest {MARKERS_SHOWN} of {len(result.panel):,}" if len(result.panel) > len(rows) else ""
    )
    return [
        Heading("The panel"),
        Paragraph(
            "These markers were chosen on all the patients. Even pure noise yields such a list, and a marker "
            "that few folds chose is probably there by chance. The spreadsheet has the scoring formula."
        ),
        Table(["Marker", "In positive patients", "Signal to noise", "Chosen in folds"], rows, caption),
    ]


def _notes(result: MarkerPanelResult) -> list[Block]:
    notes = (
        [*result.notes, *(f"Held-out set. {note}" for note in result.held_out.notes)]
        if result.held_out
        else result.notes
    )
    return [Heading("About the data"), Bullets(notes)] if notes else []


def _method(result: MarkerPanelResult) -> str:
    options = result.options
    chosen = "Markers and panel size" if options.tune else "Markers"
    return (
        f"Linear SVM. {chosen} chosen inside each of {options.folds} folds of patients; "
        f"{options.permutations:,} permutations; seed {options.seed}."
    )
