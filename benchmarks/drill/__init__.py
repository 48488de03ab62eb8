"""The fault drill: break an installation again and again while labs submit, then check what it holds."""

import itertools
import random
import time
from collections import Counter
from dataclasses import dataclass

from benchmarks.drill import checks
from benchmarks.drill.faults import FAULTS, Saboteur
from benchmarks.drill.labs import Labs
from benchmarks.installation import Installation
from benchmarks.participants import Program
from monitor.analysis.simulate import Scheme
from tests.support.servers import MailServer

LABS, PAST_ROUNDS = 20, 2
# Short waits, so that a recovery takes about a second.
HASTY = {"lease_seconds": 1, "retry_seconds": 0.3, "poll_seconds": 0.25}
LOCK_SECONDS = 2  # for the site's processes alone: the drill's own changes must get through


@dataclass(frozen=True)
class Outcome:
    faults: Counter[str]
    acknowledged: int
    counts: dict[str, int]
    problems: list[str]
    seconds: float


def drill(set_up: str, faults: int, submissions: int, seed: int = 0) -> Outcome:
    """Every kind of fault comes once, in random order, before any comes again."""
    started, rng, kinds = time.perf_counter(), random.Random(seed), FAULTS[set_up]
    shuffles = (rng.sample(kinds, len(kinds)) for _ in itertools.count())
    plan = list(itertools.islice(itertools.chain.from_iterable(shuffles), faults))
    rounds = 1 + sum(fault.__name__.endswith(("deadline", "close", "clock_back")) for fault in plan)
    with MailServer() as mail, Installation(set_up, **HASTY, **mail.settings) as site:
        program = Program(site, Scheme(labs=LABS, rounds=PAST_ROUNDS + rounds), live=rounds)
        labs = Labs(program, program.open_round(), seed)
        clock = site.use_own_clock()
        site.environment["STAINWATCH_LOCK_SECONDS"] = str(LOCK_SECONDS)
        site.start()
        saboteur = Saboteur(program, labs, mail, clock, rng)
        with labs.submitting():
            for done, fault in enumerate(plan):
                labs.wait_for(submissions * done // faults)
                fault(saboteur)
            labs.wait_for(max(submissions, len(labs.acknowledged) + 10))
        site.settle(seconds=120)
        counts = labs.counts | checks.counts(site, mail)
        problems = checks.problems(site, labs, mail)
    done_faults = Counter(fault.__name__.replace("_", " ") for fault in plan)
    return Outcome(done_faults, len(labs.acknowledged), counts, problems, time.perf_counter() - started)
