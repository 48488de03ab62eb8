import numpy as np
import pytest

from monitor.analysis.analyze import analyze_marker
from monitor.analysis.simulate import Fault, Scheme, read_fault, simulate_challenges, simulate_table
from monitor.errors import InputError
from monitor.intake.presets import PRESETS
from monitor.intake.results import read_results


def test_a_seed_gives_the_same_program_and_another_seed_does_not():
    first, again, other = (simulate_table(Scheme(5, 2), seed=seed) for seed in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)


def test_the_table_holds_the_challenges_calls():
    scheme = Scheme(6, 3, 23, ("ER", "HER2"))
    table, challenge = simulate_table(scheme), simulate_challenges(scheme)["HER2"][1]
    assert len(table) == 7 * 3 * 23 * 2
    own = table.query("round == '2' and marker == 'HER2' and lab == '004'")
    assert own["result"].tolist() == [
        ["0", "1+", "2+", "3+", "uninterpretable"][k] for k in challenge.level[:, 3]
    ]
    assert own["core"].tolist()[9:11] == ["A10", "B1"]
    assert set(own["lot"]) == {challenge.protocols["004"]["lot"]}


def test_a_fault_touches_only_its_lab_marker_and_rounds():
    fault = Fault("under", ("002",), start=2, until=3, marker="PR", size=3, change="lot")
    healthy, faulty = (simulate_table(Scheme(5, 4), faults).astype(str) for faults in ([], [fault]))
    for column in ("result", "lot"):
        changed = faulty[healthy[column].fillna("") != faulty[column].fillna("")]
        assert set(changed["round"] + changed["marker"] + changed["lab"]) == {"2PR002", "3PR002"}


def test_rotation_reverses_a_full_grid_and_a_swap_exchanges_the_markers():
    healthy = simulate_challenges(Scheme(3, 1))
    faulty = simulate_challenges(Scheme(3, 1), [Fault("rotated", ("001",)), Fault("swapped", ("002",))])
    assert np.array_equal(faulty["ER"][0].level[:, 0], healthy["ER"][0].level[::-1, 0])
    assert np.array_equal(faulty["ER"][0].level[:, 1], healthy["PR"][0].level[:, 1])


def test_a_fault_is_read_as_typed():
    expected = Fault("under", ("002", "007", "008"), 5, 5, "PR", 1.0, "lot")
    assert read_fault("Under lab=2+7-8 round=5 marker=PR size=1 change=Lot") == expected
    assert read_fault("over:lab=007,from=3") == Fault("over", ("007",), 3)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("under", "cannot be read"),
        ("under lab=seven", "cannot be read"),
        ("under lab=1 colour=red", "cannot be read"),
        ("faded lab=1", "no fault 'faded'"),
        ("under lab=1-99999999999", "labs from 001 to 040"),
        ("under lab=1 from=13", "rounds from 1 to 12"),
        ("under lab=1 size=nan", "a size from 0 to 10"),
        ("under lab=1 marker=Ki67", "one of the markers ER, PR"),
    ],
)
def test_a_bad_fault_is_refused_with_its_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        simulate_challenges(Scheme(), [read_fault(text)])


def test_a_program_too_large_is_refused():
    with pytest.raises(InputError, match="must not exceed"):
        simulate_challenges(Scheme(2000, 200, 260))


@pytest.mark.parametrize("name", ["HER2 with 0+", "Ki-67", "PD-L1 TPS", "PD-L1 CPS", "MSH2", "p53"])
def test_a_ready_made_marker_is_simulated_on_its_own_scale(name):
    scheme = Scheme(labs=12, rounds=1, cores=40, markers=(name,))
    faults = [Fault("under", ("003",), size=7)]
    results = read_results(simulate_table(scheme, faults))
    assert results.markers["1", name] == PRESETS[name].model_copy(update={"name": name})
    [drawn] = simulate_challenges(scheme, faults)[name]
    assert results.calls["level"].tolist() == np.c_[drawn.reference, drawn.level].T.ravel().tolist()
    verdicts = analyze_marker([drawn]).verdicts.set_index("lab")["verdict"]
    assert verdicts["003"] == "unsatisfactory"
    assert (verdicts == "satisfactory").sum() >= 9
