import pandas as pd
import pytest

from monitor.studies.marker_panels.synthetic import second_platform, synthetic_samples
from stainwatch import InputError, platforms

ARRAY = synthetic_samples(120, 6, planted=6, effect=2)
PCR = second_platform(ARRAY, failing=1)


def test_the_marker_that_one_platform_misses_is_named():
    found = platforms(ARRAY, PCR, outcome="relapse").to_dict()
    assert found["differing"] == ["G1"]
    assert found["markers"][1]["correlation"]["estimate"] == pytest.approx(ARRAY["G2"].corr(PCR["G2"]))


def test_layout_and_order_do_not_matter():
    expected = platforms(ARRAY, PCR, outcome="relapse").markers
    stacked = pd.concat([ARRAY.assign(platform="array"), PCR.assign(platform="PCR")])
    pd.testing.assert_frame_equal(platforms(stacked, outcome="relapse").markers, expected)
    reversed_without_outcome = PCR.drop(columns="relapse").iloc[::-1, ::-1]
    pd.testing.assert_frame_equal(
        platforms(ARRAY, reversed_without_outcome, outcome="relapse").markers, expected
    )


def test_what_only_one_platform_has_is_named():
    result = platforms(ARRAY, PCR.drop(columns="G6").iloc[1:], outcome="relapse")
    assert (result.patients, len(result.markers)) == (119, 5)
    assert result.notes == (
        "First. Patients on this platform only: S0-001.",
        "First. Markers on this platform only: G6.",
    )


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        (PCR.assign(patient="x" + PCR["patient"]), "share 0 patient ids"),
        (PCR.drop(columns="patient"), "paired by patient id"),
        (PCR.assign(relapse=1 - PCR["relapse"]), "outcome differs"),
        (PCR.rename(columns=lambda name: name.replace("G", "H")), "share no marker"),
        (None, "platform"),
    ],
)
def test_tables_that_cannot_be_paired_name_the_cause(second, cause):
    with pytest.raises(InputError, match=cause):
        platforms(ARRAY, second, outcome="relapse")
