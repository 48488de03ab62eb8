"""What every template can use."""

import base64
import datetime as dt
from typing import Any

from flask import Flask, before_render_template, g
from jinja2 import Template

from monitor import wording
from monitor.analysis.columns import read_estimate
from monitor.analysis.rules.catalogue import rule_label
from monitor.intake.import_choices import cutoffs_in_words
from monitor.intake.protocols import described, with_unit
from monitor.option_wording import with_labels
from monitor.program.corrective import directors
from monitor.program.panels import repeats
from monitor.program.publishing import appeals
from monitor.program.rates import awaited, tallies
from monitor.program.rounds.counting import in_order
from monitor.program.rounds.notices import local_time
from monitor.program.scans import gallery
from monitor.program.tables.rounds import Program, Round
from web.access import may_open
from web.context import db
from web.shared.protocol_form import labelled

NAVIGATION = (
    ("Today", "today.show"),
    ("Alerts", "alerts.inbox"),
    ("Rounds", "rounds.index"),
    ("Labs", "labs.index"),
    ("Rates", "rates.index"),
    ("Appeals", "appeals.index"),
    ("Cohorts", "cohorts.index"),
    ("Planning", "planning.form"),
    ("Manage", "manage.index"),
    ("Rounds", "lab_rounds.index"),
    ("Results", "lab_results.index"),
    ("Rates", "lab_rates.index"),
    ("Actions", "lab_actions.index"),
    ("Our lab", "lab_profile.form"),
    ("Slides to mark", "marking.index"),
    ("Slides to read", "reads.index"),
)


def init_app(app: Flask) -> None:
    app.jinja_options = {"trim_blocks": True, "lstrip_blocks": True, "extensions": ["jinja2.ext.do"]}
    before_render_template.connect(_note_round, app)
    app.jinja_env.globals.update(
        navigation=_navigation,
        may_open=may_open,
        state_of_appeal=lambda appeal: appeals.state_known_to(db(), g.actor, appeal),
        own_repeats=lambda round_id: repeats.in_round(db(), g.actor, round_id),
        is_due_a_repeat=lambda slide_id: repeats.of_slide(db(), g.actor, slide_id).is_due,
        challenges_with_scans=lambda round_id: gallery.challenges_with_scans(db(), g.actor, round_id),
        director_of=lambda lab_id: directors.of_lab(db(), lab_id),
        program=program,
    )
    app.jinja_env.filters.update(
        described_protocol=described,
        labelled_protocol=labelled,
        with_unit=lambda value, field: with_unit(field, value),
        with_labels=with_labels,
        number=wording.number,
        percent=wording.percent,
        percent_as_set=wording.percent_as_set,
        counted=wording.counted,
        joined=wording.joined,
        lab_name=wording.lab_name,
        month_in_words=wording.month_in_words,
        round_title=wording.round_title,
        the_round=wording.the_round,
        the_rounds=wording.the_rounds,
        limits=_limits,
        p_value=wording.p_value,
        interval=_interval,
        when=_when,
        day=wording.day_in_words,
        in_order=in_order,
        rule=rule_label,
        cutoffs=lambda challenge: cutoffs_in_words(challenge.definition) or "Positive or negative",
        words=spoken,
        tally_words=tallies.in_words,
        span_of_periods=awaited.span_in_words,
        counts_deadline=awaited.deadline,
        svg_data=lambda svg: "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode(),
    )


def spoken(name: object) -> str:
    """A stored name as a label: "awaiting_lab" reads "Awaiting lab"."""
    return str(name).replace("_staining", "-staining").replace("_", " ").capitalize()


def program() -> Program:
    if "program" not in g:
        g.program = db().get_one(Program, 1)
    found: Program = g.program
    return found


def _navigation() -> list[tuple[str, str]]:
    return [(label, endpoint) for label, endpoint in NAVIGATION if may_open(endpoint)]


def _interval(row: Any, name: str, style: str = "percent") -> str:
    return wording.interval(
        read_estimate(row, name), wording.percent if style == "percent" else wording.number
    )


def _limits(row: Any, name: str) -> str:
    value = read_estimate(row, name)
    return wording.span(value.low, value.high, lambda share: wording.percent(share, 0))


def _when(moment: dt.datetime | None, time_zone: str | None = None) -> str:
    return local_time(moment, time_zone or _zone_of_page()) if moment else wording.MISSING


def _note_round(_app: Flask, template: Template, context: dict[str, Any]) -> None:
    if isinstance(round_ := context.get("round"), Round):
        g.time_zone = round_.time_zone


def _zone_of_page() -> str:
    """A page about one round gives every time as that round's deadline is given."""
    zone: str = g.get("time_zone") or program().time_zone
    return zone
