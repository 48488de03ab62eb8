"""Ask for a round to be published or amended. A worker then builds it: see `build`."""

import hashlib
from collections import Counter

from sqlalchemy import select
from sqlalchemy.orm import Session

from monitor.analysis.analyze import round_digest
from monitor.analysis.challenge import ChallengeCalls
from monitor.analysis.grading.verdicts import challenge_verdicts
from monitor.errors import Conflict, InputError
from monitor.program.core import analyses, audit_trail, work
from monitor.program.core.access import Actor, require_impartial
from monitor.program.core.database import fetch
from monitor.program.publishing import changed_inputs, commentary, panel_progress, picture_plan
from monitor.program.publishing.picture_plan import PicturePlan
from monitor.program.rounds import extensions, frozen_calls, slides, splits
from monitor.program.rounds.challenges import load_calls
from monitor.program.rounds.counting import round_order
from monitor.program.rounds.notices import local_time
from monitor.program.tables.analyses import Scope
from monitor.program.tables.base import now
from monitor.program.tables.imports import Import, ImportState
from monitor.program.tables.people import Lab
from monitor.program.tables.publications import (
    Appeal,
    AppealState,
    FrozenCalls,
    Publication,
    PublishedChallenge,
)
from monitor.program.tables.rounds import Challenge, Round, RoundState, Slide
from monitor.reports.publication.facts import NO_VERDICT, Commentary, Move
from monitor.wording import round_title

PUBLISH = "publish"
UNFINISHED = {ImportState.IMPORTING: "has not finished", ImportState.UNDOING: "is being undone"}


def request_publication(
    tx: Session, actor: Actor, round_id: int, reason: str = "", previewed: str = ""
) -> Publication:
    """Publish a closed round, or amend a published one. New words or pictures need a draft's `previewed`."""
    require_impartial(actor)
    round_ = fetch(tx, Round, round_id, lock=True)
    if found := obstacles(tx, round_):
        raise Conflict(" ".join(found))
    if not is_analysed(tx, round_):
        raise Conflict("The analysis is catching up with a change. Try again in a moment.")
    if refusal := why_preview(tx, round_, previewed):
        raise Conflict(refusal)
    if round_.state != RoundState.PUBLISHED:
        return authorise(tx, actor, round_, "")
    if not reason.strip():
        raise InputError("This round is published. To amend it, say why.")
    return authorise(tx, actor, round_, reason.strip())


def authorise(
    tx: Session, actor: Actor, round_: Round, reason: str, *, on_appeal: bool = False
) -> Publication:
    """The caller holds the round's lock. A request that is still waiting is taken over, not doubled."""
    slides.mark_absent(tx, actor, round_.id)
    words = signed_digest(tx, round_)
    publication = waiting(tx, round_.id)
    if publication is None:
        number = len(issued(tx, round_.id)) + 1
        publication = Publication(round=round_, number=number, reason="", on_appeal=on_appeal)
    if reason not in publication.reason:
        publication.reason = f"{publication.reason} {reason}".strip()
    publication.on_appeal &= on_appeal
    publication.authoriser_id = actor.id
    publication.authoriser = actor.name
    publication.authorised_at = now()
    publication.signed_words = words
    publication.build = publication.halted = None
    tx.add(publication)
    tx.flush()
    action = "authorised amendment" if reason else "authorised publication"
    after = {"publication": publication.code, "reason": reason or None}
    audit_trail.record(tx, actor, action, round_title(round_.name), after=after, round_id=round_.id)
    work.request(tx, PUBLISH, publication.id)
    return publication


def signed_digest(session: Session, round_: Round, pictures: PicturePlan | None = None) -> str:
    """Of what is signed just as it was shown: the commentary, the panel's comments and the pictures."""
    words = commentary.words_digest(session, round_)
    pictures = pictures or picture_plan.plan(session, round_)
    if not pictures.digest:  # as in a request that an earlier release left waiting
        return words
    return hashlib.sha256(f"{words} {pictures.digest}".encode()).hexdigest()[:32]


