"""One marker in one round: verdicts, the cores x labs grid, and rulings on cores."""

from functools import cache
from typing import Any

import pandas as pd
from flask import Blueprint, render_template, url_for
from flask.typing import ResponseReturnValue
from markupsafe import Markup
from sqlalchemy import select
from sqlalchemy.orm import Session
from wtforms import RadioField
from wtforms.validators import InputRequired

from monitor.documents.rows import as_dicts
from monitor.intake.bands import level_label
from monitor.program.core import analyses
from monitor.program.core.access import require_answers, require_impartial
from monitor.program.core.database import fetch
from monitor.program.rounds import arrays
from monitor.program.rounds.challenges import load_calls
from monitor.program.rounds.counting import standing_rulings
from monitor.program.tables.people import Lab
from monitor.program.tables.rounds import Challenge, Core, RulingKind, Slide
from monitor.reports.matrix import Cell, call_matrix
from monitor.reports.trends import quality_blocks
from web.access import for_managers
from web.context import actor, db
from web.shared import charts
from web.shared.forms import choices
from web.shared.paging import page_of
from web.staff.previews import PreviewedForm, previewed_page
from web.staff.splits import split_page

blueprint = Blueprint("round_results", __name__, url_prefix="/staff")

SHOWN = ("cores", "flags", "leads", "results", "rounds", "verdicts")


class RulingForm(PreviewedForm):
    ruling = RadioField("Ruling", [InputRequired()])

    def decision(self) -> arrays.CoreDecision:
        kind, _, level = self.ruling.data.partition(":")
        return arrays.CoreDecision(RulingKind(kind), self.reason.data, int(level) if level else None)


@blueprint.get("/results/<int:challenge_id>", endpoint="show")
@for_managers
def show_results(challenge_id: int) -> ResponseReturnValue:
    challenge = fetch(db(), Challenge, challenge_id)
    require_answers(actor(), challenge.round)
    row = analyses.newest(db(), challenge.marker_id, analyses.scope_for(actor()))
    analysis = analyses.load(row) if row else None
    name = challenge.round.name
    quality = quality_blocks(analysis.marker, analysis.tables, name) if analysis else []
    if charts.wants_chart():
        return charts.chart(quality, (name, row and row.stamp))
    tables = analysis.tables if analysis else {}
    of_round = {key: table[table["round"] == name] for key, table in tables.items() if key in SHOWN}
    return render_template(
        "staff/round_results.html",
        round=challenge.round,
        challenge=challenge,
        refit=analyses.pending_refit(db(), challenge.marker_id) if actor().sees_unpublished else None,
        quality=charts.parts(quality),
        **(_results(challenge, of_round) if len(of_round.get("verdicts", ())) else {}),
    )


@blueprint.route("/results/<int:challenge_id>/split", methods=["GET", "POST"])
@for_managers
def split(challenge_id: int) -> ResponseReturnValue:
    return split_page(challenge_id)


@blueprint.route("/cores/<int:core_id>", methods=["GET", "POST"])
@for_managers
def rule(core_id: int) -> ResponseReturnValue:
    require_impartial(actor())
    core = fetch(db(), Core, core_id)
    challenge = fetch(db(), Challenge, core.challenge_id)
    standing = standing_rulings(db(), challenge.id).get(core_id)
    form = RulingForm()
    back = url_for(".show", challenge_id=challenge.id)
    form.ruling.choices = choices(_rulings(challenge, can_restore=standing is not None))

    def save(tx: Session) -> str:
        arrays.rule(tx, actor(), core_id, form.decision())
        return back

    return previewed_page(
        form,
        subject=lambda: form.ruling.data,
        preview=lambda: arrays.moved_verdicts(db(), core, form.decision()),
        save=save,
        done="The ruling is recorded.",
        template="staff/ruling.html",
        challenge=challenge,
        core=core,
        standing=standing,
        back=back,
    )


def _results(challenge: Challenge, tables: dict[str, pd.DataFrame]) -> dict[str, Any]:
    """The labs with most errors come first, and the table and the grid show the same page of them."""
    verdicts = tables["verdicts"].sort_values("errors", ascending=False, kind="stable")
    page = page_of(verdicts["lab"].tolist())
    shown = {key: tables[key][tables[key]["lab"].isin(page.rows)] for key in ("results", "flags", "leads")}
    slides = select(Lab.code, Slide).join_from(Slide, Lab).where(Slide.challenge_id == challenge.id)
    return {
        "page": page,
        "tally": verdicts["verdict"].value_counts().to_dict(),
        "summaries": as_dicts(tables["rounds"]),
        "verdicts": as_dicts(verdicts[verdicts["lab"].isin(page.rows)].fillna({"reason": ""})),
        "by_lab": {key: _by_lab(table) for key, table in shown.items()},
        "slides": dict(db().execute(slides.where(Lab.code.in_(page.rows))).all()),
        "cores": {row["core"]: row for row in as_dicts(tables["cores"].fillna({"reason": ""}))},
        "core_ids": {core.label: core.id for core in challenge.cores},
        "matrix": call_matrix(load_calls(db(), challenge), page.rows),
        "table_cells": _table_cells,
    }


def _table_cells(cells: list[Cell]) -> Markup:
    """The grid has thousands of cells of a few kinds, and a template's loop would escape each again."""
    return Markup("".join(map(_table_cell, cells)))


@cache
def _table_cell(cell: Cell) -> str:
    return Markup('<td class="{}">{}</td>').format(*cell)


def _by_lab(table: pd.DataFrame) -> dict[str, list[dict[Any, Any]]]:
    grouped: dict[str, list[dict[Any, Any]]] = {}
    for row in as_dicts(table):
        grouped.setdefault(row["lab"], []).append(row)
    return grouped


def _rulings(challenge: Challenge, *, can_restore: bool) -> dict[str, str]:
    marker = challenge.definition
    overrides = {
        f"{RulingKind.OVERRIDE}:{level}": f"Set the reference to {level_label(marker, level)}"
        for level in range(len(marker.cutoffs) + 1)
    }
    restore = {RulingKind.RESTORE.value: "Lift the earlier ruling"} if can_restore else {}
    return {RulingKind.VOID.value: "Void the core: it counts for nobody", **overrides, **restore}
