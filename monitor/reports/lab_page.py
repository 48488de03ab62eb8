"""A lab's page opens as its report does, with each marker's latest round."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from monitor.analysis.challenge import ChallengeCalls
from monitor.analysis.stored import MarkerAnalysis
from monitor.documents.document import Block, Folded, Heading, Paragraph
from monitor.documents.rows import as_tuples
from monitor.reports.publication import panel_blocks, protocol_blocks, result_blocks
from monitor.reports.publication.facts import NO_VERDICT, MarkerFacts
from monitor.reports.publication.findings import Findings, of_marker
from monitor.reports.publication.graded_round import GradedRound
from monitor.reports.publication.lab_findings import LabFindings
from monitor.wording import counted, the_round

CORES_SHOWN = 5


@dataclass(frozen=True)
class LabPage:
    latest: Sequence[Sequence[Block]]  # a card for each marker
    chart: Sequence[Block]


def verdicts_by_round(analysis: MarkerAnalysis, lab: str) -> dict[str, str]:
    """Oldest first."""
    found = {}
    own = analysis.rows("verdicts", "round", "verdict", "educational", lab=lab)
    for name, verdict, educational in as_tuples(own):
        found[name] = NO_VERDICT if educational else verdict
    return found


def lab_page(results: Sequence[tuple[MarkerAnalysis, ChallengeCalls]], lab: str) -> LabPage:
    """`results` pairs each marker's analysis with the lab's latest round in it."""
    facts = MarkerFacts(enrolled=[lab], excused=[], late=[], withdrawn=[], set_on_appeal=[], rulings={})
    findings = {}
    cards = []
    for analysis, challenge in results:
        opening = LabFindings(GradedRound(challenge, analysis, facts), {}).opening(lab)
        findings[analysis.marker] = of_marker(opening, analysis.marker)
        title = Heading(f"{analysis.marker}, {the_round(challenge.round)}")
        cards.append([title, *_result(findings[analysis.marker])])
    return LabPage(cards, list(result_blocks.record(findings)))


def _result(own: Findings) -> Iterator[Block]:
    yield result_blocks.verdict(own)
    yield from panel_blocks.grade(own)
    yield result_blocks.advice(own)
    yield from protocol_blocks.for_lab(own, folded=True)
    if not own["cores"]:
        return
    summary = result_blocks.missed_summary(own)
    cores = result_blocks.missed(own)
    yield result_blocks.missed_table(own, cores[:CORES_SHOWN], summary) if cores else Paragraph(summary)
    if rest := cores[CORES_SHOWN:]:
        yield Folded(counted(len(rest), "more missed core"), [result_blocks.missed_table(own, rest)])
    if uncalled := list(result_blocks.without_a_result(own)):
        yield Folded("Cores with no result", uncalled)
