"""Compare the labs that share a clone, platform or lot with the rest, by their errors against the reference.

Labs are the evidence, by a rank-sum test, so one very bad lab cannot condemn its lot.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr

from monitor.analysis.challenge import ChallengeCalls
from monitor.analysis.columns import Columns
from monitor.analysis.grading.assessment import assess
from monitor.analysis.grading.reference import Grading
from monitor.analysis.once import once_for_each
from monitor.analysis.protocols.blame import OF_ONE_ANTIBODY
from monitor.analysis.protocols.stains import value_key
from monitor.analysis.rules.kinds import Kind
from monitor.analysis.tables import PROTOCOL_GROUPS
from monitor.intake.protocols import PROTOCOL_FIELDS, Protocol, plain, spelled
from monitor.stats.arrays import Floats, Mask
from monitor.stats.exact import fisher_upper_tail, ratio

FIELDS = ("clone", "platform", "lot")
SIDES = (Kind.UNDER_STAINING, Kind.OVER_STAINING)  # errors on positive cases, then on negative ones
SMALLEST_GROUP = 5  # a smaller group's figures would point at a lab
FEWEST_OTHERS = 3
ROUNDS_POOLED = 3
SIGNIFICANCE = 0.02  # per round, shared among all its comparisons
# Among hundreds of labs a trivial difference is significant.
LEAST_RATIO = 1.5
LEAST_DIFFERENCE = 0.02


@dataclass(frozen=True, eq=False)
class CaseErrors:
    """Each array is sides x labs, in cases."""

    wrong: Floats
    called: Floats
    excess: Floats  # wrong cases beyond the average lab's

    def share(self, labs: Mask) -> Floats:
        return ratio(self.wrong @ labs, self.called @ labs)


@dataclass(frozen=True, eq=False)
class Group:
    """The arrays cover all labs of the round."""

    field: str
    value: str
    members: Mask
    known: Mask  # labs that reported this field
    errors: CaseErrors  # over the recent rounds in which each lab had its present value
    rounds: int  # the most that a member has of those
    latest: CaseErrors  # in this round alone


@dataclass(frozen=True)
class WorseGroup:
    group: Group
    side: int
    p: float  # corrected for the number of comparisons


@dataclass(frozen=True, eq=False)
class Shared:
    """A part of the protocol that some chosen labs use more than the others do."""

    field: str
    value: str
    users: Mask  # all the labs that use it
    inside: int  # how many of them were chosen
    p: float  # corrected for the number of values


def protocol_groups(series: Sequence[Grading]) -> list[Group]:
    """The groups of the last round of `series`."""
    challenge = series[-1].challenge
    # In a split the disputed cores are ungraded, and both camps would look faultless.
    if not challenge.protocols or challenge.thresholds.educational or assess(challenge).camps.split:
        return []
    counting = [grading for grading in series if not grading.challenge.thresholds.educational]
    recent = counting[-ROUNDS_POOLED:]
    errors = [_case_errors(grading, challenge.labs) for grading in recent]
    return [group for field in FIELDS for group in _groups_by(field, recent, errors)]


def worse_groups(groups: Sequence[Group]) -> list[WorseGroup]:
    """A bad lot makes its clone look bad too, so each finding's labs are set aside before looking again."""
    if not groups:
        return []
    comparisons = [(group, side) for group in groups for side in range(len(SIDES))]
    remaining = np.ones_like(groups[0].members)
    found: list[WorseGroup] = []
    while True:
        tested = [
            WorseGroup(group, side, _p_value(group, side, remaining) * len(comparisons))
            for group, side in comparisons
        ]
        worst = min(tested, key=lambda one: one.p)
        if worst.p > SIGNIFICANCE:
            return found
        found.append(worst)
        remaining = remaining & ~worst.group.members


def shared_by(challenge: ChallengeCalls, chosen: Mask, among: Mask, significance: float) -> list[Shared]:
    """The most telling first, by Fisher's exact test. Labs that did not state a field are left out of it."""
    tested = []
    for field, values in _comparable_settings(challenge).items():
        known = among & (values != "")
        for value in np.unique(values[known & chosen]):
            users = known & (values == value)
            inside = int((users & chosen).sum())
            if inside > 1 and users.sum() < known.sum():
                p = fisher_upper_tail(inside, int(users.sum()), int((known & chosen).sum()), int(known.sum()))
                spelling = challenge.protocols[challenge.labs[users.argmax()]][field]
                tested.append(Shared(field, spelling, users, inside, p))
    corrected = [replace(one, p=one.p * len(tested)) for one in tested]
    return sorted((one for one in corrected if one.p <= significance), key=lambda one: one.p)


@once_for_each
def _comparable_settings(challenge: ChallengeCalls) -> Columns:
    """Per lab, for each field that any lab stated."""
    protocols = [challenge.protocols.get(lab, {}) for lab in challenge.labs]
    stated = {field for protocol in protocols for field in protocol}
    fields = [field for field in PROTOCOL_FIELDS if field in stated]
    return {field: np.array([_comparable(field, protocol) for protocol in protocols]) for field in fields}


