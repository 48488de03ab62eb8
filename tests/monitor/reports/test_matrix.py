import numpy as np

from monitor.intake.presets import PRESETS
from monitor.reports.matrix import call_matrix
from tests.support.trends import challenge_of


def test_cores_run_from_the_highest_amount_to_the_lowest():
    percent = np.tile(np.array([[30], [0], [90], [5], [np.nan], [60]], dtype=np.float32), 6)
    challenge = challenge_of(
        np.where(np.isnan(percent), -1, percent > 0), percent=percent, marker=PRESETS["ER"]
    )
    assert [core for core, _ in call_matrix(challenge, challenge.labs).rows] == list("361425")
