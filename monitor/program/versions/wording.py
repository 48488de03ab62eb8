"""Thresholds and markers as facts, named and scaled as their forms have them."""

from monitor.analysis.thresholds import Thresholds
from monitor.intake.import_choices import cutoffs_in_words
from monitor.intake.markers import Marker
from monitor.intake.panel import MarkingScheme
from monitor.program.tables.rounds import LatePolicy
from monitor.program.versions.version import Facts, in_words, unspoken

REFERENCES = {
    "auto": "Staff's calls if entered, else a consensus",
    "staff": "Staff's calls",
    "reference_labs": "The reference labs",
    "participants": "All participants",
}
SCALES = {"ordinal": "Graded", "nominal": "Patterns", "binary": "Positive or negative", "h_score": "H-score"}


def of_thresholds(thresholds: Thresholds, late_policy: LatePolicy) -> Facts:
    values = {
        "Grading": "By harm" if thresholds.grading == "harm" else "Flat pass mark",
        "Major errors that fail a slide": thresholds.major_errors,
        "Reference": REFERENCES[thresholds.reference],
        "Reference labs": thresholds.reference_labs,
        "Who votes in a consensus": thresholds.voting.replace("_", " ").capitalize(),
        "A lone reference lab": thresholds.lone_reference.capitalize(),
        "Consensus threshold": _percent(thresholds.consensus),
        "Pass mark": _percent(thresholds.pass_mark),
        "Cores called for a verdict": _percent(thresholds.least_called),
        "Drift false-alarm rate": _percent(thresholds.drift_false_alarms),
        "Persistent problem: bad rounds": thresholds.persistent_rounds,
        "Persistent problem: out of the last": thresholds.persistent_window,
        "Educational round": thresholds.educational,
        "Late results": "Accepted" if late_policy == LatePolicy.ACCEPT else "Refused",
    }
    return in_words(values)


def of_marker(marker: Marker) -> Facts:
    values = {
        "Name": marker.name,
        "Scale": SCALES.get(marker.scale, marker.scale.capitalize()),
        "Grades or patterns": marker.grades,
        "Highest value": marker.maximum and f"{marker.maximum:g}",
        "Cut-offs": cutoffs_in_words(marker),
        "Low positive up to": marker.low_positive_to and f"{marker.low_positive_to:g}%",
        "Words for negative and positive": marker.words,
        "The abnormal result": "Staining" if marker.abnormal == "high" else "Loss of staining",
        "Table of differences": unspoken(marker.harm and marker.harm.model_dump_json()),
    }
    return in_words(values)


def of_scheme(scheme: MarkingScheme) -> Facts:
    bands = [
        f"{band.name} from {band.least} ({'sufficient' if band.sufficient else 'insufficient'})"
        for band in scheme.bands
    ]
    values = {
        "assessors": scheme.assessors,
        "top mark": scheme.top_mark,
        "allowed spread": scheme.allowed_spread,
        "grades": bands,
    }
    return in_words({f"{scheme.title}: {label}": value for label, value in values.items()})


def _percent(share: float) -> str:
    return f"{100 * share:g}%"
