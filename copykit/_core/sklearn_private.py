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


def with_boosted_trees(
    pattern: HistGradientBoostingClassifier, features: np.ndarray, thresholds: np.ndarray, values: np.ndarray
) -> HistGradientBoostingClassifier:
    """`pattern` with complete trees in place of its own. By stage and class, the arrays hold inner nodes and leaves."""
    model, stump, n_inner = copy(pattern), pattern._predictors[0][0], features.shape[-1]
    nodes = np.zeros((*features.shape[:2], 2 * n_inner + 1), stump.nodes.dtype)
    inner, leaves = nodes[..., :n_inner], nodes[..., n_inner:]
    inner["feature_idx"], inner["num_threshold"] = features, thresholds
    inner["left"], inner["right"] = 2 * np.arange(n_inner) + 1, 2 * np.arange(n_inner) + 2
    leaves["is_leaf"], leaves["value"] = 1, values
    nodes["depth"], nodes["count"] = np.log2(np.arange(nodes.shape[-1]) + 1).astype(int), 1
    bitsets = stump.binned_left_cat_bitsets, stump.raw_left_cat_bitsets
    model._predictors = [[type(stump)(tree, *bitsets) for tree in stage] for stage in nodes]
    model._baseline_prediction, model.max_iter = np.zeros_like(pattern._baseline_prediction), len(nodes)
    return model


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
