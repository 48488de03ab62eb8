"""The yearly review in words and tables. Each section says what its figures are out of."""

from collections.abc import Iterator, Sequence

from monitor.documents.document import Block, Bullets, Callout, Document, Heading, Paragraph, Table
from monitor.reports.corrective.facts import EFFECTS, Effect
from monitor.reports.corrective.statement import ROOT_CAUSES
from monitor.reports.year.review_facts import (
    ActionFigures,
    AlertFigures,
    AmendmentFigures,
    AppealFigures,
    CountFigures,
    MarkerYear,
    RoundFigures,
    SlideFigures,
    Wait,
    YearlyReview,
)
from monitor.wording import MISSING, counted, day_in_words, percent, plural, round_title, the_rounds

STATES = {
    "open": "Open: not counted yet",
    "closed": "Closed: not counted yet",
    "cancelled": "Cancelled: not counted",
    "published": "Published",
}
PARTICIPATION = (
    "A slide is one lab's, for one marker in one published round. Educational rounds count here. “Took part” "
    "is those sent, out of those not excused. Late ones are among those sent, and absent ones have no "
    "results that count."
)
OF_IMPORTS = " Imported slides are left out of it, since an import does not say who was expected or late."
PASS_RATES = (
    "The pass rate is satisfactory slides, out of satisfactory and unsatisfactory, by calls or by a panel, "
    "as last amended. Slides that were absent, excused or not evaluable are left out, as are educational "
    "rounds and repeat slides. Rounds differ in difficulty, so a change need not be in the labs."
)
HIDDEN = (
    "You belong to a participating lab, so this leaves out alerts, patients' counts and corrective actions."
)


def document(review: YearlyReview) -> Document:
    blocks = [*_standing(review), *_rounds(review)]
    if review.all_markers.slides.enrolled:
        blocks += [*_participation(review), *_pass_rates(review)]
        blocks += [*_amendments(review.amendments), *_appeals(review.appeals)]
    if review.alerts is not None:
        blocks += _alerts(review.alerts, review.year)
    if review.counts is not None:
        blocks += _counts(review.counts, review.year)
    if review.corrective_actions is not None:
        blocks += _actions(review.corrective_actions, review.year)
    subtitle = f"{review.program}. As it stood on {day_in_words(review.made_on)}."
    return Document(f"Yearly review {review.year}", subtitle, blocks, f"{review.program}: {review.year}")


def _standing(review: YearlyReview) -> Iterator[Block]:
    if review.year == review.made_on.year:
        yield Callout(f"{review.year} is not over, so these figures will change.", "warning")
    elif not review.is_finished:
        yield Callout(
            f"A round of {review.year} is not yet published, so these figures will change.", "warning"
        )
    if review.alerts is None:
        yield Callout(HIDDEN)
    slides = review.all_markers.slides
    if not slides.enrolled:
        return
    published = sum(bool(one.markers) for one in review.rounds)
    lines = [f"{counted(published, 'published round')}, for {counted(slides.labs, 'lab')}."]
    if slides.participation is not None:
        apart = ", apart from imported rounds" if slides.imported else ""
        lines.append(
            f"Labs sent {slides.sent:,} of {counted(slides.sent + slides.absent, 'slide')} expected "
            f"({percent(slides.participation)}){apart}."
        )
    if slides.pass_rate is not None:
        before = review.all_markers.year_before.pass_rate
        against = "" if before is None else f", against {percent(before)} in {review.year - 1}"
        changed = [one for one in review.markers if not (one.slides.enrolled and one.year_before.enrolled)]
        caveat = " The markers differed between the two years." if against and changed else ""
        lines.append(f"The pass rate was {percent(slides.pass_rate)}{against}.{caveat}")
    yield Bullets(lines)


