"""A lab's report: its verdicts, the cores that it got wrong and what to do next, then the statistics."""

from collections.abc import Iterator, Mapping
from functools import partial

import pandas as pd

from monitor.analysis.columns import read_estimate
from monitor.analysis.grading.verdicts import Verdict
from monitor.analysis.trends.pooled import MARGINS
from monitor.documents.document import (
    Block,
    Bullets,
    Callout,
    Chart,
    Document,
    Heading,
    Paragraph,
    Table,
    Tone,
)
from monitor.intake.markers import PROTOCOL_FIELDS
from monitor.reports.lab_charts import HISTORY_KEY, forest_chart, history_chart, history_notes
from monitor.reports.meta import pooled_table, share
from monitor.reports.publication import common
from monitor.reports.publication.advice import next_steps
from monitor.reports.publication.facts import Facts, report_code
from monitor.reports.publication.findings import Findings, Row, of_marker
from monitor.wording import counted, interval, lab_name, percent

TONES: dict[str, Tone] = {
    Verdict.SATISFACTORY: "good",
    Verdict.UNSATISFACTORY: "bad",
    Verdict.NOT_SUBMITTED: "warning",
}
CAUSES = {
    "staining": "Assessors reading your slide also differed from the reference.",
    "reading": "Assessors reading your slide agreed with the reference, so the stain was sound.",
}
MEASURES = {
    "concordance": "Concordance: calls that agree",
    "sensitivity": "Sensitivity: positive cores found",
    "specificity": "Specificity: negative cores found",
    "uninterpretable_share": "Called uninterpretable",
}


def lab_report(facts: Facts, lab: str, findings: Findings, history: Mapping[str, pd.DataFrame]) -> Document:
    markers = {row["marker"]: of_marker(findings, row["marker"]) for row in findings["verdicts"]}
    blocks = [
        *map(_verdict, findings["verdicts"]),
        *common.amendment_notice(facts, lab),
        *_lateness(findings["verdicts"]),
        *_wrong_cores(markers),
        *_next_steps(markers),
        *common.rulings(findings),
        *_this_round(findings["statistics"]),
        *_all_rounds(findings["pooled"], history),
        *_about(facts, findings["verdicts"]),
    ]
    subtitle = filter(None, [facts.labs[lab], facts.program, f"Report {report_code(facts.code, lab)}"])
    title = f"Round {facts.round}: report for {lab_name(lab)}"
    return Document(title, " · ".join(subtitle), blocks, common.footer(facts, lab))


def _verdict(row: Row) -> Callout:
    text = f"{row['marker']}: {row['verdict'].capitalize()}. {row['reason']}"
    return Callout(text, TONES.get(row["verdict"], "info"))


def _lateness(verdicts: list[Row]) -> Iterator[Block]:
    if late := [row["marker"] for row in verdicts if row["late"]]:
        yield Paragraph(
            f"Marked late: your results for {', '.join(late)} arrived after the deadline. "
            "This is recorded apart from the verdict, and does not affect it."
        )


def _wrong_cores(markers: Mapping[str, Findings]) -> Iterator[Block]:
    submitted = {name: own["cores"] for name, own in markers.items() if own["cores"]}
    if submitted:
        yield Heading("Cores that you got wrong")
    for name, cores in submitted.items():
        wrong = [core for core in cores if core["outcome"] == "wrong"]
        if not wrong:
            graded = any(core["outcome"] == "right" for core in cores)
            yield Paragraph(f"{name}: none." if graded else f"{name}: none of your calls could be graded.")
        for cause in (*CAUSES, None):
            if alike := [core for core in wrong if core["cause"] == cause]:
                yield _errors(name, cause, alike, reread=len(alike) < len(wrong))


def _errors(marker: str, cause: str | None, cores: list[Row], *, reread: bool) -> Table:
    if cause:
        caption = f"{marker}: {counted(len(cores), f'{cause} error')}. {CAUSES[cause]}"
    else:
        caption = f"{marker}: {counted(len(cores), 'core')}{' with no central read' if reread else ''}."
    columns = {"Core": "core", "Your call": "call", "Reference": "reference"}
    columns |= {"Assessors' read": "central_read"} if cause else {}
    rows = [[*(core[name] for name in columns.values()), percent(core["peers_right"], 0)] for core in cores]
    return Table([*columns, "Other labs right"], rows, caption)


def _next_steps(markers: Mapping[str, Findings]) -> Iterator[Block]:
    yield Heading("What to do next")
    for name, own in markers.items():
        for message in dict.fromkeys(flag["message"] for flag in own["flags"]):
            yield Callout(f"Flag: {message}", "warning")
        yield Bullets([f"{name}: {step}" for step in next_steps(own)])


def _this_round(rows: list[Row]) -> Iterator[Block]:
    if not rows:
        return
    yield Heading("Statistics for this round")
    for start in range(0, len(rows), 3):  # as many columns as fit a page
        shown = rows[start : start + 3]
        cells = [_figures(row) for row in shown]
        yield Table(
            ["Measure (95% interval)", *(common.subject(row, rows) for row in shown)],
            [[label, *(column[label] for column in cells)] for label in cells[0]],
        )


def _figures(row: Row) -> dict[str, str]:
    return {
        "Positive cores called positive": f"{row['tp']} of {row['tp'] + row['fn']}",
        "Negative cores called negative": f"{row['tn']} of {row['tn'] + row['fp']}",
        "Cores left blank": str(row["not_reported"]),
        **{label: share(row, name) for name, label in MEASURES.items()},
        "Kappa: agreement beyond chance": interval(read_estimate(row, "kappa")),
        "Lean: under (−) or over (+)": interval(read_estimate(row, "gee")),
    }


def _all_rounds(pooled: list[Row], history: Mapping[str, pd.DataFrame]) -> Iterator[Block]:
    if not pooled:
        return
    yield Heading("Your record over all published rounds")
    named = pd.DataFrame([row | {"marker": common.subject(row, pooled)} for row in pooled])
    notes = [
        f"{common.subject(row, pooled)} {name}: {note}"
        for row in pooled
        for name in MARGINS
        if (note := read_estimate(row, name).note)
    ]
    yield pooled_table(named, " ".join(["The target is the pass mark.", *notes]))
    caption = " ".join(["Your lean against the reference, by round.", HISTORY_KEY, *history_notes(history)])
    yield Chart("history", caption, partial(history_chart, history))
    for number, row in enumerate(pooled, 1):
        if row["rounds"] > 1:
            rounds = history[row["marker"]]
            counting = rounds[(rounds["cutoff"] == row["cutoff"]) & ~rounds["educational"]]
            subject = common.subject(row, pooled)
            yield Heading(f"{subject}, round by round")
            caption = f"{subject} in each round and pooled, with 95% intervals. The target is dashed."
            yield Chart(f"forest-{number}", caption, partial(forest_chart, counting, row))


def _about(facts: Facts, verdicts: list[Row]) -> Iterator[Block]:
    notes = []
    for row in verdicts:
        protocol = ", ".join(f"{field} {row[field]}" for field in PROTOCOL_FIELDS if row[field])
        notes.append(common.terms(row) + (f" Your protocol: {protocol}." if protocol else ""))
    if not all(row["educational"] for row in verdicts):
        notes.append(
            "If you think that a verdict is wrong, you can appeal from this report's page on the site."
        )
    yield Heading("About this report")
    yield Bullets([*notes, facts.signature])
