"""Black boxes to copy. Each seed draws its own split, original and, if Gaussian, problem."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline

import copykit as ck
from copykit._core.threads import steady
from copykit.classifiers import ORIGINALS, build, seeded
from copykit.space import make_encoder
from tests.benchmarks.tables import load

#: Methods are developed on these.
DEVELOPMENT = [
    "gaussian5/linear_svm",
    "gaussian5/tree",
    "gaussian45/linear_svm",
    "gaussian105/rbf_svm",
    "german_credit/forest",
    "german_credit/logistic",
    "breast_cancer/rbf_svm",
    "breast_cancer/boosting",
    "digits/mlp",
    "pima/tree",
    "pima/knn",
    "segment/forest",
]
#: No choice of method or setting rests on these.
SET_ASIDE = [
    "gaussian45/mlp",
    "digits/forest",
    "crx/boosting",
    "saheart/rbf_svm",
    "vowel/knn",
    "page-blocks/tree",
]


class Case(NamedTuple):
    original: Any
    space: ck.FeatureSpace
    reference: pd.DataFrame
    X_test: pd.DataFrame
    answers: np.ndarray
    X_train: pd.DataFrame = None

    def error(self, copy):
        """Fidelity error on the held-out rows, with half a row added so that ratios stay finite."""
        return (np.sum(copy.predict(self.X_test) != self.answers) + 0.5) / len(self.answers)


@lru_cache(maxsize=4)
def make_case(name, seed):
    """Two fifths of the rows train the original, 100 others are the reference, and the rest test."""
    table, kind = name.split("/")
    if table.startswith("gaussian"):
        X, y = ck.make_gaussian_classes(10_000, int(table.removeprefix("gaussian")), 20, random_state=seed)
    else:
        X, y = load(table)
    cut = len(X) * 2 // 5
    train, reference, test = np.split(np.random.default_rng(seed).permutation(len(X)), [cut, cut + 100])
    space = ck.FeatureSpace.from_data(X.iloc[train])
    with steady():
        original = make_pipeline(make_encoder(space, tails=False), seeded(build(kind, ORIGINALS), seed)).fit(
            X.iloc[train], y.iloc[train]
        )
    X_test = X.iloc[test[:3_000]]
    return Case(original, space, X.iloc[reference], X_test, original.predict(X_test), X.iloc[train])


def geometric_mean(ratios):
    return np.exp(np.log(ratios).mean())
