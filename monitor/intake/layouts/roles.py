"""What a column of results can hold, and the headers that it usually has."""

import re
from collections.abc import Callable

from monitor.intake.habits import Entry
from monitor.sheets.sheet import key


def _names(text: str) -> list[str]:
    return text.split(", ")


ROLES = {
    "round": _names(
        "round id, round name, round no, round number, run, run id, run no, "
        "pta, survey, distribution, challenge"
    ),
    "marker": _names("biomarker, marker name, analyte, antigen, stain, test, target, antibody"),
    "lab": _names(
        "laboratory, lab id, lab code, lab no, lab number, lab name, laboratory id, laboratory code, "
        "participant, participant id, participant code, rater, observer, reader, centre, center"
    ),
    "core": _names("core id, core no, core number, core position, tma core, position, spot, spot id"),
    "case": _names(
        "case id, case no, case number, sample, sample id, specimen, specimen id, tumour id, tumor id, id"
    ),
    "result": _names(
        "results, call, interpretation, status, reading, response, answer, rating, value, grade"
    ),
    "percent": _names(
        "percentage, pct, % positive, percent pos, positive %, percentage positive, % cells, "
        "% positive cells, "
        "% staining, % stained, % of cells, % nuclei, percent (%), percentage (%), positivity, proportion"
    ),
    "intensity": _names("staining intensity, stain intensity, intensity score, int"),
    "score": _names("ihc score, total score"),
    "allred": _names("allred score, allred total"),
    "h_score": _names("histoscore"),
    "date": _names("round date, run date, closing date, deadline"),
    "verdict": _names("issued verdict, verdict issued"),
    "reference": _names("reference result, reference call, reference value"),
    "section": _names("section no, section number"),
    "clone": _names("antibody clone"),
    "vendor": _names("manufacturer, supplier"),
    "lot": _names("lot no, lot number, batch"),
    "platform": _names("instrument, stainer, autostainer"),
    "retrieval": _names("antigen retrieval, epitope retrieval, hier"),
    "detection": _names("detection system, detection kit"),
}
VALUE_ROLES = Entry._fields
VALUE_BY_KEY = {key(name): role for role in VALUE_ROLES for name in (role, *ROLES[role])}
LABEL_KEYS = {key(name) for role in ("round", "marker", "lab", "core", "case") for name in ROLES[role]}
REMARKS = re.compile(
    r"comments?|notes?|remarks?|row|col|column|index|no|unnamed\d*|total|consensus|agreement"
)


def holds_no_calls(header: str) -> bool:
    """Such a column is no lab or marker, even if its numbers could be results."""
    return key(header) in LABEL_KEYS or bool(REMARKS.fullmatch(key(header)))


def marker_and_role(header: str, marker_named: Callable[[str], str | None]) -> tuple[str, str] | None:
    """A header such as "ER %" or "Intensity (PR)" as marker and role."""
    for cut in re.finditer(r"[\s_.(:-]+|(?=%)|(?<=%)", header[:80]):
        left, right = header[: cut.start()], header[cut.end() :].rstrip(")")
        for name, role in ((left, right), (right, left)):
            if key(role) in VALUE_BY_KEY and (marker := marker_named(name)):
                return marker, VALUE_BY_KEY[key(role)]
    marker = marker_named(header)
    return (marker, "result") if marker else None
