"""After any run of actions, each report says what a plain calculation gives.

For a longer search, set RANDOM_ACTION_SEEDS to the number of longer programs to run under each scheme.
"""

import os

import pytest

from tests.support.publishing import run_verify, undrawn  # noqa: F401
from tests.support.random_actions import SCHEMES, RandomProgram

SEEDS = int(os.environ.get("RANDOM_ACTION_SEEDS", "1"))
ROUNDS, STEPS = (2, 50) if SEEDS > 1 else (1, 40)


@pytest.mark.usefixtures("undrawn")
@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("seed", range(SEEDS))
def test_every_published_verdict_follows_from_the_counted_calls_and_standing_appeals(world, scheme, seed):
    program = RandomProgram(world, scheme, seed)
    program.run(ROUNDS, STEPS)
    print(f"{len(program.checked)} publications after", dict(program.done))
    assert program.checked or SEEDS > 1
    verified = run_verify(world)
    assert verified.exit_code == 0, verified.output
