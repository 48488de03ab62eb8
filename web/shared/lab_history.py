"""A lab's history as a page, for staff and for the lab itself."""

import threading
from collections.abc import Sequence
from typing import Any

from cachetools import LRUCache, cached
from flask import render_template
from flask.typing import ResponseReturnValue
from sqlalchemy import select

from monitor.documents.document import Block
from monitor.program.core import analyses
from monitor.program.tables.analyses import Analysis, Scope
from monitor.program.tables.people import Lab
from monitor.program.tables.rounds import ProgramMarker
from monitor.reports.lab_history import history_blocks
from web.context import db
from web.shared import charts


def history_page(template: str, lab: Lab, scope: Scope, **context: Any) -> ResponseReturnValue:
    """The template gets `lab`, and `history` to show with the `blocks` macro."""
    marker_ids = db().scalars(select(ProgramMarker.id).order_by(ProgramMarker.id)).all()
    rows = [row for marker_id in marker_ids if (row := analyses.newest(db(), marker_id, scope))]
    blocks = blocks_of(lab.code, rows)
    if charts.wants_chart():
        return charts.chart(blocks, _version(lab.code, rows))
    return render_template(template, lab=lab, history=charts.parts(blocks), **context)


def _version(lab: str, rows: Sequence[Analysis]) -> tuple[str, ...]:
    return lab, *(row.stamp for row in rows)


@cached(LRUCache(maxsize=32), key=_version, lock=threading.Lock())
def blocks_of(lab: str, rows: Sequence[Analysis]) -> list[Block]:
    """Kept, because the browser comes straight back for each of the page's charts."""
    return history_blocks([one for row in rows if (one := analyses.load(row))], lab)
