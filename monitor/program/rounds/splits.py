"""When the labs fall into two camps and nothing says which is right, staff rule."""

import hashlib
import json
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
from sqlalchemy.orm import Session

from monitor.analysis.challenge import ChallengeCalls
from monitor.analysis.grading.assessment import assess, call_spans
from monitor.analysis.grading.camps import Split
from monitor.analysis.grading.severity import ERROR, MAJOR, severities
from monitor.analysis.grading.sources import why_no_reference
from monitor.analysis.grading.verdicts import awaits_ruling
from monitor.analysis.rules.split import SHARED_SIGNIFICANCE
from monitor.analysis.trends.protocol_groups import shared_by
from monitor.errors import Conflict, InputError
from monitor.intake.bands import value_label
from monitor.intake.protocols import in_words
from monitor.program.core import audit_trail
from monitor.program.core.access import Actor, require_impartial
from monitor.program.rounds import decisions
from monitor.program.rounds.challenges import load_calls, read_calls
from monitor.program.rounds.changes import touch
from monitor.program.rounds.counting import standing_split_ruling
from monitor.program.tables.rounds import Challenge, Round, RoundState, SplitChoice, SplitRuling
from monitor.stats.arrays import Mask


@dataclass(frozen=True)
class SharedProtocol:
    """A part of the protocol that sets a camp apart."""

    field: str
    value: str
    labs: int

    @property
    def words(self) -> str:
        words = in_words(self.field, self.value)
        return words[0].upper() + words[1:]


@dataclass(frozen=True)
class Camp:
    labs: list[str]
    shares: list[SharedProtocol]
    reference_labs: list[str]


@dataclass(frozen=True)
class DisputedCore:
    """Each camp's typical value, where one would be an error against the other."""

    core: str
    case: str
    less: str
    more: str
    major: bool


