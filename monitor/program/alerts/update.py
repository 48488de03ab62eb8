"""Bring a marker's alerts in line with a new analysis: one open alert for each lab or group to act on."""

from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session, selectinload

from monitor.analysis.rules.flags import Concern
from monitor.analysis.rules.kinds import Kind, Urgency
from monitor.program.alerts import joining, moves, threads
from monitor.program.alerts.describe import Refit, describe, follow_ups
from monitor.program.alerts.facts import AlertFacts, SlideKey, labs_of, mostly_shared
from monitor.program.alerts.settled import Settled, fill_in_results
from monitor.program.tables.alerts import Alert, AlertFlag, AlertState, Standing
from monitor.program.tables.base import now
from monitor.program.tables.people import Lab
from monitor.program.tables.rounds import ProgramMarker, Round, RoundState
from monitor.wording import round_title, the_round

WHY_CLEARED = {
    Standing.GONE: "The evidence went away, and nobody had worked on it.",
    Standing.WATCHED: "What is left is only worth watching, and nobody had worked on it.",
}
OVERTAKEN = "A later round has overtaken it, and nobody had worked on it."
SPLIT_OVER = "Staff have ruled, or the labs are no longer split."


def update_alerts(tx: Session, marker_id: int, facts: AlertFacts) -> None:
    rounds = {round_.name: round_ for round_ in tx.scalars(select(Round))}
    lab_ids = dict(tx.execute(select(Lab.code, Lab.id)).all())
    refit = Refit(
        tx=tx,
        marker=tx.get_one(ProgramMarker, marker_id),
        facts=facts,
        rounds=rounds,
        round_names={round_.id: name for name, round_ in rounds.items()},
        lab_ids=lab_ids,
        lab_codes={lab_id: code for code, lab_id in lab_ids.items()},
    )
    AlertUpdate(refit).run()


