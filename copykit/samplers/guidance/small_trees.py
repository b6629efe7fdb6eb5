"""Annealed trees, to and from scikit-learn's."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier
from sklearn.tree._tree import NODE_DTYPE, Tree

from copykit.blackbox import row_keys

_CHAINS, _SNAPSHOTS, _HEAT = 2, 6, 0.45


def small_trees(
    vectors: np.ndarray, labels: np.ndarray, work: int, seed: int, earlier: RandomForestClassifier | None
) -> RandomForestClassifier:
    """A forest of small trees that each fit every row. Where they differ, the rows leave the answer open.

    One chain goes on from the smallest `earlier` tree. The other starts from the next, or from a greedy
    tree if that is smaller.
    """
    from copykit.samplers.guidance.annealing import anneal  # numba is slow to import

    classes, codes = np.unique(labels, return_inverse=True)
    # No split parts equal rows, which an unsteady box may have labelled differently.
    distinct = ~pd.Index(row_keys(pd.DataFrame(vectors + 0.0, dtype=float))).duplicated()
    vectors, codes = vectors[distinct], codes[distinct]
    columns = np.ascontiguousarray(vectors.T, dtype=np.float32)
    if earlier is None:
        starts = [
            DecisionTreeClassifier(criterion="entropy", random_state=seed).fit(vectors, codes)
        ] * _CHAINS
    else:
        starts = earlier.estimators_[_SNAPSHOTS - 1 :: _SNAPSHOTS]
        starts = sorted(starts, key=DecisionTreeClassifier.get_n_leaves)
        starts[-1] = starts[0] if starts[-1].get_n_leaves() > 1.15 * starts[0].get_n_leaves() else starts[-1]
    forest = RandomForestClassifier(_CHAINS * _SNAPSHOTS)
    forest.estimators_ = []
    for start in starts:
        nodes, cuts = _arrays(start)
        for _ in range(_SNAPSHOTS):
            nodes, cuts = anneal(
                columns, codes, nodes, cuts, work // forest.n_estimators, _HEAT, seed := seed + 1
            )
            forest.estimators_.append(_estimator(nodes, cuts, classes, len(columns)))
    return _fitted(forest, classes, len(columns))


def smallest(forest: RandomForestClassifier, vectors: np.ndarray) -> DecisionTreeClassifier:
    """The forest's smallest tree, with the share of `vectors` and of each class at every node."""
    chosen = min(forest.estimators_, key=DecisionTreeClassifier.get_n_leaves)
    state = chosen.tree_.__getstate__()
    nodes, values = state["nodes"].copy(), state["values"].copy()
    counts = values[:, 0] * (np.bincount(chosen.apply(vectors), minlength=len(nodes)) + 1e-9)[:, None]
    for at in np.flatnonzero(nodes["left_child"] >= 0)[::-1]:
        counts[at] = counts[nodes["left_child"][at]] + counts[nodes["right_child"][at]]
    nodes["weighted_n_node_samples"] = counts.sum(axis=1)
    nodes["n_node_samples"], values[:, 0] = counts.sum(axis=1), counts / counts.sum(axis=1, keepdims=True)
    nodes["impurity"] = 1 - (values[:, 0] ** 2).sum(axis=1)
    return _from_state(state | {"nodes": nodes, "values": values}, forest.classes_, forest.n_features_in_)


def _arrays(estimator: DecisionTreeClassifier) -> tuple[np.ndarray, np.ndarray]:
    tree = estimator.tree_
    nodes = np.column_stack([tree.feature, tree.children_left, tree.children_right, tree.feature])
    return np.ascontiguousarray(nodes, dtype=np.int64), tree.threshold.astype(np.float32)


def _estimator(
    nodes: np.ndarray, cuts: np.ndarray, classes: np.ndarray, width: int
) -> DecisionTreeClassifier:
    features, lefts, rights, _ = nodes.T
    leaf, stored = features < 0, np.zeros(len(nodes), dtype=NODE_DTYPE)
    stored["feature"], stored["threshold"] = np.where(leaf, -2, features), np.where(leaf, -2, cuts)
    stored["left_child"], stored["right_child"] = np.where(leaf, -1, lefts), np.where(leaf, -1, rights)
    stored["n_node_samples"] = stored["weighted_n_node_samples"] = 1
    values, depths = np.zeros((len(nodes), 1, len(classes))), np.zeros(len(nodes), dtype=int)
    values[leaf, 0, lefts[leaf]] = 1
    for at in np.flatnonzero(~leaf).tolist():
        depths[lefts[at]] = depths[rights[at]] = depths[at] + 1
    state = {"max_depth": int(depths.max()), "node_count": len(nodes), "nodes": stored, "values": values}
    return _from_state(state, classes, width)


def _from_state(state: dict[str, Any], classes: np.ndarray, width: int) -> DecisionTreeClassifier:
    """scikit-learn can be handed a finished tree only in the way that unpickling does it."""
    estimator = DecisionTreeClassifier()
    estimator.tree_ = Tree(width, np.array([len(classes)], dtype=np.intp), 1)
    estimator.tree_.__setstate__(state)
    return _fitted(estimator, classes, width)


def _fitted(estimator: Any, classes: np.ndarray, width: int) -> Any:
    estimator.classes_, estimator.n_classes_ = classes, len(classes)
    estimator.n_features_in_, estimator.n_outputs_ = width, 1
    return estimator
