"""No study lets a handful of patients make a finding, and each says why a figure is missing."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from scipy.stats import chi2, chi2_contingency
from sklearn.metrics import roc_auc_score
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.genmod.families import Binomial
from statsmodels.genmod.generalized_linear_model import GLM

import stainwatch
from benchmarks import rare_markers
from monitor.documents.about import about
from monitor.documents.text import render_text
from monitor.sheets.table import read_table
from monitor.stats.calibration import Patients
from monitor.stats.cox import fit_cox, reportable_terms
from monitor.stats.logistic import fit_logistic
from monitor.stats.offset_models import Factor, offset_model
from monitor.stats.sparse import Support
from monitor.studies.calibration.baseline import compare_groups
from monitor.studies.calibration.report.document import calibration_document
from monitor.studies.calibration.synthetic import simulate_cohort
from monitor.studies.factors import suspected_typos
from monitor.studies.marker_panels.synthetic import second_platform, synthetic_samples
from monitor.studies.prognosis.marker_effect import impact_basis
from monitor.studies.prognosis.options import MarkerStatusOptions, PrognosisOptions
from monitor.studies.prognosis.report.document import prognosis_document
from tests.support.frailty import breast_cohort, breast_prognosis

ANALYSES = ("censoring_aware", "complete_case")
COHORT = simulate_cohort(400, marker_effect=0)
PATIENTS = rare_markers.patients_of(COHORT)
DEAD = COHORT.index[(COHORT.status == 1) & (COHORT.time_years < 10)]


@pytest.fixture(scope="module")
def calibration():
    """The carriers all died, which is what used to look significant."""
    cohort = COHORT.assign(
        gene=np.where(COHORT.index.isin(DEAD[:3]), "mutant", "wild"),
        coded=COHORT.index.isin(DEAD[:10]).astype(int),
        typed=COHORT.her2.mask(COHORT.index == DEAD[0], "postive"),
        site=COHORT.hospital.mask(COHORT.index.isin(DEAD[:4]), "East"),
    )
    cohort.loc[399, "predicted_survival"] = np.nan
    return stainwatch.calibrate(cohort, in_tool="er,site", added="gene,coded,typed,her2")


@pytest.fixture(scope="module")
def prognosis():
    rows = breast_cohort()
    each = rows.groupby("id")[["event", "death"]].max()
    worst = each.index[each.all(axis=1)]
    rows = rows.assign(
        coded=rows["id"].isin(worst[:3]).astype(int),
        outlier=rows["age"].mask(rows["id"] == worst[3], 5000),
        grade=rows["grade"].mask(rows["id"].isin(worst[4:7]), "G0").replace("G3", ">G2"),
        er=rows["er"].mask(rows["id"] == worst[7], "postive"),
    )
    return stainwatch.prognosis(rows, ["coded", "outlier", "grade", "er"], "weibull")


@pytest.mark.parametrize("analysis", ANALYSES)
def test_a_rare_level_has_no_test_in_any_table_and_the_other_levels_keep_theirs(calibration, analysis):
    found = calibration.to_dict()[analysis]
    gene, coded, typed, her2 = found["added"]
    for marker, level in ((gene, "mutant"), (coded, "1")):
        assert (marker["p"], marker["odds_ratios"][level]["estimate"]) == (None, None)
        assert "too few patients" in marker["note"]
    assert typed["odds_ratios"]["postive"]["estimate"] is None
    assert (typed["df"], typed["p"]) == (1, pytest.approx(her2["p"], abs=0.15))
    site = found["in_tool"][1]
    assert (site["reference"], site["df"], site["odds_ratios"]["East"]["estimate"]) == ("North", 1, None)
    untested = {one["level"] for one in found["subgroups"] if one["p"] is None}
    assert untested == {"mutant", "1", "postive", "East"}


def test_the_report_says_what_was_not_tested_and_what_looks_mistyped(calibration):
    text = " ".join(line["text"] for line in about(calibration_document(calibration)))
    assert "gene: no test, because too few patients have 'mutant' (3)" in text
    assert "'postive' (1 patient) looks like a typo of 'positive'" in text
    assert "Left out of both analyses: 1 of 400" in text
    by_factor = {one.factor: one for one in calibration.baseline[0].factors}
    assert np.isnan(by_factor["gene"].p)


@pytest.mark.parametrize(
    ("common", "rare", "suspected"),
    [
        *(("positive", slip, True) for slip in ("postive", "positve", "possitive", "posiitve", "pozitive")),
        ("wild", "wlid", True),
        ("female", "male", False),
        ("grade 2", "grade 3", False),
        ("stage II", "stage III", False),
        ("HER2-", "HER2+", False),
        ("luminal A", "luminal B", False),
    ],
)
def test_a_slip_of_the_keys_is_told_from_a_neighbouring_level(common, rare, suspected):
    assert bool(suspected_typos(pd.DataFrame({"x": pd.Categorical([common] * 30 + [rare])}))) == suspected


def test_a_baseline_table_within_cochrans_rule_keeps_pearsons_test():
    counts = np.array([[22, 8], [73, 10], [75, 8]])  # one cell of six expects fewer than 5
    level, group = np.divmod(np.repeat(np.arange(6), counts.ravel()), 2)
    found = compare_groups("", pd.Categorical(group), pd.DataFrame({"grade": pd.Categorical(level)}))
    assert found.factors[0].p == pytest.approx(chi2_contingency(counts).pvalue)


def test_one_patient_among_thousands_has_no_odds_ratio_of_billions():
    x = np.column_stack([np.ones(3000), np.arange(3000) == 0])
    assert np.isnan(fit_logistic(x, np.arange(3000) % 2 == 0).coef[1])


@pytest.mark.parametrize(("carriers", "shift"), [(10, 0), (12, 0), (20, 2)])
def test_idle_markers_are_found_no_more_often_than_the_test_claims(carriers, shift):
    like = Patients(expit(PATIENTS.log_odds + shift), PATIENTS.time, PATIENTS.died, 10)
    found = pd.DataFrame(rare_markers.calibration_trial(like, carriers, seed) for seed in range(100))
    assert found.mean().max() <= (0 if carriers <= 10 else 0.08)  # 100 trials: 5% and 1.4 standard errors


def test_a_small_p_value_on_few_events_gives_way_to_the_score_test():
    """No death among 12 patients who were due 2: chance alone does that one time in nine."""
    alive = np.r_[np.ones(12, bool), np.arange(600) % 6 > 0]
    patients = Patients(np.full(612, 5 / 6), np.where(alive, 12.0, 3.0), ~alive, 10)
    carrier = np.arange(612) < 12
    [effect] = offset_model(patients, [Factor.of("x", ["no", "yes"], carrier.astype(int))], None)
    fitted = GLM(alive, np.ones(612), Binomial(), offset=logit(patients.predicted)).fit()
    assert effect.test.name == "score"
    assert effect.test.chi2 == pytest.approx(fitted.score_test(exog_extra=carrier[:, None] * 1.0)[0])


def test_a_small_wald_p_value_on_few_deaths_gives_way_to_the_likelihood_ratio():
    time = np.arange(1.0, 601)
    died = time % 25 == 0
    x = np.isin(time, [25, 50, *range(201, 213)])[:, None] * 1.0
    fit = fit_cox(x, time, died, ["x"])
    found = reportable_terms(fit, x, time, died, {"x": Support.of_number(x[:, 0], np.arange(600))})["x"]
    oracle = PHReg(time, x, status=died.astype(int))
    assert fit.terms["x"].p < 0.01 < found.p
    assert found.p == pytest.approx(
        chi2.sf(2 * (oracle.fit(method="bfgs").llf - oracle.loglike(np.zeros(1))), 1), rel=1e-3
    )
    assert found.low < fit.terms["x"].low


def test_each_marker_is_compared_with_the_predictions_on_its_own_patients():
    cohort = COHORT.query("status == 1 or time_years >= 10")
    cohort = cohort.assign(her2=cohort.her2.mask(cohort.nodes > 1))
    [marker] = stainwatch.calibrate(cohort, added="her2").headline.added
    own = cohort.dropna(subset="her2")
    assert marker.accuracy.baseline_auc == pytest.approx(
        roc_auc_score(own.time_years > 10, own.predicted_survival)
    )


def test_in_rotterdam_idle_markers_gain_nothing_and_a_real_one_is_found(reference_data):
    cohort = pd.read_csv(reference_data / "calibration" / "rotterdam_validation.csv")
    marked = cohort.assign(gene=np.where(cohort.index.isin([1, 67, 72]), "mutant", "wild"))
    gene, pr, period = stainwatch.calibrate(marked, added="gene,pr,period").headline.added
    assert not gene.effect.test.df
    for marker in (pr, period):
        assert marker.accuracy.auc.estimate == pytest.approx(marker.accuracy.baseline_auc, abs=0.003)
    patients = rare_markers.patients_of(cohort)
    assert pd.DataFrame(rare_markers.power_trial(patients, seed) for seed in range(60)).mean().min() >= 0.9


@pytest.mark.parametrize("model", ["recurrence", "death", "cox"])
def test_prognosis_gives_no_hazard_ratio_for_a_rare_level_or_an_outlier(prognosis, model):
    terms = prognosis.to_dict()[model]
    withheld = {term for term, ratio in terms.items() if ratio["estimate"] is None and "p" not in ratio}
    assert withheld == {"coded", "outlier", "grade=G0", "er=postive"}
    assert terms["er=positive"]["low"] < -0.5 < terms["er=positive"]["high"]  # near the simulated effects


def test_the_prognosis_report_names_the_typo_and_prints_levels_plainly(prognosis):
    text = render_text(prognosis_document(prognosis))
    assert "looks like a typo" in prognosis.notes[0]
    assert "grade: >G2" in text
    assert "=>" not in text


def test_a_prediction_for_a_rare_level_carries_a_warning(prognosis):
    patient = {"coded": 0, "outlier": 60, "grade": "G0", "er": "positive", "recurrence_times": ""}
    [warning] = stainwatch.predict(pd.DataFrame([patient]), prognosis).warnings
    assert "had 'G0' for 'grade'" in warning


def test_patient_impact_is_not_worked_out_from_a_handful_of_positives():
    rows = breast_cohort().assign(rare=lambda rows: (rows["id"] <= "SYN-00010").astype(int))
    with pytest.raises(stainwatch.InputError, match="only 10 patients"):
        impact_basis(read_table(rows), PrognosisOptions(), MarkerStatusOptions(column="rare"))


@pytest.fixture(scope="module")
def platforms():
    array = synthetic_samples(80, 4)
    pcr = second_platform(array)
    missed = array.index.isin(array.index[array.relapse == 1][:6])
    return stainwatch.platforms(
        array.assign(G1=missed | (array.index == 0), G2=1.0).astype({"G1": int}),
        pcr.assign(G1=(array.index == 0) * 1),
        outcome="relapse",
    )


def test_platforms_are_not_found_to_differ_on_a_rare_marker(platforms):
    assert platforms.markers["p"].isna().tolist() == [True, True, False, False]


def unexplained_nulls(value, path=""):
    """What the user left unset, and the model that `predict` reads, are not findings."""
    if isinstance(value, list):
        return {found for item in value for found in unexplained_nulls(item, path)}
    if not isinstance(value, dict):
        return {path} if value is None else set()
    found = set()
    for name, item in value.items():
        explained = item is None and value.get("note")
        if not explained and name not in ("note", "options", "model"):
            found |= unexplained_nulls(item, f"{path}.{name}")
    return found


def test_every_null_in_a_studys_json_has_a_note_beside_it(calibration, prognosis, platforms):
    results = [
        calibration,
        stainwatch.calibrate(COHORT[:14], added="her2", in_tool="er"),
        stainwatch.calibrate(COHORT[:40].assign(status=0, time_years=11), added="hospital"),
        prognosis,
        breast_prognosis(),
        stainwatch.predict(breast_cohort()[:40], breast_prognosis(), 2000, 730),
        platforms,
        stainwatch.select(synthetic_samples(30, 8), outcome="relapse", permutations=19),
        stainwatch.audit(models=5, train=20, test=10, markers=20),
    ]
    found = [unexplained_nulls(json.loads(json.dumps(one.to_dict(), allow_nan=False))) for one in results]
    assert found == [set()] * len(results)
