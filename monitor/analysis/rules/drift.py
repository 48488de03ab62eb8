"""Rule `drift`: a lab's evidence against its peers, added up over rounds, has passed the threshold."""

from collections.abc import Iterator

import numpy as np

from monitor.analysis.columns import Columns
from monitor.analysis.grading.reference import Grading
from monitor.analysis.rules.flags import Flag
from monitor.analysis.rules.kinds import DISCORDANCE, STAINING, directional_kind
from monitor.analysis.rules.rule import RoundView, Rule
from monitor.wording import lab_name, the_round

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
    which_way = "less" if row["shift"] < 0 else "more"
    shown = f"its {seen_in} show {how_much} {which_way} {grading.subject} than its peers' on the same cores"
    if row["first_round"] == row["round"]:  # with no earlier round, there is nothing to have drifted from
        message = f"{lab_name(row['lab'])} stands out in its first round: {shown}."
    elif row["first_round"] == row["since"]:
        message = f"{lab_name(row['lab'])} has stood out since its first round, {row['since']}: {shown}."
    else:
        message = f"{lab_name(row['lab'])} has drifted since about {the_round(row['since'])}: {shown}."
    kind = directional_kind(grading.challenge.marker, row["shift"])
    evidence = {name: row[name] for name in EVIDENCE}
    return Flag(row["round"], row["cutoff"], row["lab"], RULE.name, kind, message, evidence)


RULE = Rule("drift", "Drift over rounds", find, STAINING | DISCORDANCE, makes_a_bad_round=False)
