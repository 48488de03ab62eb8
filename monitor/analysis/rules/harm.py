"""Rule `harm`: a lab's errors would fail it by the marker's table of differences, and are its own."""

from collections.abc import Iterator

import numpy as np

from monitor.analysis.challenge import ChallengeCalls
from monitor.analysis.grading.assessment import Assessment, assess
from monitor.analysis.grading.severity import (
    AGREES,
    ERROR,
    MAJOR,
    NOT_JUDGED,
    ErrorTally,
    majors_that_fail,
    worst_by_case,
)
from monitor.analysis.grading.verdicts import awaits_ruling, failed_by_harm
from monitor.analysis.rules.flags import Flag
from monitor.analysis.rules.kinds import DISCORDANCE, STAINING, Kind, Level, directional_kind
from monitor.analysis.rules.rule import RoundView, Rule, slide_flag
from monitor.stats.exact import upper_tail
from monitor.wording import counted

SIGNIFICANCE = 0.025
ONE_WAY = 0.75  # the share of errors in one direction that makes it a matter of too little or too much


def find(view: RoundView) -> Iterator[Flag]:
    challenge = view.challenge
    assessment = assess(challenge)
    for lab in np.flatnonzero(failed_by_harm(challenge)).tolist():
        if not _only_sides_with_its_camp(challenge, assessment, lab):
            yield _flag(view, assessment, lab)


def _only_sides_with_its_camp(challenge: ChallengeCalls, assessment: Assessment, lab: int) -> bool:
    """While the labs are split, what most of a lab's camp reported is not yet known to be wrong."""
    split = assessment.camps.split
    if split is None or not awaits_ruling(challenge) or not (split.lower | split.upper)[lab]:
        return False
    camp = split.lower if split.lower[lab] else split.upper
    shared = 2 * (assessment.severity[:, camp] >= ERROR).sum(axis=1, keepdims=True) > camp.sum()
    own = np.where(shared, NOT_JUDGED, assessment.severity[:, [lab]])
    return not ErrorTally.of(worst_by_case(challenge.cases, own)).fails(challenge.thresholds)[0]


def _flag(view: RoundView, assessment: Assessment, lab: int) -> Flag:
    challenge = view.challenge
    tally = assessment.tally
    wrong = assessment.severity[:, lab] >= ERROR
    lean = assessment.direction[wrong, lab].mean()
    one_way = abs(lean) >= 2 * ONE_WAY - 1 and challenge.marker.scale != "nominal"
    kind = directional_kind(challenge.marker, lean) if one_way else Kind.DISCORDANT

    how = "wrongly"
    if one_way and challenge.marker.scale == "binary":  # "retained" is not an amount that can be too high
        how = f"wrongly as {challenge.marker.words[int(lean > 0)]}"
    elif one_way:
        how = "too low" if lean < 0 else "too high"
    cases = counted(tally.judged[lab], "case")
    finding = f"reported {challenge.marker.name} {how} in {tally.errors[lab]} of {cases}"
    if majors := tally.majors[lab]:
        which = f"{majors} of them " if majors < tally.errors[lab] else ""
        finding += f", {which}by enough to change treatment"

    # On a hard slide many labs fall under the pass mark, and that is a question for the reference.
    p = _chance_among_peers(challenge, assessment, lab)
    others = np.delete(assessment.severity[wrong], lab, axis=1)
    shared = (others >= ERROR).any()  # among few labs, even errors that are its alone have a large p
    its_own = p <= SIGNIFICANCE or not assessment.camps.peers[lab] or not shared
    grave = majors >= majors_that_fail(challenge.thresholds, int(tally.judged[lab]))
    if not (its_own or grave):
        finding += ", though other labs missed the same cases"
    if challenge.thresholds.grading == "flat":
        finding += ". That is by the marker's table of differences, which this round's verdicts do not use"
    cores = np.array(challenge.cores)
    return slide_flag(
        view,
        lab,
        RULE,
        kind,
        f"{finding}.",
        Level.ACT if its_own or grave else Level.WATCH,
        p=p,
        cases=tally.judged[lab],
        error_cases=tally.errors[lab],
        major_cases=majors,
        errors=cores[wrong],
        major_errors=cores[assessment.severity[:, lab] == MAJOR],
    )


def _chance_among_peers(challenge: ChallengeCalls, assessment: Assessment, lab: int) -> float:
    """That a lab like its peers misses as many cases. Counting the lab itself makes the test exact."""
    compared = assessment.camps.peers.copy()
    compared[lab] = True
    ranks = worst_by_case(challenge.cases, assessment.severity)
    its_cases = ranks[ranks[:, lab] >= AGREES][:, compared]
    callers = (its_cases >= AGREES).sum(axis=1)
    among_peers = (its_cases >= ERROR).sum(axis=1) / callers
    chance = np.where(callers > 1, among_peers, 1 - challenge.thresholds.pass_mark)
    return float(upper_tail(chance[:, None], assessment.tally.errors[[lab]])[0])


RULE = Rule("harm", "Errors that matter", find, STAINING | DISCORDANCE)
