"""What staff have resolved or dismissed. The same evidence raises no alert again, and worse results do."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from monitor.analysis.rules.flags import Concern
from monitor.analysis.rules.kinds import FOLLOW_UP, Level
from monitor.program.alerts.facts import AlertFacts, SlideKey, labs_in_trouble, labs_of, subject_of
from monitor.program.tables.alerts import Alert, AlertFlag, AlertSlide, AlertState
from monitor.program.tables.people import Lab
from monitor.program.tables.rounds import Round

CLOSED_BY_STAFF = Alert.state.in_([AlertState.RESOLVED, AlertState.DISMISSED])


@dataclass(frozen=True)
class Reviewed:
    """A lab's results as they were when staff closed an alert on them."""

    slide: AlertSlide
    in_group: bool


class Settled:
    def __init__(self, tx: Session, marker_id: int, facts: AlertFacts) -> None:
        self._facts = facts
        self._reviewed: dict[SlideKey, list[Reviewed]] = defaultdict(list)
        query = select(AlertSlide, Round.name, Lab.code, Alert.lab_id.is_(None)).select_from(AlertSlide)
        query = query.join(Alert).join(AlertSlide.round).join(AlertSlide.lab)
        query = query.where(Alert.marker_id == marker_id, CLOSED_BY_STAFF)
        for slide, round_name, lab, in_group in tx.execute(query):
            self._reviewed[round_name, lab].append(Reviewed(slide, in_group))

    def covers(self, concern: Concern) -> bool:
        if concern.lab:
            return self._covers_lab(concern, concern.lab)
        # That labs share a fault is news, even if staff have closed each one's own alert.
        known = any(self._known_as_group(concern, lab) for lab in concern.labs)
        return known and all(self._covers_lab(concern, lab) for lab in labs_in_trouble(concern))

    def _known_as_group(self, concern: Concern, lab: str) -> bool:
        reviews = self._reviewed.get((concern.round, lab), [])
        return any(one.in_group and one.slide.kind == concern.kind for one in reviews)

    def _covers_lab(self, concern: Concern, lab: str) -> bool:
        return any(
            self._is_no_news(concern, lab, one) for one in self._reviewed.get((concern.round, lab), [])
        )

    def _is_no_news(self, concern: Concern, lab: str, reviewed: Reviewed) -> bool:
        then = reviewed.slide
        same_kind = then.kind == concern.kind
        if then.digest == self._facts.digest(concern.round, lab):
            # A central read can rename a lab's problem, but a group's alert says nothing of a separate one.
            return same_kind or not reviewed.in_group
        now = self._facts.outcomes[concern.round, lab]
        return same_kind and now.errors <= then.errors and now.major_errors <= then.major_errors


def record_results(slide: AlertSlide, kind: str, facts: AlertFacts, key: SlideKey) -> None:
    slide.kind = kind
    slide.digest = facts.digest(*key)
    slide.errors = facts.outcomes[key].errors
    slide.major_errors = facts.outcomes[key].major_errors


def fill_in_results(tx: Session, marker_id: int, facts: AlertFacts, lab_ids: Mapping[str, int]) -> None:
    """An alert that was closed before an upgrade has only flags. It settles the results as they are now."""
    query = select(Alert, AlertFlag.round_id, Round.name).join(Alert.flags).join(AlertFlag.round)
    query = query.where(Alert.marker_id == marker_id, CLOSED_BY_STAFF, ~Alert.slides.any())
    query = query.where(
        AlertFlag.gone_at.is_(None), AlertFlag.rule != FOLLOW_UP, AlertFlag.level == Level.ACT
    )
    for alert, round_id, round_name in tx.execute(query.distinct()).all():
        for lab in _labs_meant(alert, round_name, facts):
            if round_name in facts.rounds and (round_name, lab) in facts.outcomes and lab in lab_ids:
                slide = AlertSlide(alert_id=alert.id, round_id=round_id, lab_id=lab_ids[lab])
                record_results(slide, alert.kind, facts, (round_name, lab))
                tx.add(slide)


def _labs_meant(alert: Alert, round_name: str, facts: AlertFacts) -> tuple[str, ...]:
    if alert.lab:
        return (alert.lab.code,)
    for concerns in facts.to_act_on.values():
        for concern in concerns:
            if concern.round == round_name and subject_of(concern) == alert.subject:
                return labs_of(concern)
    return ()
