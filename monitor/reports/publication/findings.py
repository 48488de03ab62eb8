"""Cut a snapshot down to what one lab may see, or to what all may.

Findings are flat tables. A report's page, PDF, spreadsheets and JSON all come from them, and each
column is let in by name, so that nothing added to an analysis reaches a lab by accident.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from monitor.analysis.challenge import ChallengeCalls
from monitor.analysis.grading.cores import error_grid, wrong_cores
from monitor.analysis.grading.sources import reference_source
from monitor.analysis.grading.verdicts import WORST_FIRST, Verdict
from monitor.analysis.stored import MarkerAnalysis
from monitor.analysis.trends.pooled import MARGINS
from monitor.intake.bands import level_label
from monitor.intake.markers import PROTOCOL_FIELDS
from monitor.reports.publication.facts import NO_VERDICT, Facts

Row = dict[str, Any]
Findings = dict[str, list[Row]]

SMALLEST_CROWD = 5  # among fewer labs, a share or a count tells one lab how another did
MEASURES = ("concordance", *MARGINS, "kappa", "uninterpretable_share", "gee")
COUNTS = ("tp", "fn", "fp", "tn", "uninterpretable", "not_reported", "graded")
LIMITS = ("", "_low", "_high", "_note")
POOLED = (*LIMITS, "_correct", "_total", "_target", "_worst", "_worst_round")
COLUMNS = {
    "statistics": ("cutoff", *COUNTS, *(name + part for name in MEASURES for part in LIMITS), "gee_p"),
    "pooled": ("cutoff", "rounds", "target", *(name + part for name in MARGINS for part in POOLED)),
    "flags": ("cutoff", "rule", "kind", "message"),
    "leads": ("cause", "message"),
}
SOURCES = {"statistics": "results", "pooled": "labs", "flags": "flags", "leads": "leads"}


class RoundFindings:
    def __init__(
        self, facts: Facts, challenges: Iterable[ChallengeCalls], analyses: Iterable[MarkerAnalysis]
    ) -> None:
        self.facts = facts
        own = {challenge.marker.name: challenge for challenge in challenges if challenge.round == facts.round}
        fitted = {analysis.marker: analysis for analysis in analyses}
        self._markers = [_Marker(facts, own[name], fitted[name]) for name in facts.markers]

    def of_lab(self, lab: str) -> Findings:
        return _merged(marker.of_lab(lab) for marker in self._enrolled(lab))

    def summary(self) -> Findings:
        return _merged(marker.summary() for marker in self._markers)

    def history(self, lab: str) -> dict[str, pd.DataFrame]:
        """By marker, the lab's results in every published round, for charts."""
        return {one.name: one.history(lab) for one in self._enrolled(lab) if lab in one.rows_of}

    def _enrolled(self, lab: str) -> list["_Marker"]:
        return [marker for marker in self._markers if lab in marker.enrolled]


def verdicts_of(findings: Findings) -> dict[str, str]:
    return {row["marker"]: row["verdict"] for row in findings.get("verdicts", ())}


def of_marker(findings: Findings, marker: str) -> Findings:
    return {name: [row for row in rows if row["marker"] == marker] for name, rows in findings.items()}


def _merged(parts: Iterable[Findings]) -> Findings:
    merged: Findings = defaultdict(list)
    for part in parts:
        for name, rows in part.items():
            merged[name] += rows
    return dict(merged)


