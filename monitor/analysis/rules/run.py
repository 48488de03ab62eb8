"""Put a marker's rounds to every rule, oldest first."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from monitor.analysis.grading.reference import Grading, Rounds
from monitor.analysis.reuse import Reuse
from monitor.analysis.rules.catalogue import RULES
from monitor.analysis.rules.flags import Flag
from monitor.analysis.rules.rule import Measures, RoundView

Troubles = Mapping[str, str]  # lab -> the lowest cut-off at which it had trouble


def raise_flags(
    rounds: Rounds, measures: Measures, failed: Mapping[str, Troubles], reuse: Reuse
) -> list[Flag]:
    """`failed` gives each round's unsatisfactory labs. Rounds that did not change keep their flags."""
    kept: dict[str, list[Flag]] = defaultdict(list)
    for flag in reuse.flags:
        kept[flag.round].append(flag)

    raised: list[Flag] = []
    bad_rounds: dict[str, Troubles] = {}
    for gradings in rounds:
        challenge = gradings[0].challenge
        if challenge.thresholds.educational or not challenge.labs:
            continue
        failed_here = failed.get(challenge.round, {})
        if reuse.is_fresh(challenge):
            flags = _run_rules(gradings, measures, failed_here, bad_rounds)
        else:
            flags = kept[challenge.round]
        bad_rounds[challenge.round] = _troubles(failed_here, flags)
        raised += flags
    return raised


def _run_rules(
    gradings: Sequence[Grading], measures: Measures, failed: Troubles, earlier: Mapping[str, Troubles]
) -> list[Flag]:
    round_name = gradings[0].challenge.round
    place_of_cutoff = {grading.cutoff.name: grading.index for grading in gradings}
    flags: list[Flag] = []
    for rule in RULES:
        # By cut-off. A flag that looks back can name one that this round no longer has.
        flags.sort(key=lambda flag: place_of_cutoff.get(flag.cutoff, len(gradings)))
        bad_rounds = {**earlier, round_name: _troubles(failed, flags)}
        found = list(rule.find(RoundView(gradings, measures, tuple(flags), bad_rounds)))
        if rule.overrules:
            overruled = {(flag.lab, flag.cutoff) for flag in found}
            flags = [flag for flag in flags if (flag.lab, flag.cutoff) not in overruled]
        flags += found
    return flags


def _troubles(failed: Troubles, flags: Sequence[Flag]) -> Troubles:
    """The labs that had a bad round: they failed it, or a rule that judges one round flagged them."""
    counting_rules = {rule.name for rule in RULES if rule.makes_a_bad_round}
    troubles = dict(failed)
    for flag in flags:
        if flag.lab is not None and flag.rule in counting_rules:
            troubles.setdefault(flag.lab, flag.cutoff)
    return troubles
