"""What one lab may know of one marker's round."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from monitor.analysis.concerns import concerns_of
from monitor.analysis.grading.assessment import assess
from monitor.analysis.grading.judgement import Verdict
from monitor.analysis.grading.severity import AGREES
from monitor.analysis.grading.verdicts import awaits_ruling, evidence_words
from monitor.analysis.protocols.tabulate import doubts_for
from monitor.analysis.rules import drift, lean
from monitor.analysis.rules.catalogue import meaning_of
from monitor.analysis.rules.flags import Flag
from monitor.analysis.rules.kinds import Level
from monitor.analysis.trends.pooled import MARGINS
from monitor.intake.bands import level_label
from monitor.intake.harm import Severity
from monitor.intake.protocols import PROTOCOL_FIELDS
from monitor.reports.faults import Faults
from monitor.reports.lab_record import records
from monitor.reports.marker_words import central_values, sides
from monitor.reports.publication import panel_findings
from monitor.reports.publication.advice import next_steps
from monitor.reports.publication.facts import NO_VERDICT
from monitor.reports.publication.findings import Findings, Row
from monitor.reports.publication.graded_round import GradedRound
from monitor.wording import lab_name

ROUNDS_CHARTED = 12
MEASURES = ("concordance", *MARGINS, "kappa", "uninterpretable_share", "gee")
COUNTS = ("tp", "fn", "fp", "tn", "uninterpretable", "not_reported", "graded")
CASES = ("cases", "error_cases", "major_cases", "withheld_cases")
LIMITS = ("", "_low", "_high", "_note")
POOLED = (*LIMITS, "_correct", "_total", "_target", "_worst", "_worst_round")
COLUMNS = {
    "statistics": ("cutoff", *COUNTS, *(name + part for name in MEASURES for part in LIMITS), "gee_p"),
    "pooled": ("cutoff", "rounds", "target", *(name + part for name in MARGINS for part in POOLED)),
}
SOURCES = {"statistics": "results", "pooled": "labs"}
# These rules can find what no missed core shows, so their own sentence is printed.
BEYOND_THE_CORES = (lean.RULE.name, drift.RULE.name)
LOST_TISSUE = "Many cores were uninterpretable. Check section adhesion, baking and antigen retrieval."


class LabFindings:
    """The tables are split by lab once, so that each report costs the same in any program."""

    def __init__(self, graded: GradedRound, verdicts_before: Mapping[str, str]) -> None:
        self.graded = graded
        self.labs = set(graded.facts.enrolled)
        self._challenge = graded.challenge
        self._before = verdicts_before
        self._verdicts = self._by_lab("verdicts", ("verdict", "reason", "computed", *CASES))
        self._leads = self._by_lab("leads", ("cause", "message"))
        self._protocol_advice = self._by_lab("protocol_advice", ("standing", "field", "message"))
        self._history = self._recent_records()
        self._flags: dict[str | None, list[Flag]] = defaultdict(list)  # the groups' are under None
        for flag in graded.analysis.raised_in(self._challenge.round, self.labs):
            self._flags[flag.lab].append(flag)

    def of(self, lab: str) -> Findings:
        statistics = {name: rows[lab] for name, rows in self._statistics.items()}
        if lab not in self._challenge.labs:
            statistics["statistics"] = []
        if not self._challenge.takes_calls:
            statistics["pooled"] = []
        return self.opening(lab) | self.graded.named(statistics)

    def opening(self, lab: str) -> Findings:
        """All but the statistics."""
        verdict = self._verdict(lab)
        submitted = verdict["submitted"]
        concerns = self._concern(lab, verdict["verdict"]) if submitted else []
        must_act = any(concern["level"] == Level.ACT for concern in concerns)
        tables = {
            "verdicts": [verdict],
            "cores": list(self._calls(lab)) if lab in self._challenge.labs else [],
            "flags": [self._flag(flag) for flag in self._flags[lab]],
            "leads": [self._lead(row) for row in self._leads[lab]],
            "protocol_advice": self._protocol_advice[lab],
            **self.graded.decisions,
            "concerns": concerns,
            "review": self._review(lab) if must_act or verdict["verdict"] == Verdict.UNSATISFACTORY else [],
            "history": self._history[lab],
        }
        if panel := self._challenge.panel:
            used = self._challenge.protocols.get(lab, {})
            tables["panel"] = list(panel_findings.own_slides(panel, self.graded.facts, lab, used))
        # A step to a line. A lead can quote what a lab typed, line breaks and all.
        steps = next_steps(self._challenge.marker, tables)
        verdict["advice"] = "\n".join(" ".join(step.split()) for step in steps)
        return self.graded.named(tables)

    @cached_property
    def _statistics(self) -> dict[str, dict[str, list[Row]]]:
        return {name: self._by_lab(SOURCES[name], columns) for name, columns in COLUMNS.items()}

    @cached_property
    def _faults(self) -> Faults:
        return Faults(self.graded.analysis, self.labs)

    def _by_lab(self, table: str, columns: Sequence[str]) -> dict[str, list[Row]]:
        found = defaultdict(list)
        for row in self.graded.rows(table, "lab", *columns, lab=self.labs):
            found[row.pop("lab")].append(row)
        return found

    def _recent_records(self) -> dict[str, list[Row]]:
        rounds = list(dict.fromkeys(self.graded.analysis.rounds["round"].tolist()))
        charted = rounds[: rounds.index(self._challenge.round) + 1][-ROUNDS_CHARTED:]
        found = defaultdict(list)
        for record in records(self.graded.analysis, self.labs):
            if record.round in charted:
                row = record._asdict()
                found[row.pop("lab")].append(row)
        return found

    def _verdict(self, lab: str) -> Row:
        facts = self.graded.facts
        submitted = lab in self._challenge.participants
        verdict = NO_VERDICT
        reason = "No results from your lab count for this slide."
        cases = dict.fromkeys(CASES)
        if lab in facts.excused:
            reason = "Your lab was excused from this slide."
        for row in self._verdicts[lab]:
            verdict = NO_VERDICT if self._challenge.thresholds.educational else row["verdict"]
            reason = row["reason"]
            if self._challenge.takes_calls:
                cases = {name: row[name] for name in CASES}
            if verdict == Verdict.NOT_SUBMITTED and lab in facts.withdrawn and self._challenge.takes_calls:
                reason = "The program's staff withdrew your results, and no others took their place."
            if lab in facts.set_on_appeal:
                reason = f"This was decided on appeal. {evidence_words(self._challenge)} “{row['computed']}”."
        own_protocol = self._challenge.protocols.get(lab, {})
        under, over = sides(self._challenge.marker)
        return {
            "verdict": verdict,
            "reason": reason,
            "previous_verdict": self._before.get(lab),
            "submitted": submitted,
            "late": submitted and lab in facts.late,
            **self.graded.terms,
            **{field: own_protocol.get(field) for field in PROTOCOL_FIELDS},
            **cases,
            "awaits_ruling": awaits_ruling(self._challenge),
            "protocol_in_doubt": self._protocol_in_doubt(lab),
            "negative_means": under,
            "positive_means": over,
        }

    def _protocol_in_doubt(self, lab: str) -> str | None:
        """The part of its protocol that the lab shares with a group that did badly, if it may be told."""
        doubts = doubts_for(lab, self._flags[None])
        return str(doubts[0].evidence["field"]) if doubts else None

    def _calls(self, lab: str) -> Iterator[Row]:
        column = self._challenge.labs.index(lab)
        levels = self._challenge.level[:, column].tolist()
        ranks = self.graded.calls.marks.severity[:, column].tolist()
        ran_out = assess(self._challenge).ran_out[:, column].tolist()
        wrong = {one.core: one for one in self.graded.calls.wrong_cores(lab)}
        central = central_values(self._challenge, lab)
        for row, core in enumerate(self.graded.cores):
            error = wrong.get(core["core"])
            judged = ranks[row] >= AGREES
            yield {
                "core": core["core"],
                "call": level_label(self._challenge.marker, levels[row]),
                "reference": core["reference_label"],
                "outcome": "wrong" if error else "right" if judged else "not graded",
                "direction": error and error.direction,
                "central_read": error and error.central,
                "cause": error and error.cause,
                "peers_right": error.peers_agreeing if error and self.graded.crowded else math.nan,
                "call_value": self.graded.calls.value(row, column),
                "central_value": error and central.get(error.core),
                "reference_value": core["reference_value"],
                "peers_range": core["peers_range"],
                "severity": list(Severity)[ranks[row]].value if judged else None,
                "ran_out": ran_out[row],
                "withheld": levels[row] < 0 and core["graded"] and not ran_out[row],
            }

    def _concern(self, lab: str, verdict: str) -> list[Row]:
        """From the lab's own flags alone, even where staff see them as part of a group's concern."""
        failed = [lab] if verdict == Verdict.UNSATISFACTORY else []
        rows = []
        for concern in concerns_of(self._challenge, self._flags[lab], failed):
            same_way = [flag for flag in concern.flags if flag.kind == concern.kind]
            telling = [self._message(flag) for flag in same_way if flag.rule in BEYOND_THE_CORES]
            rows.append(
                {
                    "level": str(concern.level),
                    "kind": str(concern.kind),
                    "seen": concern.seen,
                    "message": telling[0] if telling and self.graded.crowded else None,
                }
            )
        return rows

    def _flag(self, flag: Flag) -> Row:
        return {
            "cutoff": flag.cutoff,
            "rule": flag.rule,
            "kind": str(flag.kind),
            "message": self._message(flag),
            "level": str(flag.level),
        }

    def _message(self, flag: Flag) -> str:
        """A flag's own sentence may say how the other labs did, which among a few points at one."""
        if self.graded.crowded:
            return flag.message
        title = meaning_of(flag.rule, flag.kind).title
        return title.format(who=lab_name(str(flag.lab)), marker=self._challenge.marker.name) + "."

    def _lead(self, row: Row) -> Row:
        counts_the_others = row["cause"] == "uninterpretable" and not self.graded.crowded
        return row | {"message": LOST_TISSUE} if counts_the_others else row

    def _review(self, lab: str) -> list[Row]:
        """The period in which the lab's patients may have had wrong results."""
        fault = self._faults.during(lab, self._challenge.round)
        if fault is None:
            return []
        return [{"since": fault.rounds[0], **fault.review_dates, "period": fault.review_period}]
