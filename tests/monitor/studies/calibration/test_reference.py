"""Two real cohorts, against R 4.2 with survival, pROC, prodlim and sandwich."""

import json
import math

import pytest

import stainwatch


def close(value):
    return pytest.approx(value, rel=1e-5, abs=1e-6)


@pytest.fixture(scope="module", params=["rotterdam_validation", "transbig_adjuvant"])
def case(request, reference_data):
    expected = json.loads((reference_data / "calibration" / "expected.json").read_text())[request.param]
    in_tool, added = expected["factors_in_tool"], expected["other_factors"]
    references = "; ".join(f"{name}={levels[0]}" for name, levels in (in_tool | added).items())
    path = reference_data / "calibration" / expected["file"]
    return stainwatch.calibrate(
        path, 10, list(in_tool), list(added), references=references
    ).to_dict(), expected


def groups(found, expected):
    yield found["overall"], expected["all"]
    assert len(found["subgroups"]) == sum(len(levels) for name, levels in expected.items() if name != "all")
    for group in found["subgroups"]:
        yield group, expected[group["factor"]][group["level"]]


def effects(found, joint, alone):
    assert [one["factor"] for one in found["in_tool"] + found["added"]] == [*joint, *alone]
    return [(one, (joint | alone)[one["factor"]]) for one in found["in_tool"] + found["added"]]


def odds_ratios_match(found, expected):
    ratios = {
        level: [one["estimate"], one["low"], one["high"]] for level, one in found["odds_ratios"].items()
    }
    return ratios == {level: close([one["or"], *one["ci"]]) for level, one in expected["levels"].items()}


def line(group):
    return [group[term][part] for part in ("estimate", "se") for term in ("intercept", "slope")]


def test_complete_case_groups_match(case):
    found, expected = case
    for ours, theirs in groups(found["complete_case"], expected["paper_method"]["calibration"]):
        for name in ("n", "alive", "predicted", "observed", "predicted_minus_observed"):
            assert ours[name] == close(theirs[name])
        cox = theirs["cox"]
        assert line(ours) == close([cox["alpha"], cox["beta"], *cox["se"]])
        assert math.log(ours["p"]) == close(math.log(cox["lr_p"]))


def test_censoring_aware_groups_match(case):
    found, expected = case
    for ours, theirs in groups(found["censoring_aware"], expected["censoring_aware"]["calibration"]):
        curve, cox = theirs["kaplan_meier"], theirs["ipcw_cox"]
        assert [ours[name] for name in ("n", "unknown", "predicted", "p")] == close(
            [theirs["n"], theirs["unknown"], theirs["predicted"], theirs["ipcw_score"]["p"]]
        )
        assert [ours[f"observed{part}"] for part in ("", "_se", "_low", "_high")] == close(
            [curve["survival"], curve["se"], *curve["ci_loglog"]]
        )
        assert line(ours) == close([cox["alpha"], cox["beta"], *cox["robust_se"]])


def test_bins_match(case):
    found, expected = case
    bins = [
        [one["start"], one["n"], one["predicted"], one["observed"]["estimate"]]
        for one in found["complete_case"]["bins"]
    ]
    assert bins == [close(list(one.values())) for one in expected["paper_method"]["bins_5_percent"]]


def test_offset_models_match(case):
    found, expected = case
    paper, aware = expected["paper_method"], expected["censoring_aware"]
    for ours, theirs in effects(
        found["complete_case"], paper["multivariate"]["factors"], paper["univariate"]
    ):
        assert odds_ratios_match(ours, theirs)
        assert [ours["chi2"], ours["df"], ours["p"]] == close(
            [theirs["lr_chi2"], theirs["df"], theirs["lr_p"]]
        )
    for ours, theirs in effects(found["censoring_aware"], aware["multivariate"], aware["univariate"]):
        assert odds_ratios_match(ours, theirs)
        assert [ours["chi2"], ours["df"], ours["p"]] == close(
            [theirs["wald_chi2"], theirs["df"], theirs["wald_p"]]
        )


@pytest.mark.parametrize("analysis", ["complete_case", "censoring_aware"])
def test_accuracy_of_each_marker_matches(case, analysis):
    found, expected = case
    weighted = analysis == "censoring_aware"
    models = expected[analysis]["univariate"] if weighted else expected["paper_method"]["accuracy"]
    for marker in found[analysis]["added"]:
        ours, theirs = marker["accuracy"], models[marker["factor"]]
        assert ours["inaccuracy"]["estimate"] == close(theirs["inaccuracy"])
        assert ours["baseline_inaccuracy"] == close(theirs["baseline_inaccuracy_same_rows"])
        assert 100 * ours["explained_variation"]["estimate"] == close(theirs["explained_variation_pct"])
        assert ours["auc"]["estimate"] == close(theirs["auc"])
        if not weighted:
            assert [ours["auc"]["low"], ours["auc"]["high"]] == close(theirs["auc_ci"])
            assert ours["inaccuracy"]["se"] == pytest.approx(theirs["boot2000_se_inaccuracy"], rel=0.2)
            explained_se = 100 * ours["explained_variation"]["se"]
            assert explained_se == pytest.approx(theirs["boot2000_se_explained_pct"], rel=0.4)


def test_accuracy_of_the_tool_matches(case):
    found, expected = case
    complete, raw = found["complete_case"]["overall"], expected["paper_method"]["raw_prediction"]
    assert [complete["auc"][part] for part in ("estimate", "low", "high")] == close(
        [raw["auc"], *raw["auc_ci"]]
    )
    assert complete["brier"]["estimate"] == close(raw["brier"])
    assert complete["inaccuracy"]["estimate"] == close(
        expected["paper_method"]["accuracy"]["baseline"]["inaccuracy"]
    )
    aware, score = found["censoring_aware"]["overall"], expected["cross_checks"]["riskRegression_Score"]
    for name in ("auc", "brier"):
        assert aware[name]["estimate"] == close(score[name])
        assert aware[name]["se"] == pytest.approx(score[f"{name}_se"], rel=0.2)
