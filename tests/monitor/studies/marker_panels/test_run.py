import json

import numpy as np
import pandas as pd
import pytest

from monitor.errors import InputError
from monitor.studies.marker_panels.synthetic import synthetic_samples
from stainwatch import select
from tests.support.selection import quick_select


def test_a_planted_signal_is_found():
    steps = []
    result = quick_select(
        synthetic_samples(79, 300, planted=5, effect=1.5), progress=lambda *s: steps.append(s)
    )
    assert set(result.features) == {"G1", "G2", "G3", "G4", "G5"}
    assert result.to_dict()["accuracy"]["low"] > 0.7
    assert result.permutation_p == 0.05
    assert [share for share, _ in steps] == [done / 19 for done in range(19)]


@pytest.mark.parametrize("ids", [True, False])
def test_repeated_samples_of_a_patient_do_not_turn_noise_into_signal(ids):
    once = synthetic_samples(40, 300)
    thrice = pd.concat([once] * 3, ignore_index=True)
    thrice.iloc[:, 2:] += 0.2 * np.random.default_rng(0).standard_normal((120, 300))
    result = quick_select(thrice if ids else thrice.drop(columns="patient"), features=30)
    assert (result.samples, result.performance.patients) == (120, 40)
    assert result.performance.accuracy.low < 0.5


def test_a_patient_with_two_outcomes_is_refused_by_name():
    frame = synthetic_samples(30, 10)
    other = frame.head(1).assign(relapse=1 - frame["relapse"][0], patient="s0-001")
    with pytest.raises(InputError, match="different values of relapse: S0-001"):
        quick_select(pd.concat([frame, other]))


def test_one_profile_under_two_ids_and_outcomes_is_left_out():
    frame = synthetic_samples(30, 10)
    result = quick_select(
        pd.concat([frame, frame.head(1).assign(relapse=1 - frame["relapse"][0], patient="X")])
    )
    assert result.performance.patients == 29
    assert "S0-001 = X" in result.notes[0]


def test_constant_and_empty_genes_change_nothing():
    frame = synthetic_samples(30, 10, planted=2)
    result = quick_select(frame.assign(flat=0.1, empty=np.nan))
    assert result.performance == quick_select(frame).performance
    assert "flat" in " ".join(result.notes)


def test_gaps_and_a_panel_larger_than_the_table_give_strict_json():
    frame = synthetic_samples(40, 4, planted=2, effect=2)
    frame.iloc[::3, 2:4] = np.nan
    found = json.loads(
        json.dumps(quick_select(frame, features=14, tune=True, folds=3).to_dict(), allow_nan=False)
    )
    assert found["features"][0] in {"G1", "G2"}
    assert "Missing values (28)" in found["notes"][0]


def test_a_run_of_hours_is_refused_at_once():
    with pytest.raises(InputError, match="over 30 minutes"):
        select(synthetic_samples(60, 30), "relapse", tune=True, folds=20, permutations=9999)


def test_a_rare_outcome_is_judged_against_calling_nobody_positive():
    result = quick_select(synthetic_samples(100, 200, prevalence=0.06))
    assert result.performance.accuracy.estimate > 0.7
    assert result.performance.majority == 0.94
    assert result.permutation_p > 0.05


@pytest.mark.parametrize(
    ("frame", "options", "cause"),
    [
        (synthetic_samples(50, 5, prevalence=0.06), {}, "relapse = 1: 3 of 50"),
        (synthetic_samples(20, 1).assign(G1=3), {}, "No marker varies"),
        (synthetic_samples(20, 5), {"features": 0}, "Markers in the panel"),
    ],
)
def test_what_cannot_be_validated_names_its_cause(frame, options, cause):
    with pytest.raises(InputError, match=cause):
        quick_select(frame, **options)


def test_the_order_of_the_rows_changes_no_figure():
    samples = synthetic_samples(40, 30, planted=2, effect=1)
    forward, backward = quick_select(samples), quick_select(samples[::-1])
    assert (forward.performance, forward.permutation_p) == (backward.performance, backward.permutation_p)
    assert backward.scores["patient"].tolist() == samples["patient"][::-1].tolist()


def test_columns_and_outcomes_may_be_named_by_number():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 4)))
    frame[4] = [1, 2] * 10
    result = select(frame, 4, 2, positive=2, markers=frame.columns[:2], ignore=None, permutations=19)
    assert (sorted(result.features), result.outcome.positive) == (["0", "1"], "2")
