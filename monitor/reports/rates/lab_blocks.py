"""One lab's rates for one marker, in words, a chart and a table. The lab may see all of it."""

from collections.abc import Iterator
from functools import partial
from typing import Protocol

from monitor.analysis.rates.result import Basis, CaseMix, RateKind
from monitor.analysis.rates.words import to_two_figures
from monitor.documents.document import Block, Bullets, Callout, Chart, Folded, Paragraph, Table
from monitor.documents.figures import NARROW_WIDTH
from monitor.reports.rates.lab_rates import FEWEST_PATIENTS, LabRates, PeriodRate, Standing
from monitor.reports.rates.run_chart import run_chart, running_window
from monitor.wording import MISSING, counted, month_in_words, percent, span

FLAGS = {RateKind.TOO_FEW: "Too few positives", RateKind.TOO_MANY: "Too many positives"}
BASES = {
    Basis.PUBLISHED: (
        "The expected range comes from published rates, because too few labs have sent counts to learn from."
    ),
    Basis.PROGRAM: (
        "The expected range is learned from the program's labs, starting from published rates where there "
        "are any."
    ),
    Basis.OWN: (
        "This marker has no published rate, and too few labs have sent counts to learn one. So the lab is "
        "compared only with its own past, and a fault that was there from the start cannot show."
    ),
}
CASE_MIXES = {
    CaseMix.GIVEN: "The range allows for the grades or ages of the lab's patients.",
    CaseMix.EARLIER: (
        "The latest counts give no grades or ages, so the range takes the patients to be like those in the "
        "lab's earlier counts."
    ),
    CaseMix.UNKNOWN: (
        "The counts give no grades or ages, so a change in the patients tested can look like a fault. "
        "Counts split by grade would tell the two apart, and show a fault sooner."
    ),
}
HOW_FLAGS_ARISE = (
    "The range allows for chance, for harmless differences between labs, and for grade and age where the "
    "counts give them. About one period in 20 falls outside it by chance. A flag comes from evidence that "
    "adds up over periods, so a flagged period can lie inside the range."
)
COUNTING = (
    "First check the counts. Did the way of counting change (repeat tests, core biopsies and excisions of "
    "one tumour, in situ disease, referred cases), or the patients (a new screening or referral service)?"
)
CHECKS = {
    RateKind.TOO_FEW: (
        "Check what rounds cannot see, since the program fixes their tissue: cold ischaemia time, fixation "
        "time (weekends and outside sites too), the fixative, decalcification and processing.",
        "Check the daily work around {onset}: weak-positive and internal controls, changes of antibody or "
        "detection lot, retrieval, and instrument service.",
        "Check the scoring: the cut-off in use, new readers, and how weak staining is reported.",
    ),
    RateKind.TOO_MANY: (
        "Check the daily work around {onset}: negative controls, background, changes of antibody or "
        "detection lot, dilution, retrieval, and instrument service.",
        "Check what rounds cannot see, since the program fixes their tissue: short fixation, and edge or "
        "crush artefact in biopsies.",
        "Check the scoring: the cut-off in use, new readers, and whether normal or in situ cells are scored.",
    ),
}
WRONG_RESULT = {RateKind.TOO_FEW: "negative", RateKind.TOO_MANY: "positive"}


class Affected(Protocol):
    """A spell, or the spells that an alert holds."""

    @property
    def patients(self) -> float: ...
    @property
    def patients_low(self) -> float: ...
    @property
    def patients_high(self) -> float: ...


def lab_blocks(rates: LabRates, name: str = "rates", folded: bool = False) -> list[Block]:
    """The finding is first. `name` is the chart's.

    A page has the table `folded`; paper would leave a fold out.
    """
    detail: list[Block] = [Paragraph(HOW_FLAGS_ARISE), period_table(rates)]
    return [
        finding(rates),
        run_chart_block(rates, name),
        *advice(rates),
        *_spells_over(rates),
        Paragraph(f"{BASES[rates.basis]} {CASE_MIXES[rates.case_mix]}"),
        *([Folded(f"{rates.marker}: the figures, period by period", detail)] if folded else detail),
    ]


