"""The analyses that labs see: fitted on published rounds alone, each as it was last published."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Select, delete, func, select
from sqlalchemy.orm import Session

from monitor.analysis.analyze import analyze_marker, is_analysis_of
from monitor.analysis.challenge import ChallengeCalls
from monitor.analysis.stored import FORMAT, MarkerAnalysis
from monitor.program.core import analyses, work
from monitor.program.core.database import fetch, upsert
from monitor.program.core.service import Service
from monitor.program.publishing import methods, sent_copies
from monitor.program.rounds import frozen_calls
from monitor.program.rounds.challenges import load_calls
from monitor.program.rounds.counting import round_order
from monitor.program.tables.analyses import Analysis, Scope
from monitor.program.tables.publications import FrozenCalls, PublishedChallenge, Snapshot
from monitor.program.tables.rounds import Challenge, Program, ProgramMarker, Round, RoundState

WORK = "snapshot"

# The analysis's `format`, and the digests of a marker's `own` challenges and of the `others`. As stored, it
# also holds what `methods.in_force` gave.
Inputs = dict[str, Any]


@dataclass(frozen=True)
class SnapshotPlan:
    """The next snapshots, as read in one transaction."""

    published: Mapping[int, str]  # digests by challenge id, before this plan
    fresh: Mapping[Challenge, FrozenCalls]
    inputs: Mapping[int, Inputs]  # by marker id, for the markers to refit
    revisions: Mapping[int, int]
    challenge_calls: Mapping[str, ChallengeCalls]
    provisional: Mapping[int, MarkerAnalysis | None]  # what staff see, by marker id

    def fit(self) -> dict[int, MarkerAnalysis | None]:
        return {
            marker_id: fit(inputs, self.challenge_calls, self.provisional[marker_id])
            for marker_id, inputs in self.inputs.items()
        }


@dataclass(frozen=True)
class Contents:
    """Made beforehand, to keep the transaction that stores them short."""

    analyses: Mapping[int, bytes]  # by marker id
    sent: Mapping[int, bytes]  # by challenge id


def snapshot_imports(service: Service, _lease: work.Lease) -> None:
    """Follow an import or its undoing. One marker's history can bear on another's, so all are checked."""
    while True:
        with service.read() as session:
            planned = plan(session)
        if not planned.inputs:
            return
        contents = encode(service, planned, planned.fit())
        with service.write() as tx:
            if store(tx, planned, contents):
                return


def plan(session: Session, publishing: Sequence[Challenge] = ()) -> SnapshotPlan:
    """Take `publishing` and newly imported challenges as they are now, and all others as last published."""
    published = _published(session)
    known = session.scalars(select(Challenge).join(Round).where(Round.state == RoundState.PUBLISHED)).all()
    imported = [one for one in known if one.round.imported and one.id not in published]
    fresh = {one: _freeze(session, one) for one in (*imported, *publishing)}
    digests = {one: published[one.id] for one in known if one.id in published}
    digests |= {challenge: frozen.digest for challenge, frozen in fresh.items()}
    revisions = {marker.id: marker.revision for marker in session.scalars(select(ProgramMarker))}
    standing = {one.analysis.marker_id: one.inputs for one in newest(session)}
    inputs = {}
    for marker_id in sorted({one.marker_id for one in digests} | standing.keys()):
        wanted = _inputs(marker_id, digests)
        stored = standing.get(marker_id, {})
        is_stale = any(stored.get(part) != value for part, value in wanted.items())
        if is_stale or any(one.marker_id == marker_id for one in publishing):
            inputs[marker_id] = wanted | methods.in_force()
    challenge_calls = {frozen.digest: frozen_calls.thaw(frozen) for frozen in fresh.values()}
    challenge_calls |= frozen_calls.load(session, cited(list(inputs.values())) - challenge_calls.keys())
    provisional = {marker_id: _provisional(session, marker_id) for marker_id in inputs}
    return SnapshotPlan(published, fresh, inputs, revisions, challenge_calls, provisional)


def fit(
    inputs: Inputs, challenge_calls: Mapping[str, ChallengeCalls], previous: MarkerAnalysis | None = None
) -> MarkerAnalysis | None:
    """`previous` only saves time. It may hold unpublished results: only what rests on `inputs` is kept."""
    own, others = ([challenge_calls[digest] for digest in inputs[part]] for part in ("own", "others"))
    if not own:
        return None
    if previous and is_analysis_of(previous, own, others):
        return previous
    return analyze_marker(own, previous, others)


def encode(service: Service, planned: SnapshotPlan, fitted: Mapping[int, MarkerAnalysis | None]) -> Contents:
    """What is read here is as planned, or else `store` refuses it."""
    packed = {marker_id: analysis.to_bytes() if analysis else b"" for marker_id, analysis in fitted.items()}
    with service.read() as session:
        return Contents(packed, sent_copies.take(session, planned.fresh))


def store(tx: Session, planned: SnapshotPlan, contents: Contents, publication_id: int | None = None) -> bool:
    """False, with nothing stored, if its challenges or what is published changed since the plan was made."""
    fetch(tx, Program, 1, lock=True)  # keeps out imports, and other writers of snapshots
    stamps = set(tx.scalars(select(Challenge.stamp)))
    if _published(tx) != planned.published or any(one.stamp not in stamps for one in planned.fresh):
        return False
    for challenge, frozen in planned.fresh.items():
        row = upsert(tx, FrozenCalls).values(digest=frozen.digest, content=frozen.content)
        tx.execute(row.on_conflict_do_nothing())
        tx.merge(PublishedChallenge(challenge_id=challenge.id, stamp=challenge.stamp, digest=frozen.digest))
    for marker_id, content in contents.analyses.items():
        revision = planned.revisions[marker_id]
        analysis = Analysis(marker_id=marker_id, scope=Scope.PUBLISHED, revision=revision, content=content)
        tx.add(Snapshot(analysis=analysis, publication_id=publication_id, inputs=planned.inputs[marker_id]))
    tx.flush()
    sent_copies.store(tx, contents.sent)
    _prune(tx)
    return True


def newest(session: Session) -> Sequence[Snapshot]:
    """Each marker's."""
    return session.scalars(select(Snapshot).where(Snapshot.analysis_id.in_(_newest_ids()))).all()


