"""`score_labelings` on 100 labellings, beside `cross_val_score` on the first three of them."""

import sys
from functools import partial

import numpy as np
import pandas as pd
from sklearn.model_selection import PredefinedSplit, cross_val_score

import copykit as ck
from copykit.classifiers import PORTFOLIO
from copykit.portfolio import standardise
from tests.benchmarks.tables import load
from tests.benchmarks.timing import seconds

TABLES = ["haberman", "bupa", "pima", "saheart", "breast_cancer", "german_credit"]


def labellings(X, kind, count, rng):
    """Coin flips, or the side of a random plane with a tenth of the labels flipped."""
    if kind == "random":
        return rng.integers(2, size=(count, len(X)))
    heights = rng.normal(size=(count, X.shape[1])) @ X.T
    return ((heights > np.median(heights, axis=1, keepdims=True)) ^ (rng.random(heights.shape) < 0.1)).astype(
        int
    )


def measure(X, Y, name, folds):
    """Seconds for one labelling: scikit-learn's, then ours. And the largest difference in accuracy."""
    theirs, split = [], PredefinedSplit(folds)
    slow = seconds(
        lambda: theirs.extend(cross_val_score(ck.make_classifier(name), X, y, cv=split).mean() for y in Y[:3])
    )
    score = partial(ck.score_labelings, X, Y, name, folds=folds)
    return slow / 3, seconds(score, 3) / len(Y), np.abs(score()[:3] - theirs).max()


if __name__ == "__main__":
    rng, rows = np.random.default_rng(0), []
    for table in sys.argv[1:] or TABLES:
        X = standardise(load(table)[0])
        for kind in ["random", "learnable"]:
            Y, folds = labellings(X, kind, 100, rng), rng.permutation(len(X)) % 10
            rows += [(f"{table} {X.shape}", kind, name, *measure(X, Y, name, folds)) for name in PORTFOLIO]
    times = pd.DataFrame(rows, columns=["table", "labels", "classifier", "theirs", "ours", "difference"])
    wide = times.pivot_table(index=["table", "labels"], columns="classifier", sort=False)
    ratios = (wide["theirs"] / wide["ours"]).assign(
        together=wide["theirs"].sum(axis=1) / wide["ours"].sum(axis=1)
    )
    print("Times faster", ratios.round().astype(int).to_string(), sep="\n")
    print("\nMicroseconds for one labelling", (wide["ours"] * 1e6).round().astype(int).to_string(), sep="\n")
    print("\nLargest difference in accuracy", wide["difference"].max().round(4).to_string(), sep="\n")
