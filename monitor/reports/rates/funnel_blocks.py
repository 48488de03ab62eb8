"""One marker's rates across the program, for impartial staff. No lab may see any of it."""

from functools import partial

import pandas as pd

from monitor.analysis.rates.result import Basis, RatesAnalysis
from monitor.analysis.rates.shared_fault import shared_fault_warning
from monitor.documents.document import Block, Callout, Chart, Paragraph
from monitor.documents.figures import NARROW_WIDTH
from monitor.intake.rates.periods import MONTHS_IN_YEAR
from monitor.reports.rates.funnel_chart import funnel_chart, is_outside
from monitor.wording import counted

FUNNEL_AND_FLAGS = (
    "The funnel and the flags ask different questions. The funnel compares one calendar year's total with "
    "other labs'. A flag follows one lab through time, and weighs most the patients who should almost always "
    "have one result. So a lab can be flagged inside the funnel: its fault began late in the year, or it "
    "fell from a high rate to an ordinary one. And a lab can lie outside it unflagged: it has always "
    "differed in a way that does not look like a fault, or it had one odd year. Look at its run chart."
)


def funnel_years(analysis: RatesAnalysis) -> list[int]:
    """Oldest first."""
    years: list[int] = _drawable(analysis.funnel)["year"].drop_duplicates().sort_values().tolist()
    return years


def funnel_of(analysis: RatesAnalysis, year: int) -> pd.DataFrame:
    return _drawable(analysis.funnel[analysis.funnel["year"] == year])


def flagged_in(analysis: RatesAnalysis, year: int) -> frozenset[str]:
    flags = analysis.flags
    return frozenset(flags["lab"][flags["first_month"] // MONTHS_IN_YEAR == year])


def funnel_chart_block(analysis: RatesAnalysis, year: int, name: str = "funnel") -> Chart:
    """`year` is one of `funnel_years`."""
    funnel = funnel_of(analysis, year)
    flagged = flagged_in(analysis, year)
    caption = (
        f"{analysis.marker} in {year}: each lab's positive rate against its number of patients, both "
        f"adjusted for case mix where its counts give one. Of {counted(len(funnel), 'lab')}, "
        f"{is_outside(funnel).sum():,} lay outside the 99.8% limits, and {len(flagged):,} had a flag in the "
        "year."
    )
    draw = partial(funnel_chart, funnel, analysis.marker, flagged)
    return Chart(name, caption, draw, partial(draw, width=NARROW_WIDTH))


def basis_blocks(analysis: RatesAnalysis) -> list[Block]:
    warning = shared_fault_warning(analysis)
    return [_basis(analysis), Callout(warning, "warning")] if warning else [_basis(analysis)]


def _basis(analysis: RatesAnalysis) -> Block:
    """What the expected rates rest on. Anything short of the program's own is a caveat."""
    latest = analysis.program.iloc[-1]
    labs = counted(int(latest["labs"]), "lab")
    subject = f"The expected {analysis.marker} rates"
    match Basis(latest["basis"]):
        case Basis.PUBLISHED:
            return Callout(
                f"{subject} are published rates, because too few labs have sent counts to learn from. Your "
                "patients may differ from those in the papers, so take a flag as a reason to look."
            )
        case Basis.OWN:
            return Callout(
                f"{analysis.marker} has no published rate, and too few labs have sent counts to learn one. "
                "So each lab is compared only with its own past."
            )
        case Basis.BOTH:
            return Callout(f"{subject} still rest partly on published rates, and partly on {labs}.")
    return Paragraph(f"{subject} are learned from the counts of {labs}.")


def _drawable(funnel: pd.DataFrame) -> pd.DataFrame:
    return funnel[(funnel["tested"] > 0) & funnel["adjusted"].notna()]
