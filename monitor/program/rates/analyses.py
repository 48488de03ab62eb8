"""Read what the latest refit made of a marker's rates. Nothing here fits a model, or checks who asks."""

from sqlalchemy.orm import Session

from monitor.analysis.rates import stored
from monitor.analysis.rates.result import RatesAnalysis
from monitor.program.core.stamp_cache import StampCache
from monitor.program.tables.rates import StoredRates

_cache: StampCache[RatesAnalysis | None] = StampCache()  # by marker id


def current(session: Session, marker_id: int) -> RatesAnalysis | None:
    """None for a marker with no counts. Threads share the frames, so treat them as read-only."""
    row = session.get(StoredRates, marker_id)
    if row is None:
        return None
    return _cache.get(marker_id, row.stamp, lambda: stored.from_bytes(row.content) if row.content else None)


def remember(marker_id: int, stamp: str, analysis: RatesAnalysis | None) -> None:
    """A refit hands over what it made, so that its own process need not decode it."""
    _cache.put(marker_id, stamp, analysis)
