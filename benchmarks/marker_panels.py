"""`select` on 79 samples x 20,000 genes, five folds and 499 permutations. Synthetic data.

The peer is the same procedure as a scikit-learn pipeline under `permutation_test_score`. `audit` with 1,000
models is timed beside the released commit. Run: python -m benchmarks.marker_panels
"""

import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import time

import numpy as np
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import permutation_test_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from benchmarks.released import print_ratio, released_and_present
from monitor.studies.marker_panels.synthetic import second_platform, synthetic_samples
from stainwatch import platforms, select


def signal_to_noise(values, outcome):
    a, b = values[outcome == 1], values[outcome == 0]
    return np.abs(a.mean(axis=0) - b.mean(axis=0)) / (a.std(axis=0, ddof=1) + b.std(axis=0, ddof=1))


def cpu(label, run):
    start = time.process_time()
    run()
    spent = time.process_time() - start
    print(f"{label:64}{spent:6.1f} s of CPU")
    return spent


def large_audit():
    from time import process_time

    import stainwatch

    start = process_time()
    stainwatch.audit(models=2)  # loads the libraries
    loaded = process_time()
    best = stainwatch.audit(models=1000).best.estimate
    return loaded - start, process_time() - loaded, best


def main():
    (loading_then, released, best_then), (loading_now, present, best_now) = released_and_present(large_audit)
    print_ratio("audit() with 1,000 models", released, present)
    print_ratio("The same after a small first call, added in", loading_then + released, loading_now + present)
    print(f"Its best model's mean accuracy: {best_now:.2%}, against {best_then:.2%}")
    samples = synthetic_samples(79, 20_000)
    ours = cpu("select() on a DataFrame", lambda: select(samples, "relapse"))
    machine = LinearSVC(C=1 / 14, dual=False, class_weight="balanced", intercept_scaling=10)
    pipeline = make_pipeline(SelectKBest(signal_to_noise, k=14), StandardScaler(), machine)
    values, outcome = samples.iloc[:, 2:].to_numpy(), samples["relapse"].to_numpy()
    peer = cpu(
        "scikit-learn pipeline",
        lambda: permutation_test_score(pipeline, values, outcome, n_permutations=499, scoring="roc_auc"),
    )
    print(f"select() is {peer / ours:.1f} times as fast")
    cpu("select(tune=True)", lambda: select(samples, "relapse", tune=True))
    tall = synthetic_samples(5000, 30, planted=5)
    cpu("select() on 5,000 patients x 30 markers", lambda: select(tall, "relapse"))
    other = second_platform(samples)
    cpu("platforms() on 79 patients x 20,000 genes", lambda: platforms(samples, other, outcome="relapse"))


if __name__ == "__main__":
    main()
