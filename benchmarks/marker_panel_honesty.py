"""Are `select`'s estimates unbiased, and do its intervals and tests keep their promises? All simulated."""

import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import itertools

import numpy as np
import pandas as pd
from scipy.special import ndtr

from monitor.stats.marker_panels.agreement import compare_platforms
from monitor.stats.marker_panels.model import Profiles
from monitor.stats.marker_panels.performance import performance
from monitor.stats.marker_panels.validation import Procedure, permutation_p
from monitor.studies.marker_panels.run import MEASURES
from stainwatch import audit

STUDIES, GENES, PLANTED, FOLDS = 300, 1000, 10, 5


def draw(rng, patients, prevalence, shift, loading):
    outcome = np.arange(patients) < round(patients * prevalence)
    noise = rng.standard_normal((patients, len(shift))) + rng.standard_normal((patients, 1)) * loading
    return noise + outcome[:, None] * shift, outcome


def truth(model, shift, loading, prevalence):
    """The panel's exact performance in the population: its scores are normal in each outcome."""
    slopes, markers = model.weights / model.spread, model.markers
    sd = np.sqrt(slopes @ slopes + (slopes @ loading[markers]) ** 2)
    negative, gap = model.intercept - slopes @ model.centre, slopes @ shift[markers]
    sensitivity, specificity = ndtr((negative + gap) / sd), ndtr(-negative / sd)
    tp, tn = prevalence * sensitivity, (1 - prevalence) * specificity
    ppv, npv = tp / (tp + 1 - prevalence - tn), tn / (tn + prevalence - tp)
    return dict(
        zip(MEASURES, (tp + tn, sensitivity, specificity, ppv, npv, ndtr(gap / sd / 2**0.5)), strict=True)
    )


def one_study(rng, patients, prevalence, effect, correlated):
    shift, loading = effect * (np.arange(GENES) < PLANTED), 0.7 * correlated * rng.standard_normal(GENES)
    values, outcome = draw(rng, patients, prevalence, shift, loading)
    procedure = Procedure(Profiles(values), [14], rng)
    score = procedure.cross_validate(outcome, FOLDS).score
    [final] = procedure.build(outcome, np.ones((1, patients), dtype=bool))
    true = truth(final, shift, loading, outcome.mean())
    fresh, fresh_outcome = draw(rng, 28, prevalence, shift, loading)
    ways = {
        "select": (performance(score, outcome, FOLDS), true),
        "plain": (performance(score, outcome), true),
        "held-out": (
            performance(final.score(fresh), fresh_outcome),
            truth(final, shift, loading, fresh_outcome.mean()),
        ),
    }
    for way, (found, target) in ways.items():
        estimates = {name: getattr(found, name) for name in MEASURES}
        covered = {
            name: float(e.low <= target[name] <= e.high) for name, e in estimates.items() if not e.note
        }
        yield {"way": way, **covered, "bias": found.accuracy.estimate - target["accuracy"]}


def coverage(rng):
    design = ["patients", "prevalence", "effect", "correlated"]
    rows = [
        dict(zip(design, cell, strict=True)) | row
        for cell in itertools.product((40, 79, 200), (0.5, 0.2), (0, 0.7, 1.3), (False, True))
        for _ in range(STUDIES)
        for row in one_study(rng, *cell)
    ]
    cells = pd.DataFrame(rows).groupby(["way", *design]).mean()
    print("Coverage of 95% intervals in select's cells", cells.loc["select"].round(3).to_string(), sep="\n")
    print(cells.groupby("way").agg(["mean", "min"]).round(3).T.to_string())


def letter(rng, studies=100):
    """79 samples of 20,000 genes."""
    for effect in (0, 1.2):
        shift, accuracies, found = effect * (np.arange(20_000) < 14), [], []
        for _ in range(studies):
            values, outcome = draw(rng, 79, 0.5, shift, 0)
            procedure = Procedure(Profiles(values), [14], rng)
            accuracies.append(np.mean((procedure.cross_validate(outcome, FOLDS).score > 0) == outcome))
            found.append(np.sum(procedure.build(outcome, np.ones((1, 79), dtype=bool))[0].markers < 14))
        print(f"14 genes shifted by {effect}: accuracy {np.mean(accuracies):.1%}, {np.mean(found):.1f} found")
    print(f"The best of 100 on the test set, on noise: {audit().best.estimate:.1%}")


def false_alarms(rng, studies=3000):
    rejected = 0
    for _ in range(studies):
        values, outcome = draw(rng, 40, 0.3, np.zeros(200), rng.standard_normal(200))
        procedure = Procedure(Profiles(values), [14], rng)
        observed = performance(procedure.cross_validate(outcome, FOLDS).score, outcome).auc.estimate
        null = np.array(procedure.shuffled_aucs(outcome, FOLDS, 19))
        rejected += permutation_p(observed, null) <= 0.05
    print(f"The permutation test rejects noise in {rejected / studies:.1%} of {studies} studies")
    for patients, prevalence, effect in itertools.product((20, 79), (0.5, 0.25), (0, 2)):
        level, outcome = draw(rng, patients, prevalence, np.full(14_000, effect), 0)
        first, second = (level + 0.5 * rng.standard_normal(level.shape) for _ in range(2))
        p = compare_platforms(first, 3 * second, outcome)["p"].to_numpy()
        family = np.mean(p.reshape(-1, 14).min(axis=1) < 0.05 / 14)
        print(
            f"Equal platforms, {patients=} {prevalence=} {effect=}: any of 14 markers differs in {family:.1%}"
        )


if __name__ == "__main__":
    for part in (letter, false_alarms, coverage):
        part(np.random.default_rng(2))
