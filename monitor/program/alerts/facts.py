"""What an analysis has to say to the alert inbox."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from monitor.analysis.grading.verdicts import NOT_SUBMITTED, UNSATISFACTORY
from monitor.analysis.rules import flags as kinds
from monitor.analysis.rules.flags import Flag
from monitor.analysis.stored import MarkerAnalysis
from monitor.program.tables.alerts import Urgency
from monitor.wording import lab_name

TITLES = {
    kinds.UNDER_STAINING: "{who} is under-staining {marker}",
    kinds.OVER_STAINING: "{who} is over-staining {marker}",
    kinds.DISCORDANT: "{who} disagrees with the {marker} reference",
    kinds.READING_ERROR: "{who} is misreading {marker}",
    kinds.PERSISTENT: "{who} has a persistent problem with {marker}",
}

Topic = tuple[str, str]  # subject and kind: what one alert is about


def subject_of(flag: Flag) -> str:
    return f"lab:{flag.lab}" if flag.lab else f"group:{flag.group}"


def title_of(flag: Flag, marker: str) -> str:
    who = lab_name(flag.lab) if flag.lab else f"The group of labs using {flag.group}"
    return TITLES.get(flag.kind, "{who} needs a look at {marker}").format(who=who, marker=marker)


@dataclass(frozen=True)
class AlertFacts:
    flags: dict[Topic, list[Flag]] = field(default_factory=dict)  # oldest round first
    rounds: list[str] = field(default_factory=list)  # those with results that count, oldest first
    latest: dict[str, str] = field(default_factory=dict)  # lab -> the last of those that it took part in
    failed: set[tuple[str, str]] = field(default_factory=set)  # round and lab

    @classmethod
    def of(cls, analysis: MarkerAnalysis | None) -> "AlertFacts":
        if analysis is None:
            return cls()
        flags = defaultdict(list)
        for row in analysis.flags.fillna("").to_dict("records"):
            flag = _flag(row)
            flags[subject_of(flag), flag.kind].append(flag)
        verdicts = analysis.verdicts
        graded = verdicts[(verdicts["verdict"] != NOT_SUBMITTED) & ~verdicts["educational"]]
        failed = graded[graded["verdict"] == UNSATISFACTORY]
        return cls(
            dict(flags),
            graded["round"].unique().tolist(),
            dict(zip(graded["lab"].tolist(), graded["round"].tolist(), strict=True)),
            set(zip(failed["round"].tolist(), failed["lab"].tolist(), strict=True)),
        )

    def is_current(self, flag: Flag) -> bool:
        """In the subject's latest round. A lab that has skipped the last two has no current problem."""
        if flag.lab is None:  # a group's evidence may rest on the round before a new, half-filled one
            return flag.round in self.rounds[-2:]
        return flag.round == self.latest.get(flag.lab) and flag.round in self.rounds[-2:]

    def urgency(self, flags: list[Flag]) -> Urgency:
        """False negatives withhold treatment, so they rank above other faults of the same strength."""
        kind = flags[0].kind
        failed = any((flag.round, flag.lab) in self.failed for flag in flags)
        confirmed = failed or len({(flag.round, flag.rule) for flag in flags}) > 1 or flags[0].lab is None
        if kind == kinds.PERSISTENT or (kind == kinds.UNDER_STAINING and confirmed):
            return Urgency.URGENT
        return Urgency.HIGH if confirmed or kind == kinds.UNDER_STAINING else Urgency.ROUTINE


def _flag(row: dict[Any, Any]) -> Flag:
    row.update(lab=row["lab"] or None, group=row["group"] or None, evidence=json.loads(row["evidence"]))
    return Flag(**row)