class AlertUpdate:
    """It reads all that it needs first. Only an alert that opens, closes or merges costs more queries."""

    def __init__(self, refit: Refit) -> None:
        self.refit = refit
        self.tx = refit.tx
        self.facts = refit.facts
        joining.keep_out_rates_refit(self.tx, refit.marker.id)
        self.open: dict[str, Alert] = {}  # by subject
        self.on_rates_alone: dict[str, Alert] = {}  # open too, though as far as rounds go they are not
        for alert in _lock_open_alerts(self.tx, refit.marker.id):
            listed = self.on_rates_alone if alert.rates and alert.rates.stand_alone else self.open
            listed[alert.subject] = alert
        self.set_aside = _lock_alerts_set_aside(self.tx, refit.marker.id)
        self.flagged_in = _flagged_rounds(self.tx, refit.marker.id)
        self.worked_on = threads.worked_on(self.tx, refit.marker.id)
        fill_in_results(self.tx, refit.marker.id, self.facts, refit.lab_ids)
        self.settled = Settled(self.tx, refit.marker.id, self.facts)

        self.concerns: dict[str, list[Concern]] = {}  # by subject: those that its alert is to hold
        self.group_of: dict[SlideKey, Alert] = {}  # the open alert of a group that accounts for a slide

    def run(self) -> None:
        with joining.rates_set_aside(self.tx, [*self.open.values(), *self.on_rates_alone.values()]):
            self._follow_concerns()

    def _follow_concerns(self) -> None:
        for subject, concerns in self.facts.to_act_on.items():
            if unsettled := [concern for concern in concerns if self._needs_staff(subject, concern)]:
                self.concerns[subject] = unsettled
        groups = [subject for subject, concerns in self.concerns.items() if concerns[-1].lab is None]
        labs = [subject for subject in self.concerns if subject not in groups]

        # Groups come first, since a lab's own alert may have to join one or to leave it.
        for alert in self._open_without_concerns(of_groups=True):
            self._follow_renamed_group(alert, groups)
        for subject in groups:
            self._keep_up(subject)
            if subject in self.open:
                self._note_labs_of_group(self.open[subject])
        for subject in labs:
            self._keep_up(subject)
        for alert in self._open_without_concerns(of_groups=False):
            self._wind_down_lab(alert)
        for alert in self.set_aside:
            self._release_if_left_out(alert)
        for alert in self._open_without_concerns(of_groups=True):
            self._wind_down(alert)

    # Which concerns an alert holds

    def _needs_staff(self, subject: str, concern: Concern) -> bool:
        round_ = self.refit.rounds.get(concern.round)
        if round_ is None or any(lab not in self.refit.lab_ids for lab in labs_of(concern)):
            return False  # renamed or removed since the snapshot; the next refit knows
        alert = self.open.get(subject)
        if alert and any(slide.round_id == round_.id for slide in alert.slides):
            return True
        if self.settled.covers(concern):
            return False
        if alert and concern.round in self.flagged_in[alert.id]:
            return True
        # Old trouble that ended without an alert is history: an import, or a new rule put to old rounds.
        return self._is_unpublished(concern) or not self.facts.recovered(concern.round, labs_of(concern))

    def _is_unpublished(self, concern: Concern) -> bool:
        return self.refit.rounds[concern.round].state != RoundState.PUBLISHED

    def _is_overtaken(self, concerns: Sequence[Concern]) -> bool:
        """Whether later rounds leave nothing to follow up. A lab that failed here always needs a look."""
        latest = concerns[-1]
        imported = all(self.refit.rounds[concern.round].imported for concern in concerns)
        failed = any(self.facts.failed(latest.round, lab) for lab in labs_of(latest))
        one_off = len(concerns) == 1 and latest.lab is not None and not failed
        if not (imported or one_off):
            return False
        return self.facts.recovered(latest.round, labs_of(latest)) or self._went_on_in_group(latest)

    def _went_on_in_group(self, concern: Concern) -> bool:
        for later in self.facts.rounds_after(concern.round):
            group = self.group_of.get((later, concern.lab or ""))
            if group and group.kind == concern.kind:
                return True
        return False

    # Subjects with concerns

    def _keep_up(self, subject: str) -> None:
        concerns = self.concerns[subject]
        was_open = subject in self.open or subject in self.on_rates_alone
        alert = self.open.get(subject) or self._open_one(subject, concerns)
        if alert is None:
            return
        if was_open and alert.lab_id and not alert.flags:
            joining.note_first_round(self.tx, alert, f"Flagged in {the_round(concerns[-1].round)}.")
        describe(self.refit, alert, concerns)
        if alert.id not in self.worked_on and self._is_overtaken(concerns):
            self._clear(alert, OVERTAKEN)
            return
        is_news = alert.standing == Standing.CURRENT and self._is_unpublished(concerns[-1])
        if is_news and alert.urgency == Urgency.URGENT and alert.mailed_at is None:
            latest = concerns[-1]
            moves.mail_as_urgent(self.tx, alert, [f"{round_title(latest.round)}: {latest.message}"])

    def _open_one(self, subject: str, concerns: Sequence[Concern]) -> Alert | None:
        latest = concerns[-1]
        if self._is_overtaken(concerns) or not (self._is_unpublished(latest) or self.facts.is_recent(latest)):
            return None
        rounds = {concern.round for concern in concerns}
        its_own = [one for one in self.set_aside if one.subject == subject]
        former = [one for one in its_own if rounds & self.flagged_in[one.id] or one.is_cleared_unseen]
        if subject in self.on_rates_alone:
            self._join_rates(subject)
        elif former:
            self._reopen(former[-1])
        else:
            lab_id = self.refit.lab_ids[latest.lab] if latest.lab else None
            self.open[subject] = moves.raise_alert(self.tx, self.refit.marker.id, subject, lab_id, latest)
        return self.open[subject]

    def _join_rates(self, subject: str) -> None:
        alert = self.open[subject] = self.on_rates_alone.pop(subject)
        if alert.rates:
            alert.rates.rounds_cleared_at = None

    def _note_labs_of_group(self, alert: Alert) -> None:
        for concern in self.concerns[alert.subject]:
            flagged = {flag.lab for flag in concern.flags}
            for lab in concern.labs:
                # A lot can list a lab that is flagged for something else. A split suspends all judgement.
                if lab in flagged or concern.kind == Kind.LABS_SPLIT:
                    self.group_of[concern.round, lab] = alert

    # Alerts that are left without one

    def _open_without_concerns(self, *, of_groups: bool) -> list[Alert]:
        left = [alert for subject, alert in self.open.items() if subject not in self.concerns]
        return [alert for alert in left if (alert.lab_id is None) == of_groups]

    def _follow_renamed_group(self, alert: Alert, groups: Sequence[str]) -> None:
        """As results come in, "many labs" can turn out to be a lot, and a lot its clone."""
        for subject in groups:
            if not any(self._is_same_group(alert, concern) for concern in self.concerns[subject]):
                continue
            if subject in self.open:
                self._merge(alert, self.open[subject])
            else:
                self.open[subject] = self.open.pop(alert.subject)
                moves.rename(self.tx, alert, subject)
            return

    def _is_same_group(self, alert: Alert, concern: Concern) -> bool:
        round_id = self.refit.rounds[concern.round].id
        alike = [one for one in alert.slides if one.round_id == round_id and one.kind == concern.kind]
        return mostly_shared({self.refit.lab_codes[one.lab_id] for one in alike}, set(concern.labs))

    def _group_for(self, alert: Alert) -> Alert | None:
        """The open alert of a group that accounts for a round in which this lab was flagged."""
        lab = self.refit.lab_codes[alert.lab_id] if alert.lab_id else ""
        groups = [self.group_of.get((name, lab)) for name in sorted(self.flagged_in[alert.id])]
        return next(filter(None, groups), None)

    def _wind_down_lab(self, alert: Alert) -> None:
        group = self._group_for(alert)
        if group and not (follow_ups(alert) or alert.rates):
            self._merge(alert, group)
        else:
            self._wind_down(alert)

    def _release_if_left_out(self, alert: Alert) -> None:
        """A lab's alert stays in a group's only for as long as the group accounts for the lab."""
        if alert.state != AlertState.MERGED:
            return
        group = self._group_for(alert)
        if group and group.id == alert.merged_into_id:
            return
        whole = group or self.open.get(alert.subject)
        if whole:
            self._merge(alert, whole)
            return
        describe(self.refit, alert, [])
        if alert.id not in self.worked_on:
            self._clear(alert, WHY_CLEARED[alert.standing])
        elif alert.subject in self.on_rates_alone:
            self._merge(alert, self.on_rates_alone[alert.subject])
        else:
            self._reopen(alert)

    def _wind_down(self, alert: Alert) -> None:
        describe(self.refit, alert, [])
        if alert.kind == Kind.LABS_SPLIT:
            self._clear(alert, SPLIT_OVER)
        elif alert.id not in self.worked_on and alert.standing in WHY_CLEARED:
            self._clear(alert, WHY_CLEARED[alert.standing])

    # Moves, with the list of open alerts kept in step

    def _clear(self, alert: Alert, why: str) -> None:
        self._take_off_list(alert)
        if alert.rates:
            alert.rates.rounds_cleared_at = now()
            self.on_rates_alone[alert.subject] = alert
        else:
            moves.clear(self.tx, alert, why)

    def _reopen(self, alert: Alert) -> None:
        self.open[alert.subject] = alert
        moves.reopen(self.tx, alert)

    def _merge(self, part: Alert, whole: Alert) -> None:
        self._take_off_list(part)
        moves.merge(self.tx, part, whole)
        if part.lab_id == whole.lab_id and part.id in self.worked_on:
            self.worked_on.add(whole.id)

    def _take_off_list(self, alert: Alert) -> None:
        if self.open.get(alert.subject) is alert:
            del self.open[alert.subject]


