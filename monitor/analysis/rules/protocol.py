"""Rule `protocol`: a clone, platform or lot whose labs make more errors against the reference.

Labs are the evidence, by a rank-sum test, so one very bad lab cannot condemn its lot.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import ndtr

from monitor.analysis.grading.reference import Grading
from monitor.analysis.rules.flags import OVER_STAINING, UNDER_STAINING, Flag
from monitor.analysis.tables import Parts, rows
from monitor.analysis.trends.mixups import case_weights
from monitor.stats.arrays import Floats
from monitor.stats.exact import ratio

FIELDS = ("clone", "platform", "lot")
KINDS = (UNDER_STAINING, OVER_STAINING)
SMALLEST_GROUP = 5  # a smaller group's figures would point at a lab
FEWEST_OTHERS = 3
ROUNDS_POOLED = 3
SIGNIFICANCE = 0.02  # per round, shared among all its comparisons
# Among hundreds of labs a trivial difference is significant.
LEAST_RATIO, LEAST_DIFFERENCE = 1.5, 0.02


@dataclass(frozen=True, eq=False)
class Group:
    """The arrays cover all labs of the round, over the recent rounds in which each had its present value."""

    field: str
    value: str
    members: np.ndarray
    known: np.ndarray  # labs that reported this field
    errors: Floats  # wrong cases, cases and standardised excess x false negatives and positives x labs

    def share(self, labs: np.ndarray) -> Floats:
        return ratio(*self.errors[:2] @ labs)


@lru_cache(maxsize=4096)
def plain(value: str) -> str:
    """ "SP1", "sp 1" and "SP-1" are one clone."""
    return "".join(filter(str.isalnum, value.casefold()))


def compare_protocols(series: Sequence[Grading], parts: Parts) -> list[Flag]:
    """Judge the last round of `series`, and add its groups to `parts`."""
    grading = series[-1]
    if not grading.challenge.protocols or grading.challenge.thresholds.educational:
        return []
    recent = [one for one in series if not one.challenge.thresholds.educational][-ROUNDS_POOLED:]
    errors = [_errors(one, grading.challenge.labs) for one in recent]
    groups = [group for field in FIELDS for group in _groups(recent, errors, field)]
    worse: dict[Group, str] = {}
    flags = []
    # A bad lot makes its clone look bad too, so each finding's labs are set aside before looking again.
    remaining = np.ones(len(grading.challenge.labs), dtype=bool)
    while tests := [(_p_value(group, side, remaining), side, group) for group in groups for side in (0, 1)]:
        p, side, group = min(tests, key=lambda test: test[0])
        if p * len(tests) > SIGNIFICANCE:
            break
        worse[group] = KINDS[side]
        flags.append(_flag(grading, group, side, p * len(tests)))
        remaining &= ~group.members
    shares = np.reshape([group.share(group.members) for group in groups], (-1, 2))
    parts["protocol_groups"].append(
        rows(
            "protocol_groups",
            len(groups),
            grading,
            field=[group.field for group in groups],
            value=[group.value for group in groups],
            kind=[worse.get(group) for group in groups],
            labs=[group.members.sum() for group in groups],
            false_negative_share=shares[:, 0],
            false_positive_share=shares[:, 1],
        )
    )
    return flags


def _errors(grading: Grading, labs: Sequence[str]) -> Floats:
    """Wrong cases, cases and the excess over the average lab x side x `labs`, with zeros for those absent."""
    called, wrong = ~np.isnan(grading.errors), np.abs(grading.errors) == 1
    excess = wrong - called * (wrong.sum(axis=1) / called.sum(axis=1).clip(1))[:, None]
    weights = case_weights(grading.challenge) * (grading.reference == np.array([[1], [0]]))
    found = np.pad(np.array([weights @ wrong, weights @ called, weights @ excess]), ((0, 0), (0, 0), (0, 1)))
    column = {lab: number for number, lab in enumerate(grading.challenge.labs)}
    return found[..., [column.get(lab, -1) for lab in labs]]


def _groups(recent: Sequence[Grading], errors: Sequence[Floats], field: str) -> list[Group]:
    labs = recent[-1].challenge.labs
    spelt = [[one.challenge.protocols.get(lab, {}).get(field) or "" for lab in labs] for one in recent]
    codes = {"": 0}
    values = np.array([[codes.setdefault(plain(value), len(codes)) for value in one] for one in spelt])
    same = (values == values[-1]) & np.array([one[1].any(axis=0) for one in errors])
    pooled = (np.array(errors) * same[:, None, None]).sum(axis=0)
    pooled[2] /= np.sqrt(same.sum(axis=0).clip(1))
    known = same[-1] & (values[-1] > 0)
    names, sizes = np.unique(values[-1, known], return_counts=True)
    members = [known & (values[-1] == name) for name in names[sizes >= SMALLEST_GROUP]]
    return [Group(field, spelt[-1][these.argmax()], these, known, pooled) for these in members]


def _p_value(group: Group, side: int, remaining: np.ndarray) -> float:
    """One-sided Wilcoxon rank-sum test with ties; 1 where the difference is too small to matter."""
    labs = group.known & remaining
    inside, outside = labs & group.members, labs & ~group.members
    if inside.sum() < SMALLEST_GROUP or outside.sum() < FEWEST_OTHERS:
        return 1
    theirs, others = group.share(inside)[side], group.share(outside)[side]
    if not theirs >= max(LEAST_RATIO * others, others + LEAST_DIFFERENCE):
        return 1
    _, which, ties = np.unique(group.errors[2, side, labs].round(9), return_inverse=True, return_counts=True)
    ranks = (ties.cumsum() - ties / 2)[which] - labs.sum() / 2
    variance = ranks.var(ddof=1) * inside.sum() * outside.sum() / labs.sum()
    return float(ndtr(-ranks[inside[labs]].sum() / np.sqrt(variance))) if variance else 1


def _flag(grading: Grading, group: Group, side: int, p: float) -> Flag:
    others, labs = group.known & ~group.members, int(group.members.sum())
    evidence = {"field": group.field, "value": group.value, "labs": labs, "p": p}
    evidence["share"] = share = group.share(group.members)[side]
    compared = "more than the other labs"
    if others.sum() >= SMALLEST_GROUP:
        evidence["others_share"] = others_share = group.share(others)[side]
        compared = f"against {others_share:.0%} in the other {others.sum()} labs"
    truth, call = ("positive", "negative")[:: 1 - 2 * side]
    name = f"{group.field} {group.value}"
    message = (
        f"The {labs} labs that use {name} are {KINDS[side].replace('_', '-')} {grading.subject}: they called "
        f"{share:.0%} of the reference's {truth} cores {call}, {compared}."
    )
    return Flag(
        grading.challenge.round, grading.cutoff.name, None, "protocol", KINDS[side], message, evidence, name
    )
