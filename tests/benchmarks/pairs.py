"""All 42 ordered pairs on each named table, or on generated data for the name "generated".

Beside each: the report's recipe, and plain pymoo over `cross_val_score`. Of that baseline's 100 generations of 100,
one generation of 10 is timed for each classifier, and the whole is scaled up from it.
"""

import sys
from time import perf_counter

import numpy as np
import pandas as pd
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.optimize import minimize
from pymoo.problems.functional import FunctionalProblem
from sklearn.model_selection import GroupKFold, KFold, cross_val_score

import copykit as ck
from copykit.classifiers import PORTFOLIO
from copykit.portfolio import standardise
from tests.benchmarks.tables import load
from tests.benchmarks.timing import seconds


def baseline_seconds(X):
    """Each classifier plays in 12 of the 42 searches."""
    matrix, folds, total = standardise(X), KFold(10, shuffle=True, random_state=0), 0
    for name in PORTFOLIO:

        def accuracy(genes, name=name):
            return cross_val_score(ck.make_classifier(name), matrix, genes > 0.5, cv=folds).mean()

        problem = FunctionalProblem(len(matrix), [accuracy, np.mean], xl=0, xu=1)
        total += seconds(lambda problem=problem: minimize(problem, NSGA2(10), ("n_gen", 1), seed=0))
    return total * 1_000 * 12


def run(X, recipe):
    start = perf_counter()
    table = ck.evolve_pairs(X, recipe=recipe, random_state=1)
    took, frame = perf_counter() - start, table.to_frame()
    print(
        f"\n{recipe} recipe, {took:.0f} s; mean of the searches' own scores {frame['search_gap'].mean():.3f}"
    )
    print(table, table.gaps.round(3).to_string(na_rep=""), sep="\n")
    if "published" in frame and recipe == "default":
        print(
            "Below the published cell:",
            frame[frame["gap"] < frame["published"]].round(3).to_string(),
            sep="\n",
        )
    if "published" in frame and recipe == "report":
        print(
            f"Own scores correlate with the published cells at {frame['search_gap'].corr(frame['published']):.2f}"
        )
    return table, took


def recount(table):
    """How far `gap` is from a count by `cross_val_score` with identical rows in one fold, or on new draws."""
    differences = []
    for seed, ((favor, against), found) in enumerate(table.found.items()):
        scores = []
        for split in range(5):
            X, y = found.draw(500, random_state=5 * seed + split) if found.drawable else (found.X, found.y)
            order = np.random.default_rng([seed, split]).permutation(len(y))
            matrix, labels = standardise(X)[order], y.to_numpy()[order]
            twins = np.unique(matrix, axis=0, return_inverse=True)[1]
            folds = GroupKFold(10, shuffle=True, random_state=5 * seed + split)
            scores.append(
                [
                    cross_val_score(ck.make_classifier(n), matrix, labels, groups=twins, cv=folds).mean()
                    for n in (favor, against)
                ]
            )
        ours, theirs = np.mean(scores, axis=0)
        differences.append(ours - max(theirs, found.class_balance.max()) - found.gap)
    print(f"Recount minus gap: mean {np.mean(differences):+.4f}, mean size {np.abs(differences).mean():.4f}")


if __name__ == "__main__":
    pd.set_option("display.width", 200)
    names = [name for name in sys.argv[1:] if not name.startswith("--")] or ["haberman"]
    for name in names:
        print(f"\n== {name}", flush=True)
        X = None if name == "generated" else load(name)[0]
        if "--report-only" not in sys.argv:
            table, took = run(X, "default")
            recount(table)
            slow = baseline_seconds(ck.FeatureSpace(5).sample(500, random_state=0) if X is None else X)
            print(
                f"Baseline, scaled up: {slow / 3600:.1f} h, which is {slow / took:.0f} times as long",
                flush=True,
            )
        if X is not None and "--default-only" not in sys.argv:
            run(X, "report")