def why_preview(
    session: Session, round_: Round, previewed: str, pictures: PicturePlan | None = None
) -> str | None:
    """Why someone who saw the draft that gave `previewed`, or saw none, has to read one before signing."""
    if previewed and previewed != signed_digest(session, round_, pictures):
        return (
            "The commentary, a picture or a comment of the panel has changed since your preview. "
            "Preview it again."
        )
    if not previewed and has_new_commentary(session, round_):
        return "The reports have new commentary. Preview them before you authorise them."
    if not previewed and (pictures or picture_plan.plan(session, round_)).has_new:
        return "The reports have new pictures. Preview them before you authorise them."
    return None


def has_new_commentary(session: Session, round_: Round) -> bool:
    """Whether it differs from what the reports in force hold, if there are any."""
    reports = issued(session, round_.id)
    facts = reports[0].facts if reports else None
    return commentary.as_labs_read(session, round_) != (facts.commentary if facts else Commentary())


def issued(session: Session, round_id: int) -> list[Publication]:
    """Newest first."""
    query = select(Publication).where(Publication.round_id == round_id, Publication.published_at.is_not(None))
    return list(session.scalars(query.order_by(Publication.number.desc())))


def waiting(session: Session, round_id: int) -> Publication | None:
    return session.scalar(select(Publication).filter_by(round_id=round_id, published_at=None))


def obstacles(session: Session, round_: Round) -> list[str]:
    if round_.state in (RoundState.DRAFT, RoundState.OPEN):
        return ["A round can be published only after it has closed."]
    if round_.state == RoundState.CANCELLED:
        return ["This round was cancelled."]
    awaited = [
        f"{_more_time(one.slide, 'submit')} Wait, or end its extension under Labs and slides."
        for one in extensions.running(session, round_)
        if not one.has_results
    ]
    unruled = [
        f"The labs fall into two camps on {challenge.marker.name}, and nothing says which is right. "
        "Rule on the split first."
        for challenge in splits.awaiting(session, round_)
    ]
    unsettled = [one.words for one in panel_progress.unsettled(session, round_)]
    return awaited + unruled + unsettled + _unfinished_imports(session)


def _unfinished_imports(session: Session) -> list[str]:
    """Each round is stored or removed by itself, so one that runs, fails or was stopped leaves only some."""
    unfinished = select(Import).where(Import.state.in_(UNFINISHED)).order_by(Import.id)
    return [
        f"Import {one.id} {UNFINISHED[one.state]}, so reports would show only part of each lab's history. "
        "Wait for it or, if it has stopped, see its page under Import past rounds."
        for one in session.scalars(unfinished)
    ]


def _more_time(slide: Slide, purpose: str) -> str:
    until = local_time(slide.extension, slide.challenge.round.time_zone)
    return f"Lab {slide.lab.code} has until {until} to {purpose} its {slide.challenge.marker.name} results."


def is_analysed(session: Session, round_: Round) -> bool:
    """Whether staff's analyses show this round as it stands."""
    return all(_is_challenge_analysed(session, challenge) for challenge in round_.challenges)


def _is_challenge_analysed(session: Session, challenge: Challenge) -> bool:
    row = analyses.newest(session, challenge.marker_id, Scope.PROVISIONAL)
    if row is None:
        return False
    if row.revision >= challenge.marker.revision:
        return True
    # While labs send results for another round, the analysis may never reach the marker's revision.
    others = [load_calls(session, one) for one in challenge.round.challenges if one is not challenge]
    return round_digest(load_calls(session, challenge), others) in analyses.round_digests(row)


