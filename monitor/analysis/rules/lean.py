"""Rule `lean`: a lab's amounts lie further to one side of the reference than ordinary labs' do."""

from collections.abc import Iterator

import numpy as np

from monitor.analysis.grading.assessment import assess, call_spans
from monitor.analysis.grading.spans import Spans, Style, nearest
from monitor.analysis.rules.flags import Flag
from monitor.analysis.rules.kinds import STAINING, Level, directional_kind
from monitor.analysis.rules.rule import RoundView, Rule, slide_flag
from monitor.intake.bands import value_label


def find(view: RoundView) -> Iterator[Flag]:
    challenge = view.challenge
    # While the labs are split, there is no knowing where the middle is.
    if challenge.marker.scale == "nominal" or assess(challenge).camps.split:
        return
    scores = view.measures.leans[challenge]
    if not scores.out_of_line.any():
        return
    calls = call_spans(challenge)
    for lab in np.flatnonzero(scores.out_of_line).tolist():
        z = scores.z[lab]
        finding = (
            f"reports {challenge.marker.name} {'lower' if z < 0 else 'higher'} across the slide, by more "
            f"than labs ordinarily differ{_example(view, calls, lab, z)}."
        )
        evidence = {"lean": scores.lean[lab], "spread": scores.spread, "z": z, "limit": scores.limit}
        yield slide_flag(
            view, lab, RULE, directional_kind(challenge.marker, z), finding, Level.ACT, **evidence
        )


def _example(view: RoundView, calls: Spans, lab: int, sign: float) -> str:
    """A core that is typical of the lab's differences, for a reader who has no use for a lean."""
    challenge = view.challenge
    assessment = assess(challenge)
    if assessment.leans.styles[lab] == Style.WORDS:
        return ""
    true, reported = nearest(assessment.reference, calls)
    gaps = np.sign(sign) * (reported - true)[:, lab]
    differing = np.flatnonzero(gaps > 0)
    if not differing.size:
        return ""
    core = differing[np.argsort(gaps[differing], kind="stable")[len(differing) // 2]]
    given = value_label(challenge.marker, calls.low[core, lab], calls.high[core, lab])
    right = value_label(
        challenge.marker, assessment.reference.low[core, 0], assessment.reference.high[core, 0]
    )
    return f": for example {given} where the reference has {right}"


RULE = Rule("lean", "Amounts out of line", find, STAINING)
