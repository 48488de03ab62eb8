"""Rule `protocol`: the labs that share a clone, platform or lot make more errors than the rest."""

from collections.abc import Iterator

from monitor.analysis.grading.reference import Grading
from monitor.analysis.rules.flags import Flag
from monitor.analysis.rules.kinds import STAINING, Kind
from monitor.analysis.rules.rule import RoundView, Rule
from monitor.analysis.trends.protocol_groups import SIDES, SMALLEST_GROUP, WorseGroup


def find(view: RoundView) -> Iterator[Flag]:
    for grading in view.gradings:
        for worse in view.measures.worse_groups[grading]:
            yield _flag(grading, worse)


def _flag(grading: Grading, worse: WorseGroup) -> Flag:
    group = worse.group
    kind = SIDES[worse.side]
    labs = int(group.members.sum())
    share = group.errors.share(group.members)[worse.side]
    evidence = {"field": group.field, "value": group.value, "labs": labs, "p": worse.p, "share": share}

    others = group.known & ~group.members
    compared = "more than the other labs"
    if others.sum() >= SMALLEST_GROUP:  # the share of fewer would point at a lab
        others_share = group.errors.share(others)[worse.side]
        evidence["others_share"] = others_share
        compared = f"against {others_share:.0%} in the other {others.sum()} labs"

    error = "positive cores negative" if kind == Kind.UNDER_STAINING else "negative cores positive"
    name = f"{group.field} {group.value}"
    message = (
        f"The {labs} labs that use {name} are {kind.replace('_', '-')} {grading.subject}: they called "
        f"{share:.0%} of the reference's {error}, {compared}."
    )
    return Flag(grading.challenge.round, grading.cutoff.name, None, RULE.name, kind, message, evidence, name)


RULE = Rule("protocol", "Shared protocol", find, STAINING, makes_a_bad_round=False)