def warnings(session: Session, round_: Round, pictures: PicturePlan | None = None) -> list[str]:
    """What staff should weigh before they publish. None of it stops them."""
    found = [note for challenge in round_.challenges for note in _analysis_warnings(session, challenge)]
    found += [
        f"{challenge.marker.name}: the camps have changed since the ruling on the split. Check that it holds."
        for challenge in round_.challenges
        if splits.is_outdated(session, challenge)
    ]
    found += [
        f"{_more_time(one.slide, 'correct')} Publishing ends that."
        for one in extensions.running(session, round_)
        if one.has_results
    ]
    found += panel_progress.warnings(session, round_)
    found += (pictures or picture_plan.plan(session, round_)).warnings
    unreplaced = (
        Challenge.round_id == round_.id,
        Slide.replacement_request.is_not(None),
        Slide.excused.is_(None),
    )
    query = select(Lab.code).join_from(Slide, Lab).join(Challenge).where(*unreplaced)
    if codes := session.scalars(query.distinct().order_by(Lab.code)).all():
        found.append(f"These labs asked for a replacement slide and were sent none: {', '.join(codes)}.")
    unpublished = session.scalars(select(Round).where(Round.state.in_([RoundState.OPEN, RoundState.CLOSED])))
    return found + [
        f"{round_title(other.name)} is earlier and unpublished, "
        "so these reports leave it out of each lab's history."
        for other in unpublished
        if round_order(other) < round_order(round_)
    ]


def tallies(session: Session, round_: Round) -> dict[str, Counter[str]]:
    """By marker name, how many labs would get each verdict."""
    return {
        one.marker.name: Counter(verdicts(load_calls(session, one)).values()) for one in round_.challenges
    }


def amendment_due(session: Session, round_: Round, pictures: PicturePlan | None = None) -> bool:
    """Whether results, commentary or pictures differ from what labs were given, or one was promised."""
    has_changed = any(changed_since_published(session, challenge) for challenge in round_.challenges)
    if round_.state == RoundState.PUBLISHED and not has_changed:
        pictures = pictures or picture_plan.plan(session, round_)
        has_changed = has_new_commentary(session, round_) or pictures.has_changed
    return has_changed or _is_promised(session, round_)


def _is_promised(session: Session, round_: Round) -> bool:
    """An upheld appeal promises an amendment, even if its verdict is lifted before that is out."""
    reports = issued(session, round_.id)
    if not reports:
        return False
    upheld = select(Appeal.id).filter_by(publication_id=reports[0].id, state=AppealState.UPHELD)
    return session.scalar(upheld.limit(1)) is not None


def changed_since_published(session: Session, challenge: Challenge) -> bool:
    published = session.get(PublishedChallenge, challenge.id)
    if published is None or published.stamp == challenge.stamp:
        return False
    frozen = session.get_one(FrozenCalls, published.digest)
    return changed_inputs.would_change(frozen, load_calls(session, challenge))


def moves(session: Session, round_: Round) -> list[Move]:
    """The verdicts that an amendment would move."""
    found = []
    for challenge in round_.challenges:
        if changed_since_published(session, challenge):
            digest = session.get_one(PublishedChallenge, challenge.id).digest
            before = verdicts(frozen_calls.load(session, [digest])[digest])
            after = verdicts(load_calls(session, challenge))
            pairs = {lab: (before.get(lab, NO_VERDICT), after.get(lab, NO_VERDICT)) for lab in before | after}
            found += [
                Move(marker=challenge.marker.name, lab=lab, before=old, after=new)
                for lab, (old, new) in pairs.items()
                if old != new
            ]
    return found


def verdicts(calls: ChallengeCalls) -> dict[str, str]:
    """By lab code."""
    if calls.thresholds.educational:
        return {}
    table = challenge_verdicts(calls)
    return dict(zip(table["lab"].tolist(), table["verdict"].tolist(), strict=True))


def upheld_slides(session: Session, round_id: int) -> set[int]:
    """Those whose verdict was set by the decision on an appeal."""
    query = select(Appeal.slide_id).join(Publication).where(Publication.round_id == round_id)
    upheld = query.where(Appeal.state == AppealState.UPHELD, Appeal.corrected_verdict.is_not(None))
    return set(session.scalars(upheld))


def _analysis_warnings(session: Session, challenge: Challenge) -> list[str]:
    analysis = analyses.current(session, challenge.marker_id, Scope.PROVISIONAL)
    if analysis is None:
        return []
    rows = analysis.rounds[analysis.rounds["round"] == challenge.round.name]
    notes = [note for text in rows["warnings"] for note in text.splitlines()]
    if len(rows) and challenge.takes_calls and not rows["labs"].any():
        notes.append("No lab sent results.")
    return [f"{challenge.marker.name}: {note}" for note in dict.fromkeys(notes)]
