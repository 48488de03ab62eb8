"""Predicted risks for one patient, or for a file of them."""

from functools import partial

from monitor.documents.document import Block, Bullets, Callout, Chart, Document, Paragraph, Table
from monitor.stats.frailty.prediction import KINDS
from monitor.studies.prognosis.prediction import AUDIT_ONLY, Predictions
from monitor.studies.prognosis.report.charts import risk_chart
from monitor.studies.prognosis.report.wording import KIND_LABELS, duration
from monitor.wording import interval, percent

MOST_LISTED = 200
MEANINGS = (
    "the patient has had these and no others.",
    "these happened, and nothing is known of the time since the last.",
    "only the patient's factors are used.",
)


def prediction_document(result: Predictions) -> Document:
    count, model = len(result.patients), result.model
    blocks: list[Block] = [Callout(text, "warning") for text in (AUDIT_ONLY, *result.warnings)]
    blocks += _one_patient(result) if count == 1 and not result.patients["note"][0] else _several(result)
    blocks.append(
        Bullets([f"{KIND_LABELS[kind]}: {meaning}" for kind, meaning in zip(KINDS, MEANINGS, strict=True)])
    )
    if model.first_only:
        blocks.append(Paragraph("The cohort recorded only first recurrences, so later ones are not counted."))
    return Document(
        "Predicted risk of death",
        f"Within {duration(result.horizon, model.unit)}, with 95% intervals",
        blocks,
    )


def _one_patient(result: Predictions) -> list[Block]:
    unit, at, recurrences = result.model.unit, result.patients["at"][0], result.recurrences(0)
    horizon = duration(result.horizon, unit)
    times = ", ".join(duration(time, unit) for time in recurrences)
    none = "before any recurrence" if result.patients["later_recurrences"][0] else "with no recurrence"
    finding = (
        f"Alive at {duration(at, unit)}, "
        f"{f'after recurrence at {times}' if times else none}: the risk of death in the "
        f"next {horizon} is {interval(result.risk(0, 'exactly'), percent)}."
    )

    def ahead() -> str:
        return risk_chart(*result.looking_ahead(0), (), unit, "Risk of death (%)")

    def back() -> str:
        return risk_chart(*result.looking_back(0), recurrences, unit, f"Risk within {horizon} (%)")

    rows = [[KIND_LABELS[kind], interval(result.risk(0, kind), percent)] for kind in KINDS]
    return [
        Callout(finding),
        Table(["What is known", "Risk (95% interval)"], rows),
        Chart("risk_ahead", "The risk of having died by each time, with 95% bands.", ahead),
        *(
            [Chart("risk_history", "The risk as it would have been judged at each earlier time.", back)]
            if at
            else []
        ),
    ]


def _several(result: Predictions) -> list[Block]:
    listed = result.patients.head(MOST_LISTED)
    spell = partial(interval, spell=percent)
    rows = [
        [row.id, duration(row.at, result.model.unit), str(row.recurrences)]
        + ([row.note, "", ""] if row.note else [spell(result.risk(row.Index, kind)) for kind in KINDS])
        for row in listed.itertuples()
    ]
    cut = f"The first {MOST_LISTED} of {len(result.patients):,} patients. The spreadsheet has all."
    columns = ["Patient", "From", "Recurrences", "Exactly these", "At least these", "Ignored"]
    return [Table(columns, rows, cut if len(listed) < len(result.patients) else "")]
