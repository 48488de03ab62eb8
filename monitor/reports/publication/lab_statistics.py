"""The models and coefficients behind a lab's report. They are on its page, one click down."""

from collections.abc import Iterator, Mapping

from monitor.analysis.columns import read_estimate
from monitor.analysis.rules.catalogue import rule_label
from monitor.documents.document import Block, Bullets, Folded, Heading, Table
from monitor.reports.lab_history import accuracy_blocks
from monitor.reports.meta import share
from monitor.reports.publication.findings import Findings, Row
from monitor.wording import interval


def statistics(markers: Mapping[str, Findings]) -> Iterator[Block]:
    for name, own in markers.items():
        if blocks := [*_this_round(own), *_evidence(own), *_all_rounds(name, own)]:
            yield Folded(f"{name}: statistics", blocks)


def _this_round(own: Findings) -> Iterator[Block]:
    [result] = own["verdicts"]
    columns = [_figures(row, result["negative_means"], result["positive_means"]) for row in own["statistics"]]
    if columns:
        names = [row["cutoff"] for row in own["statistics"]] if len(columns) > 1 else [result["marker"]]
        yield Heading("This round")
        yield Table(
            ["Measure (95% interval)", *names],
            [[label, *(column[label] for column in columns)] for label in columns[0]],
            "These count every core on the wrong side of a cut-off, whether it was tolerated or not.",
        )


def _figures(row: Row, negative: str, positive: str) -> dict[str, str]:
    return {
        f"Truly {positive}, and called so": f"{row['tp']} of {row['tp'] + row['fn']}",
        f"Truly {negative}, and called so": f"{row['tn']} of {row['tn'] + row['fp']}",
        "Cores left blank": str(row["not_reported"]),
        "Concordance: calls that agree": share(row, "concordance"),
        f"Sensitivity: {positive} cores found": share(row, "sensitivity"),
        f"Specificity: {negative} cores found": share(row, "specificity"),
        "Called uninterpretable": share(row, "uninterpretable_share"),
        "Kappa: agreement beyond chance": interval(read_estimate(row, "kappa")),
        f"GEE coefficient: under 0 means too few called {positive}": interval(read_estimate(row, "gee")),
    }


def _evidence(own: Findings) -> Iterator[Block]:
    if own["flags"]:
        yield Heading("What each rule found")
        yield Bullets([f"{rule_label(flag['rule'])}: {flag['message']}" for flag in own["flags"]])


def _all_rounds(marker: str, own: Findings) -> Iterator[Block]:
    [result] = own["verdicts"]
    for pooled in own["pooled"]:
        subject = f"{marker} ({pooled['cutoff']})" if len(own["pooled"]) > 1 else marker
        words = (result["negative_means"], result["positive_means"])
        yield from accuracy_blocks(subject, pooled, words, result["verdict"])
