"""A column that is written another way gives the plain file's result, or names the option that settles it."""

import re

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from statsmodels.duration.survfunc import CumIncidenceRight, SurvfuncRight

import stainwatch
from monitor.errors import InputError
from monitor.option_wording import with_labels
from monitor.sheets.table import read_table
from monitor.studies.calibration.options import CalibrationOptions
from monitor.studies.calibration.patients import read_scored_patients
from monitor.studies.calibration.predictors import predict
from monitor.studies.calibration.synthetic import simulate_cohort
from monitor.studies.cohort.predictions import read_predictions
from monitor.studies.cohort.units import unit_of
from monitor.studies.marker_panels.samples import SampleColumns, read_samples
from monitor.studies.prognosis.fitting import read_cohort
from monitor.studies.prognosis.marker_effect import read_marker
from monitor.studies.prognosis.options import MarkerStatusOptions, PrognosisOptions
from monitor.studies.prognosis.synthetic import synthetic_cohort
from stainwatch.cli import main

HORIZON = 5


def synthetic(patients=240, seed=1, close=6.4):
    """Exponential lifetimes, and a tool that knows each patient's hazard."""
    rng = np.random.default_rng(seed)
    hazard = 0.1 * np.exp(rng.normal(0, 0.9, patients))
    death = rng.exponential(1 / hazard)
    last_seen = rng.uniform(close / 3, close, patients)
    return pd.DataFrame(
        {
            "predicted_survival": np.exp(-HORIZON * hazard).round(3),
            "time_years": np.minimum(death, last_seen),
            "status": (death < last_seen).astype(int),
        }
    )


PLAIN = synthetic()
SURVIVAL, YEARS, DIED = (PLAIN[name] for name in PLAIN)
MIXED = SURVIVAL.where((PLAIN.index >= 190) | (SURVIVAL <= 0.01), 100 * SURVIVAL)  # 0.7% would read as 0.7


def written(replaced, header, values):
    return PLAIN.drop(columns=replaced).assign(**{header: values})


def read(frame, **options):
    """Survival, years and deaths, as calibration would use them."""
    chosen = CalibrationOptions.parse(horizon=HORIZON, **options)
    patients = read_scored_patients(read_table(frame), chosen, None)
    return np.column_stack([predict(patients, None, chosen).survival, patients.years, patients.died])


ROLES = {"predicted": "predicted_survival", "time": "time_years", "status": "status"}
KNOWN = [
    ("predicted", "predicted_risk", 1 - SURVIVAL),
    ("predicted", "Risk of death", 100 - 100 * SURVIVAL),
    ("predicted", "prediction", SURVIVAL),
    ("predicted", "tool", (100 * SURVIVAL).map("{:.1f}%".format)),
    ("status", "alive", DIED.map({0: "yes", 1: "no"})),
    ("status", "surviving", 1 - DIED),
    ("status", "alive", DIED.map({0: "Alive", 1: "Dead"})),
    ("status", "censored", DIED.map({0: "censored", 1: "died"})),
    ("status", "Overall Survival Status", DIED),
    ("status", "OS_STATUS", DIED.map({0: "0:LIVING", 1: "1:DECEASED"})),
    ("status", "Status (0=alive, 1=dead)", DIED),
    ("status", "Status (1 = alive; 2 = dead)", DIED + 1),
    ("status", "OS 0=censored 1=event", DIED),
    ("status", "Status (0=dead)", 1 - DIED),
    ("status", "Died (no=0, yes=1)", DIED),
    ("status", "Alive (1=yes, 0=no)", 1 - DIED),
    ("status", "Died (yes/no)", DIED.map({0: "no", 1: "yes"})),
    ("time", "time2_months", YEARS * 12),
    ("time", "time", YEARS),
    ("time", "FU (wks)", YEARS * 365.25 / 7),
    ("time", "osMos", YEARS * 12),
]
DOUBTFUL = [
    ("predicted", "prediction", 1 - SURVIVAL, "predictor", "risk"),
    ("predicted", "predicted_survival", 1 - SURVIVAL, "predictor", "risk"),
    ("predicted", "mortality_5y", 1 - SURVIVAL, "predictor", "risk"),
    ("predicted", "predicted_risk", SURVIVAL, "predictor", "survival"),
    ("predicted", "predicted_survival", MIXED, "scale", "mixed"),
    ("status", "censored", 1 - DIED, "died", "0"),
    ("status", "cens", DIED, "died", "1"),
    ("status", "Censored (1=yes, 0=no)", 1 - DIED, "died", "0"),
    ("status", "Status (0=alive, 1=dead)", DIED * (1 + PLAIN.index % 2), "died", "1,2"),
    ("status", "event_free", DIED == 0, "died", "0"),
    ("status", "status", 1 - DIED, "died", "0"),
    ("status", "status", DIED + 1, "died", "2"),
    ("status", "event", 2 - DIED, "died", "1"),
    ("status", "status", DIED * (1 + PLAIN.index % 2), "died", "1,2"),
    ("time", "time", YEARS * 12, "unit", "months"),
]


