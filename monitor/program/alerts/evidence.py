"""What an alert rests on, laid out for the person who has to judge it."""

from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from monitor.analysis.grading.cores import WrongCore, wrong_cores
from monitor.analysis.stored import MarkerAnalysis
from monitor.documents.rows import as_dicts
from monitor.program.rounds.challenges import load_calls
from monitor.program.rounds.counting import in_order
from monitor.program.tables.alerts import Alert, AlertFlag
from monitor.program.tables.rounds import Challenge, Round, Slide


@dataclass
class Evidence:
    rounds: list[tuple[Round, list[AlertFlag]]]  # newest first
    causes: list[str] = field(default_factory=list)
    # The rest is about the newest round whose flags still stand.
    slide: Slide | None = None
    results: list[dict[Any, Any]] = field(default_factory=list)  # one per cut-off
    wrong: list[WrongCore] = field(default_factory=list)


def gather(session: Session, alert: Alert, analysis: MarkerAnalysis | None) -> Evidence:
    rounds = in_order(
        session.scalars(select(Round).where(Round.id.in_({one.round_id for one in alert.flags})))
    )
    by_round = [
        (round_, [one for one in alert.flags if one.round_id == round_.id]) for round_ in rounds[::-1]
    ]
    standing = [round_ for round_, flags in by_round if any(flag.gone_at is None for flag in flags)]
    evidence = Evidence(by_round)
    if not (standing and alert.lab and analysis):
        return evidence
    lab, causes, results = alert.lab.code, analysis.tables["leads"], analysis.results
    causes = causes[(causes["lab"] == lab) & causes["round"].isin([round_.name for round_ in standing])]
    evidence.causes = causes.drop_duplicates("cause", keep="last")["message"].tolist()
    evidence.results = as_dicts(results[(results["lab"] == lab) & (results["round"] == standing[0].name)])
    same = Challenge.round_id == standing[0].id, Challenge.marker_id == alert.marker_id
    evidence.slide = session.scalar(select(Slide).join(Challenge).where(*same, Slide.lab_id == alert.lab_id))
    if evidence.slide:
        evidence.wrong = wrong_cores(load_calls(session, evidence.slide.challenge), lab)
    return evidence
