"""Rule `split`: the labs fall into two camps, and nothing says which is right."""

from collections.abc import Iterator

import numpy as np

from monitor.analysis.challenge import ChallengeCalls
from monitor.analysis.grading.assessment import assess
from monitor.analysis.grading.camps import rests_on_one_lab
from monitor.analysis.grading.sources import electorate, why_no_reference
from monitor.analysis.grading.verdicts import awaits_ruling
from monitor.analysis.rules.flags import Flag
from monitor.analysis.rules.kinds import Kind, Level, Meaning, Urgency
from monitor.analysis.rules.rule import RoundView, Rule
from monitor.analysis.trends.protocol_groups import shared_by
from monitor.intake.protocols import in_words
from monitor.stats.arrays import Mask
from monitor.wording import counted

SHARED_SIGNIFICANCE = 0.05  # only a pointer for staff, so it can be lenient


def find(view: RoundView) -> Iterator[Flag]:
    challenge = view.challenge
    split = assess(challenge).camps.split
    if split is None or why_no_reference(challenge):
        return
    both = split.lower | split.upper
    camps = [_camp(challenge, "less", split.lower, both), _camp(challenge, "more", split.upper, both)]
    lower, upper = (_describe(camp) for camp in camps)
    report = "reports" if split.lower.sum() == 1 else "report"
    how = f"{lower} {report} less, and {upper} more"
    if challenge.marker.scale == "nominal":
        how = f"{lower} {report} one set of patterns, and {upper} another"
    message = f"The labs fall into two camps on {challenge.marker.name}: {how}."
    if rests_on_one_lab(challenge, both):
        side = "first" if (split.lower & electorate(challenge)).any() else "second"
        message += f" The {side} camp has the only reference lab, whose own stain may be at fault."
    if awaits_ruling(challenge):
        message += " Nothing says which camp is right, so no lab has a verdict until staff rule."
    else:
        message += " Every lab votes in this round, so the verdicts may wrong the sound camp."
    yield Flag(
        challenge.round,
        view.gradings[0].cutoff.name,
        None,
        RULE.name,
        Kind.LABS_SPLIT,
        message,
        {"camps": camps},
        group=f"round {challenge.round}",
        level=Level.ACT,
        labs=tuple(np.array(challenge.labs)[both].tolist()),
    )


def _camp(challenge: ChallengeCalls, reports: str, camp: Mask, among: Mask) -> dict:
    shared = shared_by(challenge, camp, among, SHARED_SIGNIFICANCE)
    return {
        "reports": reports,
        "labs": np.array(challenge.labs)[camp].tolist(),
        "shares": [{"field": one.field, "value": one.value, "labs": one.inside} for one in shared],
    }


def _describe(camp: dict) -> str:
    labs = counted(len(camp["labs"]), "lab")
    shares = [f"{one['labs']} with {in_words(one['field'], one['value'])}" for one in camp["shares"]]
    return f"{labs} ({', '.join(shares)})" if shares else labs


RULE = Rule(
    "split",
    "Two camps",
    find,
    {Kind.LABS_SPLIT: Meaning("The labs split on {marker} in {who}", Urgency.HIGH)},
    makes_a_bad_round=False,
)