def _rounds(review: YearlyReview) -> Iterator[Block]:
    yield Heading("Rounds, and time to publish")
    if review.rounds:
        wait = _wait("From the deadline to the first publication", review.days_to_publish)
        yield Paragraph(f"A round falls in the year of its deadline. {wait}".strip())
        yield Table(["Round", "Deadline", "Status", "Days to publish"], list(map(_round_row, review.rounds)))
    else:
        yield Paragraph(f"No round had its deadline in {review.year}.")
    if review.undated_rounds:
        yield Paragraph(f"Imported with no date, and so in no year: {the_rounds(review.undated_rounds)}.")


def _round_row(one: RoundFigures) -> list[str]:
    status = "Imported" if one.is_imported else STATES[one.state]
    if one.is_educational:
        status += " (educational)"
    days = MISSING if one.days_to_publish is None else str(one.days_to_publish)
    return [one.round, day_in_words(one.date), status, days]


def _participation(review: YearlyReview) -> Iterator[Block]:
    yield Heading("Participation")
    total = review.all_markers
    yield Paragraph(
        PARTICIPATION + (OF_IMPORTS if total.slides.imported or total.year_before.imported else "")
    )
    columns = ["Marker", "Took part", f"In {review.year - 1}", "Labs", "Slides enrolled"]
    columns += ["Sent", "Late", "Absent", "Excused"]
    if total.slides.imported:
        columns.append("Imported")
    rows = []
    for one in _with_total(review):
        slides = one.slides
        numbers = [slides.labs, slides.enrolled, slides.sent, slides.late, slides.absent, slides.excused]
        if total.slides.imported:
            numbers.append(slides.imported)
        before = percent(one.year_before.participation)
        rows.append([one.marker, percent(slides.participation), before, *_numbers(*numbers)])
    yield Table(columns, rows)


def _pass_rates(review: YearlyReview) -> Iterator[Block]:
    yield Heading("Pass rates")
    yield Paragraph(PASS_RATES)
    columns = ["Marker", f"In {review.year}", f"In {review.year - 1}", "Unsatisfactory", "Not evaluable"]
    rows = [
        [
            one.marker,
            _passed(one.slides),
            _passed(one.year_before),
            *_numbers(one.slides.unsatisfactory, one.slides.not_evaluable),
        ]
        for one in _with_total(review)
    ]
    yield Table(columns, rows, "By marker")
    if by_round := list(_pass_rates_by_round(review)):
        columns = ["Marker", "Round", "Pass rate", f"In {review.year - 1}", "Not evaluable", "Absent", "Late"]
        yield Table(columns, by_round, "By round")


def _pass_rates_by_round(review: YearlyReview) -> Iterator[list[str]]:
    for marker in review.markers:
        before = percent(marker.year_before.pass_rate)
        for round_ in review.rounds:
            slides = round_.markers.get(marker.marker)
            if slides and not round_.is_educational:
                turnout = [MISSING, MISSING] if round_.is_imported else _numbers(slides.absent, slides.late)
                others = [*_numbers(slides.not_evaluable), *turnout]
                yield [marker.marker, round_.round, _passed(slides), before, *others]


def _amendments(amendments: Sequence[AmendmentFigures]) -> Iterator[Block]:
    yield Heading("Amendments")
    if not amendments:
        yield Paragraph("None of these rounds has been amended.")
        return
    rounds = counted(len({one.round for one in amendments}), "round")
    yield Paragraph(f"{counted(len(amendments), 'amendment')}, to {rounds}.")
    yield Bullets(
        [
            f"{round_title(one.round)}, {one.code}, on {day_in_words(one.issued_on)}, changed "
            f"{counted(one.verdicts_changed, 'verdict')}. The reason given: {one.reason}"
            for one in amendments
        ]
    )


