"""What an analysis has to say to the alert inbox."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from monitor.analysis.grading.verdicts import Verdict
from monitor.analysis.rules.catalogue import meaning_of
from monitor.analysis.rules.flags import Flag
from monitor.analysis.rules.kinds import Urgency
from monitor.analysis.stored import MarkerAnalysis
from monitor.wording import lab_name

Topic = tuple[str, str]  # subject and kind: what one alert is about


def subject_of(flag: Flag) -> str:
    return f"lab:{flag.lab}" if flag.lab else f"group:{flag.group}"


def title_of(flag: Flag, marker: str) -> str:
    who = lab_name(flag.lab) if flag.lab else f"The group of labs using {flag.group}"
    return meaning_of(flag.rule, flag.kind).title.format(who=who, marker=marker)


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
        for flag in analysis.raised:
            if flag.level == "act":
                flags[subject_of(flag), flag.kind].append(flag)
        verdicts = analysis.verdicts
        graded = verdicts[(verdicts["verdict"] != Verdict.NOT_SUBMITTED) & ~verdicts["educational"]]
        failed = graded[graded["verdict"] == Verdict.UNSATISFACTORY]
        return cls(
            flags=dict(flags),
            rounds=graded["round"].unique().tolist(),
            latest=dict(zip(graded["lab"].tolist(), graded["round"].tolist(), strict=True)),
            failed=set(zip(failed["round"].tolist(), failed["lab"].tolist(), strict=True)),
        )

    def is_current(self, flag: Flag) -> bool:
        """In the subject's latest round. A lab that has skipped the last two has no current problem."""
        if flag.round not in self.rounds[-2:]:
            return False
        # A group's evidence may rest on the round before a new, half-filled one.
        return flag.lab is None or flag.round == self.latest.get(flag.lab)

    def urgency(self, flags: Sequence[Flag]) -> Urgency:
        """Of the flags of one topic."""
        first = flags[0]
        failed = any((flag.round, flag.lab) in self.failed for flag in flags)
        repeated = len({(flag.round, flag.rule) for flag in flags}) > 1
        several_labs = first.lab is None
        urgency = meaning_of(first.rule, first.kind).urgency
        return urgency.raised() if failed or repeated or several_labs else urgency
