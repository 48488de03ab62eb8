import shutil

import pytest

from benchmarks.drill import drill
from benchmarks.drill.faults import FAULTS
from tests.support.fixtures import require
from tests.support.servers import postgres_folder


@pytest.mark.parametrize("set_up", FAULTS)
def test_nothing_is_lost_or_repeated_through_one_fault_of_each_kind(set_up):
    if set_up == "production":
        require(postgres_folder() and shutil.which("redis-server"), "PostgreSQL or Redis")
    outcome = drill(set_up, faults=len(FAULTS[set_up]), submissions=60, pause_seconds=0.8)
    assert outcome.problems == []
    assert outcome.counts["rounds closed"] == 3
    assert outcome.counts["alerts"] and outcome.counts["letters"]
