"""Seeded originals of known kind, on problems whose classes no plane separates, so that the kinds differ."""

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification, make_gaussian_quantiles, make_moons
from sklearn.pipeline import make_pipeline

import copykit as ck
from copykit._core.threads import steady
from copykit.classifiers import ORIGINALS, build, seeded
from copykit.space import make_encoder
from tests.benchmarks.tables import load

KINDS = {
    "logistic": "linear",
    "linear_svm": "linear",
    "tree": "axis-aligned",
    "forest": "axis-aligned",
    "boosting": "axis-aligned",
    "rbf_svm": "smooth",
    "qda": "smooth",
    "mlp": "smooth",
    "knn": "local",
}


def problem(name, seed):
    """A real table, or `moons`, `shellsD` or `clustersDxK`, with D features and K classes."""
    if name == "moons":
        X, y = make_moons(600, noise=0.3, random_state=seed)
    elif name.startswith("shells"):
        X, y = make_gaussian_quantiles(
            n_samples=800, n_features=int(name[6:]), n_classes=2, random_state=seed
        )
        X = np.exp(0.3 * X + np.random.default_rng(seed).normal(0, 0.08, X.shape)) + 0.3 * y[:, None]
    elif name.startswith("clusters"):
        d, k = map(int, name[8:].split("x"))
        shape = {"n_informative": min(d, 6), "n_redundant": 0, "n_classes": k, "flip_y": 0.03}
        X, y = make_classification(900, d, **shape, random_state=seed)
    else:
        return load(name)
    return pd.DataFrame(X).add_prefix("x"), pd.Series(y)


def make_original(name, model, seed):
    """The original, trained on a random two thirds of the rows, its space, and the other rows."""
    X, y = problem(name, seed)
    rows, others = np.split(np.random.default_rng(seed).permutation(len(X)), [2 * len(X) // 3])
    space = ck.FeatureSpace.from_data(X.iloc[rows])
    with steady():
        original = make_pipeline(make_encoder(space), seeded(build(model, ORIGINALS), seed)).fit(
            X.iloc[rows], y.iloc[rows]
        )
    return original, space, X.iloc[others]
