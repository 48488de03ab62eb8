"""A lab round by round: its agreement with the reference beside a typical lab's, and any panel's grade."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from monitor.analysis.grading.cores import SMALLEST_CROWD
from monitor.analysis.grading.judgement import Verdict
from monitor.analysis.once import once_for_each
from monitor.analysis.stored import MarkerAnalysis
from monitor.documents.rows import as_tuples
from monitor.reports.publication.facts import NO_VERDICT
from monitor.stats.arrays import Floats
from monitor.stats.exact import ratio

CHARTED_FROM = ("verdict", "educational", "grading", "error_cases", "cases", "concordance")

SlideKey = tuple[str, str, bool]  # round, lab, and whether it is the repeat


class RoundRecord(NamedTuple):
    lab: str
    round: str
    verdict: str
    agreement: float
    typical: float  # the round's median
    graded_on: str
    grade: str | None  # the panel's
    faults: str  # their codes
    repeat_grade: str | None


def agreement(verdicts: pd.DataFrame) -> Floats:
    """The share that the pass mark applies to: cases without an error, or under flat grading, calls."""
    by_harm = 1 - ratio(verdicts["error_cases"], verdicts["cases"])
    return np.where(verdicts["grading"] == "harm", by_harm, verdicts["concordance"])


def records(analysis: MarkerAnalysis, labs: Collection[str]) -> Iterator[RoundRecord]:
    """These labs' rows of the analysis's `verdicts`."""
    own = analysis.rows("verdicts", "round", "lab", "graded_on", *CHARTED_FROM, lab=labs)
    grades, faults = _panel_grades(analysis, labs)
    typical = _typical_agreement(analysis)
    slides = as_tuples(own, "round", "lab", "verdict", "graded_on", "educational")
    for share, (name, lab, verdict, graded_on, educational) in zip(_charted(own), slides, strict=True):
        yield RoundRecord(
            lab=lab,
            round=name,
            verdict=NO_VERDICT if educational else verdict,
            agreement=float(share),
            typical=typical[name],
            graded_on=graded_on,
            grade=grades.get((name, lab, False)),
            faults=faults.get((name, lab, False), ""),
            repeat_grade=grades.get((name, lab, True)),
        )


def _charted(verdicts: pd.DataFrame) -> Floats:
    """A lab that called too little can agree on all that it called, and must not be drawn at 100%."""
    unproven = (verdicts["verdict"] == Verdict.NOT_EVALUABLE) & ~verdicts["educational"]
    return np.where(unproven, np.nan, agreement(verdicts))


@once_for_each
def _typical_agreement(analysis: MarkerAnalysis) -> dict[str, float]:
    """By round."""
    verdicts = analysis.rows("verdicts", "round", *CHARTED_FROM)
    shares = _charted(verdicts)
    numbers, rounds = pd.factorize(verdicts["round"])
    return {name: _median_of_a_crowd(shares[numbers == number]) for number, name in enumerate(rounds)}


def _panel_grades(
    analysis: MarkerAnalysis, labs: Collection[str]
) -> tuple[dict[SlideKey, str], dict[SlideKey, str]]:
    """The grades, and the faults, of the slides that have one."""
    grades = {}
    faults = {}
    slides = as_tuples(analysis.rows("panel", "round", "lab", "repeat", "grade", "faults", lab=labs))
    for name, lab, is_repeat, grade, named in slides:
        if pd.notna(grade):
            grades[name, lab, is_repeat] = grade
            faults[name, lab, is_repeat] = named if pd.notna(named) else ""
    return grades, faults


def _median_of_a_crowd(shares: Floats) -> float:
    known = shares[~np.isnan(shares)]
    return float(np.median(known)) if len(known) >= SMALLEST_CROWD else np.nan
