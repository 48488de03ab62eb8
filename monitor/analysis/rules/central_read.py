"""Rule `central_read`: assessors found a flagged lab's stain sound, so the fault lies in its reading."""

from collections.abc import Iterator, Sequence

import numpy as np

from monitor.analysis.grading.reference import Grading
from monitor.analysis.grading.verdicts import falls_short
from monitor.analysis.rules.flags import Flag
from monitor.analysis.rules.kinds import Kind, Meaning, Urgency
from monitor.analysis.rules.rule import RoundView, Rule, lab_flag
from monitor.wording import counted


def find(view: RoundView) -> Iterator[Flag]:
    if view.challenge.central is None:
        return
    for grading in view.gradings:
        flags = [flag for flag in view.flags if flag.cutoff == grading.cutoff.name]
        yield from _at_cutoff(grading, flags)


def _at_cutoff(grading: Grading, flags: Sequence[Flag]) -> Iterator[Flag]:
    challenge = grading.challenge
    wrong = grading.wrong.sum(axis=0)
    misread = (grading.wrong & (grading.central_errors == 0)).sum(axis=0)
    mostly_misread = 2 * misread > wrong

    # The stain is sound only if the slide would pass with the assessors' reads in place of the lab's.
    reread = np.where(np.isnan(grading.central_errors), grading.errors, grading.central_errors)
    right = (reread == 0).sum(axis=0)
    judged = (~np.isnan(reread)).sum(axis=0)
    stain_sound = ~falls_short(right, judged, challenge.thresholds.pass_mark)

    for lab in np.flatnonzero(mostly_misread & stain_sound).tolist():
        replaced = [flag.rule for flag in flags if flag.lab == challenge.labs[lab]]
        if not replaced:
            continue
        finding = (
            f"has a reading error in {grading.subject}, not a staining fault: on its own slide, "
            f"assessors agreed with the reference on {misread[lab]} of the "
            f"{counted(wrong[lab], 'core')} that it called wrongly."
        )
        yield lab_flag(
            grading, lab, RULE, Kind.READING_ERROR, finding, reading_errors=misread[lab], replaces=replaced
        )


RULE = Rule(
    "central_read",
    "Central read",
    find,
    {Kind.READING_ERROR: Meaning("{who} is misreading {marker}", Urgency.ROUTINE)},
    overrules=True,
)