def _appeals(appeals: AppealFigures) -> Iterator[Block]:
    yield Heading("Appeals")
    if not appeals.filed:
        yield Paragraph("No lab has appealed against a verdict of these rounds.")
        return
    wait = _wait("From filing to the decision", appeals.days_to_decide)
    yield Paragraph(f"Against the verdicts of these rounds, whenever they were filed. {wait}".strip())
    figures = {
        "Filed": appeals.filed,
        "Upheld": appeals.upheld,
        "Rejected": appeals.rejected,
        "Undecided": appeals.undecided,
    }
    if appeals.outcome_hidden:
        figures["Decided, outcome not published"] = appeals.outcome_hidden
    yield Table(list(figures), [_numbers(*figures.values())])


def _alerts(alerts: Sequence[AlertFigures], year: int) -> Iterator[Block]:
    yield Heading("Alerts")
    if not alerts:
        yield Paragraph(f"No alert was raised in {year}.")
        return
    yield Paragraph(
        f"Those raised in {year}, as they stand today. They include rounds under way, and what an import "
        "found when it was made. A cleared alert was closed by the analysis itself."
    )
    rows = [
        [
            one.marker,
            *_numbers(one.raised, one.with_rates, one.open, one.resolved, one.dismissed, one.cleared),
        ]
        for one in alerts
    ]
    yield Table(["Marker", "Raised", "With rates", "Open", "Resolved", "Dismissed", "Cleared"], rows)


def _counts(counts: CountFigures, year: int) -> Iterator[Block]:
    yield Heading("Patients' counts")
    if not counts.labs:
        yield Paragraph(f"No lab has sent counts for {year}.")
        return
    yield Paragraph(
        f"{counted(counts.labs, 'lab')} sent counts for at least one period of {year}. The rate is positive "
        "patients out of those tested, over all labs, with no allowance for case mix."
    )
    rows = [
        [
            one.marker,
            *_numbers(one.labs, one.tested, one.positive),
            percent(one.positive / one.tested if one.tested else None),
        ]
        for one in counts.markers
    ]
    yield Table(["Marker", "Labs", "Tested", "Positive", "Rate"], rows)


def _actions(actions: ActionFigures, year: int) -> Iterator[Block]:
    yield Heading("Corrective actions")
    if actions.opened:
        yield Paragraph(
            f"Those opened in {year}, as they stand today. The program requested {actions.requested:,}, and "
            "labs opened the rest. Overdue ones are among the open."
        )
        figures = {
            "Opened": actions.opened,
            "Open": actions.open,
            "Overdue": actions.overdue,
            "Signed off, to review": actions.signed,
            "Accepted": actions.accepted,
            "Closed without sign-off": actions.closed,
        }
        yield Table(list(figures), [_numbers(*figures.values())])
    else:
        yield Paragraph(f"None was opened in {year}.")
    if actions.open_from_earlier_years:
        yield Paragraph(f"Still open from earlier years: {actions.open_from_earlier_years:,}.")
    if actions.causes:
        rows = [
            [ROOT_CAUSES[one.cause], *_numbers(one.signed_off, *(getattr(one, effect) for effect in Effect))]
            for one in actions.causes
        ]
        caption = "Those signed off or accepted, by cause and by what the lab's next results showed"
        yield Table(["Cause", "Actions", *(EFFECTS[effect] for effect in Effect)], rows, caption)


def _with_total(review: YearlyReview) -> list[MarkerYear]:
    return [*review.markers, review.all_markers] if len(review.markers) > 1 else review.markers


def _passed(slides: SlideFigures) -> str:
    if slides.pass_rate is None:
        return MISSING
    judged = slides.satisfactory + slides.unsatisfactory
    return f"{percent(slides.pass_rate)} ({slides.satisfactory:,} of {judged:,})"


def _wait(what: str, wait: Wait) -> str:
    if wait.median is None:
        return ""
    return (
        f"{what}, the median was {wait.median:g} {plural(wait.median, 'day')} and the longest {wait.longest}."
    )


def _numbers(*numbers: int) -> list[str]:
    return [f"{number:,}" for number in numbers]
