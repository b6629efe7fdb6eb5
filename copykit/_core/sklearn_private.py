"""All that copykit reads or writes of scikit-learn's private attributes. A new release may rename any of them."""

from copy import copy
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model._base import LinearClassifierMixin
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

#: The base of every classifier that is `coef_` and `intercept_` alone.
LinearClassifier = LinearClassifierMixin


def boosted_trees(model: HistGradientBoostingClassifier) -> list[tuple[int, np.ndarray]]:
    """For each tree, the score that it adds to and its record array of nodes. Writing to that changes the model."""
    return [(k, tree.nodes) for stage in model._predictors for k, tree in enumerate(stage)]


def boosting_intercepts(model: HistGradientBoostingClassifier) -> np.ndarray:
    return model._baseline_prediction


def neighbours(model: KNeighborsClassifier) -> tuple[np.ndarray, np.ndarray]:
    """The training rows, and the position of each one's class."""
    return model._fit_X, model._y


def kernel_gamma(model: SVC) -> float:
    return model._gamma


def tree_state(model: DecisionTreeClassifier) -> dict[str, Any]:
    """The tree's `nodes`, `values`, `node_count` and `max_depth`, as a pickle holds them."""
    return model.tree_.__getstate__()


def with_tree_state(pattern: DecisionTreeClassifier, **changes: object) -> DecisionTreeClassifier:
    """scikit-learn can be handed a finished tree only in the way that unpickling does it."""
    estimator, (kind, arguments, state) = copy(pattern), pattern.tree_.__reduce__()
    estimator.tree_, estimator.max_depth = kind(*arguments), None
    estimator.tree_.__setstate__(state | changes)
    return estimator
