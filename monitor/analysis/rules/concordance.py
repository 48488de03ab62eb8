"""Rule `concordance`: under the pass mark, with more errors than its peers made on the same cores.

It catches errors in both directions, which cancel in the GEE.
"""

from collections.abc import Iterator

import numpy as np

from monitor.analysis.grading.reference import Grading
from monitor.analysis.grading.severity import falls_short
from monitor.analysis.rules.flags import Flag
from monitor.analysis.rules.kinds import DISCORDANCE, Kind
from monitor.analysis.rules.rule import RoundView, Rule, cutoff_flag
from monitor.stats.arrays import Floats, Mask
from monitor.stats.exact import upper_tail
from monitor.wording import counted, p_clause

SIGNIFICANCE = 0.025


def find(view: RoundView) -> Iterator[Flag]:
    for grading in view.gradings:
        yield from _at_cutoff(view, grading)


def _at_cutoff(view: RoundView, grading: Grading) -> Iterator[Flag]:
    tp, fn, fp, tn = grading.counts
    pass_mark = grading.challenge.thresholds.pass_mark
    failing = np.flatnonzero(falls_short(tp + tn, tp + fn + fp + tn, pass_mark))
    if not failing.size:
        return
    # By case, since several cores of one tumour are not independent evidence.
    cores_judged = grading.by_case(~np.isnan(grading.errors))
    missed = grading.by_case(grading.wrong) > 0
    chance = _chance_of_missing(missed, cores_judged, pass_mark)
    p_values = upper_tail(chance[:, failing], missed.sum(axis=0)[failing])
    for lab, p in zip(failing.tolist(), p_values.tolist(), strict=True):
        if p <= SIGNIFICANCE:
            yield _flag(view, grading, lab, p)


def _chance_of_missing(missed: Mask, cores_judged: Floats, pass_mark: float) -> Floats:
    """Cases x labs. If a lab is like the others, it is as likely as any to be among those that missed.

    Counting the lab itself makes the test exact, however few labs there are. A case that no other
    lab called is judged against the pass mark.
    """
    called = cores_judged > 0
    callers = called.sum(axis=1, keepdims=True)
    among_peers = missed.sum(axis=1, keepdims=True) / np.maximum(callers, 1)
    at_pass_mark = 1 - pass_mark**cores_judged
    return np.where(callers > 1, among_peers, at_pass_mark) * called


def _errors_of_a_peer(grading: Grading, lab: int) -> float | None:
    """How many of the cores that this lab called the average other lab got wrong."""
    its_cores = ~np.isnan(grading.errors[:, lab])
    peers = (~np.isnan(grading.errors[its_cores])).sum(axis=1) - 1
    if not peers.any():
        return None
    wrong = grading.wrong[its_cores]
    peers_wrong = wrong.sum(axis=1) - wrong[:, lab]
    return float((peers_wrong / np.maximum(peers, 1)).sum())


def _flag(view: RoundView, grading: Grading, lab: int, p: float) -> Flag:
    tp, fn, fp, tn = grading.counts[:, lab]
    peers_errors = _errors_of_a_peer(grading, lab)
    if peers_errors is None:
        compared = "No other lab has called these cores"
    else:
        compared = f"Other labs averaged {peers_errors:.1f} wrong on the same cores"
    negative, positive = grading.sides
    finding = (
        f"disagrees with the reference for {grading.subject} on {fn + fp} of "
        f"{counted(tp + fn + fp + tn, 'core')} ({fn} wrongly {negative}, {fp} wrongly {positive}). "
        f"{compared} ({p_clause(p)})."
    )
    return cutoff_flag(view, grading, lab, RULE, Kind.DISCORDANT, finding, p=p, peers_errors=peers_errors)


RULE = Rule("concordance", "More errors than its peers", find, DISCORDANCE)
