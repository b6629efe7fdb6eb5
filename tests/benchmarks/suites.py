"""Suites for some classifiers, each recounted by plain scikit-learn on new draws.

Arguments: any of "forest", "boosting", "mlp" and "unusual". The default is all four.
"""

import sys
import time
from itertools import combinations

import numpy as np
from sklearn.kernel_approximation import RBFSampler
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline

import copykit as ck
from copykit.classifiers import NAMED
from tests.benchmarks.todays import on_new_draws

UNUSUAL = make_pipeline(RBFSampler(gamma=0.5, n_components=200), RidgeClassifier())

if __name__ == "__main__":
    for name in sys.argv[1:] or ["forest", "boosting", "mlp", "unusual"]:
        classifier, start = UNUSUAL if name == "unusual" else name, time.perf_counter()
        suite = ck.evolve_suite(classifier, random_state=0, progress=False)
        seconds, others = time.perf_counter() - start, [each for each in NAMED if each != name]
        recounts = np.array([on_new_draws(found, [classifier, *others]) for found in suite])
        gaps = recounts[:, 1:].max(axis=1) - np.maximum(recounts[:, 0], 0.5)
        closest = min(np.abs(a - b).max() for a, b in combinations(recounts[:, 1:], 2))
        print(suite, suite.to_frame().assign(recount=gaps.round(3)).to_string(), sep="\n")
        print(
            f"{name}: {len(suite)} in {seconds:.0f} s. Gaps: least {gaps.min():.3f}, mean {gaps.mean():.3f}."
        )
        print(f"The closest two differ by {closest:.3f}.\n", flush=True)
