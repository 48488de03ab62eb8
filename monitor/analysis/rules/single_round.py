"""The rules `gee`, `concordance`, `persistent` and `central_read`."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from monitor.analysis.challenge import ChallengeCalls
from monitor.analysis.columns import read_estimate
from monitor.analysis.grading.reference import Grading, roster
from monitor.analysis.grading.verdicts import falls_short
from monitor.analysis.rules.flags import (
    DISCORDANT,
    OVER_STAINING,
    PERSISTENT,
    READING_ERROR,
    UNDER_STAINING,
    Flag,
)
from monitor.analysis.trends.gee import Bias
from monitor.stats.arrays import Floats
from monitor.stats.exact import upper_tail
from monitor.wording import counted, lab_name

PEER_SIGNIFICANCE = 0.025

# Drift is left out: its evidence carries over, so one bad round would be counted several times.
SINGLE_ROUND_RULES = ("gee", "concordance", "central_read")


def gee_flags(grading: Grading, bias: Bias) -> Iterator[Flag]:
    for lab in np.flatnonzero(bias.columns["differs"]).tolist():
        tp, fn, fp, tn = grading.counts[:, lab]
        gee = read_estimate({name: values[lab] for name, values in bias.columns.items()}, "gee")
        if bias.direction[lab] < 0:
            kind, errors = UNDER_STAINING, f"{fn} of {counted(tp + fn, 'positive core')} negative"
        else:
            kind, errors = OVER_STAINING, f"{fp} of {counted(tn + fp, 'negative core')} positive"
        ungraded = (~np.isnan(grading.calls[~grading.graded, lab])).sum()
        also = f", counting {counted(ungraded, 'ungraded core')} too," if ungraded else ""
        finding = (
            f"is {kind.replace('_', '-')} {grading.subject}: it called {errors}, and its calls{also} lean "
            f"that way more than chance explains ({_spell_p(bias.columns['gee_p'][lab])})."
        )
        yield _flag(grading, lab, "gee", kind, finding, gee=gee)


def concordance_flags(grading: Grading) -> Iterator[Flag]:
    """Catches errors in both directions, which cancel in the GEE."""
    tp, fn, fp, tn = grading.counts
    called, pass_mark = tp + fn + fp + tn, grading.challenge.thresholds.pass_mark
    failing = np.flatnonzero(falls_short(tp + tn, called, pass_mark))
    if not failing.size:
        return
    cores = grading.by_case(~np.isnan(grading.errors))
    missed = grading.by_case(np.abs(grading.errors) == 1) > 0
    p = upper_tail(_chance_of_missing(missed, cores, pass_mark)[:, failing], missed.sum(axis=0)[failing])
    for lab, lab_p in zip(failing[p <= PEER_SIGNIFICANCE], p[p <= PEER_SIGNIFICANCE], strict=True):
        peers = _errors_of_a_peer(grading, lab)
        compared = "No other lab has called these cores"
        if peers is not None:
            compared = f"Other labs averaged {peers:.1f} wrong on the same cores"
        finding = (
            f"disagrees with the reference for {grading.subject} on {fn[lab] + fp[lab]} of "
            f"{counted(called[lab], 'core')} ({counted(fn[lab], 'false negative')}, "
            f"{counted(fp[lab], 'false positive')}). {compared} ({_spell_p(lab_p)})."
        )
        yield _flag(grading, lab, "concordance", DISCORDANT, finding, p=lab_p, peers_errors=peers)


def _chance_of_missing(missed: np.ndarray, cores: Floats, pass_mark: float) -> Floats:
    """Cases x labs. If a lab is like the others, it is as likely as any to be among those that missed.

    Counting the lab itself makes the test exact, however few labs there are. A case that no other
    lab called is judged against the pass mark.
    """
    callers = (cores > 0).sum(axis=1, keepdims=True)
    among_peers = missed.sum(axis=1, keepdims=True) / np.maximum(callers, 1)
    return np.where(callers > 1, among_peers, 1 - pass_mark**cores) * (cores > 0)


def _errors_of_a_peer(grading: Grading, lab: int) -> float | None:
    errors = np.abs(grading.errors[~np.isnan(grading.errors[:, lab])])
    peers = (~np.isnan(errors)).sum(axis=1) - 1
    theirs = (errors == 1).sum(axis=1) - errors[:, lab]
    return float((theirs / np.maximum(peers, 1)).sum()) if peers.any() else None


def apply_central_reads(grading: Grading, flags: Sequence[Flag]) -> list[Flag]:
    """Where assessors found the stain sound, one reading-error flag replaces those that blame it."""
    if grading.challenge.central is None:
        return list(flags)
    wrong = np.abs(grading.errors) == 1
    misread = (wrong & (grading.central_errors == 0)).sum(axis=0)
    reread = np.where(np.isnan(grading.central_errors), grading.errors, grading.central_errors)
    failing = falls_short(
        (reread == 0).sum(axis=0), (~np.isnan(reread)).sum(axis=0), grading.challenge.thresholds.pass_mark
    )
    kept = list(flags)
    for lab in np.flatnonzero((2 * misread > wrong.sum(axis=0)) & ~failing).tolist():
        replaced = [flag.rule for flag in kept if flag.lab == grading.challenge.labs[lab]]
        if replaced:
            finding = (
                f"has a reading error in {grading.subject}, not a staining fault: on its own slide, "
                f"assessors agreed with the reference on {misread[lab]} of the "
                f"{counted(wrong[:, lab].sum(), 'core')} that it called wrongly."
            )
            evidence = {"reading_errors": misread[lab], "replaces": replaced}
            kept = [flag for flag in kept if flag.lab != grading.challenge.labs[lab]]
            kept.append(_flag(grading, lab, "central_read", READING_ERROR, finding, **evidence))
    return kept


def persistent_flags(
    challenges: Sequence[ChallengeCalls], troubles: Mapping[str, Mapping[str, str]]
) -> Iterator[Flag]:
    """Flags for the last of `challenges`, which are the rounds that count.

    `troubles` gives, by round and lab, the cut-off at which the lab was flagged or unsatisfactory.
    """
    challenge = challenges[-1]
    window = [one.round for one in challenges[-challenge.thresholds.persistent_window :]]
    troubled: dict[str, list[str]] = defaultdict(list)
    for name in window:
        for lab in troubles.get(name, ()):
            troubled[lab].append(name)
    for lab in roster(challenge):
        rounds = troubled.get(lab, [])
        if len(rounds) >= challenge.thresholds.persistent_rounds:
            message = (
                f"{lab_name(lab)} has a persistent problem with {challenge.marker.name}: it was flagged or "
                f"unsatisfactory in {len(rounds)} of the last {counted(len(window), 'round')} "
                f"({', '.join(rounds)})."
            )
            evidence = {"rounds": rounds, "window": window}
            yield Flag(
                challenge.round, troubles[rounds[-1]][lab], lab, "persistent", PERSISTENT, message, evidence
            )


def _flag(grading: Grading, lab: int, rule: str, kind: str, finding: str, **evidence: Any) -> Flag:
    challenge, errors = grading.challenge, grading.errors[:, lab]
    evidence |= dict(zip(("tp", "fn", "fp", "tn"), grading.counts[:, lab], strict=True))
    evidence["false_negatives"] = [challenge.cores[core] for core in np.flatnonzero(errors == -1)]
    evidence["false_positives"] = [challenge.cores[core] for core in np.flatnonzero(errors == 1)]
    name = challenge.labs[lab]
    return Flag(
        challenge.round, grading.cutoff.name, name, rule, kind, f"{lab_name(name)} {finding}", evidence
    )


def _spell_p(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