def newest_of(session: Session, marker_id: int) -> Snapshot | None:
    newest_id = _newest_ids().where(Analysis.marker_id == marker_id)
    return session.scalar(select(Snapshot).where(Snapshot.analysis_id.in_(newest_id)))


def of_publication(session: Session, publication_id: int) -> Sequence[Snapshot]:
    query = select(Snapshot).filter_by(publication_id=publication_id).order_by(Snapshot.analysis_id)
    return session.scalars(query).all()


def cited(inputs: Sequence[Inputs]) -> set[str]:
    return {digest for one in inputs for digest in (*one["own"], *one["others"])}


def _freeze(session: Session, challenge: Challenge) -> FrozenCalls:
    """An amendment keeps the copy of a challenge that nobody changed.

    Frozen afresh it would claim today's fields, which were never read from the database.
    """
    published = session.get(PublishedChallenge, challenge.id)
    if published and published.stamp == challenge.stamp:
        kept = session.get_one(FrozenCalls, published.digest)
        with suppress(frozen_calls.Damaged):  # for `verify` to report; the rows still give the challenge
            frozen_calls.stored_fields(kept)
            return kept
    return frozen_calls.freeze(load_calls(session, challenge))


def _provisional(session: Session, marker_id: int) -> MarkerAnalysis | None:
    row = analyses.newest(session, marker_id, Scope.PROVISIONAL)
    return analyses.load_for_refit(row) if row else None


def _published(session: Session) -> dict[int, str]:
    return {row.challenge_id: row.digest for row in session.scalars(select(PublishedChallenge))}


def _inputs(marker_id: int, digests: Mapping[Challenge, str]) -> Inputs:
    in_order = sorted(digests, key=lambda one: (one.marker_id, round_order(one.round)))
    own = [one for one in in_order if one.marker_id == marker_id]
    rounds = {one.round_id for one in own}
    others = [one for one in in_order if one.marker_id != marker_id and one.round_id in rounds]
    return {
        "format": FORMAT,
        "own": [digests[one] for one in own],
        "others": [digests[one] for one in others],
    }


def _newest_ids() -> Select[Any]:
    return select(func.max(Analysis.id)).filter_by(scope=Scope.PUBLISHED).group_by(Analysis.marker_id)


def _prune(tx: Session) -> None:
    """Drop what no report cites and no page shows, such as history whose import was undone."""
    uncited = select(Snapshot.analysis_id).where(Snapshot.publication_id.is_(None))
    tx.execute(delete(Analysis).where(Analysis.id.in_(uncited), Analysis.id.not_in(_newest_ids())))
    kept = cited(tx.scalars(select(Snapshot.inputs)).all())
    unused = set(tx.scalars(select(FrozenCalls.digest))) - kept
    tx.execute(delete(FrozenCalls).where(FrozenCalls.digest.in_(unused)))