def _lock_open_alerts(tx: Session, marker_id: int) -> Sequence[Alert]:
    query = select(Alert).filter_by(marker_id=marker_id, closed_at=None).order_by(Alert.id)
    query = query.options(selectinload(Alert.flags), selectinload(Alert.slides), selectinload(Alert.rates))
    return tx.scalars(query.with_for_update(key_share=True)).all()


def _lock_alerts_set_aside(tx: Session, marker_id: int) -> list[Alert]:
    """Those that a refit may reopen: the cleared, and labs' own in a group's that staff have not closed."""
    groups = select(Alert.id).filter_by(marker_id=marker_id, lab_id=None, closed_at=None).correlate(None)
    in_group = Alert.lab_id.is_not(None) & Alert.merged_into_id.in_(groups)
    query = select(Alert).where(Alert.marker_id == marker_id, (Alert.state == AlertState.CLEARED) | in_group)
    return list(tx.scalars(query.order_by(Alert.id).with_for_update(key_share=True)))


def _flagged_rounds(tx: Session, marker_id: int) -> dict[int, set[str]]:
    """By alert, the rounds in which it has ever had a flag."""
    query = select(AlertFlag.alert_id, Round.name).join(Round).join(Alert).where(Alert.marker_id == marker_id)
    rounds = defaultdict(set)
    for alert_id, name in tx.execute(query.distinct()):
        rounds[alert_id].add(name)
    return rounds
