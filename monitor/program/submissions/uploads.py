"""A file of one lab's results, opened with what the program knows and what the lab chose before."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from sqlalchemy.orm import Session

from monitor.intake.submission import SubmissionFile
from monitor.program.core.access import Actor
from monitor.program.core.database import fetch
from monitor.program.rounds import defaults, entry, rounds
from monitor.program.tables.people import Lab
from monitor.program.tables.rounds import Challenge
from monitor.sheets.source import Source

TABLES_REMEMBERED = 20


def open_file(
    session: Session,
    actor: Actor,
    challenges: Sequence[Challenge],
    sender: Lab | str,
    source: Source,
    chosen: Mapping[str, Sequence[str]] | None = None,
) -> SubmissionFile:
    """`sender` is a lab, or the code of a blind read or of the reference. `chosen` is as `Known.tables`."""
    lab = sender if isinstance(sender, Lab) else Lab(code=sender, name="", column_choices={})
    expected = entry.expected(challenges, lab.code)
    others = [name for name in rounds.visible_names(session, actor) if name != expected.round]
    markers = [marker.name for marker in defaults.markers(session)]
    expected = replace(expected, other_rounds=others, lab_name=lab.name, other_markers=markers)
    return SubmissionFile(source, expected, {**lab.column_choices, **(chosen or {})})


def remember_columns(tx: Session, lab_id: int, file: SubmissionFile) -> None:
    """For a caller that may enter this lab's results."""
    lab = fetch(tx, Lab, lab_id, lock=True)
    choices = file.lasting_choices()
    earlier = [table for table in lab.column_choices.items() if table[0] not in choices]
    lab.column_choices = dict([*earlier, *choices.items()][-TABLES_REMEMBERED:])