@pytest.mark.parametrize(("role", "header", "values"), KNOWN, ids=[case[1] for case in KNOWN])
def test_a_known_header_or_word_is_read_as_it_says(role, header, values):
    assert read(written(ROLES[role], header, values), **{role: header}) == pytest.approx(PLAIN.to_numpy())


@pytest.mark.parametrize(
    ("role", "header", "values", "option", "value"), DOUBTFUL, ids=[case[1] for case in DOUBTFUL]
)
def test_a_doubt_stops_once_and_names_the_option_that_settles_it(role, header, values, option, value):
    frame = written(ROLES[role], header, values)
    with pytest.raises(InputError, match=f'{option}="{value}"') as stopped:
        read(frame, **{role: header})
    assert len(stopped.value.problems) == 1
    assert read(frame, **{role: header, option: value}) == pytest.approx(PLAIN.to_numpy())


@pytest.mark.parametrize("header", ["time", "time_years"])
@pytest.mark.parametrize(("unit", "per_year"), [("months", 12), ("weeks", 365.25 / 7), ("days", 365.25)])
def test_shorter_units_are_never_taken_for_years(header, unit, per_year):
    frame = written("time_years", header, YEARS * per_year)
    with pytest.raises(InputError, match="unit="):
        read(frame)
    assert read(frame, unit=unit) == pytest.approx(PLAIN.to_numpy())


def test_seeded_cohorts_pass_as_written_and_stop_when_reversed_or_in_months():
    for seed, close in enumerate([3, 6, 10, 15, 20, 25, 30, 35]):
        frame = synthetic(150, seed, close).set_axis(["prediction", "time", "status"], axis=1)
        assert read(frame) == pytest.approx(frame.to_numpy())
        for name, values in [("prediction", 1 - frame.prediction), ("status", 1 - frame.status)]:
            with pytest.raises(InputError, match="better predictions"):
                read(frame.assign(**{name: values}))
        with pytest.raises(InputError, match="unit="):
            read(frame.assign(time=12 * frame.time))


def test_a_short_study_in_months_is_not_taken_for_a_long_one_in_years():
    frame = synthetic(60, close=7.5).set_axis(["predicted_survival", "time", "status"], axis=1)
    frame["time"] *= 12 / HORIZON  # 18 months, with predictions for one year
    with pytest.raises(InputError, match='unit="months"'):
        stainwatch.calibrate(frame, 1)


@pytest.mark.parametrize("header", ["predicted_survival", "prediction"])
def test_a_tool_that_is_right_on_average_but_ranks_no_better_than_a_coin_is_analysed(header):
    rng = np.random.default_rng(0)
    plain = synthetic(150).rename(columns={"predicted_survival": header})
    plain["time_years"] *= 2
    for _ in range(25):
        frame = plain.assign(**{header: rng.uniform(0.65, 0.85, len(plain)).round(3)})
        assert read(frame)[:, 0] == pytest.approx(frame[header])


def test_a_header_that_says_survival_in_other_words_gives_the_direction():
    table = read_table(pd.DataFrame({"PREDICT 5y survival": [0.9], "non-survival": [0.1]}))
    assert [read_predictions(table, name, None, None).basis for name in table.names] == ["header", "assumed"]


def test_risks_under_a_header_of_survival_are_noticed_in_a_small_cohort():
    frame = pd.DataFrame({"predicted_survival": np.linspace(0.05, 0.3, 20), "time_years": 6.0, "status": 0})
    frame.loc[[9, 15], ["time_years", "status"]] = [2, 1]
    with pytest.raises(InputError, match='predictor="risk"'):
        read(frame)


