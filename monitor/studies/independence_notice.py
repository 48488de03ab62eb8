"""Whether each model of a report was scored on independent patients, in words."""

from collections.abc import Sequence

from monitor.documents.document import Block, Callout, Tone
from monitor.studies.independence import Independence, Label

LABELS: dict[Label, str] = {
    "independent": "Independent",
    "cross_validated": "Cross-validated",
    "unverified": "Independence not verified",
    "not_independent": "Not independent",
}


def independence_blocks(verdicts: Sequence[Independence]) -> list[Block]:
    tone: dict[Label, Tone] = {"independent": "good", "not_independent": "warning"}
    return [
        Callout(f"{one.model}: {LABELS[one.label].lower()}. {one.reason}", tone.get(one.label, "info"))
        for one in verdicts
    ]
