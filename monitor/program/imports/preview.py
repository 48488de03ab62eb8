"""What an import would add to the program, and what stands in its way."""

import datetime as dt
from dataclasses import dataclass, field
from typing import ClassVar

from pydantic import BaseModel
from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from monitor.errors import Problem, cause_lines, option_lines
from monitor.intake.import_choices import cutoffs_in_words
from monitor.intake.imports import Choices, Past, PastChallenge, PastRound
from monitor.intake.labels import LONGEST_LABEL
from monitor.intake.layouts.views import SheetView
from monitor.intake.names import name_key
from monitor.intake.panel import GradedOn
from monitor.program.accounts import leading_zeros
from monitor.program.accounts.labs import code_problem
from monitor.program.core import dates
from monitor.program.imports import rulings
from monitor.program.publishing.publications import changed_since_published
from monitor.program.tables.imports import ImportedSlide
from monitor.program.tables.people import Lab
from monitor.program.tables.publications import Publication
from monitor.program.tables.rounds import Challenge, ProgramMarker, Round, Slide
from monitor.sheets.sheet import listed
from monitor.wording import counted, the_round

SCORING = {"scale", "grades", "cutoffs"}
EVIDENCE = {
    GradedOn.CALLS: "calls alone",
    GradedOn.PANEL: "a panel's grades alone",
    GradedOn.BOTH: "calls and a panel's grades",
}


class ChallengePreview(BaseModel):
    round: str
    date: dt.date | None
    marker: str
    cutoffs: str
    cores: int
    has_reference: bool
    labs: int
    known_labs: int  # whose results are stored already
    new_calls: int
    new_references: int
    verdicts: int
    has_reference_labs: bool = False  # that give the consensus
    takes_calls: bool = True
    scheme: str = ""  # its method, if a panel graded
    new_grades: int = 0

    def cells(self) -> dict[str, str]:
        """By heading. Those of calls or of a panel are left out where there are none."""
        known = f" ({self.known_labs:,} imported before)" if self.known_labs else ""
        cells = {
            "Round": self.round,
            "Date": str(self.date or "none"),
            "Marker": self.marker,
            "Labs": f"{self.labs:,}{known}",
            "Verdicts": f"{self.verdicts:,}",
        }
        if self.takes_calls:
            cells["Positive from"] = self.cutoffs or "as called"
            cells["Cores"] = f"{self.cores:,}"
            voters = "reference labs" if self.has_reference_labs else "consensus"
            cells["Reference"] = "given" if self.has_reference else voters
            cells["New calls"] = f"{self.new_calls:,}"
        if self.scheme:
            cells["Panel's scheme"] = self.scheme
            cells["New grades"] = f"{self.new_grades:,}"
        return cells


class RoundFound(BaseModel):
    """As the files name it."""

    name: str
    date: dt.date | None
    cutoffs: dict[str, str]  # by marker


class Preview(BaseModel):
    COLUMNS: ClassVar = (
        "Round",
        "Date",
        "Marker",
        "Positive from",
        "Cores",
        "Reference",
        "Labs",
        "Verdicts",
        "New calls",
        "Panel's scheme",
        "New grades",
    )

    challenges: list[ChallengePreview]
    found: list[RoundFound]
    new_labs: list[str]
    new_markers: list[str]
    notes: list[str]
    file_notes: list[str]
    problems: list[str]  # a line for each cause
    sheets: list[SheetView] = []
    options: list[str] = []  # that settle them on the command line

    @property
    def new_calls(self) -> int:
        return sum(one.new_calls for one in self.challenges)

    def amounts(self, adjective: str = "", calls: int | None = None) -> str:
        """As in "1,200 calls and 30 grades". `calls` replaces the number that was foreseen."""
        parts = []
        if not self.challenges or any(one.takes_calls for one in self.challenges):
            parts.append(counted(self.new_calls if calls is None else calls, f"{adjective}call"))
        if any(one.scheme for one in self.challenges):
            parts.append(counted(sum(one.new_grades for one in self.challenges), f"{adjective}grade"))
        return " and ".join(parts)

    def table(self) -> tuple[list[str], list[list[str]]]:
        """Its headings, and a row for each round and marker."""
        rows = [one.cells() for one in self.challenges]
        headings = [heading for heading in self.COLUMNS if any(heading in row for row in rows)]
        return headings, [[row.get(heading, "") for heading in headings] for row in rows]

    @property
    def new_rounds(self) -> list[str]:
        """The rounds that gain anything."""
        gaining = (one.round for one in self.challenges if one.labs > one.known_labs or one.new_references)
        return list(dict.fromkeys(gaining))

    @property
    def markers(self) -> list[str]:
        return list(dict.fromkeys(marker for found in self.found for marker in found.cutoffs))

    def summary(self) -> list[str]:
        lines = [f"{self.amounts('new ')} in {counted(len(self.new_rounds), 'round')}."]
        for noun, names in (("new lab", self.new_labs), ("new marker", self.new_markers)):
            if names:
                lines.append(f"{counted(len(names), noun)}: {listed(names, 100)}.")
        return lines


