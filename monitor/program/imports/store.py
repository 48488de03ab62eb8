"""Write a past round to the database, and take it out again."""

import datetime as dt
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sqlalchemy import delete, exists, insert, select, update
from sqlalchemy.orm import Session

from monitor.errors import InputError, Problem
from monitor.intake.call_fields import CALL_FIELDS
from monitor.intake.expected import position
from monitor.intake.grades import GradedSlide
from monitor.intake.imports import PastChallenge, PastRound
from monitor.intake.presets import presets_for
from monitor.intake.usual_harm import with_harm
from monitor.program.core.access import Actor
from monitor.program.core.bulk import insert_calls
from monitor.program.imports import rulings, sharing
from monitor.program.imports.preview import compare, round_problems, stored_round
from monitor.program.publishing.publications import changed_since_published
from monitor.program.rounds import defaults, protocol_lists
from monitor.program.rounds.references import store_amounts
from monitor.program.tables.alerts import WORK_OF_PEOPLE, Alert, AlertFlag
from monitor.program.tables.base import now
from monitor.program.tables.corrective import CorrectiveAction
from monitor.program.tables.imports import Import, ImportedSlide
from monitor.program.tables.panels import AgreedGrade, RepeatSlide
from monitor.program.tables.people import Lab, User
from monitor.program.tables.post import LabAddress, StandingEnrolment
from monitor.program.tables.publications import Publication, PublishedChallenge, Report
from monitor.program.tables.rates import TallyVersion
from monitor.program.tables.rounds import (
    Challenge,
    Core,
    Program,
    ProgramMarker,
    Round,
    RoundState,
    Slide,
    new_stamp,
)
from monitor.program.tables.submissions import StoredCall, Submission
from monitor.sheets.coded import natural
from monitor.wording import the_round


def add_labs(tx: Session, batch: Import, codes: Sequence[str], active: Collection[str]) -> None:
    known = set(tx.scalars(select(Lab.code)))
    labs = [Lab(code=code, active=code in active) for code in codes if code not in known]
    tx.add_all(labs)
    tx.flush()
    batch.lab_ids = [*batch.lab_ids, *(lab.id for lab in labs)]


def store_round(tx: Session, actor: Actor, batch: Import, past: PastRound) -> None:
    """Add what is not there yet. The comparison is made again, since the preview's may be out of date."""
    round_ = stored_round(tx, past)
    differences = (
        []
        if round_ and not round_.imported
        else [compare(tx, round_, one) for one in past.challenges.values()]
    )
    if messages := round_problems(round_, past) + [
        message for one in differences for message in one.problems
    ]:
        raise InputError(*(Problem(message, the_round(past.name)) for message in messages))
    lab_ids = dict(tx.execute(select(Lab.code, Lab.id)).all())
    for challenge, difference in zip(past.challenges.values(), differences, strict=True):
        if difference.labs or difference.references:
            round_ = round_ or _new_round(tx, past)
            stored = difference.stored or _new_challenge(tx, actor, round_, challenge)
            _mark_changed(tx, stored)
            core_ids = _store_cores(tx, batch, stored, challenge, difference.references)
            submission_ids = _store_slides(
                tx, batch, stored, challenge, {lab: lab_ids[lab] for lab in difference.labs}
            )
            for calls in challenge.calls:
                batch.calls += _store_calls(
                    tx, calls[calls["lab"].isin(submission_ids)], submission_ids, core_ids
                )
            if challenge.decided:
                rulings.store(tx, stored, challenge.decided, difference.labs, is_new=not difference.stored)
        if difference.stored:
            sharing.share(tx, batch, difference.stored, challenge)


def _mark_changed(tx: Session, challenge: Challenge) -> None:
    """The next snapshot freezes it afresh."""
    challenge.stamp = new_stamp()
    tx.flush()
    tx.execute(delete(PublishedChallenge).filter_by(challenge_id=challenge.id))


def amended_rounds(session: Session, challenge_ids: Collection[int]) -> list[str]:
    query = select(Round.name).join(Publication).join(Challenge).where(Challenge.id.in_(challenge_ids))
    return list(session.scalars(query.distinct()))


def changed_and_shared(session: Session, batch: Import, challenge_ids: Collection[int]) -> list[str]:
    """Rounds that would outlast an undo, and show labs changes that no amendment has announced."""
    others = exists().where(ImportedSlide.slide_id == Slide.id, ImportedSlide.import_id != batch.id)
    shared = select(Challenge).where(
        Challenge.id.in_(challenge_ids), exists().where(Slide.challenge_id == Challenge.id, others)
    )
    return [one.round.name for one in session.scalars(shared).all() if changed_since_published(session, one)]


