"""A lab's results as a page and its statistics as another, for staff and for the lab itself."""

import threading
from collections.abc import Sequence
from typing import Any, NamedTuple

from cachetools import LRUCache, cached
from flask import render_template
from flask.typing import ResponseReturnValue
from sqlalchemy import select

from monitor.documents.document import Block
from monitor.intake.import_choices import cutoffs_in_words
from monitor.intake.markers import Marker
from monitor.program.core import analyses
from monitor.program.publishing import latest_results
from monitor.program.tables.analyses import Analysis, Scope
from monitor.program.tables.people import Lab
from monitor.program.tables.rounds import Challenge, ProgramMarker, Slide
from monitor.reports.lab_history import history_blocks
from monitor.reports.lab_page import LabPage, lab_page
from web.context import db
from web.shared import charts


class SlideLink(NamedTuple):
    id: int
    takes_calls: bool
    definition: Marker
    has_former_cutoffs: bool


def history_page(template: str, lab: Lab, scope: Scope, **context: Any) -> ResponseReturnValue:
    """The template gets `lab`, and what the macros of lab_macros.html show."""
    rows = latest_results.newest_analyses(db(), scope)
    page = page_of_lab(lab.code, rows)
    if charts.wants_chart():
        return charts.chart(page.chart, _version(lab.code, rows))
    return render_template(
        template,
        lab=lab,
        latest=[charts.parts(card) for card in page.latest],
        chart=charts.parts(page.chart),
        slides=_slides(lab),
        updating=analyses.being_replaced(db(), scope),
        **context,
    )


def statistics_page(lab: Lab, scope: Scope, back: str, back_label: str) -> ResponseReturnValue:
    rows = latest_results.newest_analyses(db(), scope)
    blocks = statistics_of_lab(lab.code, rows)
    if charts.wants_chart():
        return charts.chart(blocks, _version(lab.code, rows))
    return render_template(
        "lab_statistics.html",
        lab=lab,
        back=back,
        back_label=back_label,
        is_provisional=scope == Scope.PROVISIONAL,
        statistics=charts.parts(blocks),
        refit=analyses.pending_refit(db()) if scope == Scope.PROVISIONAL else None,
        updating=analyses.being_replaced(db(), scope),
    )


def _slides(lab: Lab) -> dict[tuple[int, str], SlideLink]:
    """By round id and marker name."""
    markers = {marker.id: marker for marker in db().scalars(select(ProgramMarker))}
    columns = Challenge.round_id, Challenge.marker_id, Challenge.definition, Challenge.takes_calls, Slide.id
    query = select(*columns).join_from(Slide, Challenge).where(Slide.lab_id == lab.id)
    found = {}
    for round_id, marker_id, definition, takes_calls, slide_id in db().execute(query):
        marker = markers[marker_id]
        differs = takes_calls and cutoffs_in_words(definition) != cutoffs_in_words(marker.definition)
        found[round_id, marker.name] = SlideLink(slide_id, takes_calls, definition, differs)
    return found


def _version(lab: str, rows: Sequence[Analysis]) -> tuple[str, ...]:
    return lab, *(row.stamp for row in rows)


@cached(LRUCache(maxsize=32), key=_version, lock=threading.Lock())
def page_of_lab(lab: str, rows: Sequence[Analysis]) -> LabPage:
    """Kept, because the browser comes straight back for the page's charts."""
    return lab_page(list(latest_results.latest_rounds(db(), rows, lab)), lab)


@cached(LRUCache(maxsize=32), key=_version, lock=threading.Lock())
def statistics_of_lab(lab: str, rows: Sequence[Analysis]) -> list[Block]:
    """Kept for the same reason."""
    return history_blocks(list(latest_results.latest_definitions(db(), rows, lab)), lab)
