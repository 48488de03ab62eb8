"""Likely causes of a lab's trouble. They are offered beside an alert, and raise none."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from monitor.analysis.challenge import ChallengeCalls
from monitor.analysis.columns import Columns
from monitor.analysis.grading.reference import Grading, voided
from monitor.analysis.rules.protocol import plain
from monitor.analysis.tables import rows
from monitor.analysis.trends.mixups import Cause, grid_causes, swap_causes
from monitor.intake.markers import PROTOCOL_FIELDS, UNINTERPRETABLE
from monitor.stats.exact import upper_tail

LOSS_SIGNIFICANCE = 0.002
LEAST_EXTRA_LOSS = 0.1  # of the cases, beyond the peers' share


def onsets(flags: pd.DataFrame) -> dict[str, dict[str, str]]:
    """By round and flagged lab, the round in which its trouble began: this one, unless it has drifted."""
    began: dict[str, dict[str, str]] = defaultdict(dict)
    for name, lab, rule, evidence in flags[["round", "lab", "rule", "evidence"]].to_numpy().tolist():
        if rule == "drift":
            began[name][lab] = json.loads(evidence)["since"]
        elif rule in ("gee", "concordance"):
            began[name].setdefault(lab, name)
    return began


def find_causes(
    rounds: Sequence[Sequence[Grading]], others: Sequence[ChallengeCalls], began: Mapping[str, str]
) -> Columns:
    """Leads for the last of `rounds`, each lab's most specific first."""
    gradings = rounds[-1]
    challenge = gradings[0].challenge
    leads: list[Cause] = []
    if challenge.labs:
        mixups = [*swap_causes(gradings[0], others), *grid_causes(gradings)]
        muddled = {lab for lab, _, _ in mixups}
        challenges = [one[0].challenge for one in rounds]
        changes = (lead for lead in _change_causes(challenges, began) if lead[0] not in muddled)
        leads = sorted([*mixups, *changes, *_loss_causes(gradings[0])], key=lambda lead: lead[0])
    labs, causes, messages = zip(*leads, strict=True) if leads else ((), (), ())
    return rows(
        "leads",
        len(leads),
        gradings[0],
        lab=[challenge.labs[lab] for lab in labs],
        cause=causes,
        message=messages,
    )


def _loss_causes(grading: Grading) -> Iterator[Cause]:
    """If a lab is like the others, it is as likely as any to be among those that lost a case."""
    level = grading.challenge.level
    counted = (level >= UNINTERPRETABLE) & ~voided(grading.challenge)[:, None]
    lost = counted & (level == UNINTERPRETABLE)
    cases_lost, reported = grading.by_case(lost) > 0, grading.by_case(counted) > 0
    chance = reported * (cases_lost.sum(axis=1) / reported.sum(axis=1).clip(1))[:, None]
    extra = cases_lost.sum(axis=0) - chance.sum(axis=0)
    suspects = np.flatnonzero(extra > LEAST_EXTRA_LOSS * reported.sum(axis=0))
    p = upper_tail(chance[:, suspects], cases_lost.sum(axis=0)[suspects])
    for lab in suspects[p <= LOSS_SIGNIFICANCE]:
        peers = (lost.sum(axis=1) - lost[:, lab]) / (counted.sum(axis=1) - 1).clip(1)
        sentence = (
            f"Too many cores were uninterpretable: {lost[:, lab].sum()} of {counted[:, lab].sum()}, where "
            f"other labs averaged {peers @ counted[:, lab]:.1f}. Check section adhesion, baking and antigen "
            "retrieval."
        )
        yield lab, "uninterpretable", sentence


def _change_causes(challenges: Sequence[ChallengeCalls], began: Mapping[str, str]) -> Iterator[Cause]:
    """What flagged labs changed at the onset or, since that is an estimate, one round off it."""
    names = [challenge.round for challenge in challenges]
    for column, lab in enumerate(challenges[-1].labs):
        if lab not in began:
            continue
        onset = names.index(began[lab])
        for when, timing in ((onset, "when"), (onset - 1, "just before"), (onset + 1, "just after")):
            if 0 < when < len(challenges) and (changes := _changes(challenges[: when + 1], lab)):
                sentence = (
                    f"In round {names[when]}, {timing} the trouble seems to have begun, the lab changed"
                )
                yield column, "protocol_change", f"{sentence} {changes}."


def _changes(challenges: Sequence[ChallengeCalls], lab: str) -> str:
    """How the last round's protocol differs from what the lab last reported. A blank is no change."""
    changes = []
    for field in PROTOCOL_FIELDS:
        if now := challenges[-1].protocols.get(lab, {}).get(field):
            earlier = (challenge.protocols.get(lab, {}).get(field) for challenge in challenges[-2::-1])
            before = next(filter(None, earlier), now)
            if plain(before) != plain(now):
                changes.append(f"its {field} from {before} to {now}")
    return " and ".join(changes)
