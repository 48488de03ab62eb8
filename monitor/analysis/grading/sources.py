"""Where a challenge's reference comes from, and whether that source can grade anything yet."""

import numpy as np

from monitor.analysis.challenge import ChallengeCalls
from monitor.analysis.grading.spans import Spans, spans_of
from monitor.intake.markers import NOT_REPORTED, Marker
from monitor.stats.arrays import Mask

# With fewer, one bad lab's dissent ungrades the very cores that it got wrong.
LEAST_PARTICIPANTS = 5


def voided(challenge: ChallengeCalls) -> Mask:
    return np.array([core in challenge.voided for core in challenge.cores], dtype=bool)


def overridden(challenge: ChallengeCalls) -> Mask:
    return np.array([core in challenge.overrides for core in challenge.cores], dtype=bool)


def overrides(challenge: ChallengeCalls, marker: Marker) -> Spans:
    """The references that staff set on single cores."""
    levels = np.array([challenge.overrides.get(core, NOT_REPORTED) for core in challenge.cores], dtype=int)
    return spans_of(marker, levels[:, None])


def among_labs(challenge: ChallengeCalls, codes: tuple[str, ...]) -> Mask:
    wanted = set(codes)
    return np.array([lab in wanted for lab in challenge.labs], dtype=bool)


def reference_source(challenge: ChallengeCalls) -> str:
    """Whose calls give the reference: "staff", "reference_labs" or "participants"."""
    return "participants" if _ruled_over_reference_labs(challenge) else _planned_source(challenge)


def checks_a_lone_reference(challenge: ChallengeCalls) -> bool:
    """Whether the round is graded by reference labs, and one of them alone is not taken on trust."""
    thresholds = challenge.thresholds
    checked = thresholds.lone_reference == "checked" and thresholds.voting == "sound_labs"
    return checked and not thresholds.educational and _planned_source(challenge) == "reference_labs"


def _ruled_over_reference_labs(challenge: ChallengeCalls) -> bool:
    """The labs that staff ruled sound all vote, unless they have two reference labs to speak for them."""
    ruled = set(challenge.ruled_sound)
    reference_labs = ruled.intersection(challenge.thresholds.reference_labs)
    return ruled != reference_labs and len(reference_labs) < 2 and checks_a_lone_reference(challenge)


def _planned_source(challenge: ChallengeCalls) -> str:
    if challenge.thresholds.reference != "auto":
        return challenge.thresholds.reference
    if _staff_have_called(challenge):
        return "staff"
    return (
        "reference_labs" if set(challenge.thresholds.reference_labs) & set(challenge.labs) else "participants"
    )


def electorate(challenge: ChallengeCalls) -> Mask:
    """The labs that may vote. Under a staff reference everyone's votes are only shown."""
    if reference_source(challenge) == "reference_labs":
        return among_labs(challenge, challenge.thresholds.reference_labs)
    return np.ones(len(challenge.labs), dtype=bool)


def why_no_reference(challenge: ChallengeCalls) -> str | None:
    source = reference_source(challenge)
    if source == "staff":
        return None if _staff_have_called(challenge) else "The staff's reference calls have not been entered."
    voters = int((challenge.level[:, electorate(challenge)] >= 0).any(axis=0).sum())
    if source == "reference_labs":
        return None if voters else "No reference lab has submitted."
    if voters >= LEAST_PARTICIPANTS or _ruled_over_reference_labs(challenge):
        return None
    if challenge.thresholds.reference == "auto":
        remedy = "Reference calls from staff"
    else:
        remedy = "Staff's override of each core"
    return (
        f"A consensus of participants needs {LEAST_PARTICIPANTS} submissions, and this round has {voters}. "
        f"{remedy} would allow verdicts."
    )


def least_votes(challenge: ChallengeCalls) -> int:
    """A participant's lone vote could only agree with itself, unless staff ruled that lab sound."""
    by_participants = reference_source(challenge) == "participants"
    return 2 if by_participants and among_labs(challenge, challenge.ruled_sound).sum() != 1 else 1


def _staff_have_called(challenge: ChallengeCalls) -> bool:
    return challenge.reference is not None and bool((challenge.reference >= 0).any())
