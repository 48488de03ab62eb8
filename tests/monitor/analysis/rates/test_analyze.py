"""All counts here are synthetic."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from pandas.testing import assert_frame_equal
from scipy import stats
from scipy.special import expit, logit

from benchmarks.rates.simulated import ER, FIRST_MONTH, HER2, World, draw
from monitor.analysis.rates.analyze import analyze_rates
from monitor.analysis.rates.result import Basis, RateKind
from monitor.analysis.rates.stored import TABLES, from_bytes, to_bytes
from monitor.intake.rates.tallies import COUNT_COLUMNS
from monitor.reports.rates.lab_rates import lab_spell

pytestmark = pytest.mark.filterwarnings("error")

SOUND = World(labs=20, months=24, faults=())
UNTIDY = World(
    labs=12, months=24, faults=(0.3, 0.4, -0.9), onsets=(0, 10), lengths=(1, 3, 1, 12), skipped=0.1
)


def drawn(world: World, seed: int = 0) -> pd.DataFrame:
    return draw(world, np.random.default_rng(seed)).counts


def table(rows) -> pd.DataFrame:
    return pd.DataFrame(list(rows), columns=list(COUNT_COLUMNS)).astype(COUNT_COLUMNS)


def totals(lab: str, positives: list[int], tested: int = 100, months: int = 1) -> pd.DataFrame:
    return table(
        (lab, FIRST_MONTH + months * n, months, "", "", tested, one) for n, one in enumerate(positives)
    )


def by_grade(lab: str, month: int, tested: tuple[int, ...], kept: float = 1) -> pd.DataFrame:
    """A month with just the usual rates in each grade, of which a share is kept."""
    rates = np.reshape(ER, (3, 2)) @ [0.2, 0.8]
    counts = zip("123", tested, rates, strict=True)
    return table(
        (lab, FIRST_MONTH + month, 1, grade, "", n, round(n * rate * kept)) for grade, n, rate in counts
    )


def flagged_labs(analysis) -> set[str]:
    return set(analysis.flags["lab"])


def untidy(seed: int) -> pd.DataFrame:
    """Labs join late, some give totals or no ages, and new labels come that sort first."""
    rng = np.random.default_rng(seed)
    counts = drawn(replace(UNTIDY, totals_periods=0.2), seed)
    lab, month = counts["lab"].astype(int), counts["first_month"] - FIRST_MONTH
    counts.loc[lab == 2, "age"] = ""
    counts.loc[(month >= 15) & (counts["grade"] == "1"), "grade"] = "0"
    counts.loc[(lab == 4) & (month == 9), ["tested", "positive"]] = 0
    counts = counts[month >= rng.integers(0, 12, UNTIDY.labs)[lab]]
    return counts.groupby(list(COUNT_COLUMNS)[:-2], as_index=False).sum()


def ended_by(counts: pd.DataFrame, month: int) -> pd.DataFrame:
    return counts[counts["first_month"] + counts["months"] - 1 <= month].reset_index(drop=True)


@pytest.mark.parametrize(("seed", "marker"), [(0, "ER"), (1, "Other"), (2, "ER")])
def test_later_periods_and_the_order_of_rows_change_nothing(seed, marker):
    counts = untidy(seed)
    whole = analyze_rates(marker, counts)
    assert len(whole.flags) > 3
    assert whole.program["basis"].nunique() > 1

    for last in FIRST_MONTH + np.array([3, 11, 17]):
        part = analyze_rates(marker, ended_by(counts, last))
        assert_frame_equal(part.periods, ended_by(whole.periods, last), check_exact=True)
        assert_frame_equal(part.flags, ended_by(whole.flags, last))
        assert_frame_equal(part.program, whole.program[whole.program["last_month"] <= last], check_exact=True)
        funnels = [one.funnel[one.funnel["year"] < (last + 1) // 12] for one in (part, whole)]
        assert_frame_equal(*(one.reset_index(drop=True) for one in funnels), check_exact=True)

    shuffled = from_bytes(to_bytes(analyze_rates(marker, counts.sample(frac=1, random_state=seed))))
    assert shuffled.spells == whole.spells
    for name in TABLES:
        assert_frame_equal(getattr(shuffled, name), getattr(whole, name), check_exact=True)


def test_a_fault_is_dated_and_counted_and_ends_after_its_fix():
    months = [by_grade("A", month, (20, 50, 30), 0.8 if 8 <= month < 14 else 1) for month in range(24)]
    missed = 6 * (months[0]["positive"].sum() - months[8]["positive"].sum())

    analysis = analyze_rates("ER", pd.concat([drawn(SOUND), *months]))

    [spell] = [one for one in analysis.spells if one.lab == "A"]
    assert (spell.kind, spell.is_over) == (RateKind.TOO_FEW, True)
    assert (spell.onset.label, spell.first_flagged.label) == ("2019-09", "2019-09")
    assert spell.earliest_onset <= spell.onset
    assert "2020-02" <= spell.last_flagged.label <= spell.last_period.label <= "2020-04"
    assert spell.patients_low < missed < spell.patients_high < 2 * spell.patients_low
    assert re.fullmatch(
        r"Too few ER-positive results from September 2019 to \w+ 2020: \d+ of \d00 \(\d\d%\), "
        r"where about 8\d% is expected from the program's rates, for the lab's case mix\. "
        r"About \d+ patients \(\d+ to \d+\) "
        r"may have had a false negative result\. Review negative results from \w+ 2019\.",
        spell.message,
    )


def spells_of_a(*counts: pd.DataFrame, marker: str = "ER") -> list:
    return [one for one in analyze_rates(marker, pd.concat(counts)).spells if one.lab == "A"]


def steady_peers(months: int) -> pd.DataFrame:
    return pd.concat(totals(str(n), [82 + n] * months) for n in range(6))


def test_the_review_of_a_fault_that_grows_slowly_reaches_back_to_its_start():
    months = [by_grade("A", month, (40, 100, 60), min(1, 1 - 0.006 * (month - 9))) for month in range(24)]
    [spell] = spells_of_a(drawn(SOUND), *months)
    assert "2019-02" <= spell.earliest_onset.label <= "2019-11"


def test_a_fault_that_lies_mostly_in_grade_3_has_all_its_patients_counted():
    sound = pd.concat((by_grade("A", month, (20, 50, 30)) for month in range(18)), ignore_index=True)
    lost = sound["grade"].map({"1": 2, "2": 7, "3": 13}) * (sound["first_month"] >= FIRST_MONTH + 12)
    [spell] = spells_of_a(drawn(SOUND), sound.assign(positive=sound["positive"] - lost))
    missed = lost[sound["first_month"] <= spell.last_flagged.first_month].sum()
    assert spell.patients == pytest.approx(missed, rel=0.1)


@pytest.mark.parametrize(
    "monthly",
    [(0, 0, 16), (0, 11, 16), (1, 9, 9), (0, 20, 0), (0, 42, 18)],
    ids=["grade 3", "grades 2 and 3", "every grade's log odds alike", "grade 2", "all but grade 1"],
)
def test_a_large_fall_in_any_strata_is_one_spell_from_its_start_to_its_fix(monthly):
    sound = pd.concat((by_grade("A", month, (20, 50, 30)) for month in range(48)), ignore_index=True)
    is_weak = (sound["first_month"] - FIRST_MONTH).between(6, 41)
    lost = sound["grade"].map(dict(zip("123", monthly, strict=True))) * is_weak
    [spell] = spells_of_a(drawn(replace(SOUND, months=48)), sound.assign(positive=sound["positive"] - lost))
    assert (spell.kind, spell.onset.label, spell.is_over) == (RateKind.TOO_FEW, "2019-07", True)
    assert spell.first_flagged.label <= "2019-08"
    assert "2022-06" <= spell.last_flagged.label <= spell.last_period.label <= "2022-08"
    assert spell.patients == pytest.approx(lost.sum(), rel=0.15)


def test_a_sudden_fall_in_one_stratum_is_not_dated_as_if_it_had_grown():
    rng = np.random.default_rng(0)
    counts = table(
        ("A", FIRST_MONTH + month, 1, grade, "", tested, rng.binomial(tested, rate))
        for month in range(24)
        for grade, tested, rate in zip(
            "123", (16, 40, 24), (0.97, 0.92 if month < 12 else 0.46, 0.62), strict=True
        )
    )
    [spell] = spells_of_a(drawn(SOUND), counts)
    assert spell.onset.label == "2020-01"


@pytest.mark.parametrize(
    "monthly", [(0, 30, 0), (0, 0, 12), (1, 7, 8)], ids=["grade 2", "grade 3", "every grade's log odds alike"]
)
def test_a_large_rise_in_any_strata_is_too_many_from_its_start_to_its_fix(monthly):
    grades = list(zip("123", (20, 50, 30), (0, 4, 7), monthly, strict=True))
    counts = table(
        ("A", FIRST_MONTH + month, 1, grade, "", tested, usual + extra * (12 <= month < 24))
        for month in range(36)
        for grade, tested, usual, extra in grades
    )
    peers = drawn(World(marker="HER2", rates=HER2, labs=10, months=36, faults=()))
    [spell] = spells_of_a(peers, counts, marker="HER2")
    assert (spell.kind, spell.onset.label, spell.is_over) == (RateKind.TOO_MANY, "2020-01", True)
    assert spell.patients == pytest.approx(12 * sum(monthly), rel=0.15)


@pytest.mark.parametrize("seed", range(5))
def test_a_rise_that_has_the_shape_of_a_lean_is_flagged_and_its_fix_is_not(seed):
    rng = np.random.default_rng(seed)
    grades = list(zip("123", (16, 40, 24), logit([0.02, 0.085, 0.23]), strict=True))
    counts = table(
        ("A", FIRST_MONTH + month, 1, grade, "", tested, rng.binomial(tested, expit(usual + rise)))
        for month, rise in enumerate(np.repeat([0, 1.2, 0], 12))
        for grade, tested, usual in grades
    )
    peers = drawn(World(marker="HER2", rates=HER2, labs=10, months=36, faults=()), seed=seed)
    assert {spell.kind for spell in spells_of_a(peers, counts, marker="HER2")} == {RateKind.TOO_MANY}


@pytest.mark.parametrize(("first", "then"), [(60, 98), (99, 60)])
def test_a_fix_that_overshoots_is_flagged_the_other_way(first, then):
    earlier, later = spells_of_a(steady_peers(16), totals("A", [85] * 6 + [first] * 6 + [then] * 4))
    assert (earlier.is_over, later.is_over, later.onset.label) == (True, False, "2020-01")
    assert later.kind == ("too_few" if then < 85 else "too_many")


def test_an_earlier_spell_is_not_taken_for_the_labs_own_level():
    _, second = spells_of_a(steady_peers(20), totals("A", [85] * 6 + [60] * 6 + [85] * 5 + [60] * 3))
    assert "own earlier level" not in second.message


@pytest.mark.parametrize("marker", ["ER", "Other"])
def test_a_first_labs_fault_does_not_become_the_programs_rate_when_others_join(marker):
    peers = steady_peers(20).query(f"first_month >= {FIRST_MONTH + 12}")
    [spell] = spells_of_a(peers, totals("A", [60] * 20), marker=marker)
    assert (spell.onset.label, spell.last_flagged.label, spell.is_over) == ("2019-01", "2020-08", False)
    assert spell.patients_low < 20 * (85 - 60) < spell.patients_high


def test_a_message_says_whose_case_mix_the_expected_rate_is_for():
    split = pd.concat(by_grade("A", month, (20, 50, 30), 0.5) for month in range(3))
    unsplit = totals("A", [40] * 5)
    analysis = analyze_rates("ER", pd.concat([split, unsplit[3:], unsplit.assign(lab="B")]))
    assert analysis.periods["case_mix"].tolist() == ["given"] * 3 + ["earlier"] * 2 + ["unknown"] * 5
    messages = analysis.flags.set_index(["lab", "first_month"])["message"]
    assert "from published rates, for the lab's case mix." in messages["A", FIRST_MONTH + 2]
    assert (
        "from published rates, for the case mix that the lab gave earlier." in messages["A", FIRST_MONTH + 4]
    )
    assert "from published rates, with no allowance for case mix" in messages["B", FIRST_MONTH + 4]


def test_each_further_bad_period_raises_the_evidence():
    spells = [analyze_rates("ER", totals("A", [85] * 6 + [55] * bad)).spells for bad in (2, 3, 4)]
    first, second, third = (spell.evidence for [spell] in spells)
    assert 0 < first < second < third


def test_a_lab_with_many_high_grades_is_not_blamed_even_when_it_sends_totals():
    months = pd.concat(by_grade("A", month, (5, 25, 70)) for month in range(24))
    months.loc[months["first_month"] >= FIRST_MONTH + 12, "grade"] = ""
    months = months.groupby(list(COUNT_COLUMNS)[:-2], as_index=False).sum()
    unknown = totals("B", [84] * 24)
    known = pd.concat(by_grade("C", month, (19, 53, 28)) for month in range(24))

    analysis = analyze_rates("ER", pd.concat([drawn(SOUND), months, unknown, known]))

    last = analysis.periods.groupby("lab").last()
    while_graded = analysis.periods.query("lab == 'A'")["expected"].iloc[11]
    assert not flagged_labs(analysis) & {"A", "B", "C"}
    assert last.loc["A", "expected"] == pytest.approx(while_graded, abs=0.02)
    assert while_graded < 0.75
    assert last.loc["B", "low"] < last.loc["C", "low"] - 0.01


@pytest.mark.parametrize(
    ("world", "kind"),
    [
        (replace(SOUND, faults=(0.25,) * 7, onsets=(0, 0)), "too_few"),
        (replace(SOUND, faults=(0.25,) * 7, onsets=(10, 10)), "too_few"),
        (replace(SOUND, faults=(0.25, 0.25), onsets=(0, 0), months=12, lengths=(12,)), "too_few"),
        (replace(SOUND, faults=(-0.2,), onsets=(10, 10), marker="ERBB2", rates=HER2), "too_many"),
        (replace(SOUND, faults=(-0.1,), onsets=(10, 10), marker="Other", rates=(0.02,) * 6), "too_many"),
        (replace(SOUND, faults=(0.1,), onsets=(10, 10), marker="Other", rates=(0.98,) * 6), "too_few"),
        (replace(SOUND, faults=(0.3,), onsets=(10, 10), rates=(0.8, 0.8, 0.7, 0.7, 0.3, 0.3)), "too_few"),
        (replace(SOUND, faults=(0.25,), onsets=(10, 10), trend=-0.4), "too_few"),
        (replace(SOUND, faults=(0.25,), onsets=(3, 3), leap=-0.6), "too_few"),
    ],
    ids=[
        "a third from the start",
        "a third at once",
        "one year",
        "HER2",
        "2%",
        "98%",
        "unusual ER",
        "trend",
        "leap",
    ],
)
def test_the_labs_at_fault_are_found_and_do_not_widen_the_spread(world, kind):
    world = replace(world, yearly_patients=800)
    program = draw(world, np.random.default_rng(3))
    same_labs_sound = analyze_rates(world.marker, drawn(replace(world, faults=()), seed=3))

    analysis = analyze_rates(world.marker, program.counts)

    found = {int(lab) for lab in analysis.flags.loc[analysis.flags["kind"] == kind, "lab"]}
    assert found >= set(np.flatnonzero(program.fault))
    assert len(flagged_labs(analysis)) <= len(world.faults) + 2
    # The labs at fault leave as few as 13 to estimate it from, with a standard error of a fifth.
    assert analysis.program["spread"].iloc[-1] < 1.4 * same_labs_sound.program["spread"].iloc[-1]
    assert analysis.program["rate"].iloc[-1] == pytest.approx(
        same_labs_sound.program["rate"].iloc[-1], abs=0.015
    )


def test_the_first_labs_to_send_a_month_do_not_excuse_one_another():
    sound = [totals(f"{lab:02}", [84] * 18) for lab in range(8, 30)]
    early = [totals(f"{lab:02}", [84] * 18 + [58]) for lab in range(8)]
    assert flagged_labs(analyze_rates("ER", pd.concat(early + sound))) == {f"{lab:02}" for lab in range(8)}


@pytest.mark.parametrize("spread", [0.1, 0.6])
def test_the_spread_and_the_wobble_are_learned_and_the_band_holds(spread):
    world = World(labs=60, months=24, faults=(), yearly_patients=1500, spread=spread, wobble=spread / 2)

    analysis = analyze_rates("ER", drawn(world))

    periods = analysis.periods
    assert analysis.program["spread"].iloc[-1] == pytest.approx(spread, rel=0.25)
    assert (
        0.93
        < (periods["positive"] / periods["tested"]).between(periods["low"], periods["high"]).mean()
        < 0.98
    )
    assert len(flagged_labs(analysis)) <= 4


@pytest.mark.parametrize(("marker", "basis"), [("oestrogen receptor", Basis.PUBLISHED), ("Other", Basis.OWN)])
def test_under_five_labs_nothing_about_one_rests_on_another(marker, basis):
    own = totals("A", [86, 83, 85, 88, 84, 85, 50, 52])
    others = pd.concat([*(totals(lab, [70] * 8) for lab in "BCD"), totals("E", [0] * 8, tested=0)])

    alone, together = (analyze_rates(marker, counts) for counts in (own, pd.concat([own, others])))

    assert set(together.program["basis"]) == {basis}
    assert_frame_equal(together.periods[:8], alone.periods, check_exact=True)
    assert lab_spell(alone.spells[0]) == lab_spell(together.spells[0])
    assert alone.spells[0].onset.label == "2019-07"
    assert ("published rates" if basis == Basis.PUBLISHED else "own earlier counts") in alone.spells[
        0
    ].message


def test_a_lone_lab_far_below_the_published_rate_is_flagged_in_its_first_year():
    analysis = analyze_rates("ER", totals("A", [200], tested=400, months=12))
    assert analysis.periods["expected"].tolist() == pytest.approx([0.85])
    assert analysis.spells[0].message.startswith("Too few ER-positive results in 2019: 200 of 400 (50%)")


@pytest.mark.parametrize(("marker", "positive"), [("ER", 65), ("ER", 0), ("PR", 30), ("HER2", 40)])
def test_a_lone_lab_that_is_far_out_from_its_first_counts_stays_flagged(marker, positive):
    periods = analyze_rates(marker, totals("A", [positive] * 24)).periods
    assert set(periods["kind"][1:]) == {"too_many" if marker == "HER2" else "too_few"}


def test_a_fault_that_was_there_from_the_start_ends_with_its_fix():
    [spell] = analyze_rates("ER", totals("A", [60] * 6 + [85] * 24)).spells
    assert (spell.last_flagged.label, spell.is_over) == ("2019-06", True)


def test_large_labs_are_not_flagged_for_being_steady():
    counts = pd.concat(totals(str(n), [312 + 5 * n] * 60, tested=400) for n in range(12))
    assert analyze_rates("ER", counts).flags.empty


@pytest.mark.parametrize("positive", range(1620, 1700, 20))
def test_a_very_large_lab_is_not_flagged_wherever_its_steady_rate_lies(positive):
    assert analyze_rates("ER", totals("A", [positive] * 60, tested=2000)).flags.empty


def test_the_first_lab_to_send_quarters_is_judged_as_closely_as_the_rest():
    counts = pd.concat(totals(str(n), [101] * (24 if n == 0 else 27), tested=120) for n in range(12))
    quarter = table([("0", FIRST_MONTH + 24, 3, "", "", 360, 248)])  # from 84% to 69%
    assert flagged_labs(analyze_rates("ER", pd.concat([counts, quarter]))) == {"0"}


def test_a_lone_lab_that_has_always_been_far_too_low_is_never_taken_for_sound():
    counts = pd.concat(by_grade("A", month, (20, 50, 30), kept=0.77) for month in range(36))
    [spell] = analyze_rates("ER", counts).spells
    assert (spell.is_over, spell.last_flagged.first_month) == (False, FIRST_MONTH + 35)


def test_a_lone_lab_that_has_always_been_far_too_high_is_never_taken_for_sound():
    [spell] = analyze_rates("ER", totals("A", [96] * 36)).spells
    assert (spell.kind, spell.last_flagged.first_month) == (RateKind.TOO_MANY, FIRST_MONTH + 35)


def test_a_stain_that_fails_entirely_has_all_its_positives_counted():
    counts = pd.concat([drawn(SOUND), totals("A", [85] * 6 + [0] * 4)])
    [spell] = [one for one in analyze_rates("ER", counts).spells if one.lab == "A"]
    assert spell.patients == pytest.approx(4 * 85, rel=0.05)
    assert spell.patients_high <= 400


DEGENERATE = {
    "nothing": table([]),
    "one patient": totals("A", [0], tested=1),
    "no patients": pd.concat(totals(lab, [0] * 3, tested=0) for lab in "ABCDEF"),
    "all positive": pd.concat(totals(lab, [100] * 6) for lab in "ABCDEF"),
    "all negative": pd.concat(totals(lab, [0] * 6) for lab in "ABCDEF"),
    "millions": pd.concat(totals(str(n), [8_300_000 + 50_000 * n] * 24, tested=10**7) for n in range(6)),
    "hundreds of labels": table(
        (lab, FIRST_MONTH + month, 1, str(label), str(label % 7), 4, 1 + label % 3)
        for lab in "ABCDEF"
        for month in range(3)
        for label in range(100 * month, 300)
    ),
}


@pytest.mark.parametrize("name", DEGENERATE)
@pytest.mark.parametrize("marker", ["ER", "Other"])
def test_degenerate_counts_give_finite_figures_and_no_flag(marker, name):
    analysis = from_bytes(to_bytes(analyze_rates(marker, DEGENERATE[name])))

    for part in TABLES:
        assert np.isfinite(getattr(analysis, part).select_dtypes("number")).all(axis=None)
    assert analysis.flags.empty
    assert analysis.periods.eval("0 <= low <= expected <= high <= 1 and low < high").all()


def test_the_funnel_matches_a_regression_and_spiegelhalters_formulas():
    counts = drawn(World(labs=25, months=24, faults=(0.2,), spread=0.4))
    funnel = analyze_rates("ER", counts).funnel.query("year == 2020").set_index("lab")

    cells = counts[counts["first_month"] >= 2020 * 12].groupby(["lab", "grade", "age"], as_index=False).sum()
    cells = cells.query("tested > 0").eval("rate = positive / tested")
    cells["p"] = smf.wls("rate ~ C(grade) * C(age)", cells, weights=cells["tested"]).fit().fittedvalues
    labs = cells.eval("e = tested * p").eval("v = e * (1 - p)").groupby("lab").sum(numeric_only=True)
    target = labs["positive"].sum() / labs["tested"].sum()
    excess, variance = (labs["positive"] - labs["e"]) / labs["tested"], labs["v"] / labs["tested"] ** 2
    z = excess / variance**0.5
    phi, weight = (z.clip(z.quantile(0.1), z.quantile(0.9)) ** 2).mean(), 1 / variance
    between = (25 * phi - 24) / (weight.sum() - (weight**2).sum() / weight.sum())

    assert between > 0
    assert np.allclose(funnel["expected"], labs["e"] / labs["tested"], rtol=1e-9)
    assert np.allclose(funnel["adjusted"], target + excess, rtol=1e-9)
    for name, level in (("95", 0.95), ("998", 0.998)):
        limits = np.clip(stats.norm.interval(level, target, (variance + between) ** 0.5), 0, 1)
        assert np.allclose(funnel[[f"low_{name}", f"high_{name}"]].T, limits, rtol=1e-9)


@pytest.mark.parametrize(("usual", "faulty"), [(980, 880), (980, 700), (850, 450), (850, 220), (100, 450)])
def test_a_busy_labs_spell_lasts_as_long_as_its_fault_whatever_its_size(usual, faulty):
    peers = [totals(str(n), [usual + n - 3] * 42, tested=1000) for n in range(6)]

    analysis = analyze_rates(
        "Other", pd.concat([*peers, totals("A", [usual] * 6 + [faulty] * 36, tested=1000)])
    )

    [spell] = analysis.spells
    assert (spell.onset.label, spell.is_over, len(analysis.flags)) == ("2019-07", False, 36)
    assert spell.patients_low < 36 * abs(usual - faulty) < spell.patients_high
