"""Scanners, as staff name them. Slides are compared only within one, so a name has one spelling."""

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from monitor.errors import InputError
from monitor.intake.letters import letters
from monitor.program.core.access import Actor, require_impartial
from monitor.program.core.database import take_turn
from monitor.program.tables.scan_uploads import ScanUpload
from monitor.program.tables.scans import Scan
from monitor.sheets.sheet import clean

LONGEST_NAME = 100


def in_use(session: Session, actor: Actor) -> list[str]:
    """The one that was used last comes first."""
    require_impartial(actor)
    return _names(session)


def spelling(tx: Session, typed: str) -> str:
    """The name already in use, if this differs from it only in capitals, spaces or punctuation."""
    name = checked(typed)
    take_turn(tx, "scanner names")
    return next((known for known in _names(tx) if are_same(known, name)), name)


def are_same(one: str, other: str) -> bool:
    return letters(one) == letters(other)


def checked(typed: str) -> str:
    name = clean(typed)
    if not letters(name) or len(name) > LONGEST_NAME:
        raise InputError(f"Name the scanner or camera, in up to {LONGEST_NAME} characters.")
    return name


def _names(session: Session) -> list[str]:
    waiting = select(ScanUpload.scanner).filter_by(refusal=None).order_by(ScanUpload.id.desc())
    kept = select(Scan.scanner).group_by(Scan.scanner).order_by(func.max(Scan.id).desc())
    return list(dict.fromkeys([*session.scalars(waiting), *session.scalars(kept)]))