def test_a_column_named_only_risk_may_hold_groups_and_must_be_chosen():
    frame = written("predicted_survival", "risk", 1 - SURVIVAL)
    with pytest.raises(InputError, match='predicted="COLUMN"'):
        read(frame)
    for choice in ({"predicted": "risk"}, {"predictor": "risk"}):
        assert read(frame, **choice) == pytest.approx(PLAIN.to_numpy())


def test_a_tool_that_is_backwards_is_analysed_once_its_direction_is_stated():
    result = stainwatch.calibrate(
        PLAIN.assign(predicted_survival=1 - SURVIVAL), HORIZON, predictor="survival"
    )
    assert result.censoring_aware.accuracy.auc.estimate < 0.35
    assert any("better predictions" in note for note in result.notes)


def test_a_column_of_ones_could_be_everybody_or_nobody():
    with pytest.raises(InputError, match="Every row has 1"):
        read(PLAIN.assign(status=1))
    assert [read(PLAIN.assign(status=1), died=code)[:, 2].sum() for code in "12"] == [len(PLAIN), 0]
    with pytest.raises(InputError, match='No row has "3"'):
        read(PLAIN, died="3")


def test_a_reversed_status_is_noticed_without_a_column_of_predictions():
    cohort = simulate_cohort(400, seed=2)
    with pytest.raises(InputError, match='died="0"'):
        stainwatch.calibrate(cohort.assign(status=1 - cohort.status), predictor="npi")
    closed = PLAIN.assign(time_years=YEARS.clip(upper=5), status=1 - DIED * (YEARS < 5))
    with pytest.raises(InputError, match="longest follow-up have 1"):
        read(closed, predictor="cox", in_tool=["predicted_survival"])


def test_a_stated_scale_stands_and_one_slip_rescales_nothing():
    few = PLAIN[:4].assign(predicted_survival=["85", "40", "0,5", "90%"])
    assert read(few, scale="percentages", predictor="survival")[:, 0].tolist() == [0.85, 0.4, 0.005, 0.9]
    with pytest.raises(InputError, match=r"index 2.*out of range"):
        read(PLAIN.assign(predicted_survival=SURVIVAL.mask(PLAIN.index == 2, 8.5)))


def test_a_competing_cause_is_censored_and_its_cumulative_incidence_is_given():
    cause = DIED * (1 + (PLAIN.index % 3 == 0))
    frame = PLAIN.assign(status=cause, time_years=YEARS.round(1))
    with pytest.raises(InputError, match='competing cause of death, give died="1"'):
        read(frame)
    result = stainwatch.calibrate(frame, HORIZON, died="1")
    curve = SurvfuncRight(frame.time_years, cause == 1)
    assert result.censoring_aware.overall.observed.estimate == pytest.approx(
        curve.surv_prob[curve.surv_times <= HORIZON][-1]
    )
    incidence = CumIncidenceRight(frame.time_years, cause)
    notes = " ".join(result.notes)
    assert f"{incidence.cinc[0][incidence.times <= HORIZON][-1]:.1%} of the patients died" in notes
    assert f'"2" ({(cause == 2).sum()}) count as followed until then' in notes


def test_a_date_of_death_from_another_cause_ends_follow_up_and_is_no_event():
    frame = pd.DataFrame(
        {
            "start_date": "2000-01-01",
            "last_contact": "2004-01-01",
            "death_date": ["", "2002-01-01", "2003-01-01"],
            "status": ["Living", "Died of disease", "Died of other causes"],
        }
    )
    patients = read_scored_patients(read_table(frame), CalibrationOptions(died="died of disease"), None)
    assert (patients.years.round().tolist(), patients.died.tolist()) == ([4, 2, 3], [False, True, False])


def test_a_registrys_blanks_leave_the_patient_out():
    frame = PLAIN.astype(object)
    for row, blank in enumerate(["[Not Available]", "[Not Evaluated]", "[Unknown]", "[Not Applicable]"]):
        frame.iloc[row, row % 3] = blank
    assert np.isnan(read(frame)).any(axis=1).tolist() == [True] * 4 + [False] * (len(PLAIN) - 4)


@pytest.mark.parametrize(
    ("header", "unit"),
    [("5-year follow-up (months)", "months"), ("t.stop", None), ("osdays", "days"), ("month_day", None)],
)
def test_a_header_names_one_unit_or_none(header, unit):
    assert unit_of(header) == unit


