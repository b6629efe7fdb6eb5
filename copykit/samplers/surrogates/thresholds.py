"""Boosted trees whose answers do not hang on the last digit of a row."""

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.ensemble import HistGradientBoostingClassifier, VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from copykit._core.sklearn_private import boosted_trees
from copykit._core.validation import Rows

#: About halfway between two neighbouring values. Exactly halfway between 3 and 5 would be a value again.
HALFWAY = 0.4871


def clear_thresholds(model: BaseEstimator, X: Rows) -> BaseEstimator:
    """Move each boosted threshold in `model` into the open between the values of `X`, on which it was fitted.

    scikit-learn puts a threshold exactly on a value that many rows share. The last digit of a row would then decide
    its side, and that digit depends on the width of its floats. No row of `X` changes sides.
    """
    match model:
        case HistGradientBoostingClassifier() if model.is_categorical_ is None:
            _clear(model, np.asarray(X, dtype=float))
        case FrozenEstimator():
            clear_thresholds(model.estimator, X)
        case VotingClassifier():
            for member in model.estimators_:
                clear_thresholds(member, X)
        case Pipeline():
            clear_thresholds(model[0], X)
            if len(model) > 1 and isinstance(model[-1], HistGradientBoostingClassifier):
                clear_thresholds(model[-1], model[:-1].transform(X))
        case _ if hasattr(model, "best_estimator_"):
            clear_thresholds(model.best_estimator_, X)
    return model


def _clear(model: HistGradientBoostingClassifier, X: np.ndarray) -> None:
    trees = [nodes for _, nodes in boosted_trees(model)]
    nodes = np.concatenate(trees)
    features = np.where(nodes["is_leaf"], -1, nodes["feature_idx"])
    cuts = nodes["num_threshold"].copy()
    for j in np.unique(features[features >= 0]):
        values, own = np.unique(X[~np.isnan(X[:, j]), j]), np.flatnonzero(features == j)
        above = np.searchsorted(values, cuts[own], side="right")
        inner = (above > 0) & (above < len(values))
        low, high = values[above[inner] - 1], values[above[inner]]
        cuts[own[inner]] = low + HALFWAY * (high - low)
    for tree, part in zip(trees, np.split(cuts, np.cumsum([len(tree) for tree in trees])), strict=False):
        tree["num_threshold"] = part
