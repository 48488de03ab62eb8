"""Rule `camp`: where every lab votes, a few that fail together ungrade the very cores that they missed.

Their verdicts follow that convention. Staff still have to hear of them.
"""

from collections.abc import Iterator

import numpy as np

from monitor.analysis.grading.assessment import assess
from monitor.analysis.rules.flags import Flag
from monitor.analysis.rules.kinds import DISCORDANCE, STAINING, directional_kind
from monitor.analysis.rules.rule import RoundView, Rule, slide_flag


def find(view: RoundView) -> Iterator[Flag]:
    challenge = view.challenge
    assessment = assess(challenge)
    leans = assessment.leans.of_labs
    apart = assessment.voters & ~assessment.camps.peers & ~np.isnan(leans)
    # One lab alone ungrades nothing that the other rules need.
    if challenge.thresholds.voting != "every_lab" or challenge.reference is not None or apart.sum() < 2:
        return
    for lab in np.flatnonzero(apart).tolist():
        way = "less" if leans[lab] < 0 else "more"
        finding = (
            f"reports {way} {challenge.marker.name} than most labs, by enough "
            "to fail against them. Every lab votes in this round, so its verdict may not show it."
        )
        yield slide_flag(view, lab, RULE, directional_kind(challenge.marker, leans[lab]), finding)


RULE = Rule("camp", "Apart from most labs", find, STAINING | DISCORDANCE)
