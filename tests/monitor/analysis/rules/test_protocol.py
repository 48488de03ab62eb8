import json

import numpy as np
import pytest
from scipy.stats import mannwhitneyu

from monitor.analysis.simulate import Fault
from tests.support.trends import challenge_of, er_rounds, trends

REFERENCE = np.repeat([1, 0], [30, 10])


def round_with(missed, **fields):
    """Lab i misses its first `missed[i]` positives. Each field lists the labs' values."""
    level = REFERENCE[:, None] * (np.arange(40)[:, None] >= np.array(missed))
    protocols = {
        f"L{lab}": {name: values[lab] for name, values in fields.items()} for lab in range(len(missed))
    }
    tables = trends([challenge_of(level, REFERENCE, protocols=protocols)])
    return tables["flags"].query("rule == 'protocol'"), tables["protocol_groups"]


def test_a_bad_lot_is_one_flag_with_the_rank_sum_p_value_of_its_labs():
    missed = [4, 5, 3, 6, 4, 5, *[0, 1, 0, 2] * 4]
    flags, _ = round_with(missed, lot=["X 1", "x1", *["X1"] * 4, *["Y"] * 16])
    (flag,) = flags.itertuples()
    assert (flag.group, flag.kind) == ("lot X 1", "under_staining")
    assert (
        "called 15% of the reference's positive cores negative, against 2% in the other 16 labs"
        in flag.message
    )
    p = mannwhitneyu(missed[:6], missed[6:], alternative="greater", use_continuity=False).pvalue
    assert json.loads(flag.evidence)["p"] == pytest.approx(4 * p)  # two groups, two directions


def test_a_bad_lot_does_not_also_condemn_its_clone():
    flags, _ = round_with([5] * 10 + [0] * 30, lot=["X"] * 10 + ["Y"] * 30, clone=["A"] * 16 + ["B"] * 24)
    assert flags["group"].tolist() == ["lot X"]


def test_one_terrible_lab_does_not_condemn_its_lot():
    flags, _ = round_with([30, *[0, 1, 0] * 8], lot=["X"] * 6 + ["Y"] * 19)
    assert flags.empty


def test_nor_does_it_with_a_stray_error_beside_it_among_faultless_labs():
    flags, _ = round_with([30, 1, 0, 0, 0, *[0] * 30], lot=["X"] * 5 + ["Y"] * 30)
    assert flags.empty


def test_a_group_small_enough_to_identify_a_lab_is_one_flag_for_staff_and_in_no_table_of_figures():
    flags, groups = round_with([9] * 4 + [0] * 36, lot=["X"] * 4 + ["Y"] * 36)
    assert json.loads(flags["labs"].item()) == ["L0", "L1", "L2", "L3"]
    assert groups["value"].tolist() == ["Y"]


def test_the_few_labs_outside_a_bad_group_keep_their_figure_hidden():
    flags, _ = round_with([6] * 20 + [1] * 4, lot=["X"] * 20 + ["Y"] * 4)
    assert flags["message"].item().endswith("more than the other labs.")
    assert "others_share" not in flags["evidence"].item()


def test_a_fault_that_most_labs_share_is_seen_against_the_reference():
    labs = tuple(f"{lab:03d}" for lab in range(1, 25))
    flags = trends(er_rounds(Fault("under", labs, start=3, size=2, change="clone"), rounds=4))["flags"]
    assert flags.query("rule == 'protocol' and round == '4'")["group"].tolist() == ["clone ER-X1"]