def _new_round(tx: Session, past: PastRound) -> Round:
    program = tx.get_one(Program, 1)
    return Round(
        name=past.name,
        state=RoundState.PUBLISHED,
        imported=True,
        held_on=past.date,
        time_zone=program.time_zone,
        thresholds=rulings.thresholds_of(past) or program.thresholds,
        published_at=now(),
    )


def _new_challenge(tx: Session, actor: Actor, round_: Round, past: PastChallenge) -> Challenge:
    definition = past.marker
    marker = tx.scalar(select(ProgramMarker).filter_by(name=definition.name))
    if marker is None:
        # New rounds take today's scoring, whatever an old round's was.
        presets = presets_for(definition.name)
        same_scale = [preset for preset in presets if preset.scale == definition.scale]
        marker = defaults.add_marker(tx, actor, [*same_scale, *presets, definition][0])
    challenge = Challenge(
        round=round_,
        marker=marker,
        definition=with_harm(definition),
        takes_calls=past.takes_calls,
        scheme=past.scheme,
    )
    tx.add(challenge)
    tx.flush()
    protocol_lists.adopt_spellings(tx, [challenge])
    return challenge


def _store_cores(
    tx: Session, batch: Import, stored: Challenge, past: PastChallenge, references: Sequence[str]
) -> dict[str, int]:
    cores = {core.label: core for core in stored.cores}
    # Case ids such as C101 stand in for cores in many files, and are no places on a slide.
    places = {label: position(label) for label in past.cases}
    laid_out = all(places.values()) and any(place and place[1] == 0 for place in places.values())
    for label in sorted(past.cases.keys() - cores.keys(), key=natural):
        row, column = (laid_out and places[label]) or (None, None)
        cores[label] = Core(label=label, case=past.cases[label], row=row, column=column)
        stored.cores.append(cores[label])
    for label in references:
        cores[label].reference_raw, cores[label].reference_level = past.reference[label]
    if references:
        store_amounts(stored.cores, stored.definition)
    tx.flush()
    batch.reference_core_ids = [*batch.reference_core_ids, *(cores[label].id for label in references)]
    return {label: core.id for label, core in cores.items()}


def _store_slides(
    tx: Session, batch: Import, stored: Challenge, past: PastChallenge, lab_ids: Mapping[str, int]
) -> dict[str, int]:
    """Returns the submissions' ids by lab."""
    slides = {lab: past.slides[lab] for lab in lab_ids}
    day = stored.round.held_on
    received_at = dt.datetime.combine(day, dt.time(12), dt.UTC) if day else now()
    rows = [
        {
            "challenge_id": stored.id,
            "lab_id": lab_ids[lab],
            "absent": not (slide.calls if stored.takes_calls else slide.has_grade),
            "returned_on": received_at.date() if slide.has_grade else None,
            "issued_verdict": slide.verdict,
            "section": slide.section,
        }
        for lab, slide in slides.items()
    ]
    _insert(tx, Slide, rows)
    by_lab = select(Lab.code, Slide.id).join_from(Slide, Lab).where(Slide.challenge_id == stored.id)
    ids = dict(tx.execute(by_lab).all())
    _insert(
        tx,
        ImportedSlide,
        [
            {"slide_id": ids[lab], "import_id": batch.id, "digest": slide.digest}
            for lab, slide in slides.items()
        ],
    )
    _insert(
        tx,
        Submission,
        [
            {"slide_id": ids[lab], "protocol": slide.protocol, "received_at": received_at}
            for lab, slide in slides.items()
            if slide.calls or (slide.protocol and not stored.takes_calls)
        ],
    )
    _store_grades(tx, {ids[lab]: slide.graded for lab, slide in slides.items() if slide.graded}, received_at)
    submitted = tx.execute(by_lab.join(Submission).with_only_columns(Lab.code, Submission.id))
    return {lab: submission_id for lab, submission_id in submitted if lab in slides}


def _store_grades(tx: Session, slides: Mapping[int, GradedSlide], at: dt.datetime) -> None:
    """`slides` are by id. An imported grade has no author."""
    grades = []
    repeats = []
    for slide_id, slide in slides.items():
        for on_repeat, grade in ((False, slide.grade), (True, slide.repeat)):
            if grade and grade.is_settled:
                values = grade.model_dump(mode="json", include={"band", "score", "faults", "comment"})
                grades.append({"slide_id": slide_id, "on_repeat": on_repeat, "at": at, **values})
        if slide.repeat:
            repeats.append(
                {"slide_id": slide_id, "returned_on": at.date(), "protocol": slide.repeat_protocol}
            )
    _insert(tx, AgreedGrade, grades)
    _insert(tx, RepeatSlide, repeats)


