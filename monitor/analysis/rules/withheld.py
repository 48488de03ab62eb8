"""Rule `withheld`: a lab left blank, or called uninterpretable, cases that its peers could read."""

from collections.abc import Iterator

import numpy as np

from monitor.analysis.grading.assessment import assess
from monitor.analysis.grading.severity import falls_short
from monitor.analysis.rules.flags import Flag
from monitor.analysis.rules.kinds import WITHHOLDING, Kind, Level
from monitor.analysis.rules.rule import RoundView, Rule, slide_flag
from monitor.wording import counted


def find(view: RoundView) -> Iterator[Flag]:
    challenge = view.challenge
    assessment = assess(challenge)
    withheld = assessment.withheld
    tally = assessment.tally
    # With nothing graded yet, as among the first few labs, the cases that it called stand in.
    called = np.where(tally.judged > 0, tally.judged, len(set(challenge.cases)) - withheld.cases)
    decisive = falls_short(
        called - tally.errors, called + withheld.extra.round(), challenge.thresholds.pass_mark
    )
    for lab in np.flatnonzero(withheld.beyond_chance).tolist():
        usual = round(withheld.expected[lab])
        finding = (
            f"gave no {challenge.marker.name} result for {counted(withheld.cases[lab], 'case')}, where "
            f"another lab would have lost {f'about {usual}' if usual else 'hardly any'}. The tissue may have "
            "lifted, or the stain may have been too weak to call."
        )
        level = Level.ACT if decisive[lab] else Level.WATCH
        evidence = {"cases": withheld.cases[lab], "expected": withheld.expected[lab]}
        yield slide_flag(view, lab, RULE, Kind.CORES_WITHHELD, finding, level, **evidence)


RULE = Rule("withheld", "Cores without a result", find, WITHHOLDING)
