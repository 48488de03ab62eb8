"""Staff's own answers for a core: results that are acceptable there, or worse than usual."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from sqlalchemy.orm import Session

from monitor.errors import Conflict, InputError
from monitor.intake.bands import bands
from monitor.intake.harm import Severity
from monitor.intake.markers import Marker
from monitor.intake.presets import marker_key
from monitor.intake.usual_harm import with_harm
from monitor.program.core import audit_trail
from monitor.program.core.access import Actor, require_impartial
from monitor.program.core.database import fetch
from monitor.program.rounds import decisions
from monitor.program.rounds.challenges import load_calls
from monitor.program.rounds.changes import touch
from monitor.program.tables.rounds import Challenge, Core, CoreAnswers, RoundState

EQUIVOCAL = "2+"


@dataclass(frozen=True)
class AnswersDecision:
    answers: Mapping[str, Severity]  # by band name; none leaves the core to the marker's table again
    reason: str = ""


def band_names(marker: Marker) -> list[str]:
    return [band.name for band in bands(with_harm(marker))]


def amplified(marker: Marker) -> dict[str, Severity] | None:
    """For an amplified HER2 2+: read lower, it would never go on to ISH. None for any other marker."""
    if not marker_key(marker.name).startswith("her2") or EQUIVOCAL not in marker.grades:
        return None
    return dict.fromkeys(marker.grades[: marker.grades.index(EQUIVOCAL)], Severity.MAJOR)


def of_core(core: Core) -> dict[str, str]:
    """Those in force."""
    return core.answers[-1].answers if core.answers else {}


def moved_verdicts(
    session: Session, actor: Actor, core: Core, decision: AnswersDecision
) -> list[decisions.MovedVerdict]:
    """Whose verdict the decision would change."""
    require_impartial(actor)
    challenge = fetch(session, Challenge, core.challenge_id)
    _check(challenge, core, decision)
    if challenge.round.state == RoundState.DRAFT:
        return []
    calls = load_calls(session, challenge)
    decided = replace(calls, answers={**calls.answers, core.label: decision.answers})
    return decisions.moved_between(calls, decided)


def set_answers(tx: Session, actor: Actor, core_id: int, decision: AnswersDecision) -> None:
    require_impartial(actor)
    challenge = decisions.locked_challenge(tx, actor, fetch(tx, Core, core_id).challenge_id)
    core = fetch(tx, Core, core_id, lock=True)  # afresh: saving a draft's map replaces its cores
    _check(challenge, core, decision)
    in_order = [name for name in band_names(challenge.definition) if name in decision.answers]
    _add(tx, actor, challenge, core, {name: decision.answers[name] for name in in_order}, decision.reason)
    touch(tx, [challenge])


def drop_lost_bands(tx: Session, actor: Actor, challenge: Challenge) -> None:
    """After a draft's marker has changed. The caller holds the round's lock."""
    names = band_names(challenge.definition)
    for core in challenge.cores:
        kept = {name: severity for name, severity in of_core(core).items() if name in names}
        if kept != of_core(core):
            _add(tx, actor, challenge, core, kept, core.answers[-1].reason)


def _add(
    tx: Session, actor: Actor, challenge: Challenge, core: Core, answers: dict[str, str], reason: str
) -> None:
    audit_trail.record(
        tx,
        actor,
        "set answers for core",
        f"Core {core.label}, {decisions.title(challenge)}",
        before={"answers": of_core(core)},
        after={"answers": answers, "reason": reason.strip()},
        round_id=challenge.round_id,
    )
    core.answers.append(CoreAnswers(answers=answers, reason=reason.strip(), author_id=actor.id))


def _check(challenge: Challenge, core: Core, decision: AnswersDecision) -> None:
    names = band_names(challenge.definition)
    if unknown := [name for name in decision.answers if name not in names]:
        raise InputError(
            f"{challenge.marker.name} has no result “{unknown[0]}”. Its results are: {', '.join(names)}."
        )
    if Severity.AGREES in decision.answers.values():
        raise InputError("Only the reference agrees. To accept another answer, make it tolerated.")
    if challenge.round.state != RoundState.DRAFT and not decision.reason.strip():
        raise InputError("This round has opened, so say why. Labs read the reason in their reports.")
    if not decision.answers and not of_core(core):
        raise Conflict("This core has no answers of its own to lift. Choose how at least one answer counts.")
