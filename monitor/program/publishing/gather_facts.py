"""Gather what a round's reports print beside its challenges."""

import re
from collections.abc import Callable, Sequence
from functools import partial

from natsort import natsorted
from sqlalchemy import select
from sqlalchemy.orm import Session

from monitor.program.publishing import publications
from monitor.program.rounds import slides
from monitor.program.rounds.counting import (
    current_submissions,
    standing_answers,
    standing_rulings,
    standing_split_ruling,
)
from monitor.program.rounds.notices import local_time
from monitor.program.tables.people import Lab
from monitor.program.tables.publications import Publication
from monitor.program.tables.rounds import Challenge, Program, Round, Slide
from monitor.program.tables.submissions import Source, Submission
from monitor.reports.publication.facts import Amendment, CoreAnswerFacts, Facts, MarkerFacts

WITHHELD = "[withheld]"
ORDINARY = re.compile(r".{0,2}|[1-9]\d\d")  # an id that could as well be a count or a word


def gather(session: Session, publication: Publication) -> Facts:
    round_ = publication.round
    enrolled = slides.of_round(session, round_.id)
    withhold = _withholder(session, round_)
    amendment = None
    if publication.reason:
        earlier = publications.issued(session, round_.id)
        amendment = Amendment(
            replaces=earlier[0].code if earlier else None,
            reason=withhold(publication.reason),
            moves=publications.moves(session, round_),
        )
    return Facts(
        code=publication.code,
        program=session.get_one(Program, 1).name,
        round=round_.name,
        authoriser=publication.authoriser,
        authorised_at=local_time(publication.authorised_at, round_.time_zone),
        labs=dict(natsorted({(slide.lab.code, slide.lab.name) for slide in enrolled})),
        markers={one.marker.name: _marker(session, one, enrolled, withhold) for one in round_.challenges},
        amendment=amendment,
    )


def _marker(
    session: Session, challenge: Challenge, enrolled: Sequence[Slide], withhold: Callable[[str], str]
) -> MarkerFacts:
    own = {slide.lab.code: slide for slide in enrolled if slide.challenge_id == challenge.id}
    sent = current_submissions(session, Slide.challenge_id == challenge.id)
    versions = select(Submission.slide_id).join(Slide).where(Slide.challenge_id == challenge.id)
    ever_sent = set(session.scalars(versions.where(Submission.source == Source.OWN)))
    upheld = publications.upheld_slides(session, challenge.round_id)
    rulings = standing_rulings(session, challenge.id)
    split_ruling = standing_split_ruling(session, challenge.id)
    return MarkerFacts(
        enrolled=list(own),
        excused=[code for code, slide in own.items() if slide.excused],
        late=[code for code, slide in own.items() if slide.id in sent and sent[slide.id].late],
        withdrawn=[code for code, slide in own.items() if slide.id in ever_sent and slide.id not in sent],
        set_on_appeal=[code for code, slide in own.items() if slide.id in upheld and slide.issued_verdict],
        rulings={
            core.label: withhold(rulings[core.id].reason) for core in challenge.cores if core.id in rulings
        },
        split_ruling=withhold(split_ruling.reason) if split_ruling else None,
        answers={
            label: CoreAnswerFacts(answers=row.answers, reason=withhold(row.reason))
            for label, row in standing_answers(session, challenge.id).items()
        },
    )


def _withholder(session: Session, round_: Round) -> Callable[[str], str]:
    """Every lab reads staff's reasons, so labs' names and codes and the round's case ids are taken out."""
    cores = [core for challenge in round_.challenges for core in challenge.cores]
    secrets = {core.case for core in cores}.union(*session.execute(select(Lab.code, Lab.name))) - {""}
    labels = {core.label for core in cores if core.row is not None}
    telling = [one for one in secrets if one not in labels and not ORDINARY.fullmatch(one)]
    listed = rf"(?:{_any_of(list(secrets))})(?!\w)"
    named = rf"(?:labs?|laborator(?:y|ies)|cases?)[ #]*{listed}(?:(?:,| and| or) {listed})*"
    pattern = rf"(?<!\w)(?<!\d\.)(?:(?:{_any_of(telling)})(?!\w)|{named})"
    return partial(re.sub, pattern, WITHHELD, flags=re.IGNORECASE)


def _any_of(texts: Sequence[str]) -> str:
    return "|".join(map(re.escape, sorted(texts, key=len, reverse=True))) or "(?!)"
