"""What the rates show, in a pathologist's terms. Labs read these, so none names or counts another lab."""

from dataclasses import dataclass

from monitor.analysis.rates.result import Basis, CaseMix, RateKind
from monitor.intake.rates.periods import ReportingPeriod
from monitor.wording import month_in_words

_EXPECTED_FROM = {
    Basis.PUBLISHED: "published rates",
    Basis.BOTH: "the program's rates",  # to tell it from the next would hint at how many labs report
    Basis.PROGRAM: "the program's rates",
    Basis.OWN: "the lab's own earlier counts",
}
_EXPECTED_FOR = {
    CaseMix.GIVEN: ", for the lab's case mix",
    CaseMix.EARLIER: ", for the case mix that the lab gave earlier",
    CaseMix.UNKNOWN: ", with no allowance for case mix, as the counts give no grades or ages",
}


@dataclass(frozen=True)
class Finding:
    """Of the periods from the likeliest onset to a flagged one."""

    kind: RateKind
    basis: Basis
    case_mix: CaseMix
    onset: ReportingPeriod
    earliest_onset: ReportingPeriod
    period: ReportingPeriod
    is_from_first_report: bool
    tested: int
    positive: int
    expected: float
    usual: float | None  # what the lab's own earlier periods lead one to expect
    patients: tuple[float, float, float]  # low, likeliest, high


def message(marker: str, finding: Finding) -> str:
    too_few = finding.kind == RateKind.TOO_FEW
    seen = finding.positive / finding.tested
    source = _EXPECTED_FROM[finding.basis] + _EXPECTED_FOR[finding.case_mix]
    expected = f"{_whole_percent(finding.expected, 'about ')} is expected from {source}"
    if finding.usual is not None and abs(finding.usual - finding.expected) >= 0.015:
        expected += f". The lab's own earlier level would give {_whole_percent(finding.usual)}"
    low, likeliest, high = map(_about, finding.patients)
    return (
        f"Too {'few' if too_few else 'many'} {marker}-positive results {_when(finding)}: "
        f"{finding.positive:,} of {finding.tested:,} ({_whole_percent(seen)}), where {expected}. "
        f"About {likeliest} {'patient' if likeliest == '1' else 'patients'} ({low} to {high}) may have had a "
        f"false {'negative' if too_few else 'positive'} result. {_review(finding)}"
    )


def _when(finding: Finding) -> str:
    if finding.onset == finding.period:
        return f"in {finding.period.in_words}"
    return f"from {month_in_words(finding.onset.first_day)} to {month_in_words(finding.period.last_day)}"


def _review(finding: Finding) -> str:
    results = "negative" if finding.kind == RateKind.TOO_FEW else "positive"
    earlier = ", when these counts begin; it may have started earlier" if finding.is_from_first_report else ""
    return f"Review {results} results from {month_in_words(finding.earliest_onset.first_day)}{earlier}."


def to_two_figures(patients: float) -> int:
    whole = round(patients)
    return round(whole, min(0, 2 - len(str(whole))))


def _about(patients: float) -> str:
    return f"{to_two_figures(patients):,}"


def _whole_percent(share: float, prefix: str = "") -> str:
    """Finer figures could give away another lab's counts."""
    if 0 < share < 0.005:
        return "under 1%"
    if 0.995 <= share < 1:
        return "over 99%"
    return f"{prefix}{share:.0%}"
