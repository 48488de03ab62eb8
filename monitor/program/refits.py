"""Refit one marker: read in one snapshot, fit in no transaction, store in one."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from monitor.analysis.analyze import analyze_marker
from monitor.analysis.challenge import ChallengeCalls
from monitor.analysis.stored import MarkerAnalysis
from monitor.analysis.tables import CAUSES
from monitor.analysis.trends.mixups import SWAP
from monitor.program.alerts.facts import gather_facts
from monitor.program.alerts.update import update_alerts
from monitor.program.cohorts import impact
from monitor.program.core import analyses, work
from monitor.program.core.database import upsert
from monitor.program.core.service import Service
from monitor.program.publishing import published_alerts
from monitor.program.rounds.challenges import begun_challenges, load_calls
from monitor.program.rounds.changes import touch_marker
from monitor.program.tables.analyses import PROVISIONAL, Analysis, Scope
from monitor.program.tables.base import now
from monitor.program.tables.rounds import Challenge, ProgramMarker, Round, new_stamp


def refit(service: Service, lease: work.Lease) -> None:
    marker_id = lease.subject_id
    with service.read() as session:
        revision = session.get_one(ProgramMarker, marker_id).revision
        stored = analyses.newest(session, marker_id, Scope.PROVISIONAL)
        if stored and stored.revision >= revision:
            return  # another worker was quicker
        previous = analyses.load_for_refit(stored) if stored else None
        own, others = marker_calls(session, marker_id)

    # The slow part holds no lock, so submissions go on meanwhile. A marker can be left with no rounds.
    analysis = analyze_marker(own, previous, others) if own else None
    content = analysis.to_bytes() if analysis else b""
    state = analysis.state_to_bytes() if analysis else None
    facts = gather_facts(analysis, own)
    changed_swaps = _swaps(analysis) ^ _swaps(previous)

    with service.write() as tx:
        stamp = _store(tx, marker_id, revision, content, state)
        if stamp is None:
            return  # a newer analysis was stored meanwhile, with its alerts
        update_alerts(tx, marker_id, facts)
        published_alerts.catch_up(tx, marker_id)
        impact.after_refit(tx, marker_id)
        analyses.remember(marker_id, Scope.PROVISIONAL, stamp, analysis)
        if changed_swaps:
            _touch_neighbours(tx, marker_id, {round_name for round_name, _, _ in changed_swaps})


def marker_calls(session: Session, marker_id: int) -> tuple[list[ChallengeCalls], list[ChallengeCalls]]:
    """A marker's challenges in order, and the other markers' challenges."""
    own: list[ChallengeCalls] = []
    others: list[ChallengeCalls] = []
    for each_id in session.scalars(select(ProgramMarker.id).order_by(ProgramMarker.id)).all():
        gathered = own if each_id == marker_id else others
        for challenge in begun_challenges(session, each_id):
            gathered.append(load_calls(session, challenge))
    return own, others


def _swaps(analysis: MarkerAnalysis | None) -> set[tuple[str, str, str]]:
    """Suspected swaps of two markers' slides: all that one marker's analysis takes from another's calls."""
    if analysis is None:
        return set()
    causes = analysis.tables[CAUSES.name]
    swaps = causes[causes["cause"] == SWAP]
    return set(zip(swaps["round"], swaps["lab"], swaps["message"], strict=True))


def _touch_neighbours(tx: Session, marker_id: int, round_names: set[str]) -> None:
    """The slide that came in first was analysed before a swap could show."""
    beside = select(Challenge.marker_id).join(Round).where(Round.name.in_(round_names))
    for other_id in sorted(set(tx.scalars(beside)) - {marker_id}):
        touch_marker(tx, other_id)


def _store(tx: Session, marker_id: int, revision: int, content: bytes, state: bytes | None) -> str | None:
    """Only over a lower revision. The row's lock also keeps two workers from updating alerts at once."""
    values = {
        "revision": revision,
        "stamp": new_stamp(),
        "created_at": now(),
        "content": content,
        "refit_state": state,
    }
    statement = upsert(tx, Analysis).values(marker_id=marker_id, scope=Scope.PROVISIONAL, **values)
    replacing = statement.on_conflict_do_update(
        index_elements=["marker_id"],
        index_where=PROVISIONAL,
        set_={name: statement.excluded[name] for name in values},
        where=Analysis.revision < revision,
    )
    return tx.scalar(replacing.returning(Analysis.stamp))
