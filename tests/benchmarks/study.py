"""A slice of the thesis's study beside PRESC on one core each, then one worker against two."""

import warnings
from contextlib import redirect_stdout

import numpy as np
from presc.copies import sampling
from presc.copies.copying import ClassifierCopy
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import copykit as ck
from copykit.portfolio import PairwiseSVM
from copykit.samplers import Balanced, Sphere
from tests.benchmarks.timing import seconds

SLICE = {f"{d} features": ck.make_gaussian_classes(20_000, d, random_state=d) for d in (5, 25)}
PAIRS = {"svm": ["svm", "tree"], "tree": ["svm"]}


def theirs():
    models = {"svm": lambda: SVC(kernel="linear"), "tree": DecisionTreeClassifier}
    np.random.seed(0)  # noqa: NPY002 - PRESC's own seeding correlates its columns
    for X, y in SLICE.values():
        X = X.set_axis(range(d := X.shape[1]), axis=1)
        described = sampling.dynamical_range(X)
        for name, families in PAIRS.items():
            original = models[name]().fit(X[:16_000], y[:16_000])
            for family in families:
                copy = ClassifierCopy(
                    original, models[family](), sampling.normal_sampling, feature_parameters=described
                )
                for n in (1_000, 10_000):
                    copy.copy_classifier(nsamples=n)
                    copy.compute_fidelity_error(X[16_000:])
                # PRESC divides the rows by the features, not by the classes, so 50 * d gives 50 rows of each class.
                balanced = sampling.spherical_balancer_sampling(50 * d, d, original, radius_max=10)
                copy.copy.fit(balanced[X.columns].to_numpy(), balanced["class"])
                copy.compute_fidelity_error(X[16_000:])


def ours():
    models = {"svm": PairwiseSVM(), "tree": DecisionTreeClassifier()}
    for name, families in PAIRS.items():
        grid = {
            "originals": models[name],
            "families": [models[each] for each in families],
            "n_train": 16_000,
            "n_jobs": 1,
        }
        for sampler, budgets in [("normal", [1_000, 10_000]), (Balanced(Sphere(), 1_000, 20), 100_000)]:
            assert not ck.study_copies(SLICE, **grid, samplers=sampler, budgets=budgets).cautions


def grid(n_jobs, seeds):
    ck.study_copies(
        ["german_credit", "breast_cancer"],
        families=["auto", "linear"],
        budgets=500,
        seeds=seeds,
        n_jobs=n_jobs,
    )


if __name__ == "__main__":
    PairwiseSVM().fit([[0], [1]], [0, 1])
    with redirect_stdout(None), warnings.catch_warnings(action="ignore"):
        slow = seconds(theirs)
    fast = seconds(ours)
    print(f"18 copies: PRESC {slow:.0f} s, copykit {fast:.1f} s, {slow / fast:.1f} times as fast", flush=True)
    grid(1, 99)
    one, two = (seconds(lambda n=n: grid(n, range(8))) for n in (1, 2))
    print(
        f"32 trials: one worker {one:.0f} s, two {two:.0f} s with their start, {one / two:.2f} times as fast"
    )
