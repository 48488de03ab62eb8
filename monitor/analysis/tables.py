"""Every table of an analysis, with every column. Their names are stored, and are the keys of the JSON."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from monitor.analysis.columns import Columns, stack, to_frame

ColumnTypes = Mapping[str, type]

TEXT = object  # None where there is nothing to say
COUNT = np.int64
NUMBER = np.float64  # NaN where it cannot be estimated
YES_NO = bool


@dataclass(frozen=True)
class ResultTable:
    name: str
    columns: ColumnTypes

    def rows(self, count: int, /, **values: ArrayLike | None) -> Columns:
        """`count` rows. A single value is repeated."""
        self._require_declared(values)
        return {
            name: np.broadcast_to(np.asarray(values[name], kind), count)
            for name, kind in self.columns.items()
        }

    def frame(self, parts: Sequence[Columns] = ()) -> pd.DataFrame:
        """The parts one below the other, with the declared order and types even when there are none."""
        for part in parts:
            self._require_declared(part)
        has_rows = any(len(values) for part in parts for values in part.values())
        if not has_rows:  # common in a refit, and a copy is quicker than a new frame
            return self._empty_frame.copy()
        return to_frame(stack([self._no_rows, *parts]))

    @cached_property
    def _no_rows(self) -> Columns:
        return {name: np.empty(0, kind) for name, kind in self.columns.items()}

    @cached_property
    def _empty_frame(self) -> pd.DataFrame:
        return to_frame(self._no_rows)

    def _require_declared(self, given: Mapping[str, object]) -> None:
        if given.keys() != self.columns.keys():
            odd = ", ".join(sorted(given.keys() ^ self.columns.keys()))
            raise KeyError(f"The table {self.name} and its declaration differ in: {odd}.")


def _interval(name: str) -> ColumnTypes:
    """An estimate with its 95% limits."""
    return {name: NUMBER, f"{name}_low": NUMBER, f"{name}_high": NUMBER}


def _noted_interval(name: str) -> ColumnTypes:
    """The same, with why it is missing or what to beware of."""
    return {**_interval(name), f"{name}_note": TEXT}


def _pooled(name: str) -> ColumnTypes:
    """Accuracy in a typical round, with the spread between rounds on the logit scale."""
    return {**_noted_interval(name), f"{name}_spread": NUMBER}


def _totals(name: str) -> ColumnTypes:
    """What must be read beside a pooled accuracy."""
    return {
        f"{name}_correct": COUNT,
        f"{name}_total": COUNT,
        f"{name}_method": TEXT,  # of the pooled interval: "profile" or "exact"
        f"{name}_target": TEXT,  # "met", "missed" or "undecided"
        f"{name}_worst": NUMBER,
        f"{name}_worst_round": TEXT,
        **_interval(f"simple_{name}"),  # correct over total, as if all rounds were one
    }


# The columns of `RESULTS` that their own round settles, so that a refit can keep them.
OWN_RESULTS = ResultTable(
    "results",
    {
        "round": TEXT,
        "cutoff": TEXT,
        "lab": TEXT,
        "educational": YES_NO,
        "verdict": TEXT,  # the slide's, or under flat grading this cut-off's
        "reason": TEXT,
        "tp": COUNT,
        "fn": COUNT,
        "fp": COUNT,
        "tn": COUNT,
        "uninterpretable": COUNT,
        "not_reported": COUNT,
        "reported": COUNT,
        "graded": COUNT,  # cores with a reference, whether the lab called them or not
        "graded_positive": COUNT,
        # Pairs of cores that come from one case, among those that each proportion counts.
        "positive_pairs": COUNT,
        "negative_pairs": COUNT,
        "graded_pairs": COUNT,
        "reported_pairs": COUNT,
        "peers_uninterpretable": NUMBER,  # their share, on the cores that this lab reported
        "central_read": YES_NO,  # assessors have read the lab's slide
        "staining_errors": COUNT,  # wrong calls on which the assessors also differ from the reference
        "reading_errors": COUNT,  # wrong calls on which they agree with it
        **_noted_interval("sensitivity"),
        **_noted_interval("specificity"),
        **_noted_interval("concordance"),
        **_noted_interval("kappa"),
        **_noted_interval("uninterpretable_share"),
        # With every blank or uninterpretable graded core taken as wrong.
        "worst_concordance": NUMBER,
        "worst_sensitivity": NUMBER,
        "worst_specificity": NUMBER,
    },
)

# A row per round, cut-off and lab.
RESULTS = ResultTable(
    OWN_RESULTS.name,
    {
        **OWN_RESULTS.columns,
        **_interval("gee"),  # log odds of a positive call against the reference's, fitted on all rounds
        "gee_se": NUMBER,
        "gee_p": NUMBER,
        "gee_note": TEXT,
        "differs": YES_NO,  # in hindsight
        "flagged": YES_NO,  # at the time, by the GEE or by the central read that replaced its flag
    },
)

# A row per round and lab.
VERDICTS = ResultTable(
    "verdicts",
    {
        "round": TEXT,
        "lab": TEXT,
        "verdict": TEXT,
        "reason": TEXT,
        "computed": TEXT,  # it differs where an import or an appeal set the verdict
        "educational": YES_NO,
        "concordance": NUMBER,  # at the weakest cut-off
        "errors": COUNT,  # cores that are wrong at any cut-off
        **_noted_interval("weighted_kappa"),
        "graded_on": TEXT,  # "calls", "panel" or "both"
        "grading": TEXT,  # "harm" or "flat"; the counts below are by harm in either
        "cases": COUNT,  # graded, and called by the lab
        "error_cases": COUNT,  # major ones too
        "major_cases": COUNT,
        "tolerated": COUNT,  # cores
        "withheld_cases": COUNT,  # blank or uninterpretable, though the tumour had not run out
        "ran_out": COUNT,  # cores
    },
)

# A row per slide that came back to a panel, and per repeat slide that it has settled.
PANEL = ResultTable(
    "panel",
    {
        "round": TEXT,
        "lab": TEXT,
        "repeat": YES_NO,
        "scheme": TEXT,  # "agreed" or "totalled"
        "state": TEXT,  # a `GradeState`
        "grade": TEXT,  # the band's name
        "score": NUMBER,
        "top_score": COUNT,
        "sufficient": YES_NO,  # false for a slide without a grade too
        "faults": TEXT,  # codes, with spaces between
    },
)

# A row per cut-off and lab, over all its rounds.
LABS = ResultTable(
    "labs",
    {
        "cutoff": TEXT,
        "lab": TEXT,
        **_pooled("sensitivity"),
        **_pooled("specificity"),
        **_pooled("recent_sensitivity"),
        **_pooled("recent_specificity"),
        "bivariate_log_likelihood": NUMBER,
        "bivariate_correlation": NUMBER,
        **_interval("bivariate_sensitivity"),
        **_interval("bivariate_specificity"),
        "bivariate_sensitivity_variance": NUMBER,
        "bivariate_specificity_variance": NUMBER,
        "bivariate_note": TEXT,
        "rounds": COUNT,
        "target": NUMBER,  # the latest pass mark
        **_totals("sensitivity"),
        **_totals("specificity"),
        "lab_by_round_p": NUMBER,  # small if the lab's bias changed between rounds
        # What the comparison of markers needs.
        "excess_positives": NUMBER,
        "excess_variance": NUMBER,
        "dispersion": NUMBER,
    },
)

# A row per round and core.
CORES = ResultTable(
    "cores",
    {
        "round": TEXT,
        "core": TEXT,
        "case": TEXT,
        "reference": COUNT,  # its level, or -1 unless every cut-off is graded
        "reference_label": TEXT,
        "source": TEXT,  # the round's, or "override" or "void"
        "votes": TEXT,
        "voters": COUNT,
        "agreement": NUMBER,  # the commonest level's share of the votes
        "reason": TEXT,  # why it is not graded
        "graded": YES_NO,  # it counts toward verdicts
        "reference_value": TEXT,  # what calls were graded against: "8%"
        "peers_range": TEXT,  # what most of the sound labs reported, if five called it
    },
)

# A row per round and cut-off.
ROUNDS = ResultTable(
    "rounds",
    {
        "round": TEXT,
        "cutoff": TEXT,
        "date": TEXT,
        "labs": COUNT,  # that sent calls
        "graded_on": TEXT,
        "participants": COUNT,  # that sent calls, or a slide to the panel
        "cores": COUNT,
        "graded": COUNT,
        "ungraded": COUNT,
        "source": TEXT,  # of the reference
        "educational": YES_NO,
        "not_differing": NUMBER,  # the share of labs in which the GEE finds no bias
        "unsatisfactory": COUNT,
        "correlation": NUMBER,  # the GEE's, within a case
        "awaits_ruling": YES_NO,  # the labs are split
        "tolerated_factor": NUMBER,  # for a marker that is graded by ratios, as widened for this round
        "warnings": TEXT,  # one to a line
    },
)

# A row per `Flag`.
FLAGS = ResultTable(
    "flags",
    {
        "round": TEXT,
        "cutoff": TEXT,
        "lab": TEXT,
        "group": TEXT,
        "rule": TEXT,
        "kind": TEXT,
        "message": TEXT,
        "evidence": TEXT,  # JSON
        "level": TEXT,  # whether it would be acted on alone
        "labs": TEXT,  # a group's, as a JSON list
    },
)

# A row per `Concern`.
CONCERNS = ResultTable(
    "concerns",
    {
        "round": TEXT,
        "lab": TEXT,
        "group": TEXT,
        "labs": TEXT,  # a group's, as a JSON list
        "level": TEXT,
        "kind": TEXT,
        "title": TEXT,
        "message": TEXT,
        "urgency": TEXT,
        "seen": YES_NO,
        "rules": TEXT,  # those that fired, as a JSON list
    },
)

# A row per round and lab. Distances are on the marker's even scale.
LEANS = ResultTable(
    "leans",
    {
        "round": TEXT,
        "lab": TEXT,
        "lean": NUMBER,  # the lab's mean distance from the reference
        "centre": NUMBER,  # the ordinary labs'
        "spread": NUMBER,  # their robust SD, over recent rounds
        "z": NUMBER,
        "limit": NUMBER,  # of z
        "peer": YES_NO,  # false for a lab in an unsound camp
    },
)

# A row per round, cut-off and lab.
DRIFT = ResultTable(
    "drift",
    {
        "round": TEXT,
        "cutoff": TEXT,
        "lab": TEXT,
        "kind": TEXT,  # this, `since` and `shift` are given only past the threshold
        "since": TEXT,
        "note": TEXT,  # why the round was not judged
        "evidence": NUMBER,  # under zero for less staining than the peers'
        "threshold": NUMBER,
        "shift": NUMBER,
        "false_alarms": NUMBER,
        "used_amounts": YES_NO,
        "first_round": TEXT,  # in which the lab was judged
    },
)

# A row per round, cut-off and group of labs that share a clone, platform or lot.
PROTOCOL_GROUPS = ResultTable(
    "protocol_groups",
    {
        "round": TEXT,
        "cutoff": TEXT,
        "field": TEXT,
        "value": TEXT,
        "kind": TEXT,  # if the group does worse than the rest
        "labs": COUNT,
        "false_negative_share": NUMBER,
        "false_positive_share": NUMBER,
    },
)

# A row per round and clone, platform, or clone on platform. It is exact, and so only for staff.
PROTOCOL_COUNTS = ResultTable(
    "protocol_counts",
    {
        "round": TEXT,
        "clone": TEXT,  # None for any
        "platform": TEXT,
        "labs": COUNT,
        "passed": COUNT,
        "optimal": NUMBER,  # in the panel's best band
        **_interval("pass_rate"),
    },
)

# The same as labs may see it: blurred, rounded, and without the small groups.
PASS_RATES = ResultTable(
    "pass_rates",
    {
        "round": TEXT,
        "clone": TEXT,
        "platform": TEXT,
        "about_labs": COUNT,
        "reading": TEXT,  # of the rate: "about", "or more" or "or less"
        **_interval("pass_rate"),
    },
)

# A row per round and protocol that was in the panel's best band in at least five labs.
OPTIMAL_PROTOCOLS = ResultTable(
    "optimal_protocols", {"round": TEXT, "clone": TEXT, "platform": TEXT, "settings": TEXT}
)

# A row per round, failing lab and sentence on its protocol.
PROTOCOL_ADVICE = ResultTable(
    "protocol_advice",
    {
        "round": TEXT,
        "lab": TEXT,
        "standing": TEXT,  # "blamed", "differs", "alike" or "not_compared"
        "field": TEXT,
        "message": TEXT,
    },
)

# A row per round and cut-off.
ROUND_QUALITY = ResultTable(
    "round_quality",
    {
        "round": TEXT,
        "cutoff": TEXT,
        "doubtful_cores": COUNT,
        "reused_cases": COUNT,
        "repeated_calls": COUNT,  # pairs of one lab's calls on one case, now and at its last use
        "labs_uninterpretable": NUMBER,
        "reference_uninterpretable": NUMBER,
        "labs_repeatability": NUMBER,
        "reference_repeatability": NUMBER,
    },
)

# A row per round, cut-off and core on which most labs disagree with the reference.
DOUBTFUL_CORES = ResultTable(
    "doubtful_cores",
    {
        "round": TEXT,
        "cutoff": TEXT,
        "core": TEXT,
        "case": TEXT,
        "reference": TEXT,
        "labs": COUNT,
        "disagreeing": COUNT,
    },
)

# A row per cut-off and lab: its recent calls against how often its peers called the same cores positive.
PEER_CALIBRATION = ResultTable(
    "lab_calibration",
    {
        "cutoff": TEXT,
        "lab": TEXT,
        "first_round": TEXT,
        "last_round": TEXT,
        "pattern": TEXT,
        "finding": TEXT,  # the pattern in words
        "intercept_note": TEXT,
        "slope_note": TEXT,
        "cases": NUMBER,
        **_interval("intercept"),  # with the slope held at 1
        **_interval("slope"),
        "slope_intercept": NUMBER,  # the intercept that goes with that slope
    },
)

# The same by band, from clear negatives to strong positives.
PEER_CURVES = ResultTable(
    "lab_curves",
    {
        "cutoff": TEXT,
        "lab": TEXT,
        "band": TEXT,
        "cases": NUMBER,
        "peers": NUMBER,  # the share that they called positive
        **_interval("called"),
    },
)

# A row per round, lab and likely cause.
CAUSES = ResultTable("leads", {"round": TEXT, "lab": TEXT, "cause": TEXT, "message": TEXT})

# A row per lab with two markers or more. It is worked out from several markers' analyses, and not stored.
LAB_BY_MARKER = ResultTable(
    "lab_by_marker",
    {
        "lab": TEXT,
        "markers": COUNT,
        "p": NUMBER,  # small if the lab leans differently on different markers
        "lowest": TEXT,
        "highest": TEXT,
    },
)
