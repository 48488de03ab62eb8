"""Read a challenge from the database into the challenge that analyses take."""

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
from cachetools import LRUCache
from natsort import natsorted
from numpy.typing import NDArray
from sqlalchemy import Row, select
from sqlalchemy.orm import Session

from monitor.analysis.challenge import ChallengeCalls
from monitor.analysis.thresholds import Thresholds
from monitor.intake.markers import NOT_REPORTED, Marker
from monitor.program.rounds import frozen_calls
from monitor.program.rounds.counting import COUNTS, round_order, standing_rulings
from monitor.program.tables.people import Lab
from monitor.program.tables.publications import PublishedChallenge
from monitor.program.tables.rounds import Challenge, Core, Round, RoundState, RulingKind, Slide
from monitor.program.tables.submissions import Source, StoredCall, Submission

# By challenge id, with the stamp that was read: a refit then reads only the round that changed.
_cache: LRUCache[int, tuple[str, ChallengeCalls]] = LRUCache(maxsize=1000)
_cache_lock = threading.Lock()


def begun_challenges(session: Session, marker_id: int) -> list[Challenge]:
    """A marker's challenges in the rounds that have opened, oldest first."""
    query = select(Challenge).join(Round).where(Challenge.marker_id == marker_id)
    found = session.scalars(query.where(Round.state != RoundState.DRAFT))
    return sorted(found, key=lambda challenge: round_order(challenge.round))


def load_calls(session: Session, challenge: Challenge) -> ChallengeCalls:
    """Use a reading session: the stamp and the rows must come from one snapshot."""
    with _cache_lock:
        stamp, calls = _cache.get(challenge.id, ("", None))
    if calls is None or stamp != challenge.stamp:
        calls = _as_published(session, challenge) or read_calls(session, challenge)
        with _cache_lock:
            _cache[challenge.id] = challenge.stamp, calls
    return calls


def _as_published(session: Session, challenge: Challenge) -> ChallengeCalls | None:
    """The frozen copy, if nothing has changed since. It spares a new process millions of rows."""
    unchanged = select(PublishedChallenge.digest).filter_by(challenge_id=challenge.id, stamp=challenge.stamp)
    digest = session.scalar(unchanged)
    try:
        return frozen_calls.load(session, [digest])[digest] if digest else None
    except frozen_calls.Damaged:  # for `verify` to report; the rows still give the challenge
        return None


def read_calls(session: Session, challenge: Challenge) -> ChallengeCalls:
    cores = challenge.cores
    slides = _slides(session, challenge)
    submissions = _submissions(session, challenge)
    own = {row.code: row for row in submissions if row.source == Source.OWN}
    labs = tuple(row.code for row in slides if row.code in own)
    central = {row.code: row.id for row in submissions if row.source == Source.CENTRAL}
    calls = _CountingCalls(session, challenge)
    own_ids = [own[lab].id for lab in labs]
    label = {core.id: core.label for core in cores}
    rulings = standing_rulings(session, challenge.id).values()
    references = tuple(row.code for row in slides if row.is_reference)
    return ChallengeCalls(
        round=challenge.round.name,
        marker=Marker.model_validate(challenge.definition),
        thresholds=Thresholds.model_validate(challenge.round.rules | {"reference_labs": references}),
        labs=labs,
        cores=tuple(label.values()),
        cases=tuple(core.case for core in cores),
        level=calls.levels(own_ids),
        percent=calls.amounts("percent", own_ids),
        score=calls.amounts("score", own_ids),
        reference=_staff_reference(cores),
        central=calls.levels([central.get(lab, 0) for lab in labs]) if central else None,
        positions=_positions(cores),
        date=challenge.round.held_on,
        voided=frozenset(label[one.core_id] for one in rulings if one.kind == RulingKind.VOID),
        overrides={label[one.core_id]: one.level for one in rulings if one.level is not None},
        absent=tuple(row.code for row in slides if row.absent and row.code not in own),
        protocols={lab: own[lab].protocol for lab in labs if own[lab].protocol},
        issued={row.code: row.issued_verdict for row in slides if row.issued_verdict},
    )


def _slides(session: Session, challenge: Challenge) -> list[Row[Any]]:
    query = (
        select(Lab.code, Slide.is_reference, Slide.absent, Slide.issued_verdict)
        .join_from(Slide, Lab)
        .where(Slide.challenge_id == challenge.id, Slide.excused.is_(None))
    )
    return natsorted(session.execute(query), key=lambda row: row.code)


def _submissions(session: Session, challenge: Challenge) -> Sequence[Any]:
    query = select(Submission.id, Submission.source, Submission.protocol, Lab.code)
    counting = query.join_from(Submission, Slide).join(Lab).where(Slide.challenge_id == challenge.id, COUNTS)
    return session.execute(counting).all()


class _CountingCalls:
    """A challenge's counting calls, laid out on demand as cores x submissions."""

    FIELDS = ("submission_id", "core_id", "level", "percent", "score")

    def __init__(self, session: Session, challenge: Challenge) -> None:
        counting = select(Submission.id).join(Slide).where(Slide.challenge_id == challenge.id, COUNTS)
        query = select(*(getattr(StoredCall, name) for name in self.FIELDS)).where(
            StoredCall.submission_id.in_(counting)
        )
        # Straight from the driver: building 50,000 result rows would take longer than the query.
        with session.connection().execute(query) as result:
            rows = np.array(result.cursor.fetchall(), dtype=float).reshape(-1, len(self.FIELDS))
        self._values = dict(zip(self.FIELDS, rows.T, strict=True))
        self._core_ids = [core.id for core in challenge.cores]

    def levels(self, submission_ids: list[int]) -> NDArray[np.int8]:
        return np.nan_to_num(self._matrix("level", submission_ids), nan=NOT_REPORTED).astype(np.int8)

    def amounts(self, field: str, submission_ids: list[int]) -> NDArray[np.float32] | None:
        matrix = self._matrix(field, submission_ids)
        return None if np.isnan(matrix).all() else matrix

    def _matrix(self, field: str, submission_ids: list[int]) -> NDArray[np.float32]:
        found, column = np.unique(self._values["submission_id"], return_inverse=True)
        matrix = np.full((len(self._core_ids), len(found) + 1), np.nan, np.float32)
        matrix[np.searchsorted(self._core_ids, self._values["core_id"]), column] = self._values[field]
        place = {int(one): index for index, one in enumerate(found)}
        return np.ascontiguousarray(matrix[:, [place.get(one, len(found)) for one in submission_ids]])


def _staff_reference(cores: Sequence[Core]) -> NDArray[np.int8] | None:
    levels = [NOT_REPORTED if core.reference_level is None else core.reference_level for core in cores]
    return np.array(levels, np.int8) if any(level != NOT_REPORTED for level in levels) else None


def _positions(cores: Sequence[Core]) -> NDArray[np.int16] | None:
    if any(core.row is None for core in cores):
        return None
    return np.array([(core.row, core.column) for core in cores], np.int16).reshape(-1, 2)
