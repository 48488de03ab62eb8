"""The GEE against statsmodels, and the bivariate model against lme4's glmer, on the same data.

Run: python -m benchmarks.lab_models. With STAINWATCH_REFERENCE_DATA it uses the reference program's ER
results, and otherwise a simulated program of about that size. glmer needs R with lme4.
"""

import os
import shutil
import subprocess
import time
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np
import pandas as pd
from scipy.special import expit
from statsmodels.genmod.cov_struct import Exchangeable
from statsmodels.genmod.families import Binomial
from statsmodels.genmod.generalized_estimating_equations import GEE

from benchmarks.timing import cpu_seconds
from monitor.analysis.challenge import ChallengeCalls
from monitor.analysis.files.read import challenges_from_table
from monitor.analysis.files.rounds_file import RoundsFile
from monitor.analysis.grading.reference import Grading, grade
from monitor.analysis.simulate import Scheme, simulate_challenges
from monitor.analysis.trends.gee import round_calls
from monitor.analysis.trends.pooled import bivariate, headlines, margins
from monitor.intake.results import read_results
from monitor.stats.gee import fit_gee

GLMER = """
suppressMessages(library(lme4))
calls <- read.csv(file("stdin"))
fit <- function(lab) suppressWarnings(suppressMessages(tryCatch(
  fixef(glmer(cbind(right, wrong) ~ 0 + margin + (0 + margin | round), lab, binomial)),
  error = function(e) c(NA, NA))))
labs <- split(calls, calls$lab)
invisible(fit(labs[[1]]))
spent <- system.time(means <- sapply(labs, fit))
cat(spent[["user.self"]] + spent[["sys.self"]], ifelse(is.na(means), "nan", means))
"""


def program() -> list[ChallengeCalls]:
    if folder := os.environ.get("STAINWATCH_REFERENCE_DATA"):
        return challenges_from_table(read_results(Path(folder, "program", "results.csv")), RoundsFile())["ER"]
    return simulate_challenges(Scheme(labs=50, rounds=13, cores=45, lost=0.16, markers=("ER",)))["ER"]


def compare_gee(gradings: list[Grading]) -> None:
    ours = cpu_seconds(lambda: fit_gee([round_calls(one) for one in gradings]), 15)
    fit = fit_gee([round_calls(one) for one in gradings])
    rows, references, cells = [], [], 0
    for one in gradings:
        calls = np.column_stack([one.reference, one.calls])
        core, rater = np.nonzero(~np.isnan(calls))
        rows.append(
            pd.DataFrame(
                {"case": np.array(one.challenge.cases)[core], "cell": cells + rater, "y": calls[core, rater]}
            )
        )
        references += [cells] * calls.shape[1]
        cells += calls.shape[1]
    data = pd.concat(rows).sort_values("case", kind="stable")
    design = np.eye(cells)[data["cell"]]
    started = time.process_time()
    peer = GEE(
        data["y"].to_numpy(), design, data["case"].to_numpy(), family=Binomial(), cov_struct=Exchangeable()
    ).fit()
    theirs = time.process_time() - started
    expected = np.delete(peer.params - peer.params[references], np.unique(references))
    print(f"GEE, {len(data):,} calls and {cells} parameters")
    print(f"  statsmodels {theirs:.1f} s, Stainwatch {1000 * ours:.1f} ms: {theirs / ours:,.0f} times faster")
    print(f"  largest difference in b: {np.abs(np.concatenate(fit.estimates) - expected).max():.1e}")


def lab_counts(gradings: list[Grading]) -> np.ndarray:
    """Of the labs that the bivariate model applies to, so that both tools fit every one."""
    labs = sorted({lab for one in gradings for lab in one.challenge.labs})
    counts = np.zeros((4, len(labs), len(gradings)), dtype=np.int64)
    for column, one in enumerate(gradings):
        counts[:, [labs.index(lab) for lab in one.challenge.labs], column] = one.counts
    counts = counts[:, (counts.sum(axis=2) > 0).all(axis=0) & (counts.any(axis=0).sum(axis=1) >= 4)]
    no_pairs = np.zeros_like(counts[:2])  # each case has one core
    return np.concatenate([counts, no_pairs])


def compare_bivariate(counts: np.ndarray) -> None:
    right, total = margins(counts)
    margin, lab, round_number = np.nonzero(total)
    table = pd.DataFrame({"lab": lab, "round": round_number, "margin": np.array(["se", "sp"])[margin]})
    table = table.assign(right=right[total > 0], wrong=(total - right)[total > 0])
    run = subprocess.run(
        ["Rscript", "-e", GLMER], input=table.to_csv(), capture_output=True, text=True, check=True
    )
    spent, *means = map(float, run.stdout.split())
    labs = counts.shape[1]
    print(f"Bivariate model, {labs} labs; glmer takes {1000 * spent / labs:.0f} ms a lab")
    for name, job in {
        "bivariate, all labs at once": lambda: bivariate(counts),
        "with the headline interval": lambda: (bivariate(counts), headlines(counts)),
        "bivariate, one lab a call": lambda: [bivariate(counts[:, [one]]) for one in range(labs)],
    }.items():
        ours = cpu_seconds(job, 5)
        print(f"  {name}: {1000 * ours / labs:.2f} ms a lab, {spent / ours:.0f} times faster")
    gap = np.abs(bivariate(counts)["bivariate_sensitivity"] - expit(means[::2]))
    print(f"  median difference in sensitivity from glmer's Laplace fit: {np.nanmedian(gap):.1e}")


if __name__ == "__main__":
    rounds = [grade(challenge)[0] for challenge in program()]
    if shutil.which("Rscript"):
        compare_bivariate(lab_counts(rounds))
    else:
        print("R is not installed, so glmer was not run.")
    compare_gee(rounds)