def test_the_command_names_its_flag_and_the_site_its_field(tmp_path):
    PLAIN.assign(status=DIED + 1).to_csv(tmp_path / "r.csv", index=False)
    assert "give --died 2." in CliRunner().invoke(main, ["calibrate", str(tmp_path / "r.csv")]).output
    worded = with_labels('Give predictor="risk" or x="1".', CalibrationOptions.schemas())
    assert worded == 'Give “A column of predicted risk of death” under “Predictions” or x="1".'


def test_the_command_names_the_flag_that_picks_a_sheet(tmp_path):
    with pd.ExcelWriter(tmp_path / "two.xlsx") as book:
        for name in ("North", "South"):
            PLAIN[:9].to_excel(book, sheet_name=name, index=False)
    assert "--sheet North" in CliRunner().invoke(main, ["calibrate", str(tmp_path / "two.xlsx")]).output


# Intervals, for prognosis, predictions and patient impact

ROWS = pd.DataFrame(
    {
        "id": [1, 1, 2, 3, 3, 4],
        "t.start": [0, 400, 0, 0, 100, 0],
        "t.stop": [400, 900, 2000, 100, 700, 50],
        "event": [1, 0, 0, 1, 0, 0],
        "death": [0, 1, 0, 0, 0, 1],
    }
)


def events_of(frame, **options):
    rows = read_cohort(read_table(frame), PrognosisOptions.parse(recorded="all", **options)).intervals
    return rows.recurred.tolist(), rows.died.tolist()


@pytest.mark.parametrize(
    ("changes", "columns", "option", "value"),
    [
        ({"event": ROWS.event + 1}, {}, "recurred", "2"),
        ({"death": ROWS.death + 1}, {}, "died", "2"),
        ({"death": [0, 1, 2, 0, 2, 1]}, {}, "died", "1"),
        ({"cens": 1 - ROWS.death}, {"death": "cens"}, "died", "0"),
        ({"event_free": 1 - ROWS.event}, {"recurrence": "event_free"}, "recurred", "0"),
    ],
)
def test_intervals_are_checked_in_the_same_way(changes, columns, option, value):
    with pytest.raises(InputError, match=f'{option}="{value}"'):
        events_of(ROWS.assign(**changes), **columns)
    assert events_of(ROWS.assign(**changes), **columns, **{option: value}) == (
        [True, False, False, True, False, False],
        [True, False, False, True],
    )


@pytest.mark.parametrize(("column", "option"), [("event", "recurred"), ("death", "died")])
def test_the_order_of_the_rows_shows_a_reversed_column(column, option):
    plain = synthetic_cohort(60, seed=3)
    backwards = plain.assign(**{column: 1 - plain[column]})
    with pytest.raises(InputError, match=f'{option}="0"'):
        events_of(backwards)
    assert events_of(backwards, **{option: "0"}) == events_of(plain)


def test_intervals_cannot_be_in_two_units_or_last_for_centuries():
    with pytest.raises(InputError, match="2,000 years"):
        events_of(ROWS, unit="years")
    with pytest.raises(InputError, match="one unit"):
        events_of(ROWS.rename(columns={"t.start": "days", "t.stop": "months"}), start="days", stop="months")


def test_a_marker_under_a_negative_header_must_be_explained():
    table = read_table(pd.DataFrame({"er_negative": [1, 0, 0]}))
    with pytest.raises(InputError, match=re.escape("such as =0")):
        read_marker(table, MarkerStatusOptions(column="er_negative"))
    stated = MarkerStatusOptions(column="er_negative", positive="=0")
    assert read_marker(table, stated).tolist() == [False, True, True]


# Marker panels and platforms


def test_an_outcome_of_three_codes_is_sorted_as_stated():
    table = read_table(pd.DataFrame({"outcome": [0, 1, 2, 1, 0], "G1": [3, 1, 4, 1.5, 9]}))
    with pytest.raises(InputError, match='negative="VALUES"'):
        read_samples(table, SampleColumns("outcome"))
    assert read_samples(table, SampleColumns("outcome", "1", negative="0,2")).outcome.tolist() == [
        0,
        1,
        0,
        1,
        0,
    ]
    without = read_samples(table, SampleColumns("outcome", "1", negative="0"))
    assert without.outcome.tolist() == [0, 1, 1, 0]
    assert "neither outcome: sample 3" in without.notes[0]