def _comparable(field: str, protocol: Protocol) -> str:
    """Equal for labs that share the setting. Two antibodies at one dilution have nothing in common."""
    key = value_key(field, protocol.get(field))
    if key and field in OF_ONE_ANTIBODY:
        return f"{key} {value_key('clone', protocol.get('clone'))}"
    return key


def group_rows(grading: Grading, groups: Sequence[Group], worse: Sequence[WorseGroup]) -> Columns:
    kind_of = {one.group: SIDES[one.side] for one in worse}
    shares = [group.errors.share(group.members) for group in groups]
    return PROTOCOL_GROUPS.rows(
        len(groups),
        **grading.key,
        field=[group.field for group in groups],
        value=[group.value for group in groups],
        kind=np.array([kind_of.get(group) for group in groups], dtype=object),
        labs=[group.members.sum() for group in groups],
        false_negative_share=[share[0] for share in shares],
        false_positive_share=[share[1] for share in shares],
    )


def _case_errors(grading: Grading, labs: Sequence[str]) -> CaseErrors:
    """For `labs`, with zeros for those that missed this round."""
    called = ~np.isnan(grading.errors)
    share_wrong = grading.wrong.sum(axis=1) / called.sum(axis=1).clip(1)
    excess = grading.wrong - called * share_wrong[:, None]
    weights = grading.case_weights * np.array([grading.reference == 1, grading.reference == 0])

    column_of = {lab: column for column, lab in enumerate(grading.challenge.labs)}
    columns = np.array([column_of.get(lab, -1) for lab in labs])

    def by_side(values: np.ndarray) -> Floats:
        return np.where(columns >= 0, (weights @ values)[:, columns], 0)

    return CaseErrors(by_side(grading.wrong), by_side(called), by_side(excess))


def _groups_by(field: str, recent: Sequence[Grading], errors: Sequence[CaseErrors]) -> list[Group]:
    labs = recent[-1].challenge.labs
    code_of = {"": 0}
    codes = np.zeros((len(recent), len(labs)), dtype=int)
    for place, grading in enumerate(recent):
        given = [grading.challenge.protocols.get(lab, {}).get(field) or "" for lab in labs]
        # A few values serve all the labs.
        spelling = {one: spelled(field, one, recent[-1].challenge.spellings) for one in dict.fromkeys(given)}
        code_by_value = {one: code_of.setdefault(plain(name), len(code_of)) for one, name in spelling.items()}
        codes[place] = [code_by_value[one] for one in given]

    # A lab's earlier rounds count only if it used the same value then.
    took_part = np.array([one.called.any(axis=0) for one in errors])
    counts = (codes == codes[-1]) & took_part

    def pooled(by_round: Sequence[Floats]) -> Floats:
        return (np.array(by_round) * counts[:, None]).sum(axis=0)

    errors_since = CaseErrors(
        wrong=pooled([one.wrong for one in errors]),
        called=pooled([one.called for one in errors]),
        # Standardised, so that a lab with more rounds does not rank further out by chance.
        excess=pooled([one.excess for one in errors]) / np.sqrt(counts.sum(axis=0).clip(1)),
    )
    known = counts[-1] & (codes[-1] > 0)
    groups = []
    for code, size in zip(*np.unique(codes[-1, known], return_counts=True), strict=True):
        if size >= SMALLEST_GROUP:
            members = known & (codes[-1] == code)
            rounds = int(counts[:, members].sum(axis=0).max())
            value = spelling[given[members.argmax()]]
            groups.append(Group(field, value, members, known, errors_since, rounds, errors[-1]))
    return groups


def _p_value(group: Group, side: int, remaining: Mask) -> float:
    """One-sided Wilcoxon rank-sum test with ties; 1 where the difference is too small to matter."""
    labs = group.known & remaining
    inside = labs & group.members
    outside = labs & ~group.members
    if inside.sum() < SMALLEST_GROUP or outside.sum() < FEWEST_OTHERS:
        return 1
    # On a clean slide, a stray error or two beside one very bad lab would be enough for the ranks.
    if 2 * (inside & (group.errors.wrong[side] > 0)).sum() <= inside.sum():
        return 1
    # Earlier rounds add evidence, but cannot keep a group in trouble once it has put things right.
    for errors in (group.errors, group.latest):
        theirs = errors.share(inside)[side]
        others = errors.share(outside)[side]
        if not theirs >= max(LEAST_RATIO * others, others + LEAST_DIFFERENCE):
            return 1
    _, which, ties = np.unique(
        group.errors.excess[side, labs].round(9), return_inverse=True, return_counts=True
    )
    centred_ranks = (ties.cumsum() - ties / 2)[which] - labs.sum() / 2
    variance = centred_ranks.var(ddof=1) * inside.sum() * outside.sum() / labs.sum()
    if not variance:
        return 1
    return float(ndtr(-centred_ranks[inside[labs]].sum() / np.sqrt(variance)))