@dataclass
class Difference:
    """What a challenge in the files has that the stored one, if any, lacks."""

    stored: Challenge | None
    labs: list[str]
    references: list[str]  # cores
    problems: list[str] = field(default_factory=list)


def preview(session: Session, past: Past, choices: Choices) -> Preview:
    problems = list(past.problems)
    challenges = []
    for round_ in past.rounds.values():
        stored = stored_round(session, round_)
        problems += [Problem(message, the_round(round_.name)) for message in round_problems(stored, round_)]
        for challenge in round_.challenges.values():
            difference = compare(session, stored if stored and stored.imported else None, challenge)
            where = f"{the_round(round_.name)}, {challenge.marker.name}"
            problems += [Problem(message, where) for message in difference.problems]
            challenges.append(_describe(round_, stored, challenge, difference))
    codes = set(session.scalars(select(Lab.code)))
    new_labs = [lab for lab in past.labs if lab not in codes]
    problems += _lab_problems(new_labs, codes, choices)
    markers = set(session.scalars(select(ProgramMarker.name)))
    return Preview(
        challenges=challenges,
        found=[
            RoundFound(
                name=name,
                date=past.dates.get(name),
                cutoffs={marker: cutoffs_in_words(definition) for marker, definition in found.items()},
            )
            for name, found in past.found.items()
        ],
        new_labs=new_labs,
        new_markers=sorted({one.marker for one in challenges} - markers),
        notes=past.notes + _undated_note(challenges),
        file_notes=past.file_notes,
        problems=cause_lines(problems),
        options=option_lines(problems),
        sheets=past.sheets,
    )


def stored_round(session: Session, round_: PastRound) -> Round | None:
    """Names that a file cannot tell apart are one round. Of two such rounds, it is the one so spelt."""
    ids = dict(session.execute(select(Round.name, Round.id)).all())
    by_key = {name_key(name): round_id for name, round_id in ids.items()}
    found = ids.get(round_.name) or by_key.get(name_key(round_.name))
    return session.get(Round, found) if found else None


def round_problems(stored: Round | None, round_: PastRound) -> list[str]:
    if not 0 < len(round_.name) <= LONGEST_LABEL:
        return [f"A round's name needs from 1 to {LONGEST_LABEL} characters."]
    if stored and not stored.imported:
        return ["The program already runs a round of this name. Give the old one another name."]
    if stored and round_.date and round_.date != stored.held_on:
        before = f"the date {stored.held_on}" if stored.held_on else "no date"
        return [f"It was imported before with {before}. Undo that import to change it."]
    if stored and rulings.other_thresholds(stored, round_):
        return ["It was imported before with other thresholds. Undo that import to change them."]
    if round_.date and dates.is_future(round_.date):
        return [f"Its date, {round_.date}, is in the future. Correct it."]
    return []


def compare(session: Session, round_: Round | None, challenge: PastChallenge) -> Difference:
    challenges = round_.challenges if round_ else []
    stored = next((one for one in challenges if one.marker.name == challenge.marker.name), None)
    difference = _difference(session, stored, challenge)
    amended = round_ and session.scalar(select(exists().where(Publication.round_id == round_.id)))
    if difference.labs or difference.references:
        if amended:
            difference.problems.append("Amended reports have been issued for it, so nothing can be added.")
        elif stored and changed_since_published(session, stored):
            difference.problems.append(
                "Staff have changed it since it was imported, so nothing can be added."
            )
    return difference


