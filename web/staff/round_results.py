"""One marker in one round: verdicts, the cores x labs grid, and rulings on cores."""

import json
from collections.abc import Sequence
from functools import cache
from itertools import compress
from typing import Any

import pandas as pd
from flask import Blueprint, render_template, url_for
from flask.typing import ResponseReturnValue
from markupsafe import Markup
from sqlalchemy import select
from sqlalchemy.orm import Session
from wtforms import RadioField
from wtforms.validators import InputRequired

from monitor.analysis.challenge import ChallengeCalls
from monitor.analysis.grading.assessment import assess
from monitor.analysis.grading.judgement import WORST_FIRST
from monitor.analysis.grading.sources import electorate
from monitor.analysis.grading.verdicts import EDUCATIONAL, SPLIT
from monitor.analysis.rules.kinds import Kind
from monitor.analysis.stored import MarkerAnalysis
from monitor.documents.rows import as_dicts
from monitor.intake.bands import level_label
from monitor.intake.panel import Panel
from monitor.program.core import analyses
from monitor.program.core.access import require_answers, require_impartial
from monitor.program.core.database import fetch
from monitor.program.rounds import arrays, stains
from monitor.program.rounds.challenges import calls_seen_by
from monitor.program.rounds.counting import standing_answers, standing_rulings, standing_split_ruling
from monitor.program.tables.people import Lab
from monitor.program.tables.rounds import Challenge, Core, RulingKind, Slide
from monitor.program.versions import of_rounds
from monitor.reports.matrix import Cell, call_matrix
from monitor.reports.protocols import protocol_results
from monitor.reports.trends import quality_blocks
from web.access import for_managers
from web.changes.declare import rests_on
from web.context import actor, db
from web.shared import charts
from web.shared.forms import choices
from web.shared.paging import page_of
from web.staff.panel_results import PanelTally
from web.staff.previews import PreviewedForm, previewed_page
from web.staff.splits import RULINGS, split_page

blueprint = Blueprint("round_results", __name__, url_prefix="/staff")

OF_THE_ROUND = ("concerns", "cores", "rounds", "verdicts")
OF_LABS_SHOWN = ("results", "flags", "leads")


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
    quality = []
    if analysis and challenge.takes_calls:
        quality = quality_blocks(analysis.marker, analysis.tables, name)
    if charts.wants_chart():
        return charts.chart(quality, (name, row and row.stamp))
    protocols = protocol_results(analysis, name, exact=actor().sees_unpublished) if analysis else []
    of_round = {key: analysis.rows(key, round=name) for key in OF_THE_ROUND} if analysis else {}
    calls = calls_seen_by(db(), actor(), challenge)
    has_results = len(of_round.get("verdicts", ())) > 0
    return render_template(
        "staff/round_results.html",
        round=challenge.round,
        challenge=challenge,
        refit=analyses.pending_refit(db(), challenge.marker_id) if actor().sees_unpublished else None,
        quality=charts.parts(quality),
        protocols=charts.parts(protocols),
        **(_results(challenge, calls, analysis, of_round) if analysis and calls and has_results else {}),
    )


@blueprint.route("/results/<int:challenge_id>/split", methods=["GET", "POST"])
@for_managers
@rests_on(of_rounds.grading)
def split(challenge_id: int) -> ResponseReturnValue:
    return split_page(challenge_id)


@blueprint.route("/cores/<int:core_id>", methods=["GET", "POST"])
@for_managers
@rests_on(of_rounds.core)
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
        challenge.round,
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


