"""The parts that a lab's report and the round's summary share."""

from collections.abc import Iterator

from monitor.documents.document import Block, Callout, Heading, Table
from monitor.reports.publication.facts import Facts, report_code
from monitor.reports.publication.findings import Findings, Row
from monitor.wording import counted

REFERENCES = {
    "staff": "the program's own calls",
    "reference_labs": "the consensus of the reference labs",
    "participants": "the consensus of the participants",
}


def footer(facts: Facts, lab: str | None) -> str:
    return f"{report_code(facts.code, lab)} · {facts.signature} Any later amendment replaces this."


def amendment_notice(facts: Facts, lab: str | None) -> Iterator[Block]:
    """A lab reads of its own change, and only the number of others."""
    if not (amendment := facts.amendment):
        return
    old = report_code(amendment.replaces, lab) if amendment.replaces else "the imported record"
    reason = amendment.reason if amendment.reason[-1] in ".!?" else f"{amendment.reason}."
    sentences = [f"Amended report. It replaces {old}. Reason: {reason}"]
    if lab is not None:
        own = [move for move in amendment.moves if move.lab == lab]
        changes = [f"Your {one.marker} verdict changed from {one.before} to {one.after}." for one in own]
        sentences += changes or ["Your verdicts did not change."]
    moved = len({move.lab for move in amendment.moves})
    sentences.append(f"In all, a verdict changed for {counted(moved, 'lab') if moved else 'no lab'}.")
    yield Callout(" ".join(sentences))


def rulings(findings: Findings) -> Iterator[Block]:
    rows = [[row["marker"], row["core"], _ruling(row), row["reason"]] for row in findings["rulings"]]
    if rows:
        yield Heading("Cores that staff voided or overrode")
        yield Table(["Marker", "Core", "Decision", "Reason"], rows)


def terms(row: Row) -> str:
    sentence = f"{row['marker']} was graded against {REFERENCES[row['reference_source']]}"
    if row["educational"]:
        return f"{sentence}, for feedback only."
    return f"{sentence}; a lab passes when {100 * row['pass_mark']:g}% of its graded calls agree."


def subject(row: Row, rows: list[Row]) -> str:
    """The marker, with the cut-off where it has several."""
    several = len({one["cutoff"] for one in rows if one["marker"] == row["marker"]}) > 1
    return f"{row['marker']} ({row['cutoff']})" if several else row["marker"]


def _ruling(row: Row) -> str:
    return (
        "Voided: it counts for no lab" if row["ruling"] == "void" else f"Reference set to {row['reference']}"
    )
