"""A lab's results as a page and its statistics as another, for staff and for the lab itself."""

import threading
from collections.abc import Sequence
from typing import Any

from cachetools import LRUCache, cached
from flask import render_template
from flask.typing import ResponseReturnValue
from sqlalchemy import select
from sqlalchemy.orm import joinedload

from monitor.documents.document import Block
from monitor.program.core import analyses
from monitor.program.publishing import latest_results
from monitor.program.tables.analyses import Analysis, Scope
from monitor.program.tables.people import Lab
from monitor.program.tables.rounds import Challenge, Slide
from monitor.reports.lab_history import history_blocks
from monitor.reports.lab_page import LabPage, lab_page
from web.context import db
from web.shared import charts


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


def _slides(lab: Lab) -> dict[tuple[int, str], Slide]:
    """By round id and marker name."""
    with_marker = joinedload(Slide.challenge).joinedload(Challenge.marker)
    slides = db().scalars(select(Slide).filter_by(lab_id=lab.id).options(with_marker))
    return {(slide.challenge.round_id, slide.challenge.marker.name): slide for slide in slides}


def _version(lab: str, rows: Sequence[Analysis]) -> tuple[str, ...]:
    return lab, *(row.stamp for row in rows)


@cached(LRUCache(maxsize=32), key=_version, lock=threading.Lock())
def page_of_lab(lab: str, rows: Sequence[Analysis]) -> LabPage:
    """Kept, because the browser comes straight back for the page's charts."""
    return lab_page(list(latest_results.latest_rounds(db(), rows, lab)), lab)


@cached(LRUCache(maxsize=32), key=_version, lock=threading.Lock())
def statistics_of_lab(lab: str, rows: Sequence[Analysis]) -> list[Block]:
    """Kept for the same reason."""
    return history_blocks(list(latest_results.latest_rounds(db(), rows, lab)), lab)
