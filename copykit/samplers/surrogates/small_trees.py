"""Annealed trees, to and from scikit-learn's."""

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from copykit._core.sklearn_private import tree_state, with_tree_state
from copykit.blackbox import row_keys

_CHAINS, _SNAPSHOTS, _HEAT = 2, 6, 0.45


def small_trees(
    vectors: np.ndarray, labels: np.ndarray, work: int, seed: int, earlier: RandomForestClassifier | None
) -> RandomForestClassifier:
    """A forest of small trees that each fit every row. Where they differ, the rows leave the answer open.

    One chain goes on from the smallest `earlier` tree. The other starts from the next, or from a greedy
    tree if that is smaller.
    """
    from copykit.samplers.surrogates.annealing import anneal  # numba is slow to import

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
    forest = _stump_forest(classes, len(columns)).set_params(
        n_estimators=_CHAINS * _SNAPSHOTS, max_depth=None
    )
    stump = forest.estimators_.pop()
    for start in starts:
        nodes, cuts = _arrays(start)
        for _ in range(_SNAPSHOTS):
            nodes, cuts = anneal(
                columns, codes, nodes, cuts, work // forest.n_estimators, _HEAT, seed := seed + 1
            )
            forest.estimators_.append(_estimator(nodes, cuts, stump))
    return forest


def smallest(forest: RandomForestClassifier, vectors: np.ndarray) -> DecisionTreeClassifier:
    """The forest's smallest tree, with the share of `vectors` and of each class at every node."""
    chosen = min(forest.estimators_, key=DecisionTreeClassifier.get_n_leaves)
    state = tree_state(chosen)
    nodes, values = state["nodes"].copy(), state["values"].copy()
    counts = values[:, 0] * (np.bincount(chosen.apply(vectors), minlength=len(nodes)) + 1e-9)[:, None]
    for at in np.flatnonzero(nodes["left_child"] >= 0)[::-1]:
        counts[at] = counts[nodes["left_child"][at]] + counts[nodes["right_child"][at]]
    nodes["weighted_n_node_samples"] = counts.sum(axis=1)
    nodes["n_node_samples"] = counts.sum(axis=1)
    values[:, 0] = counts / counts.sum(axis=1, keepdims=True)
    nodes["impurity"] = 1 - (values[:, 0] ** 2).sum(axis=1)
    tree = with_tree_state(chosen, nodes=nodes, values=values)
    tree.classes_ = forest.classes_  # a forest's trees know only the classes' positions
    return tree


def _arrays(estimator: DecisionTreeClassifier) -> tuple[np.ndarray, np.ndarray]:
    tree = estimator.tree_
    nodes = np.column_stack([tree.feature, tree.children_left, tree.children_right, tree.feature])
    return np.ascontiguousarray(nodes, dtype=np.int64), tree.threshold.astype(np.float32)


def _stump_forest(classes: np.ndarray, width: int) -> RandomForestClassifier:
    """A fitted forest of one stump. Its parts are the patterns for ours, whatever this scikit-learn keeps in them."""
    labels = np.repeat(classes, 3)
    vectors = np.tile(np.arange(len(labels))[:, None], width)
    return RandomForestClassifier(1, max_depth=1, bootstrap=False, random_state=0).fit(vectors, labels)


def _estimator(nodes: np.ndarray, cuts: np.ndarray, stump: DecisionTreeClassifier) -> DecisionTreeClassifier:
    features, lefts, rights, _ = nodes.T
    leaf, state = features < 0, tree_state(stump)
    stored = state["nodes"][np.where(leaf, -1, 0)]
    for field, column in {
        "feature": features,
        "threshold": cuts,
        "left_child": lefts,
        "right_child": rights,
    }.items():
        stored[field][~leaf] = column[~leaf]
    values, depths = np.zeros((len(nodes), 1, stump.n_classes_)), np.zeros(len(nodes), dtype=int)
    values[leaf, 0, lefts[leaf]] = 1
    for at in np.flatnonzero(~leaf).tolist():
        depths[lefts[at]] = depths[rights[at]] = depths[at] + 1
    return with_tree_state(
        stump, max_depth=int(depths.max()), node_count=len(nodes), nodes=stored, values=values
    )