def _results(
    challenge: Challenge, calls: ChallengeCalls, analysis: MarkerAnalysis, tables: dict[str, pd.DataFrame]
) -> dict[str, Any]:
    """The labs with most errors come first, and the table and the grid show the same page of them."""
    worst_first = ["major_cases", "error_cases"] if calls.thresholds.grading == "harm" else ["errors"]
    verdicts = tables["verdicts"].sort_values(worst_first, ascending=False, kind="stable")
    by_errors = verdicts["lab"]
    if calls.panel:
        verdicts = _worst_stains_first(verdicts, calls.panel)
    page = page_of(verdicts["lab"].tolist())
    shown = {key: analysis.rows(key, round=challenge.round.name, lab=page.rows) for key in OF_LABS_SHOWN}
    slides = select(Lab.code, Slide).join_from(Slide, Lab).where(Slide.challenge_id == challenge.id)
    columns = by_errors[by_errors.isin(page.rows)].tolist()
    concerns = tables["concerns"]
    of_groups = concerns[concerns["lab"].isna()]
    factors = tables["rounds"]["tolerated_factor"].dropna()
    return {
        "page": page,
        "tally": verdicts["verdict"].value_counts().to_dict(),
        "summaries": as_dicts(tables["rounds"]),
        "tolerated_factor": factors.iloc[0] if len(factors) else None,
        "verdicts": as_dicts(verdicts[verdicts["lab"].isin(page.rows)].fillna({"reason": ""})),
        "shared_reasons": (EDUCATIONAL, SPLIT),  # said once, above the table
        "split_warning": SPLIT,  # its concern says more
        "by_lab": {key: _by_lab(table) for key, table in shown.items()},
        "concerns": _concerns_by_lab(concerns),
        "group_concerns": as_dicts(of_groups),
        "is_split": (of_groups["kind"] == Kind.LABS_SPLIT).any(),
        "slides": dict(db().execute(slides.where(Lab.code.in_(page.rows))).all()),
        "panel": PanelTally.of(calls.panel) if calls.panel else None,
        "stains": stains.of_labs(db(), actor(), challenge, page.rows),
        **(_calls(challenge, calls, tables, columns) if calls.labs or not calls.panel else {}),
    }


def _worst_stains_first(verdicts: pd.DataFrame, panel: Panel) -> pd.DataFrame:
    """Within each verdict, and the worst verdict first."""
    scores = {lab: grade.score for lab, grade in panel.grades.items()}
    ranked = verdicts.assign(
        rank=verdicts["verdict"].map(WORST_FIRST.index), score=verdicts["lab"].map(scores)
    )
    return ranked.sort_values(["rank", "score"], kind="stable")[verdicts.columns]


def _calls(
    challenge: Challenge, calls: ChallengeCalls, tables: dict[str, pd.DataFrame], labs: Sequence[str]
) -> dict[str, Any]:
    return {
        "with_calls": set(calls.labs),
        "cores": {
            row["core"]: row for row in as_dicts(tables["cores"].fillna({"reason": "", "peers_range": ""}))
        },
        "core_ids": {core.label: core.id for core in challenge.cores},
        "matrix": call_matrix(calls, labs),
        "table_cells": _table_cells,
        "left_out": _left_out_of_the_vote(calls),
        "ran_out": _ran_out(calls),
        **_decisions(challenge, calls),
    }


def _concerns_by_lab(concerns: pd.DataFrame) -> dict[str, list[dict[Any, Any]]]:
    """A group's concern is each of its labs' too. A split is nobody's until staff have ruled."""
    grouped: dict[str, list[dict[Any, Any]]] = {}
    for concern in as_dicts(concerns[concerns["kind"] != Kind.LABS_SPLIT]):
        labs = [concern["lab"]] if pd.notna(concern["lab"]) else json.loads(concern["labs"])
        for lab in labs:
            grouped.setdefault(lab, []).append(concern)
    return grouped


def _left_out_of_the_vote(calls: ChallengeCalls) -> list[str]:
    has_called = (calls.level >= 0).any(axis=0)
    return list(compress(calls.labs, electorate(calls) & has_called & ~assess(calls).voters))


def _ran_out(calls: ChallengeCalls) -> list[dict[str, Any]]:
    found = []
    for core, is_gone in zip(calls.cores, assess(calls).ran_out, strict=True):
        if labs := list(compress(calls.labs, is_gone)):
            found.append({"core": core, "section": min(calls.sections[lab] for lab in labs), "labs": labs})
    return found


def _decisions(challenge: Challenge, calls: ChallengeCalls) -> dict[str, Any]:
    """Staff who belong to a lab see the answers as they were published, and find reasons in the reports."""
    if not actor().sees_unpublished:
        return {"answers": {core: {"answers": answers} for core, answers in calls.answers.items()}}
    return {
        "answers": standing_answers(db(), challenge.id),
        "split_ruling": standing_split_ruling(db(), challenge.id),
        "split_rulings": RULINGS,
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
