"""The figures of the program's yearly review. They are also its JSON."""

import datetime as dt
import statistics
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, Self

from pydantic import BaseModel, Field

from monitor.analysis.grading.judgement import Verdict
from monitor.reports.corrective.statement import RootCause

HIDDEN = "Null for staff who belong to a lab."


class PublishedSlide(NamedTuple):
    lab: str
    verdict: str
    was_sent: bool
    was_late: bool
    was_excused: bool
    was_imported: bool


class SlideFigures(BaseModel, frozen=True):
    """A slide is one lab's, for one marker in one published round."""

    labs: int = Field(description="Labs with any of these slides.")
    enrolled: int = Field(description="Slides: those sent, absent, excused and imported together.")
    imported: int = Field(description="Of imported rounds, whose files need not list every lab expected.")
    excused: int
    sent: int = Field(description="With results that count, or graded by a panel.")
    late: int = Field(description="Of those sent.")
    absent: int
    satisfactory: int
    unsatisfactory: int
    not_evaluable: int
    participation: float | None = Field(description="Sent, as a share of sent and absent.")
    pass_rate: float | None = Field(
        description="Satisfactory, as a share of satisfactory and unsatisfactory."
    )

    @classmethod
    def of(cls, slides: Sequence[PublishedSlide]) -> Self:
        verdicts = Counter(slide.verdict for slide in slides)
        passed = verdicts[Verdict.SATISFACTORY]
        failed = verdicts[Verdict.UNSATISFACTORY]
        run_here = [slide for slide in slides if not slide.was_imported]
        excused = sum(slide.was_excused for slide in run_here)
        sent = sum(slide.was_sent for slide in run_here)
        expected = len(run_here) - excused
        return cls(
            labs=len({slide.lab for slide in slides}),
            enrolled=len(slides),
            imported=len(slides) - len(run_here),
            excused=excused,
            sent=sent,
            late=sum(slide.was_late for slide in run_here),
            absent=expected - sent,
            satisfactory=passed,
            unsatisfactory=failed,
            not_evaluable=verdicts[Verdict.NOT_EVALUABLE],
            participation=sent / expected if expected else None,
            pass_rate=passed / (passed + failed) if passed + failed else None,
        )


class Wait(BaseModel, frozen=True):
    """In calendar days."""

    median: float | None
    longest: int | None

    @classmethod
    def of(cls, days: Sequence[int]) -> Self:
        return cls(median=statistics.median(days) if days else None, longest=max(days, default=None))


class MarkerYear(BaseModel, frozen=True):
    marker: str
    slides: SlideFigures
    year_before: SlideFigures


class RoundFigures(BaseModel, frozen=True):
    round: str
    date: dt.date | None = Field(description="Of its deadline, in the program's time zone.")
    state: str
    is_imported: bool
    is_educational: bool
    days_to_publish: int | None = Field(description="From its deadline to its first publication.")
    markers: dict[str, SlideFigures] = Field(description="Empty unless it is published.")


class AmendmentFigures(BaseModel, frozen=True):
    round: str
    code: str
    issued_on: dt.date
    reason: str
    verdicts_changed: int


class AppealFigures(BaseModel, frozen=True):
    """Against the verdicts of the year's rounds, whenever they were filed."""

    filed: int
    upheld: int
    rejected: int
    outcome_hidden: int = Field(description="Decided. Staff from a lab learn how at the next amendment.")
    undecided: int
    days_to_decide: Wait


class AlertFigures(BaseModel, frozen=True):
    """Those raised in the year, as they stand today."""

    marker: str
    raised: int
    with_rates: int = Field(description="Those that hold a flag on patients' rates.")
    open: int
    resolved: int
    dismissed: int
    cleared: int


class MarkerCounts(BaseModel, frozen=True):
    marker: str
    labs: int
    tested: int
    positive: int


class CountFigures(BaseModel, frozen=True):
    labs: int = Field(description="With counts for any period of the year.")
    markers: list[MarkerCounts]


class CauseFigures(BaseModel, frozen=True):
    cause: RootCause
    signed_off: int
    borne_out: int
    not_borne_out: int
    not_yet_known: int
    no_change: int


class ActionFigures(BaseModel, frozen=True):
    """Those opened in the year, as they stand today."""

    opened: int
    requested: int = Field(description="By the program. Labs opened the rest.")
    open: int
    overdue: int = Field(description="Of those that are open.")
    signed: int = Field(description="Signed off, and not yet accepted.")
    accepted: int
    closed: int = Field(description="Without a sign-off.")
    open_from_earlier_years: int
    causes: list[CauseFigures] = Field(description="Of those that are signed off or accepted.")


class YearlyReview(BaseModel, frozen=True):
    program: str
    year: int
    made_on: dt.date
    is_finished: bool = Field(description="The year is over, and none of its rounds is under way.")
    rounds: list[RoundFigures]
    undated_rounds: list[str] = Field(description="Imported with no date, and so in no year.")
    all_markers: MarkerYear
    markers: list[MarkerYear]
    days_to_publish: Wait
    amendments: list[AmendmentFigures]
    appeals: AppealFigures
    alerts: list[AlertFigures] | None = Field(description=HIDDEN)
    counts: CountFigures | None = Field(description=HIDDEN)
    corrective_actions: ActionFigures | None = Field(description=HIDDEN)
