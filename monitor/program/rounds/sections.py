"""Which section of the block each lab gets. Tumours run out in the deep ones, so labs take turns there."""

import random
from collections import defaultdict
from collections.abc import Collection, Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from monitor.program.rounds.counting import in_order, round_order
from monitor.program.tables.rounds import Challenge, Round, Slide

DEEP_SHARE = 1 / 3  # of a marker's slides
ROUNDS_REMEMBERED = 6


def cutting_order(session: Session, round_: Round, lab_ids: Collection[int]) -> list[int]:
    """Shallowest first: the labs that were deep last time, then those that have been deep most often."""
    turns = _deep_turns(session, round_)
    labs = sorted(lab_ids)
    random.Random(round_.name).shuffle(labs)

    def claim_to_shallow(lab_id: int) -> tuple[bool, int]:
        was_deep = turns.get(lab_id, [False])
        return was_deep[-1], sum(was_deep)

    return sorted(labs, key=claim_to_shallow, reverse=True)


def _deep_turns(session: Session, round_: Round) -> dict[int, list[bool]]:
    """By lab id, oldest first: whether it had a deep section, in each recent round in which it had one."""
    cut = select(Challenge.round_id).join(Slide).where(Slide.section.is_not(None))
    rounds = in_order(session.scalars(select(Round).where(Round.id.in_(cut), Round.cancellation.is_(None))))
    earlier = [other for other in rounds if round_order(other) < round_order(round_)]
    turns: dict[int, list[bool]] = defaultdict(list)
    for other in earlier[-ROUNDS_REMEMBERED:]:
        by_marker = _labs_by_depth(session, other)
        deep = {lab_id for labs in by_marker for lab_id in _deepest(labs)}
        for lab_id in set().union(*by_marker):
            turns[lab_id].append(lab_id in deep)
    return dict(turns)


def _labs_by_depth(session: Session, round_: Round) -> list[list[int]]:
    """For each marker, its labs' ids from the shallowest section to the deepest."""
    query = select(Slide.challenge_id, Slide.lab_id).join(Challenge).order_by(Slide.section)
    by_challenge: dict[int, list[int]] = defaultdict(list)
    for challenge_id, lab_id in session.execute(
        query.where(Challenge.round_id == round_.id, Slide.section.is_not(None))
    ):
        by_challenge[challenge_id].append(lab_id)
    return list(by_challenge.values())


def _deepest(labs: Sequence[int]) -> Sequence[int]:
    return labs[-max(1, round(DEEP_SHARE * len(labs))) :]
