"""One challenge on the marker's whole scale: who is sound, what is right, and how far off each call is."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from monitor.analysis.challenge import ChallengeCalls
from monitor.analysis.grading import sources
from monitor.analysis.grading.camps import Camps, find_camps, rests_on_one_lab
from monitor.analysis.grading.lone_reference import Doubts, SecondOpinion
from monitor.analysis.grading.severity import (
    ERROR,
    NOT_JUDGED,
    TOLERATED,
    ErrorTally,
    Ranks,
    case_weights,
    falls_short,
    levels_of,
    scatter_of,
    severities,
    staffs_answers,
    with_answers,
    worst_by_case,
)
from monitor.analysis.grading.spans import Spans, distances, nearest, spans_of, stated_ends, styles
from monitor.analysis.grading.telling import TellingCores, refutes, telling_cores, without_slack
from monitor.analysis.grading.withheld import Withheld, find_withheld, ran_out
from monitor.analysis.once import once_for_each
from monitor.intake.markers import NOT_REPORTED, Marker
from monitor.intake.usual_harm import with_harm
from monitor.stats.arrays import Floats, Mask
from monitor.stats.exact import ratio


@dataclass(frozen=True, eq=False)
class Leans:
    """Mean distances from the reference, in which each case counts once."""

    of_labs: Floats  # NaN for a lab with nothing to compare
    standard_errors: Floats
    styles: NDArray[np.int8]
    # From the reference as it was given, without the amounts that the peers lend to a word.
    from_given: Floats
    of_peers: float  # all together
    of_peers_error: float


@dataclass(frozen=True, eq=False)
class Assessment:
    """Matrices are cores x labs. All of it is worked out under flat grading too, for the alerts."""

    marker: Marker  # with its table of differences
    camps: Camps
    voters: Mask  # per lab
    reference: Spans  # for every core that has one, graded or not
    graded: Mask  # per core: enough of the voters are within tolerance of the reference
    doubts: Doubts
    scatter: float  # of the sound labs' amounts, which widens the tolerances
    severity: Ranks
    direction: NDArray[np.int8]  # -1 reported too low, +1 too high
    accepted: Mask  # staff named this answer as acceptable
    telling: list[TellingCores]
    tally: ErrorTally  # in cases
    ran_out: Mask
    withheld: Withheld
    leans: Leans


def call_spans(challenge: ChallengeCalls) -> Spans:
    """The labs' calls. A voided core has none."""
    level = np.where(sources.voided(challenge)[:, None], NOT_REPORTED, challenge.level)
    ends = stated_ends(challenge.marker, challenge.percent, challenge.score, challenge.low, challenge.high)
    return spans_of(challenge.marker, level, ends)


@once_for_each
def assess(challenge: ChallengeCalls) -> Assessment:
    marker = with_harm(challenge.marker)
    calls = call_spans(challenge)
    staff = _staff_reference(challenge)
    camps = find_camps(challenge, marker, calls, staff)
    no_doubts = Doubts.none(challenge)
    on_trust = _assess(challenge, marker, calls, staff, camps, no_doubts)
    if camps.split or challenge.ruled_sound or not sources.checks_a_lone_reference(challenge):
        return on_trust
    opinion = _second_opinion(challenge, calls, on_trust)
    if split := opinion.split(challenge):
        return _assess(challenge, marker, calls, staff, Camps(split.lower | split.upper, split), no_doubts)
    return _assess(challenge, marker, calls, staff, camps, opinion.doubts(challenge))


def _second_opinion(challenge: ChallengeCalls, calls: Spans, on_trust: Assessment) -> SecondOpinion:
    others = on_trust.camps.peers & ~on_trust.voters
    wrong = on_trust.severity >= ERROR
    if challenge.thresholds.grading == "flat":
        across = challenge.level != levels_of(challenge.marker, on_trust.reference.low)
        wrong = across & (on_trust.severity != NOT_JUDGED) & ~on_trust.accepted
    return SecondOpinion(
        voters=on_trust.voters,
        others=others,
        called=calls.called,
        by_reference=on_trust.severity,
        by_others=severities(on_trust.marker, calls.of_labs(others).median(), calls, on_trust.scatter),
        direction=on_trust.direction,
        wrong=wrong,
    )


