"""Time and peak memory as tables grow. Each line is a fresh process, with compiled code already cached."""

import resource
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from multiprocessing import get_context
from time import perf_counter

import numpy as np

import copykit as ck
from copykit.classifiers import PORTFOLIO
from tests.benchmarks.scoring import labellings
from tests.benchmarks.timing import seconds


def table(n, d):
    return ck.make_gaussian_classes(n, d, 4, center_range=(1, 3), random_state=0)[0].to_numpy()


def peak():
    return f"peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB"


def score(n, d):
    X = table(n, d)
    Y = labellings(X, "learnable", 4 if n > 1_000 else 40, np.random.default_rng(0))
    times = []
    for name in PORTFOLIO:
        ck.score_labelings(X[:50], Y[:, :50], name)
        times.append(f"{name} {1e3 * seconds(lambda name=name: ck.score_labelings(X, Y, name)) / len(Y):.1f}")
    return f"ms for one labelling: {', '.join(times)}; {peak()}"


def search(n, d, favor, against):
    X, marks = table(n, d), []
    progress = ck.Progress(lambda step: step.task == "Evolving" and marks.append(perf_counter()))
    start = perf_counter()
    found = ck.evolve_labels(X, favor=favor, against=against, random_state=0, progress=progress)
    times = f"search {marks[-1] - start:.0f} s, check {perf_counter() - marks[-1]:.0f} s"
    return f"{favor} over {against}: gap {found.gap:.2f}, {times}; {peak()}"


if __name__ == "__main__":
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for n, d in product([300, 3_000, 10_000], [3, 100]):
            for job, *pair in [(score,), (search, "knn", "lda"), (search, "rbf_svm", "cart")]:
                print(f"{n} x {d}", pool.submit(job, n, d, *pair).result(), flush=True)
