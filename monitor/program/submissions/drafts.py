"""What people have typed for a slide and not yet sent. Two people's typing merges by core and field."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from monitor.errors import Conflict, InputError
from monitor.intake.protocol_values import as_shown
from monitor.intake.protocols import Protocol
from monitor.program.core.access import Actor
from monitor.program.core.database import fetch, upsert
from monitor.program.rounds.counting import current_submission, raw_calls
from monitor.program.tables.base import now
from monitor.program.tables.rounds import Slide
from monitor.program.tables.submissions import THE_LAB, Draft, Source

LONGEST_ENTRY = 200

Entries = Mapping[str, str]  # core label, or a protocol's field -> text


class Owner(NamedTuple):
    """Whose results and draft: the lab's, or one assessor's."""

    source: Source
    reader_id: int

    @classmethod
    def of(cls, actor: Actor, source: Source) -> "Owner":
        return LAB if source == Source.OWN else cls(source, actor.id or THE_LAB)


LAB = Owner(Source.OWN, THE_LAB)


@dataclass(frozen=True)
class Merged:
    entries: dict[str, str]
    arrived: list[str]  # cores that someone else changed
    replaced: dict[str, str]  # cores that both changed, with the other's text, which gave way


def merge(seen: Entries, typed: Entries, saved: Entries) -> Merged:
    """`seen` is what was saved when the person last looked."""
    merged = Merged({}, [], {})
    for core, text in typed.items():
        before = seen.get(core, "")
        theirs = saved.get(core, "")
        if text == before:  # this person left it alone
            merged.entries[core] = theirs
            if theirs != before:
                merged.arrived.append(core)
        else:
            merged.entries[core] = text
            if theirs not in (before, text):
                merged.replaced[core] = theirs
    return merged


def draft_of(session: Session, slide: Slide, owner: Owner) -> Draft | None:
    return session.get(Draft, (slide.id, *owner))


def unsent(session: Session, lab_id: int | None) -> set[int]:
    """The ids of this lab's slides for which it has a draft."""
    query = select(Draft.slide_id).join(Slide).where(Slide.lab_id == lab_id, Draft.source == Source.OWN)
    return set(session.scalars(query))


def saved_entries(session: Session, slide: Slide, owner: Owner) -> Entries:
    """The draft, or else the results that count."""
    draft = draft_of(session, slide, owner)
    return draft.entries if draft else _sent_entries(session, slide, owner)


def save(tx: Session, slide: Slide, owner: Owner, typed: Entries, seen: Entries | None) -> Merged:
    """For the use cases, which know who may enter results for the slide."""
    _check_lengths(typed)
    fetch(tx, Slide, slide.id, lock=True)
    draft = draft_of(tx, slide, owner)
    sent = _sent_entries(tx, slide, owner)
    saved = draft.entries if draft else sent
    merged = merge(saved if seen is None else seen, typed, saved)
    if _filled(merged.entries) == sent and not (draft and draft.protocol):
        _delete(tx, slide, owner)
    elif _filled(merged.entries) != _filled(saved):
        _write(tx, slide, owner, entries=merged.entries)
    return merged


def saved_protocol(draft: Draft | None, carried: Protocol) -> dict[str, str]:
    """Every field: the draft's, or else what is carried forward."""
    return as_shown({**carried, **(draft.protocol if draft else {})})


def merge_protocol(seen: Protocol, typed: Protocol, saved: Protocol) -> Merged:
    """Writing a value another way is no change."""
    return merge(as_shown(seen), as_shown(typed), as_shown(saved))


def save_protocol(tx: Session, slide: Slide, carried: Protocol, typed: Protocol, seen: Protocol) -> Merged:
    """As `save`, for a slide that the caller has locked. Only a lab gives a protocol."""
    _check_lengths(typed)
    draft = draft_of(tx, slide, LAB)
    merged = merge_protocol(seen, typed, saved_protocol(draft, carried))
    changed = dict(merged.entries.items() - as_shown(carried).items())
    sent = _sent_entries(tx, slide, LAB)
    entries = draft.entries if draft else sent
    if not changed and _filled(entries) == sent:
        _delete(tx, slide, LAB)
    elif draft is None or changed != draft.protocol:
        _write(tx, slide, LAB, entries=entries, protocol=changed)
    return merged


def discard(tx: Session, slide: Slide, owner: Owner, seen: Entries, seen_protocol: Protocol) -> None:
    fetch(tx, Slide, slide.id, lock=True)
    draft = draft_of(tx, slide, owner)
    if draft is None:
        return
    if _filled(draft.entries) != _filled(seen) or draft.protocol.items() - as_shown(seen_protocol).items():
        raise Conflict("Someone has added to this draft. It is shown below. Discard it again if you mean to.")
    _delete(tx, slide, owner)


def _check_lengths(typed: Entries) -> None:
    if any(len(text) > LONGEST_ENTRY for text in typed.values()):
        raise InputError(f"An entry can be {LONGEST_ENTRY} characters long at most.")


def _write(tx: Session, slide: Slide, owner: Owner, **parts: Entries) -> None:
    values = {**parts, "saved_at": now()}
    row = upsert(tx, Draft).values(slide_id=slide.id, **owner._asdict(), **values)
    tx.execute(row.on_conflict_do_update(index_elements=["slide_id", *Owner._fields], set_=values))


def _delete(tx: Session, slide: Slide, owner: Owner) -> None:
    tx.execute(delete(Draft).filter_by(slide_id=slide.id, **owner._asdict()))


def _sent_entries(session: Session, slide: Slide, owner: Owner) -> dict[str, str]:
    sent = current_submission(session, slide.id, *owner)
    return _filled(raw_calls(session, sent)) if sent else {}


def _filled(entries: Entries) -> dict[str, str]:
    return {core: text for core, text in entries.items() if text}
