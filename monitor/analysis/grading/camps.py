"""Find labs that fail together, so that they are nobody's peers and cannot bend the reference.

Labs form two camps when they stand far apart for their spread, and the typical slide of one would fail
against that of the other, or lies across a cut-off from it on most cases.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from monitor.analysis.challenge import ChallengeCalls
from monitor.analysis.grading.severity import (
    ERROR,
    TOLERATED,
    ErrorTally,
    Ranks,
    case_weights,
    levels_of,
    severities,
    staffs_answers,
    with_answers,
    worst_by_case,
)
from monitor.analysis.grading.sources import (
    LEAST_PARTICIPANTS,
    among_labs,
    checks_a_lone_reference,
    electorate,
    overrides,
    reference_source,
)
from monitor.analysis.grading.spans import Spans, distances, nearest
from monitor.analysis.grading.telling import refutes
from monitor.intake.markers import Marker
from monitor.stats.arrays import Floats, Mask
from monitor.stats.robust import best_division

LARGEST_MINORITY = 1 / 3
MOST_ACROSS = 0.5  # of the cases; each may be tolerated, but so many change who is treated
MOST_PASSES = 8
LEAST_SEEN = 0.3  # of what tells the camps apart; a lab that called less is placed in neither
FEWEST_TO_DIVIDE = 4
FEWEST_SHARED_ERRORS = 3
FEWEST_IN_A_MILD_CAMP = 3  # one or two that differ only by what is tolerated are left to the rule on leans


@dataclass(frozen=True, eq=False)
class Split:
    """Two camps, and nothing to say which is right."""

    lower: Mask  # the one that reports less
    upper: Mask

    def typical(self, calls: Spans) -> tuple[Spans, Spans]:
        """Each camp's median slide."""
        return calls.of_labs(self.lower).median(), calls.of_labs(self.upper).median()


@dataclass(frozen=True, eq=False)
class Camps:
    peers: Mask  # the labs that others are compared with
    split: Split | None = None  # among those


def find_camps(challenge: ChallengeCalls, marker: Marker, calls: Spans, staff: Spans | None) -> Camps:
    """`staff` is their reference, if the round is graded by it."""
    calling = calls.called.sum(axis=0) > 0
    peers = calling.copy()
    if calling.sum() < LEAST_PARTICIPANTS:
        return Camps(peers)
    # The farthest camp shows first, and can hide another.
    for _ in range(MOST_PASSES):
        split = _divide(challenge, marker, calls, peers)
        if split is None:
            break
        unsound = _unsound_camp(challenge, marker, calls, staff, split)
        if unsound is None:
            unsound = _minority(marker, calls, split, peers, calling)
        elif 2 * (peers & ~unsound).sum() < calling.sum() and rests_on_one_lab(challenge, peers & ~unsound):
            unsound = None
        if unsound is None:
            unsound = _overruled(challenge, marker, calls, split)
        if unsound is None and staff is not None and _grades_both(challenge, marker, calls, staff, split):
            break
        if unsound is None:
            return Camps(peers, None if challenge.ruled_sound else split)
        peers &= ~unsound
    return Camps(peers)


def rests_on_one_lab(challenge: ChallengeCalls, labs: Mask) -> bool:
    """Whether these labs hold a lone reference lab, whose word is not enough against many."""
    if challenge.ruled_sound or not checks_a_lone_reference(challenge):
        return False
    return bool((labs & electorate(challenge)).sum() == 1)


