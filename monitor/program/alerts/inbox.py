"""Which alerts a member of staff sees, and in what order."""

from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import ColumnElement, ScalarSelect, Select, case, exists, func, select, true
from sqlalchemy.orm import Session, joinedload, selectinload

from monitor.analysis.rules.kinds import Urgency
from monitor.program.core import searching
from monitor.program.core.access import Actor, alerts_visible_to
from monitor.program.tables.alerts import Alert, AlertEvent, AlertFlag, AlertSlide, AlertState, Standing
from monitor.program.tables.impact import Impact
from monitor.program.tables.people import Lab
from monitor.program.tables.rounds import ProgramMarker


@dataclass(frozen=True)
class Filters:
    state: AlertState | Literal["open", "closed", "all"] = "open"
    urgency: Urgency | None = None
    kind: str | None = None
    marker_id: int | None = None
    lab_id: int | None = None
    assignee_id: int | None = None
    words: str = ""


def search(actor: Actor, filters: Filters) -> Select[Any]:
    """Problems that are still going on come first, by urgency and then by patients affected."""
    chosen = {name: getattr(filters, name) for name in ("urgency", "kind", "marker_id", "assignee_id")}
    query = select(Alert).filter_by(**{name: value for name, value in chosen.items() if value})
    if filters.lab_id:
        query = query.where(_about_lab(filters.lab_id))
    query = query.where(*map(_mentions, searching.words_of(filters.words)))
    query = query.where(alerts_visible_to(actor), Alert.merged_into_id.is_(None), _in_state(filters.state))
    query = query.options(
        selectinload(Alert.flags).joinedload(AlertFlag.round),
        selectinload(Alert.slides).joinedload(AlertSlide.lab),
        joinedload(Alert.assignee),
    )
    query = query.order_by(
        Alert.closed_at.is_not(None), _rank(Alert.standing, Standing), _rank(Alert.urgency, Urgency)
    )
    if actor.sees_unpublished:  # patient impact rests on every round
        query = query.order_by(_wrong_per_1000().desc().nulls_last())
    return query.order_by(Alert.id.desc())


def open_counts(session: Session, actor: Actor) -> dict[Urgency, int]:
    """Open alerts for problems that are still going on."""
    query = select(Alert.urgency, func.count()).filter_by(closed_at=None, standing=Standing.CURRENT)
    return dict(session.execute(query.where(alerts_visible_to(actor)).group_by(Alert.urgency)).all())


def _wrong_per_1000() -> ScalarSelect[float]:
    """An alert's patient impact. A group's is that of its labs together."""
    listed = exists().where(AlertSlide.alert_id == Alert.id, AlertSlide.lab_id == Impact.lab_id)
    its_labs = (Impact.lab_id == Alert.lab_id) | listed.correlate(Alert, Impact)
    total = select(func.sum(Impact.wrong_per_1000)).where(Impact.marker_id == Alert.marker_id, its_labs)
    return total.correlate(Alert).scalar_subquery()


def _mentions(word: str) -> ColumnElement[bool]:
    """A marker's name means that marker, or "ER" would find HER2 and every under-staining lab."""
    named = select(ProgramMarker.id).where(func.lower(ProgramMarker.name) == func.lower(word))
    labs = select(Lab.id).where(searching.holds(word, Lab.code, Lab.name))
    of_a_lab = Alert.lab_id.in_(labs) | Alert.slides.any(AlertSlide.lab_id.in_(labs))
    in_the_words = searching.holds(word, Alert.title) | of_a_lab
    return Alert.marker_id.in_(named) | (~named.exists() & in_the_words)


def _about_lab(lab_id: int) -> ColumnElement[bool]:
    listed = Alert.slides.any(AlertSlide.lab_id == lab_id)
    told = Alert.events.any(AlertEvent.lab_id == lab_id)  # the group may have dissolved since
    return (Alert.lab_id == lab_id) | listed | told


def _in_state(state: str) -> ColumnElement[bool]:
    broad = {"open": Alert.closed_at.is_(None), "closed": Alert.closed_at.is_not(None), "all": true()}
    return broad.get(state, Alert.state == state)


def _rank(column: Any, choices: type[Standing | Urgency]) -> ColumnElement[int]:
    return case({choice.value: rank for rank, choice in enumerate(choices)}, value=column)
