"""Every rule, in the order in which they run. A new rule is a module beside this one, and a line here."""

from monitor.analysis.rules import central_read, concordance, drift, gee, persistent, protocol
from monitor.analysis.rules.kinds import FOLLOW_UP, Meaning
from monitor.analysis.rules.rule import Rule

RULES: list[Rule] = [
    gee.RULE,
    concordance.RULE,
    drift.RULE,
    protocol.RULE,
    central_read.RULE,  # after those that it overrules
    persistent.RULE,  # last, since it counts what the others found
]


def rule_label(name: str) -> str:
    """Stored flags can outlive their rule, and then go by its name."""
    labels = {rule.name: rule.label for rule in RULES} | {FOLLOW_UP: "Raised by staff"}
    return labels.get(name, name)


def meaning_of(rule: str, kind: str) -> Meaning:
    """Of a flag that one of today's rules raised."""
    return next(one.meanings[kind] for one in RULES if one.name == rule)
