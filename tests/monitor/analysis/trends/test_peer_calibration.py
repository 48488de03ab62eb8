from monitor.analysis.simulate import Fault
from tests.support.trends import er_rounds, trends

FAULTS = [
    Fault("under", ("001",), size=1.1),
    Fault("under", ("002",), size=3.5),
    Fault("over", ("003",), size=3.5),
    Fault("balanced", ("004",)),
    Fault("under", ("005",), until=2, size=3.5),
]
TABLES = trends(er_rounds(*FAULTS, labs=80, rounds=7, weak=0.3))
LINES = TABLES["lab_calibration"].set_index("lab")


def test_each_kind_of_fault_gets_its_own_pattern_and_an_old_one_passes_out_of_view():
    assert LINES["pattern"][:5].tolist() == [
        "loses_weak",
        "loses_strong",
        "overcalls_clear",
        "erratic",
        "in_line",
    ]
    assert (LINES["pattern"][5:] == "in_line").mean() > 0.93
    assert LINES.loc["005", ["first_round", "last_round"]].tolist() == ["3", "7"]


def test_a_shift_moves_the_intercept_and_balanced_errors_flatten_the_slope():
    assert LINES.loc["001", "intercept_high"] < 0 < LINES.loc["003", "intercept_low"]
    assert LINES.loc["004", "slope_high"] < 0.7
    assert 0.9 < LINES["slope"][5:].median() < 1.3


def test_the_curve_accounts_for_every_case():
    assert TABLES["lab_curves"].groupby("lab")["cases"].sum().tolist() == LINES["cases"].tolist()