def _insert(tx: Session, table: Any, rows: list[dict[str, Any]]) -> None:
    if rows:
        tx.execute(insert(table.__table__), rows, execution_options={"copy": True})


def _store_calls(
    tx: Session, calls: pd.DataFrame, submission_ids: Mapping[str, int], core_ids: Mapping[str, int]
) -> int:
    """Returns their number."""

    def ids(name: str, known: Mapping[str, int]) -> np.ndarray:
        column = calls[name].cat
        return np.array([known.get(label, 0) for label in column.categories.tolist()], np.int64)[column.codes]

    columns = {
        "submission_id": ids("lab", submission_ids),
        "core_id": ids("core", core_ids),
        "raw": calls["raw"].cat.categories.to_numpy(object)[calls["raw"].cat.codes],
    }
    for field in CALL_FIELDS:
        values = calls[field.name].to_numpy()
        # Widened to a double, the table's 0.1 would be stored as 0.10000000149.
        columns[field.name] = values.astype(float).round(4) if field.is_amount else values
    key_order = np.lexsort((columns["core_id"], columns["submission_id"]))  # the quickest to index
    insert_calls(tx.connection(), {name: values[key_order] for name, values in columns.items()})
    return len(calls)


def challenge_ids(session: Session, batch: Import) -> list[int]:
    """Those with slides or reference calls that no other import holds."""
    with_slides = select(Slide.challenge_id).join(ImportedSlide)
    with_slides = with_slides.where(ImportedSlide.import_id == batch.id, ~sharing.IS_SHARED)
    references = set(sharing.own_references(session, batch))
    cores = session.execute(select(Core.id, Core.challenge_id).where(Core.reference_level.is_not(None)))
    ids = {
        *session.scalars(with_slides.distinct()),
        *(owner for core_id, owner in cores if core_id in references),
    }
    return sorted(ids, reverse=True)  # Oldest round first, as they were stored newest first.


def remove_from(tx: Session, batch: Import, challenge_id: int) -> None:
    """Whatever then holds nothing goes too: cores, the challenge, and its round."""
    challenge = tx.get(Challenge, challenge_id)
    if challenge is None:
        return
    sharing.let_go(tx, batch, Slide.challenge_id == challenge.id)  # another import may have run meanwhile
    own = exists().where(ImportedSlide.slide_id == Slide.id, ImportedSlide.import_id == batch.id)
    tx.execute(delete(Slide).where(Slide.challenge_id == challenge.id, own))
    cores = {core.id for core in challenge.cores}
    references = cores.intersection(batch.reference_core_ids)
    batch.reference_core_ids = [core_id for core_id in batch.reference_core_ids if core_id not in cores]
    no_reference = dict.fromkeys(("reference_raw", "reference_level", "reference_low", "reference_high"))
    tx.execute(update(Core).where(Core.id.in_(references)).values(no_reference))
    called = select(StoredCall.core_id).join(Submission).join(Slide).where(Slide.challenge_id == challenge.id)
    tx.execute(delete(Core).where(Core.id.in_(cores), Core.reference_level.is_(None), Core.id.not_in(called)))
    _mark_changed(tx, challenge)
    holds = exists().where(Core.challenge_id == Challenge.id) | exists().where(
        Slide.challenge_id == Challenge.id
    )
    tx.execute(delete(Challenge).where(Challenge.id == challenge.id, ~holds))
    tx.execute(delete(Round).where(Round.id == challenge.round_id, ~Round.challenges.any()))


def remove_leftovers(tx: Session, batch: Import) -> None:
    """Alerts and labs that rested on the import alone, and that nobody has worked on."""
    worked_on = Alert.events.any(WORK_OF_PEOPLE) | Alert.parts.any()
    no_results = Alert.lab_id.is_not(None) & ~exists().where(Slide.lab_id == Alert.lab_id)
    baseless = ~exists().where(AlertFlag.alert_id == Alert.id) | no_results
    tx.execute(delete(Alert).where(baseless, ~worked_on, ~Alert.rates.has()))
    in_use = [exists().where(table.lab_id == Lab.id) for table in (Slide, User, Alert, Report, TallyVersion)]
    in_use += [exists().where(table.lab_id == Lab.id) for table in (LabAddress, StandingEnrolment)]
    in_use.append(exists().where(CorrectiveAction.lab_id == Lab.id))
    unused = tx.scalars(select(Lab).where(Lab.name == "", *(~one for one in in_use)))
    created = set(batch.lab_ids)
    for lab in unused.all():
        if lab.id in created:
            tx.delete(lab)
    sharing.hand_over_labs(tx, batch)
