"""The fault drill: break an installation again and again while labs submit, then check what it holds."""

import itertools
import random
import time
from collections import Counter
from dataclasses import dataclass

from benchmarks.drill import checks
from benchmarks.drill.faults import FAULTS
from benchmarks.drill.job_faults import JOB_FAULTS, JobSaboteur
from benchmarks.drill.labs import Labs
from benchmarks.installation import Installation
from benchmarks.participants import Program
from monitor.analysis.simulate import Scheme
from tests.support.servers import MailServer

LABS, PAST_ROUNDS = 20, 2
# Short waits, so that a recovery takes about a second.
HASTY = {"lease_seconds": 1, "retry_seconds": 0.3, "poll_seconds": 0.25}
LOCK_SECONDS = 2  # for the site's processes alone: the drill's own changes must get through
ENDS_A_ROUND = ("deadline", "close", "clock back", "publication")  # how those faults' names end


@dataclass(frozen=True)
class Outcome:
    faults: Counter[str]
    acknowledged: int
    counts: dict[str, int]
    problems: list[str]
    seconds: float


def drill(
    set_up: str,
    faults: int,
    submissions: int,
    seed: int = 0,
    *,
    with_jobs: bool = False,
    pause_seconds: float = 0.15,
) -> Outcome:
    """Every kind of fault comes once, in random order, before any comes again.

    Those in a job take far longer. With `with_jobs`, each comes once, at the end.
    """
    started, rng, kinds = time.perf_counter(), random.Random(seed), FAULTS[set_up]
    shuffles = (rng.sample(kinds, len(kinds)) for _ in itertools.count())
    plan = list(itertools.islice(itertools.chain.from_iterable(shuffles), faults))
    in_jobs = JOB_FAULTS[set_up] if with_jobs else []
    names = [fault.__name__.replace("_", " ") for fault in [*plan, *in_jobs]]
    rounds = 1 + sum(name.endswith(ENDS_A_ROUND) for name in names)
    with MailServer() as mail, Installation(set_up, **HASTY, **mail.settings) as site:
        program = Program(site, Scheme(labs=LABS, rounds=PAST_ROUNDS + rounds), live=rounds)
        labs = Labs(program, program.open_round(), seed, pause_seconds)
        clock = site.use_own_clock()
        site.environment["STAINWATCH_LOCK_SECONDS"] = str(LOCK_SECONDS)
        site.start()
        saboteur = JobSaboteur(program, labs, mail, clock, rng)
        with labs.submitting():
            for done, fault in enumerate(plan):
                labs.wait_for(submissions * done // faults)
                fault(saboteur)
            for job_fault in in_jobs:
                job_fault(saboteur)
            labs.wait_for(max(submissions, len(labs.acknowledged) + 10))
        site.settle(seconds=120)
        counts = labs.counts | checks.counts(site, mail)
        problems = saboteur.problems + checks.problems(site, labs, mail)
    return Outcome(Counter(names), len(labs.acknowledged), counts, problems, time.perf_counter() - started)
