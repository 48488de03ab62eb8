"""Read stored analyses. Nothing here fits a model."""

from collections.abc import Sequence
from typing import TypeVar

from sqlalchemy import select
from sqlalchemy.orm import InstrumentedAttribute, Session, object_session

from monitor.analysis.stored import MarkerAnalysis, OtherFormat, StoredState
from monitor.program.core import work
from monitor.program.core.access import Actor
from monitor.program.core.stamp_cache import StampCache
from monitor.program.tables.analyses import Analysis, Scope
from monitor.program.tables.operations import Work

T = TypeVar("T")

_cache: StampCache[MarkerAnalysis | None] = StampCache()  # by marker id and scope


def newest(session: Session, marker_id: int, scope: Scope) -> Analysis | None:
    query = select(Analysis).filter_by(marker_id=marker_id, scope=scope).order_by(Analysis.id.desc())
    return session.scalar(query.limit(1))


def load(row: Analysis) -> MarkerAnalysis | None:
    """None for a marker left with no rounds, and after an upgrade until a worker has replaced it.

    Threads share the frames, so treat them as read-only.
    """
    return _cache.get((row.marker_id, row.scope), row.stamp, lambda: _decode(_read(row, Analysis.content)))


def load_for_refit(row: Analysis) -> MarkerAnalysis | None:
    """With what lets a refit skip work, which `load` has only in the process that made the analysis."""
    analysis = load(row)
    if analysis and isinstance(analysis.state, StoredState) and (state := _read(row, Analysis.refit_state)):
        return analysis.with_state(state)
    return analysis


def round_digests(row: Analysis) -> Sequence[str]:
    """Of the rounds that it was fitted on. An earlier release's analysis gives none."""
    state = _read(row, Analysis.refit_state)
    try:
        return StoredState.from_bytes(state).digests if state else ()
    except OtherFormat:
        return ()


def _decode(content: bytes) -> MarkerAnalysis | None:
    try:
        return MarkerAnalysis.from_bytes(content) if content else None
    except OtherFormat:
        return None


def _read(row: Analysis, column: InstrumentedAttribute[T]) -> T:
    session = object_session(row)
    assert session is not None
    query = select(column).filter_by(id=row.id).execution_options(binary=True)
    return session.execute(query).scalar_one()


def remember(marker_id: int, scope: Scope, stamp: str, analysis: MarkerAnalysis | None) -> None:
    """A refit hands over what it made, so that its own process need not decode it."""
    _cache.put((marker_id, scope), stamp, analysis)


def current(session: Session, marker_id: int, scope: Scope) -> MarkerAnalysis | None:
    row = newest(session, marker_id, scope)
    return load(row) if row else None


def being_replaced(session: Session, scope: Scope) -> bool:
    """After an upgrade, whether a worker has yet to replace an analysis that this release cannot read."""
    marker_ids = session.scalars(select(Analysis.marker_id).filter_by(scope=scope).distinct()).all()
    rows = [row for marker_id in marker_ids if (row := newest(session, marker_id, scope))]
    return any(load(row) is None and row.content for row in rows)


def scope_for(actor: Actor) -> Scope:
    return Scope.PROVISIONAL if actor.sees_unpublished else Scope.PUBLISHED


def pending_refit(session: Session, marker_id: int | None = None) -> Work | None:
    """Of this marker, or of any."""
    if marker_id:
        return work.pending(session, work.REFIT, marker_id)
    return session.scalar(select(Work).filter_by(kind=work.REFIT).limit(1))