def _divide(challenge: ChallengeCalls, marker: Marker, calls: Spans, labs: Mask) -> Split | None:
    if labs.sum() < FEWEST_TO_DIVIDE:
        return None
    own = calls.of_labs(labs)
    if marker.scale == "nominal":  # one abnormal pattern for another is no distance, but can make a camp
        true, reported = nearest(own.median(), own)
        distance = np.sign(reported - true)
    else:
        distance = distances(marker, own.median(), own)
    candidates = []
    for pattern in _patterns(distance):
        seen = pattern**2 @ ~np.isnan(distance)
        placed = seen > LEAST_SEEN * (pattern @ pattern)
        if placed.sum() < FEWEST_TO_DIVIDE:
            continue
        division = best_division((pattern @ np.nan_to_num(distance))[placed] / seen[placed])
        if division.separation > _needed_separation(int(placed.sum())):
            columns = np.flatnonzero(labs)[placed]
            lower = np.isin(np.arange(len(labs)), columns[~division.upper])
            upper = np.isin(np.arange(len(labs)), columns[division.upper])
            candidates.append((division.separation, Split(lower, upper)))
    for _, split in sorted(candidates, key=lambda candidate: -candidate[0]):
        tests = (_differ_harmfully, _differ_widely, _few_err_together)
        if any(matters(challenge, marker, calls, split) for matters in tests):
            return split
    return None


def _patterns(distance: Floats) -> Iterator[Floats]:
    """Weights over the cores along which labs may divide: all alike, and the one on which they differ most.

    The second finds a fault on a few cores, such as HER2 3+ scored 0, which hardly moves a lab's lean.
    """
    yield np.ones(len(distance))
    filled = np.nan_to_num(distance)
    centred = filled - filled.mean(axis=1, keepdims=True)
    if not centred.any():
        return
    if len(centred) <= centred.shape[1]:  # the smaller of the two squares
        first = np.linalg.eigh(centred @ centred.T)[1][:, -1]
    else:
        first = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1]
    yield first if first.sum() >= 0 else -first


def _needed_separation(labs: int) -> float:
    """One normal group, cut in two, is 2.65 SDs apart. Chance adds more when there are few labs."""
    return float(np.clip(2.65 + 7 / np.sqrt(labs), 3.5, 5))


def _differ_harmfully(challenge: ChallengeCalls, marker: Marker, calls: Spans, split: Split) -> bool:
    lower, upper = split.typical(calls)
    tallies = _tally(challenge, marker, lower, upper), _tally(challenge, marker, upper, lower)
    return any(tally.fails(challenge.thresholds)[0] and _is_a_pattern(tally) for tally in tallies)


def _is_a_pattern(tally: ErrorTally) -> bool:
    """One or two borderline cases divide any labs cleanly, and on a short slide they can fail it."""
    return bool(tally.errors[0] >= FEWEST_SHARED_ERRORS or tally.majors[0] > 1)


def _differ_widely(challenge: ChallengeCalls, marker: Marker, calls: Spans, split: Split) -> bool:
    if min(split.lower.sum(), split.upper.sum()) < FEWEST_IN_A_MILD_CAMP:
        return False
    return _share_across(challenge, marker, *split.typical(calls)) > MOST_ACROSS


def _few_err_together(challenge: ChallengeCalls, marker: Marker, calls: Spans, split: Split) -> bool:
    """A minority's shared errors may be too few to fail it, but its votes would still hide them."""
    few, rest = sorted((split.lower, split.upper), key=np.sum)
    if not FEWEST_IN_A_MILD_CAMP <= few.sum() <= LARGEST_MINORITY * (few | rest).sum() + 1e-9:
        return False
    tally = _tally(challenge, marker, calls.of_labs(rest).median(), calls.of_labs(few).median())
    return _is_a_pattern(tally)


def _fails(challenge: ChallengeCalls, marker: Marker, reference: Spans, typical: Spans) -> bool:
    return bool(_tally(challenge, marker, reference, typical).fails(challenge.thresholds)[0])


def _tally(challenge: ChallengeCalls, marker: Marker, reference: Spans, typical: Spans) -> ErrorTally:
    return ErrorTally.of(worst_by_case(challenge.cases, _severities(challenge, marker, reference, typical)))


def _severities(challenge: ChallengeCalls, marker: Marker, reference: Spans, typical: Spans) -> Ranks:
    by_staff = staffs_answers(marker, challenge.cores, challenge.answers, typical)
    return with_answers(severities(marker, reference, typical), by_staff)