def finding(rates: LabRates) -> Callout:
    if spell := rates.open_spell:
        if spell.last_flagged == spell.last_period:
            return Callout(spell.message, "bad")
        since = f"Counts up to {month_in_words(spell.last_period.last_day)} do not yet show that it is over."
        return Callout(f"{spell.message} {since}", "bad")
    last = rates.periods[-1].period
    if rates.standing == Standing.OUTSIDE:
        return Callout(
            f"The latest {rates.marker}-positive rates lie outside the expected range, but are not flagged: "
            "chance, or a lasting difference in the patients or in how they are counted, could explain them. "
            f"Check the counts and the controls. In all: {_recent_counts(rates)}.",
            "warning",
        )
    if rates.year is not None and rates.spells:
        return Callout(f"{rates.marker} was flagged for a time, which is over: {_recent_counts(rates)}.")
    if rates.standing == Standing.TOO_LITTLE:
        return Callout(
            f"Too little to say yet about {rates.marker}: {_recent_counts(rates)}. It takes at least "
            f"{FEWEST_PATIENTS} patients to compare, and usually more to show a fault."
        )
    against = "the lab's own past" if rates.basis == Basis.OWN else "what is expected"
    month = month_in_words(last.last_day)
    sentence = f"The {rates.marker}-positive rate is in line with {against}, up to {month}"
    return Callout(f"{sentence}: {_recent_counts(rates)}.", "good")


def advice(rates: LabRates) -> list[Block]:
    """What to do about the open spell, if there is one."""
    spell = rates.open_spell
    if spell is None:
        return []
    review = (
        f"Review the patients reported {rates.marker}-{WRONG_RESULT[spell.kind]} from "
        f"{month_in_words(spell.earliest_onset.first_day)} on. Start with those whose result does not fit "
        "the tumour's type or grade, and have a sample retested by another lab."
    )
    checks = [check.format(onset=spell.onset.in_words) for check in CHECKS[spell.kind]]
    lead = "What to do. A rate points to a fault but does not prove one, and passing rounds rules none out."
    return [Paragraph(lead), Bullets([COUNTING, *checks, review])]


def run_chart_block(rates: LabRates, name: str = "rates") -> Chart:
    last = month_in_words(rates.periods[-1].period.last_day)
    patients = "" if rates.case_mix == CaseMix.UNKNOWN else " with the same patients"
    against = "from the lab's own past" if rates.basis == Basis.OWN else f"of a sound lab{patients}"
    sentences = [
        f"The share of patients who were {rates.marker}-positive in each period up to {last}, "
        f"against the range expected {against}."
    ]
    if window := running_window(rates.periods):
        sentences.append(f"Single periods are small, so the thick line adds up the last {window} months.")
    if flagged := [one for one in rates.periods if one.flag]:
        sentences.append(f"Flagged: {counted(len(flagged), 'period')}, last {flagged[-1].period.in_words}.")
    if rates.spells:
        sentences.append(f"The likely onset is {rates.spells[-1].onset.in_words}.")
    draw = partial(run_chart, rates)
    return Chart(name, " ".join(sentences), draw, partial(draw, width=NARROW_WIDTH))


def period_table(rates: LabRates) -> Table:
    """A year reads from January. A whole history has the latest first."""
    periods = rates.periods if rates.year else rates.periods[::-1]
    columns = ["Period", "Tested", "Positive", "Rate", "Expected range", "Flag"]
    return Table(columns, [_period_row(one) for one in periods], f"{rates.marker} by period")


def patients_affected(found: Affected) -> str:
    """Rounded as a spell's message has it, so that no page gives two figures for one thing."""
    likeliest, low, high = map(to_two_figures, (found.patients, found.patients_low, found.patients_high))
    return f"about {likeliest:,} ({low:,} to {high:,})"


def _period_row(one: PeriodRate) -> list[str]:
    return [
        one.period.in_words,
        f"{one.tested:,}",
        f"{one.positive:,}",
        percent(one.rate),
        span(one.low, one.high, partial(percent, digits=0)) or MISSING,
        FLAGS[one.flag] if one.flag else MISSING,
    ]


def _recent_counts(rates: LabRates) -> str:
    """Of the year, or of the twelve months that end with the last period."""
    start = rates.periods[-1].period.last_month - 11
    recent = [one for one in rates.periods if one.period.first_month >= start]
    tested = sum(one.tested for one in recent)
    positive = sum(one.positive for one in recent)
    since = f"in {rates.year}" if rates.year else f"since {month_in_words(recent[0].period.first_day)}"
    if not tested:
        return f"no patients were tested {since}"
    return f"{positive:,} of {counted(tested, 'patient')} ({positive / tested:.0%}) {since}"


def _spells_over(rates: LabRates) -> Iterator[Block]:
    rows = [
        [FLAGS[spell.kind], spell.onset.in_words, spell.last_flagged.in_words, patients_affected(spell)]
        for spell in reversed(rates.spells)
        if spell.is_over
    ]
    if rows:
        columns = ["Flag", "Likely onset", "Last flagged", "Patients affected"]
        yield Table(columns, rows, f"{rates.marker}: flags that later counts no longer bear out")
