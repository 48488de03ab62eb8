import pytest
from scipy.stats import binom

from stainwatch import InputError, audit


def test_the_letters_procedure_averages_above_70_percent_on_noise():
    result = audit(markers=2000, claimed=75)
    assert 0.70 < result.best.estimate < 0.75
    assert result.single.estimate == pytest.approx(0.5, abs=0.01)
    assert result.p > 0.05


def test_a_rounded_claim_means_the_nearest_whole_count():
    result = audit(markers=50, models=1, claimed=0.61)  # 17 of 28 is 60.7%
    assert result.p == pytest.approx(binom.sf(16, 28, 0.5), abs=0.025)


@pytest.mark.parametrize(
    ("study", "cause"),
    [
        ({"markers": 5}, "more markers than were measured"),
        ({"prevalence": 0.02}, "fewer than 3"),
        ({"claimed": 186}, "Claimed accuracy"),
        ({"train": 2000}, "too large"),
    ],
)
def test_an_impossible_study_is_refused(study, cause):
    with pytest.raises(InputError, match=cause):
        audit(**study)
