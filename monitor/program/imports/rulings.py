"""Store what another installation's staff decided, so that its labs keep the verdicts that they had."""

from collections.abc import Collection, Mapping

from sqlalchemy import select
from sqlalchemy.orm import Session

from monitor.analysis.thresholds import Thresholds
from monitor.intake.decided import Decided, Rulings
from monitor.intake.imports import PastChallenge, PastRound
from monitor.intake.usual_harm import with_harm
from monitor.program.rounds import splits
from monitor.program.rounds.challenges import load_calls
from monitor.program.submissions import submissions
from monitor.program.tables.people import Lab
from monitor.program.tables.rounds import Challenge, Core, CoreAnswers, Round, Ruling, RulingKind, Slide
from monitor.program.tables.submissions import Source, Submission

REASON = "Imported with the round."


def thresholds_of(past: PastRound) -> Thresholds | None:
    return None if past.thresholds is None else Thresholds.model_validate(past.thresholds)


def other_thresholds(stored: Round, past: PastRound) -> bool:
    return thresholds_of(past) not in (None, stored.thresholds)


def other_rulings(session: Session, stored: Challenge, past: PastChallenge) -> bool:
    """Whether labs have seen verdicts that rest on other decisions."""
    if past.decided is None:
        return False
    calls = load_calls(session, stored)
    standing = Rulings(
        voided=calls.voided,
        overrides=calls.overrides,
        answers=calls.answers,
        reference_labs=frozenset(calls.thresholds.reference_labs),
        ruled_sound=frozenset(calls.ruled_sound),
    )
    return standing != past.decided.rulings or with_harm(past.marker).harm != with_harm(calls.marker).harm


def store(
    tx: Session, stored: Challenge, decided: Decided, new_labs: Collection[str], *, is_new: bool
) -> None:
    """After the calls. A challenge that is not new has these rulings already."""
    query = select(Lab.code, Slide).join_from(Slide, Lab).where(Slide.challenge_id == stored.id)
    wanted = {*decided.rulings.reference_labs, *decided.central}.intersection(new_labs)
    for lab, slide in tx.execute(query.where(Lab.code.in_(wanted))).all():
        slide.is_reference = lab in decided.rulings.reference_labs
        if lab in decided.central:
            read = Submission(slide=slide, source=Source.CENTRAL)
            tx.add(read)
            tx.flush()
            submissions.store_calls(tx, read, decided.central[lab])
    if is_new:
        _store_on_cores(tx, {core.label: core for core in stored.cores}, decided)
        if decided.rulings.ruled_sound:
            tx.add(splits.ruling_for(tx, stored, decided.rulings.ruled_sound, REASON))


def _store_on_cores(tx: Session, cores: Mapping[str, Core], decided: Decided) -> None:
    rulings = decided.rulings
    for label, (row, column) in decided.positions.items():
        if label in cores:
            cores[label].row, cores[label].column = row, column
    for label, level in rulings.overrides.items():
        tx.add(Ruling(core=cores[label], kind=RulingKind.OVERRIDE, level=level, reason=REASON))
    for label in sorted(rulings.voided):
        tx.add(Ruling(core=cores[label], kind=RulingKind.VOID, reason=REASON))
    for label, answers in rulings.answers.items():
        cores[label].answers.append(CoreAnswers(answers=dict(answers), reason=REASON))
