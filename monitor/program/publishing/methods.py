"""The method behind each published figure, and its version.

A snapshot records the versions in force. `verify` recomputes only the figures whose method is still the
same, so no old method has to be kept. Raise a version whenever the same inputs would give other figures.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from monitor.analysis.rules.catalogue import RULES

# Snapshots of the first release record nothing. They used version 1 of every method, and these rules.
FIRST_VERSION = 1
FIRST_RULES = ("central_read", "concordance", "drift", "gee", "persistent", "protocol")


@dataclass(frozen=True)
class Method:
    name: str  # snapshots store it
    version: int
    title: str
    figures: Mapping[str, tuple[str, ...]]  # patterns of columns, by table of an analysis or of a report
    rests_on: tuple[str, ...] = ("grading",)


ROWS = "(rows)"  # stands among a table's columns for which rows it has
EVERY_COLUMN = ("*",)
COUNTS = ("tp", "fn", "fp", "tn", "uninterpretable", "not_reported", "reported", "graded*", "*_pairs")
TERMS = ("educational", "pass_mark", "reference_source", "majors_that_fail")
TURNOUT = ("labs", "participants", "graded_on")
RULED = ("awaits_ruling", "tolerated_factor")
BY_HARM = ("grading", "*cases", "tolerated", "ran_out")
SCHEME = ("scheme", "assessors", "top_*")
ESTIMATES = ("*sensitivity*", "*specificity*", "*concordance*", "*kappa*", "*uninterpretable*")
LIMITS = tuple(f"{estimate}_{end}" for estimate in ESTIMATES for end in ("low", "high"))
POOLED_LIMITS = (*LIMITS, "*_target")

# A figure belongs to the first method that matches it, and a method rests only on those above it.
METHODS = (
    Method(
        "grading",
        1,
        "verdicts and counts",
        {
            "listed verdict": EVERY_COLUMN,
            "verdicts": (
                ROWS,
                "*verdict",
                "computed",
                "graded_on",
                "errors",
                "submitted",
                "late",
                *TERMS,
                *BY_HARM,
                *RULED,
            ),
            "history": EVERY_COLUMN,
            "answers": EVERY_COLUMN,
            "differences": EVERY_COLUMN,
            "results": (ROWS, "verdict", "educational", *COUNTS),
            "statistics": (ROWS, *COUNTS),
            "markers": (
                ROWS,
                "enrolled",
                "submitted",
                "cores",
                "*graded*",
                *TERMS,
                *BY_HARM,
                *RULED,
                *SCHEME,
            ),
            "rounds": (ROWS, *TURNOUT, "cores", "*graded", "unsatisfactory", "source", "educational", *RULED),
        },
        rests_on=(),
    ),
    Method(
        "panel",
        1,
        "the panel's grades",
        {"panel": EVERY_COLUMN, "bands": EVERY_COLUMN},
        rests_on=(),
    ),
    Method(
        "totals",
        2,
        "the summary's totals",
        {"markers": ("*satisfactory*", "not_*"), "grades": EVERY_COLUMN, "faults": EVERY_COLUMN},
        rests_on=("grading", "panel"),
    ),
    Method("central_reads", 2, "whether the stain or its reading was at fault", {"cores": ("cause",)}),
    Method(
        "cores",
        1,
        "results core by core",
        {"cores": EVERY_COLUMN, "rulings": EVERY_COLUMN, "results": ("central_read", "*_errors")},
    ),
    Method(
        "accuracy_limits",
        2,
        "the limits of accuracy",
        {
            **dict.fromkeys(("verdicts", "results", "statistics"), LIMITS),
            **dict.fromkeys(("labs", "pooled"), POOLED_LIMITS),
        },
    ),
    Method(
        "accuracy",
        1,
        "each round's sensitivity, specificity and agreement",
        {"verdicts": ESTIMATES, "results": ESTIMATES, "statistics": ESTIMATES, "spread": EVERY_COLUMN},
    ),
    Method(
        "gee",
        1,
        "comparisons with the reference (GEE)",
        {"results": ("gee*", "differs"), "statistics": ("gee*",), "rounds": ("not_differing", "correlation")},
    ),
    Method("pooled", 1, "accuracy over all rounds", {"labs": EVERY_COLUMN, "pooled": EVERY_COLUMN}),
    Method("leans", 1, "leans", {"leans": EVERY_COLUMN}),
    Method("drift", 2, "drift", {"drift": EVERY_COLUMN}, rests_on=("grading", "leans")),
    Method("protocols", 2, "comparisons of protocols", {"protocol_groups": EVERY_COLUMN}),
    Method(
        "quality", 1, "the rounds' quality", {"round_quality": EVERY_COLUMN, "doubtful_cores": EVERY_COLUMN}
    ),
    Method(
        "peer_calibration",
        1,
        "calibration against peers",
        {"lab_calibration": EVERY_COLUMN, "lab_curves": EVERY_COLUMN},
    ),
    Method(
        "flags",
        1,
        "flags",
        {
            "flags": EVERY_COLUMN,
            "concerns": EVERY_COLUMN,
            "results": ("flagged",),
            "verdicts": ("protocol_in_doubt",),
        },
        rests_on=("grading", "gee", "drift", "protocols"),
    ),
    Method(
        "pass_rates",
        2,
        "pass rates by protocol",
        {"protocol_counts": EVERY_COLUMN, "pass_rates": EVERY_COLUMN, "optimal_protocols": EVERY_COLUMN},
        rests_on=("grading", "panel"),
    ),
    Method(
        "protocol_advice",
        1,
        "advice on protocols",
        {"protocol_advice": EVERY_COLUMN},
        rests_on=("pass_rates", "flags"),
    ),
    Method("review", 1, "the dates of patients to review", {"review": EVERY_COLUMN}, rests_on=("flags",)),
    Method("causes", 1, "likely causes", {"leads": EVERY_COLUMN}, rests_on=("flags",)),
)


def in_force() -> dict[str, Any]:
    """What a new snapshot records."""
    return {
        "methods": {method.name: method.version for method in METHODS},
        "rules": sorted(rule.name for rule in RULES),
    }


def changed_since(recorded: Mapping[str, Any]) -> set[str]:
    """The names of the methods that would not give a snapshot's figures again, from its `inputs`."""
    versions = recorded.get("methods", {})
    changed = set()
    # Rules bear on each other: a central read replaces flags, and persistence counts them.
    if set(recorded.get("rules", FIRST_RULES)) != set(in_force()["rules"]):
        changed.add("flags")
    for method in METHODS:
        if versions.get(method.name, FIRST_VERSION) != method.version or changed.intersection(
            method.rests_on
        ):
            changed.add(method.name)
    return changed


def method_of(table: str, column: str) -> Method | None:
    for method in METHODS:
        if any(fnmatchcase(column, pattern) for pattern in method.figures.get(table, ())):
            return method
    return None
