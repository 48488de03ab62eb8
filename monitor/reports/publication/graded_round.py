"""One marker in one round: the findings that a lab's report and the summary share."""

from collections.abc import Mapping, Sequence

import pandas as pd

from monitor.analysis.challenge import ChallengeCalls
from monitor.analysis.grading.assessment import assess
from monitor.analysis.grading.cores import SMALLEST_CROWD, CoreByCore
from monitor.analysis.grading.severity import majors_that_fail, worst_by_case
from monitor.analysis.grading.sources import reference_source
from monitor.analysis.packed_tables import Wanted
from monitor.analysis.stored import MarkerAnalysis
from monitor.analysis.tables import LABS
from monitor.documents.rows import as_tuples
from monitor.intake.bands import bands
from monitor.reports.marker_words import tolerance
from monitor.reports.publication import panel_findings
from monitor.reports.publication.facts import MarkerFacts
from monitor.reports.publication.findings import Findings, Row

CORE_COLUMNS = ("core", "reference_label", "reference_value", "peers_range", "source", "reason", "graded")
CALL_TERMS = ("pass_mark", "reference_source", "grading", "majors_that_fail", "tolerated_factor", "tolerance")


class GradedRound:
    def __init__(self, challenge: ChallengeCalls, analysis: MarkerAnalysis, facts: MarkerFacts) -> None:
        self.challenge = challenge
        self.analysis = analysis
        self.facts = facts
        self.crowded = (
            len(challenge.labs if challenge.takes_calls else challenge.participants) >= SMALLEST_CROWD
        )
        self.by_harm = challenge.takes_calls and challenge.thresholds.grading == "harm"
        self.calls = CoreByCore(challenge)
        self.cores = self.rows("cores", *CORE_COLUMNS) if challenge.takes_calls else []
        for core in self.cores:
            core["peers_range"] = core["peers_range"] if pd.notna(core["peers_range"]) else None
        self.terms = self._terms()
        self.decisions = {
            "rulings": self._rulings(),
            "answers": self._answers(),
            "differences": self._differences() if self.by_harm else [],
        }
        if challenge.panel:
            self.decisions["bands"] = list(panel_findings.grade_bands(challenge.panel.scheme))
        # Imported history may know a core only by its case id, which labs never see.
        unplaced = zip(challenge.cores, challenge.cases, strict=True) if challenge.positions is None else ()
        self._aliases = {core: f"No. {n}" for n, (core, case) in enumerate(unplaced, 1) if core == case}

    def table(self, name: str, *columns: str, **wanted: Wanted) -> pd.DataFrame:
        """One of the analysis's, for this round. `labs` spans all rounds, so name the labs `wanted`."""
        of_round = {} if name == LABS.name else {"round": self.challenge.round}
        return self.analysis.rows(name, *columns, **of_round, **wanted)

    def rows(self, name: str, *columns: str, **wanted: Wanted) -> list[Row]:
        """Some columns of `table`."""
        rows = as_tuples(self.table(name, *columns, **wanted))
        return [dict(zip(columns, row, strict=True)) for row in rows]

    def named(self, tables: Mapping[str, Sequence[Row]]) -> Findings:
        """With the marker on every row, and no case id."""
        return {name: [self._labelled(row) for row in rows] for name, rows in tables.items()}

    def _labelled(self, row: Row) -> Row:
        alias = {"core": self._aliases[row["core"]]} if row.get("core") in self._aliases else {}
        return {"marker": self.challenge.marker.name, **row, **alias}

    def _terms(self) -> Row:
        challenge = self.challenge
        return {
            "educational": challenge.thresholds.educational,
            **(self._call_terms() if challenge.takes_calls else dict.fromkeys(CALL_TERMS)),
            "split_ruling": self.facts.split_ruling,
            "graded_on": str(challenge.graded_on),
            **(panel_findings.scheme_terms(challenge.panel.scheme) if challenge.panel else {}),
        }

    def _call_terms(self) -> Row:
        thresholds = self.challenge.thresholds
        cases = int(worst_by_case(self.challenge.cases, assess(self.challenge).graded).sum())
        return {
            "pass_mark": thresholds.pass_mark,
            "reference_source": reference_source(self.challenge),
            "grading": thresholds.grading,
            "majors_that_fail": majors_that_fail(thresholds, cases) if self.by_harm else None,
            "tolerated_factor": self.rows("rounds", "tolerated_factor")[0]["tolerated_factor"],
            "tolerance": tolerance(self.challenge) if self.by_harm else None,
        }

    def _rulings(self) -> list[Row]:
        return [
            {
                "core": core["core"],
                "ruling": core["source"],
                "reference": core["reference_label"],
                "reason": why,
            }
            for core in self.cores
            if (why := self.facts.rulings.get(core["core"])) is not None
        ]

    def _answers(self) -> list[Row]:
        """The answers that staff graded on single cores."""
        rows = []
        for core in self.challenge.cores:
            reason = self.facts.answers[core].reason if core in self.facts.answers else ""
            for band, severity in self.challenge.answers.get(core, {}).items():
                rows.append({"core": core, "band": band, "severity": str(severity), "reason": reason})
        return rows

    def _differences(self) -> list[Row]:
        """The marker's table of differences, a row to a cell."""
        marker = assess(self.challenge).marker
        assert marker.harm is not None
        rows = []
        for reference, severities in zip(bands(marker), marker.harm.table, strict=True):
            for reported, severity in zip(bands(marker), severities, strict=True):
                rows.append({"band": reference.name, "call": reported.name, "severity": str(severity)})
        return rows