def _assess(
    challenge: ChallengeCalls, marker: Marker, calls: Spans, staff: Spans | None, camps: Camps, doubts: Doubts
) -> Assessment:
    voters = _voters(challenge, camps)
    scatter = scatter_of(marker, calls.of_labs(camps.peers))

    votes = calls.where(~doubts.outvoted).of_labs(voters)
    given, graded = _reference(challenge, marker, votes, staff, scatter)
    graded = graded & ~doubts.contested
    reference = _with_amounts(challenge, marker, given, calls.of_labs(camps.peers), scatter)
    graded_reference = reference.where(graded[:, None])
    severity = severities(marker, graded_reference, calls, scatter)
    severity = np.where(doubts.majors, np.minimum(severity, ERROR), severity)
    by_staff = staffs_answers(marker, challenge.cores, challenge.answers, calls)
    severity = with_answers(severity, by_staff)
    accepted = by_staff == TOLERATED
    telling = telling_cores(marker, graded_reference, scatter)
    for _, blanket, cores in telling:
        found = refutes(marker, calls, blanket, scatter) | accepted
        severity = without_slack(severity, cores, found, challenge.cases)
    true, reported = nearest(reference, calls)

    gone = ran_out(challenge)
    available = ~gone & ~sources.voided(challenge)[:, None]
    return Assessment(
        marker=marker,
        camps=camps,
        voters=voters,
        reference=reference,
        graded=graded,
        doubts=doubts,
        scatter=scatter,
        severity=severity,
        direction=np.sign(np.nan_to_num(reported - true)).astype(np.int8),
        accepted=accepted,
        telling=telling,
        tally=ErrorTally.of(worst_by_case(challenge.cases, severity)),
        ran_out=gone,
        withheld=find_withheld(challenge, available),
        leans=_leans(challenge, marker, reference, given, calls, camps.peers),
    )


def _staff_reference(challenge: ChallengeCalls) -> Spans | None:
    if challenge.reference is None or sources.reference_source(challenge) != "staff":
        return None
    ends = None if challenge.reference_ends is None else challenge.reference_ends[..., None]
    return spans_of(challenge.marker, challenge.reference[:, None], ends)


def _voters(challenge: ChallengeCalls, camps: Camps) -> Mask:
    electorate = sources.electorate(challenge)
    if challenge.thresholds.voting == "every_lab" or sources.reference_source(challenge) == "staff":
        return electorate
    if camps.split and rests_on_one_lab(challenge, camps.peers):
        return camps.peers  # as in any split, so that no lab is flagged against a reference that is in doubt
    ruled = electorate & sources.among_labs(challenge, challenge.ruled_sound)
    sound = electorate & camps.peers
    return next((labs for labs in (ruled, sound) if labs.any()), electorate)


def _reference(
    challenge: ChallengeCalls, marker: Marker, votes: Spans, staff: Spans | None, scatter: float
) -> tuple[Spans, Mask]:
    """Each core's reference value, and whether it is firm enough to grade by."""
    cores = len(challenge.cores)
    if sources.why_no_reference(challenge):
        reference = spans_of(marker, np.full((cores, 1), NOT_REPORTED))
        graded = np.zeros(cores, dtype=bool)
    elif staff is not None:
        reference = staff
        graded = staff.called[:, 0]
    else:
        reference, graded = _consensus(challenge, marker, votes, scatter)

    overridden = sources.overridden(challenge)[:, None]
    override = sources.overrides(challenge, marker)
    reference = override.where(overridden, otherwise=reference)
    graded = np.where(overridden[:, 0], override.called[:, 0], graded)

    used = ~sources.voided(challenge)
    return reference.where(used[:, None]), graded & used


def _with_amounts(
    challenge: ChallengeCalls, marker: Marker, given: Spans, peers: Spans, scatter: float
) -> Spans:
    """Where the reference is only a word, the sound labs say how much, if they agree with it firmly."""
    if marker.in_steps or peers.low.shape[1] < sources.LEAST_PARTICIPANTS or given.stated.all():
        return given
    typical, firm = _consensus(challenge, marker, peers, scatter)
    inside = (typical.low >= given.low) & (typical.high <= given.high)
    return typical.where(~given.stated & inside & firm[:, None], otherwise=given)


def _consensus(challenge: ChallengeCalls, marker: Marker, votes: Spans, scatter: float) -> tuple[Spans, Mask]:
    """The votes' median, and whether enough of them are within tolerance of it."""
    median = votes.median()
    cast = votes.called.sum(axis=1)
    dissenting = (severities(marker, median, votes, scatter) >= ERROR).sum(axis=1)
    enough = cast >= sources.least_votes(challenge)
    agreed = ~falls_short(cast - dissenting, cast, challenge.thresholds.consensus)
    return median.where(enough[:, None]), enough & agreed


def _leans(
    challenge: ChallengeCalls, marker: Marker, reference: Spans, given: Spans, calls: Spans, peers: Mask
) -> Leans:
    weights = case_weights(challenge.cases)
    of_labs, standard_errors = _mean_and_error(distances(marker, reference, calls), weights)
    from_given = distances(marker, given, calls)
    by_core = ratio(np.nansum(from_given[:, peers], axis=1), (~np.isnan(from_given[:, peers])).sum(axis=1))
    of_peers, of_peers_error = _mean_and_error(by_core[:, None], weights)
    return Leans(
        of_labs=of_labs,
        standard_errors=standard_errors,
        styles=styles(marker, calls),
        from_given=_mean_and_error(from_given, weights)[0],
        of_peers=float(of_peers[0]),
        of_peers_error=float(of_peers_error[0]),
    )


def _mean_and_error(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Of each column, leaving out NaN."""
    cases = weights @ ~np.isnan(values)
    mean = ratio(weights @ np.nan_to_num(values), cases)
    squares = weights @ np.nan_to_num(values - mean) ** 2
    return mean, np.sqrt(ratio(squares, cases * np.maximum(cases - 1, 0)))