def _share_across(challenge: ChallengeCalls, marker: Marker, reference: Spans, typical: Spans) -> float:
    """Of the cases, those that lie across a cut-off one way, less those that do the other way."""
    true, reported = nearest(reference, typical)
    side = np.sign(levels_of(marker, reported) - levels_of(marker, true))[:, 0]
    accepted = staffs_answers(marker, challenge.cores, challenge.answers, typical) == TOLERATED
    weights = case_weights(challenge.cases) * ~np.isnan(reported[:, 0])
    return abs(weights @ (side * ~accepted[:, 0])) / max(weights.sum(), 1)


def _unsound_camp(
    challenge: ChallengeCalls, marker: Marker, calls: Spans, staff: Spans | None, split: Split
) -> Mask | None:
    """The camp that staff's ruling, their reference or the reference labs speak against, if they do."""
    camps = (split.lower, split.upper)
    if challenge.ruled_sound:
        ruled = among_labs(challenge, challenge.ruled_sound)
        rejected = [camp for camp in camps if not (camp & ruled).any()]
        if len(rejected) == 1:
            return rejected[0]
    if staff is not None:
        tallies = [_tally(challenge, marker, staff, slide) for slide in split.typical(calls)]
        harms = [int(tally.errors[0] + tally.majors[0]) for tally in tallies]
        # One error either way is chance. A reference in words cannot choose between amounts.
        if abs(harms[0] - harms[1]) > 1:
            return camps[int(np.argmax(harms))]
        across = [_share_across(challenge, marker, staff, slide) for slide in split.typical(calls)]
        return camps[int(np.argmax(across))] if abs(across[0] - across[1]) > MOST_ACROSS / 2 else None
    if reference_source(challenge) == "reference_labs":
        votes = [int((camp & electorate(challenge)).sum()) for camp in camps]
        return camps[int(np.argmin(votes))] if votes[0] != votes[1] else None
    return None


def _grades_both(challenge: ChallengeCalls, marker: Marker, calls: Spans, staff: Spans, split: Split) -> bool:
    """Whether a reference that favours neither camp still settles it: both are wrong, or both will do."""
    both_fail = all(_fails(challenge, marker, staff, slide) for slide in split.typical(calls))
    return both_fail or not _differ_harmfully(challenge, marker, calls, split)


def _minority(marker: Marker, calls: Spans, split: Split, peers: Mask, calling: Mask) -> Mask | None:
    """The smaller camp, if it is small enough for the rest to be trusted."""
    smaller, larger = sorted((split.lower, split.upper), key=np.sum)
    # A slide is made to have positive cases. Labs that found none may all have dead stains.
    finds = [refutes(marker, calls.of_labs(camp).median(), 0).any() for camp in (smaller, larger)]
    if finds == [True, False]:
        return None
    left = (peers & ~smaller).sum()
    if smaller.sum() <= LARGEST_MINORITY * peers.sum() + 1e-9 and 2 * left > calling.sum():
        return smaller
    return None


def _overruled(challenge: ChallengeCalls, marker: Marker, calls: Spans, split: Split) -> Mask | None:
    """The camp that staff's overrides go against, on most of the cores that the two dispute."""
    lower, upper = split.typical(calls)
    disputed = np.maximum(
        _severities(challenge, marker, lower, upper), _severities(challenge, marker, upper, lower)
    )
    disputed = disputed >= ERROR
    given = overrides(challenge, marker)
    lower_wrong, upper_wrong = (severities(marker, given, slide) >= ERROR for slide in (lower, upper))
    for camp, alone_wrong in (
        (split.lower, lower_wrong & ~upper_wrong),
        (split.upper, upper_wrong & ~lower_wrong),
    ):
        if 2 * (disputed & alone_wrong).sum() > disputed.sum():
            return camp
    return None
