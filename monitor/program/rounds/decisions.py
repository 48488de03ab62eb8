"""What staff's decisions on a challenge share: who may take them, and whose verdicts they would move."""

from dataclasses import dataclass

from sqlalchemy.orm import Session

from monitor.analysis.challenge import ChallengeCalls
from monitor.analysis.grading.verdicts import challenge_verdicts
from monitor.errors import Conflict
from monitor.program.core.access import Actor, require_impartial
from monitor.program.core.database import fetch
from monitor.program.tables.rounds import Challenge, Round, RoundState
from monitor.wording import the_round


@dataclass(frozen=True)
class MovedVerdict:
    lab: str
    before: str
    after: str


def moved_between(now: ChallengeCalls, decided: ChallengeCalls) -> list[MovedVerdict]:
    before = challenge_verdicts(now)
    after = challenge_verdicts(decided)
    rows = zip(before["lab"], before["verdict"], after["verdict"], strict=True)
    return [MovedVerdict(lab, old, new) for lab, old, new in rows if old != new]


def locked_challenge(tx: Session, actor: Actor, challenge_id: int) -> Challenge:
    """These decisions bear on every lab's verdict, so staff who belong to one never take them."""
    require_impartial(actor)
    challenge = fetch(tx, Challenge, challenge_id)
    require_not_cancelled(fetch(tx, Round, challenge.round_id, lock=True))
    tx.refresh(challenge, ["stamp", "definition"])  # either may have changed while we waited for the lock
    return challenge


def require_not_cancelled(round_: Round) -> None:
    if round_.state == RoundState.CANCELLED:
        raise Conflict("This round was cancelled. Reopen it first.")


def title(challenge: Challenge) -> str:
    return f"{challenge.marker.name}, {the_round(challenge.round.name)}"
