"""Limits of accuracy where a case fills several cores."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from monitor.analysis.analyze import analyze_marker
from monitor.intake.markers import NOT_REPORTED, UNINTERPRETABLE
from monitor.reports.present_accuracy import present_accuracy
from tests.support.labs import HER2
from tests.support.trends import challenge_of
from tests.support.typed import HER2_SLIDE, changed, copies, typed

TRUTH = np.array([1] * 14 + [0] * 6)


def limits(row, name):
    return row[f"{name}_low"], row[f"{name}_high"]


def exact(right, cases):
    return pytest.approx(tuple(stats.binomtest(right, cases).proportion_ci()))


def with_copied_cores(challenge, times):
    return replace(
        challenge,
        cores=tuple(f"{core}-{copy}" for core in challenge.cores for copy in range(times)),
        cases=tuple(np.repeat(challenge.cases, times).tolist()),
        **{name: getattr(challenge, name).repeat(times, axis=0) for name in ("level", "reference")},
    )


def test_copies_of_a_core_add_to_the_counts_but_narrow_no_limits():
    level = np.tile(TRUTH[:, None], 3)
    level[[0, 1, 2, 14, 15], 0] = [0, 0, UNINTERPRETABLE, 1, NOT_REPORTED]
    rounds = [challenge_of(level, TRUTH, name) for name in "12"]
    single = analyze_marker(rounds)
    tripled = analyze_marker([with_copied_cores(one, 3) for one in rounds])

    first = tripled.results.iloc[0]
    assert first[["tp", "fn", "fp", "tn"]].tolist() == [33, 6, 3, 12]
    assert limits(first, "sensitivity") == exact(11, 13)
    assert limits(first, "specificity") == exact(4, 5)
    assert limits(first, "concordance") == exact(15, 18)
    assert limits(first, "uninterpretable_share") == exact(1, 19)
    assert limits(first, "kappa") == pytest.approx(limits(single.results.iloc[0], "kappa"))

    erring, faultless = (tripled.labs.iloc[row] for row in (0, 1))
    for name in ("sensitivity", "recent_sensitivity", "simple_sensitivity"):
        assert limits(erring, name) == exact(22, 26)
        assert limits(faultless, name) == exact(28, 28)
    # Its 84 cores are 28 cases, and 90% takes 36.
    assert faultless["sensitivity_target"] == "undecided"
    assert limits(present_accuracy(tripled, "positive", ["L0"]).loc["L0"], "specificity") == exact(8, 10)


def test_only_the_cores_that_a_lab_called_are_a_cluster():
    level = np.tile(TRUTH[:, None], 3)
    level[1:3, 1] = NOT_REPORTED
    challenge = challenge_of(level, TRUTH, "1")
    results = analyze_marker([replace(challenge, cases=("triple",) * 3 + challenge.cases[3:])]).results
    # Kish's effective size of 11 cases of one core, and one of three.
    assert results["sensitivity_low"][0] == pytest.approx(0.025 ** (1 / (14**2 / (11 + 3**2))))
    assert limits(results.iloc[1], "sensitivity") == exact(12, 12)


def test_weighted_kappa_gains_nothing_from_copies_of_a_core():
    slide = changed(HER2_SLIDE, [12, 13, 35], "0")
    once = typed(HER2, {"lab": slide} | copies(HER2_SLIDE, 2), HER2_SLIDE)
    twice = typed(HER2, {"lab": slide * 2} | copies(HER2_SLIDE * 2, 2), HER2_SLIDE * 2, cases=once.cases * 2)
    expected, found = (
        limits(analyze_marker([one]).verdicts.iloc[0], "weighted_kappa") for one in (once, twice)
    )
    assert found == pytest.approx(expected)