@dataclass(frozen=True)
class TwoCamps:
    less: Camp
    more: Camp
    cores: list[DisputedCore]

    @property
    def lone_reference(self) -> str | None:
        """The code of the reference lab, if the camps have only one."""
        codes = [*self.less.reference_labs, *self.more.reference_labs]
        return codes[0] if len(codes) == 1 else None

    @property
    def version(self) -> str:
        """Changes when a lab joins or leaves a camp."""
        return hashlib.sha256(json.dumps([self.less.labs, self.more.labs]).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class SplitDecision:
    choice: SplitChoice
    reason: str
    reviewed: str | None = None  # the `version` of the camps that staff saw; lifting needs none


def camps(session: Session, actor: Actor, challenge: Challenge) -> TwoCamps | None:
    """As they would stand with no ruling, so that one can be reconsidered."""
    require_impartial(actor)
    if challenge.round.state == RoundState.DRAFT:
        return None
    return _two_camps(load_calls(session, challenge))


def awaiting(session: Session, round_: Round) -> list[Challenge]:
    """Those that cannot be published until staff rule."""
    return [challenge for challenge in round_.challenges if _holds_up(load_calls(session, challenge))]


def _holds_up(calls: ChallengeCalls) -> bool:
    """Verdicts on record, as in imported history, stand whichever camp is right."""
    return awaits_ruling(calls) and any(lab not in calls.issued for lab in calls.labs)


def is_outdated(session: Session, challenge: Challenge) -> bool:
    """Whether the labs now divide in another way than the one that staff ruled on."""
    ruling = standing_split_ruling(session, challenge.id)
    if ruling is None:
        return False
    found = _two_camps(load_calls(session, challenge))
    return found is None or (found.less.labs, found.more.labs) != (ruling.less, ruling.more)


def moved_verdicts(
    session: Session, actor: Actor, challenge: Challenge, decision: SplitDecision
) -> list[decisions.MovedVerdict]:
    """Whose verdict the decision would change."""
    ruling = _checked_ruling(session, actor, challenge, decision)
    calls = load_calls(session, challenge)
    return decisions.moved_between(calls, replace(calls, ruled_sound=ruling.sound_among(calls.labs)))


def rule(tx: Session, actor: Actor, challenge_id: int, decision: SplitDecision) -> None:
    challenge = decisions.locked_challenge(tx, actor, challenge_id)
    ruling = _checked_ruling(tx, actor, challenge, decision)
    earlier = standing_split_ruling(tx, challenge_id)
    tx.add(ruling)
    audit_trail.record(
        tx,
        actor,
        "ruled on split",
        decisions.title(challenge),
        before=_for_audit(earlier) if earlier else None,
        after=_for_audit(ruling),
        round_id=challenge.round_id,
    )
    touch(tx, [challenge])


def ruling_for(session: Session, challenge: Challenge, sound: Collection[str], reason: str) -> SplitRuling:
    """One that was made elsewhere, of which only the labs that it upheld are known."""
    calls = read_calls(session, challenge)
    found = _two_camps(calls)
    less, more = (found.less.labs, found.more.labs) if found else ([], [])
    upheld = [lab for lab in calls.labs if lab in sound]
    if len(upheld) == len(calls.labs):
        choice = SplitChoice.ALL
    elif len(set(upheld) & set(more)) > len(set(upheld) & set(less)):
        choice, less, more = SplitChoice.MORE, [lab for lab in less if lab not in sound], upheld
    else:
        choice, less, more = SplitChoice.LESS, upheld, [lab for lab in more if lab not in sound]
    return SplitRuling(challenge_id=challenge.id, choice=choice, less=less, more=more, reason=reason)


def _checked_ruling(
    session: Session, actor: Actor, challenge: Challenge, decision: SplitDecision
) -> SplitRuling:
    found = camps(session, actor, challenge)
    if not decision.reason.strip():
        raise InputError("Say why. Labs read the reason in their reports.")
    if decision.choice == SplitChoice.LIFT:
        if standing_split_ruling(session, challenge.id) is None:
            raise Conflict("There is no ruling to lift.")
    elif found is None:
        raise Conflict("The labs are not split, so there is nothing to rule on.")
    elif decision.reviewed != found.version:
        raise Conflict("The camps have changed since you saw them. Look at them again, then rule.")
    return SplitRuling(
        challenge_id=challenge.id,
        choice=decision.choice,
        less=found.less.labs if found else [],
        more=found.more.labs if found else [],
        reason=decision.reason.strip(),
        author_id=actor.id,
    )


def _for_audit(ruling: SplitRuling) -> dict[str, object]:
    return {"choice": ruling.choice, "less": ruling.less, "more": ruling.more, "reason": ruling.reason}


def _two_camps(calls: ChallengeCalls) -> TwoCamps | None:
    unruled = replace(calls, ruled_sound=()) if calls.ruled_sound else calls
    split = assess(unruled).camps.split
    if split is None or why_no_reference(unruled):
        return None
    both = split.lower | split.upper
    return TwoCamps(
        less=_camp(unruled, split.lower, both),
        more=_camp(unruled, split.upper, both),
        cores=_disputed_cores(unruled, split),
    )


def _camp(calls: ChallengeCalls, members: Mask, among: Mask) -> Camp:
    shared = shared_by(calls, members, among, SHARED_SIGNIFICANCE)
    labs = [calls.labs[column] for column in np.flatnonzero(members)]
    return Camp(
        labs=labs,
        shares=[SharedProtocol(one.field, one.value, one.inside) for one in shared],
        reference_labs=[lab for lab in labs if lab in calls.thresholds.reference_labs],
    )


def _disputed_cores(calls: ChallengeCalls, split: Split) -> list[DisputedCore]:
    marker = assess(calls).marker
    spans = call_spans(calls)
    less = spans.of_labs(split.lower).median()
    more = spans.of_labs(split.upper).median()
    worst = np.maximum(severities(marker, less, more), severities(marker, more, less))[:, 0]
    return [
        DisputedCore(
            core=calls.cores[row],
            case=calls.cases[row],
            less=value_label(marker, less.low[row, 0], less.high[row, 0]),
            more=value_label(marker, more.low[row, 0], more.high[row, 0]),
            major=bool(worst[row] == MAJOR),
        )
        for row in np.flatnonzero(worst >= ERROR)
    ]