def _difference(session: Session, stored: Challenge | None, challenge: PastChallenge) -> Difference:
    if stored is None:
        return Difference(None, list(challenge.slides), list(challenge.reference))
    if message := _other_grading(stored, challenge):
        return Difference(stored, [], [], [message])
    definition = stored.definition
    # The words and the table of differences may have been edited since, and change no stored call.
    is_rescored = definition.model_dump(include=SCORING) != challenge.marker.model_dump(include=SCORING)
    if is_rescored and stored.takes_calls:
        message = (
            f"It was imported before with the cut-off {cutoffs_in_words(definition) or 'unset'}. "
            "Give it the same one, or undo that import."
        )
        return Difference(stored, [], [], [message])
    if rulings.other_rulings(session, stored, challenge):
        message = (
            "It was imported before with other rulings or reference labs. Undo that import to change them."
        )
        return Difference(stored, [], [], [message])
    query = (
        select(Lab.code, ImportedSlide.digest, Slide.issued_verdict)
        .join_from(Slide, Lab)
        .outerjoin(ImportedSlide)
    )
    slides = {code: rest for code, *rest in session.execute(query.where(Slide.challenge_id == stored.id))}
    levels = {core.label: core.reference_level for core in stored.cores}
    changed = [
        lab
        for lab, slide in challenge.slides.items()
        if lab in slides and slides[lab] != [slide.digest, slide.verdict or slides[lab][1]]
    ]
    recalled = [
        core for core, (_, level) in challenge.reference.items() if levels.get(core) not in (None, level)
    ]
    problems = [
        f"An earlier import gave other {what} {listed(names)}. Undo that import to replace them."
        for what, names in (
            ("results or verdicts for labs", changed),
            ("reference calls for cores", recalled),
        )
        if names
    ]
    new_references = [core for core in challenge.reference if levels.get(core) is None]
    return Difference(
        stored, [lab for lab in challenge.slides if lab not in slides], new_references, problems
    )


def _other_grading(stored: Challenge, challenge: PastChallenge) -> str | None:
    """Labs have seen verdicts that rest on what was imported."""
    if stored.graded_on != challenge.graded_on:
        return (
            f"It was imported before with {EVIDENCE[stored.graded_on]}, and these files have "
            f"{EVIDENCE[challenge.graded_on]}. Import a round's calls and grades together, "
            "after undoing an import that lacks either."
        )
    if stored.scheme != challenge.scheme:
        return "It was imported before with another marking scheme. Choose the same one, or undo that import."
    return None


def _describe(
    round_: PastRound, stored: Round | None, challenge: PastChallenge, difference: Difference
) -> ChallengePreview:
    reference_labs = challenge.decided and challenge.decided.rulings.reference_labs
    by_participants = (round_.thresholds or {}).get("reference") == "participants"
    return ChallengePreview(
        round=round_.name,
        date=round_.date or (stored.held_on if stored and stored.imported else None),
        marker=challenge.marker.name,
        cutoffs=cutoffs_in_words(challenge.marker),
        cores=len(challenge.cases),
        has_reference=bool(challenge.reference),
        has_reference_labs=bool(reference_labs) and not by_participants,
        labs=len(challenge.slides),
        known_labs=len(challenge.slides) - len(difference.labs),
        new_calls=sum(challenge.slides[lab].calls for lab in difference.labs),
        new_references=len(difference.references),
        verdicts=sum(slide.verdict is not None for slide in challenge.slides.values()),
        takes_calls=challenge.takes_calls,
        scheme=challenge.scheme.method if challenge.scheme else "",
        new_grades=sum(challenge.slides[lab].has_grade for lab in difference.labs),
    )


def _lab_problems(new_labs: list[str], codes: set[str], choices: Choices) -> list[Problem]:
    twins = leading_zeros.twins(new_labs, codes)
    problems = []
    for lab in new_labs:
        if lab in twins and lab not in choices.lab_codes.values():
            remedy = f"Rename it: {lab}={twins[lab]} if it is, or {lab}={lab} if it is not."
            problems.append(Problem(f"{leading_zeros.question(lab, twins[lab])} {remedy}"))
        elif message := code_problem(lab):
            problems.append(Problem(message, f"lab {lab}"))
    return problems


def _undated_note(challenges: list[ChallengePreview]) -> list[str]:
    undated = list(dict.fromkeys(one.round for one in challenges if one.date is None))
    note = f"Rounds without a date come before all others, in the order of their names: {listed(undated)}."
    return [note] if undated else []
