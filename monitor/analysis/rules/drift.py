"""Rule `drift`: a lab's evidence against its peers, added up over rounds, has passed the threshold."""

from collections.abc import Iterator

import numpy as np

from monitor.analysis.columns import Columns
from monitor.analysis.grading.reference import Grading
from monitor.analysis.rules.flags import Flag
from monitor.analysis.rules.kinds import STAINING, Kind
from monitor.analysis.rules.rule import RoundView, Rule
from monitor.wording import lab_name

MARKED = 1.5  # a shift beyond this is no longer called mild
EVIDENCE = ("evidence", "threshold", "since", "shift", "used_amounts", "false_alarms")


def find(view: RoundView) -> Iterator[Flag]:
    for grading in view.gradings:
        rows = view.measures.drift[grading]
        for place in np.flatnonzero(rows["kind"]).tolist():
            yield _flag(grading, rows, place)


def _flag(grading: Grading, rows: Columns, place: int) -> Flag:
    row = {name: values[place] for name, values in rows.items()}
    seen_in = "calls"
    if row["used_amounts"]:
        in_percent = grading.challenge.marker.scale in ("binary", "percent")
        seen_in += " and percentages" if in_percent else " and scores"
    how_much = "markedly" if abs(row["shift"]) > MARKED else "somewhat"
    which_way = "less" if row["kind"] == Kind.UNDER_STAINING else "more"
    message = (
        f"{lab_name(row['lab'])} has drifted towards {row['kind'].replace('_', '-')} {grading.subject} since "
        f"about round {row['since']}: its {seen_in} show {how_much} {which_way} staining than its peers' on "
        "the same cores."
    )
    evidence = {name: row[name] for name in EVIDENCE}
    return Flag(row["round"], row["cutoff"], row["lab"], RULE.name, row["kind"], message, evidence)


RULE = Rule("drift", "Drift over rounds", find, STAINING, makes_a_bad_round=False)
