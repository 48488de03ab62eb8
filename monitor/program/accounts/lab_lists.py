"""Add many labs, and invite their people, from one table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sqlalchemy import select
from sqlalchemy.orm import Session

from monitor.errors import InputError, Problem
from monitor.intake.names import name_key
from monitor.program.accounts import credentials, labs, leading_zeros, people
from monitor.program.core.access import Actor, require_manager
from monitor.program.tables.people import Lab, Role, User
from monitor.sheets.sheet import clean
from monitor.sheets.source import UPLOAD_LIMITS, Source
from monitor.sheets.table import read_table

LIMITS = replace(UPLOAD_LIMITS, rows=3000)
LONGEST_NAME = 200
ZEROS_DIFFER = "Codes such as 7 and 007 are different labs"
CODE = {"code": ("lab code", "laboratory code", "lab id", "lab no", "lab number", "participant code", "lab")}
DETAILS = {
    "name": ("lab name", "laboratory name", "laboratory", "hospital", "institution"),
    "email": ("email address", "contact email", "mail"),
    "person": ("contact", "contact name", "contact person"),
}


@dataclass(frozen=True)
class ListedLab:
    where: str
    code: str
    name: str
    email: str
    person: str


@dataclass(frozen=True)
class ListOutcome:
    added: int
    named: int  # that were known only by their codes
    invitations: list[people.Invitation]


def read(source: Source) -> list[ListedLab]:
    table = read_table(source, CODE, DETAILS, sheet_option=None, limits=LIMITS)
    details = [table.text(name, blank_ok=True) if name in table else [""] * len(table) for name in DETAILS]
    rows = enumerate(zip(table.text("code"), *details, strict=True))
    return [ListedLab(table.where(row, "code").rpartition(", column ")[0], *cells) for row, cells in rows]


def add(tx: Session, actor: Actor, lines: Sequence[ListedLab], *, zeros_differ: bool = False) -> ListOutcome:
    """All the lines or none. What is there already is passed over, so a list can be sent again.

    With `zeros_differ`, staff have said that 7 and 007 are two labs.
    """
    require_manager(actor)
    known = labs.by_key(tx)
    before = len(known)
    nameless = [lab for lab in known.values() if not lab.name]
    new_codes = [line.code for line in lines if name_key(line.code) not in known]
    twins = {} if zeros_differ else leading_zeros.twins(new_codes, [lab.code for lab in known.values()])
    invitations = []
    problems = []
    for line in lines:
        try:
            if twin := twins.get(line.code):
                remedy = f"Write {twin} if it is. If it is not, tick “{ZEROS_DIFFER}”."
                raise InputError(f"{leading_zeros.question(line.code, twin)} {remedy}")
            if max(len(line.name), len(line.person)) > LONGEST_NAME:
                raise InputError(f"A name can have at most {LONGEST_NAME} characters.")
            invitations += _invite(tx, actor, line, _lab(tx, actor, line, known))
        except InputError as error:
            problems += [Problem(one.message, line.where) for one in error.problems]
    if problems:
        raise InputError(*problems)
    named = [lab for lab in nameless if lab.name]
    return ListOutcome(len(known) - before, len(named), invitations)


def _lab(tx: Session, actor: Actor, line: ListedLab, known: dict[str, Lab]) -> Lab:
    lab = known.get(name_key(line.code))
    if lab is None:
        return labs.add(tx, actor, line.code, line.name, known)
    if line.name and not lab.name:  # an import knows labs only by their codes
        return labs.change(tx, actor, lab.id, lab.code, line.name, active=lab.active)
    if line.name and line.name.casefold() != clean(lab.name).casefold():
        raise InputError(f"The code {lab.code} belongs to {lab.name}. Give {line.name} another.")
    return lab


def _invite(tx: Session, actor: Actor, line: ListedLab, lab: Lab) -> list[people.Invitation]:
    if not line.email:
        if line.person:
            raise InputError(f"Give an email address for {line.person}, or leave the person out.")
        return []
    email = credentials.email_address(line.email)
    if tx.scalar(select(User.id).filter_by(email=email, lab_id=lab.id)):
        return []
    return [people.invite(tx, actor, people.Person(email, line.person or email, Role.LAB, lab.id))]