class _Marker:
    """One marker's tables, split by lab once so that each report costs the same in any program."""

    def __init__(self, facts: Facts, challenge: ChallengeCalls, analysis: MarkerAnalysis) -> None:
        self.name, self.challenge, self.analysis = challenge.marker.name, challenge, analysis
        self.facts = facts.markers[self.name]
        self.enrolled = set(self.facts.enrolled)
        self.crowded = len(challenge.labs) >= SMALLEST_CROWD
        self.rows_of = analysis.results.groupby("lab").indices
        self._verdicts = self._by_lab("verdicts", ("verdict", "reason", "computed"))
        self._tables = {name: self._by_lab(SOURCES[name], columns) for name, columns in COLUMNS.items()}
        self._cores = self._table("cores").to_dict("records")
        moves = facts.amendment.moves if facts.amendment else []
        # Imported history may know a core only by its case id, which labs never see.
        unplaced = zip(challenge.cores, challenge.cases, strict=True) if challenge.positions is None else ()
        self._aliases = {core: f"No. {n}" for n, (core, case) in enumerate(unplaced, 1) if core == case}
        self._before = {move.lab: move.before for move in moves if move.marker == self.name}

    def of_lab(self, lab: str) -> Findings:
        tables = {
            "verdicts": [self._verdict(lab)],
            "cores": list(self._calls(lab)),
            **{name: rows.get(lab, []) for name, rows in self._tables.items()},
            "rulings": self._rulings(),
        }
        if lab not in self.challenge.labs:
            tables["statistics"] = []
        return self._named(tables)

    def history(self, lab: str) -> pd.DataFrame:
        return self.analysis.results.take(self.rows_of[lab])

    def summary(self) -> Findings:
        tables = {"markers": [self._overview()], "cores": list(self._agreement()), "rulings": self._rulings()}
        return self._named(tables | {"spread": list(self._spread()) if self.crowded else []})

    def _named(self, tables: Mapping[str, Sequence[Row]]) -> Findings:
        return {name: [self._labelled(row) for row in rows] for name, rows in tables.items()}

    def _labelled(self, row: Row) -> Row:
        alias = {"core": self._aliases[row["core"]]} if row.get("core") in self._aliases else {}
        return {"marker": self.name, **row, **alias}

    def _table(self, name: str) -> pd.DataFrame:
        table = self.analysis.tables[name]
        return table[table["round"] == self.challenge.round] if "round" in table else table

    def _by_lab(self, name: str, columns: Sequence[str]) -> dict[str, list[Row]]:
        found = defaultdict(list)
        if name in self.analysis.tables:
            for row in self._table(name)[["lab", *columns]].to_dict("records"):
                found[row.pop("lab")].append(row)
        return found

    def _verdict(self, lab: str) -> Row:
        submitted, on_appeal = lab in self.challenge.labs, lab in self.facts.set_on_appeal
        verdict, reason = NO_VERDICT, "No results from your lab count for this slide."
        if lab in self.facts.excused:
            reason = "Your lab was excused from this slide."
        for row in self._verdicts.get(lab, ()):
            verdict, reason = (
                NO_VERDICT if self.challenge.thresholds.educational else row["verdict"],
                row["reason"],
            )
            if verdict == Verdict.NOT_SUBMITTED and lab in self.facts.withdrawn:
                reason = "The program's staff withdrew your results, and no others took their place."
            if on_appeal:
                reason = f"This was decided on appeal. The calls alone give “{row['computed']}”."
        protocol = self.challenge.protocols.get(lab, {})
        return {
            "verdict": verdict,
            "reason": reason,
            "previous_verdict": self._before.get(lab),
            "submitted": submitted,
            "late": submitted and lab in self.facts.late,
            **self._terms(),
            **{field: protocol.get(field) for field in PROTOCOL_FIELDS},
        }

    def _terms(self) -> Row:
        thresholds = self.challenge.thresholds
        return {
            "educational": thresholds.educational,
            "pass_mark": thresholds.pass_mark,
            "reference_source": reference_source(self.challenge),
        }

    def _calls(self, lab: str) -> Iterator[Row]:
        if lab not in self.challenge.labs:
            return
        levels = self.challenge.level[:, self.challenge.labs.index(lab)].tolist()
        wrong = {one.core: one for one in wrong_cores(self.challenge, lab)}
        for core, level in zip(self._cores, levels, strict=True):
            error = wrong.get(core["core"])
            graded = level >= 0 and core["reference_label"] != "ungraded"
            yield {
                "core": core["core"],
                "call": level_label(self.challenge.marker, level),
                "reference": core["reference_label"],
                "outcome": "wrong" if error else "right" if graded else "not graded",
                "direction": error and error.direction,
                "central_read": error and error.central,
                "cause": error and error.cause,
                "peers_right": error.peers_agreeing if error and self.crowded else math.nan,
            }

    def _rulings(self) -> list[Row]:
        return [
            {
                "core": core["core"],
                "ruling": core["source"],
                "reference": core["reference_label"],
                "reason": why,
            }
            for core in self._cores
            if (why := self.facts.rulings.get(core["core"])) is not None
        ]

    def _overview(self) -> Row:
        counts = Counter(row["verdict"] for rows in self._verdicts.values() for row in rows)
        shown = self.crowded and not self.challenge.thresholds.educational
        return {
            "enrolled": len(self.enrolled) - len(self.facts.excused),
            "submitted": len(self.challenge.labs),
            **{verdict.replace(" ", "_"): counts[verdict] if shown else None for verdict in WORST_FIRST},
            "cores": len(self._cores),
            "graded": sum(core["reference_label"] != "ungraded" for core in self._cores),
            **self._terms(),
        }

    def _agreement(self) -> Iterator[Row]:
        called, wrong = (
            (self.challenge.level >= 0).sum(axis=1),
            np.abs(error_grid(self.challenge).error).sum(axis=1),
        )
        for core, calls, errors in zip(self._cores, called.tolist(), wrong.tolist(), strict=True):
            shown = calls >= SMALLEST_CROWD and core["reference_label"] != "ungraded"
            yield {
                "core": core["core"],
                "reference": core["reference_label"],
                "labs": calls if self.crowded else None,
                "labs_right": 1 - errors / calls if shown else math.nan,
                "note": core["reason"],
            }

    def _spread(self) -> Iterator[Row]:
        """Quartiles only: the lowest and highest values are single labs' own."""
        for cutoff, rows in self._table("results").groupby("cutoff", sort=False):
            for name in ("concordance", *MARGINS):
                if rows[name].count() >= SMALLEST_CROWD:
                    low, median, high = rows[name].quantile([0.25, 0.5, 0.75])
                    quartiles = {"lower_quartile": low, "median": median, "upper_quartile": high}
                    yield {"cutoff": cutoff, "measure": name, **quartiles}
