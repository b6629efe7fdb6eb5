"""Quick models of the original, one for each kind of boundary. Each is plain scikit-learn once fitted."""

from collections.abc import Callable
from copy import deepcopy
from typing import NamedTuple

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.ensemble import HistGradientBoostingClassifier, VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.metrics.pairwise import euclidean_distances, rbf_kernel
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer

from copykit._core.sklearn_private import boosted_trees
from copykit._core.validation import Rows
from copykit.samplers.surrogates.small_trees import small_trees
from copykit.samplers.surrogates.softmax import fit_softmax


class Task(NamedTuple):
    """What a surrogate is fitted on, and its `earlier` fit. A `thorough` fit is longer, and a `final` one longest."""

    vectors: np.ndarray
    labels: np.ndarray
    seed: int
    earlier: BaseEstimator | None = None
    thorough: bool = False
    final: bool = False
    #: The rows that resemble real ones, which no surrogate may keep.
    private: np.ndarray | None = None


def _linear(task: Task) -> BaseEstimator:
    return fit_softmax(task.vectors, task.labels, 1e-4)


def _radial(task: Task) -> BaseEstimator:
    """Linear, and in the distance from the mean: what smooth boundaries come to in many dimensions."""
    distance = FunctionTransformer(np.linalg.norm, kw_args={"axis": 1, "keepdims": True})
    features = make_union(FunctionTransformer(), distance).fit(task.vectors[:1])
    return make_pipeline(features, fit_softmax(features.transform(task.vectors), task.labels, 1.5))


def _centres(task: Task) -> np.ndarray:
    count = 500 if task.thorough else 250
    vectors = task.vectors if task.private is None else task.vectors[~task.private]
    if not len(vectors):
        return task.vectors.mean(axis=0, keepdims=True)
    return vectors[np.random.default_rng(task.seed).permutation(len(vectors))[:count]]


def _kernel_machine(
    task: Task, features: FunctionTransformer, gram: np.ndarray, penalty: float
) -> BaseEstimator:
    sizes, axes = np.linalg.eigh(gram)
    kept = sizes >= min(1e-5, sizes[-1])
    basis = (axes[:, kept] / np.sqrt(np.maximum(sizes[kept], 1e-5))).astype(np.float32)
    return make_pipeline(
        features, fit_softmax(features.fit_transform(task.vectors), task.labels, penalty, basis)
    )


def smooth_kernel(task: Task, sharpness: float = 0.5, penalty: float = 1e-4) -> BaseEstimator:
    centres, gamma = _centres(task), sharpness / max(float(task.vectors.var(axis=0).sum()), 1e-9)
    features = FunctionTransformer(rbf_kernel, kw_args={"Y": centres, "gamma": gamma})
    return _kernel_machine(task, features, rbf_kernel(centres.astype(float), gamma=gamma), penalty)


def _local(task: Task) -> BaseEstimator:
    """The kernel is minus the distance. It has no length scale, so it can follow detail of any size."""
    centres = _centres(task)
    gram = -euclidean_distances(centres.astype(float))
    gram -= gram.mean(axis=0)
    gram -= gram.mean(axis=1, keepdims=True)
    features = FunctionTransformer(euclidean_distances, kw_args={"Y": centres})
    return _kernel_machine(task, features, gram, 1e-3 * float(np.trace(gram)) / len(gram) + 1e-9)


def _mlp(task: Task) -> BaseEstimator:
    if task.earlier is not None and len(task.earlier.classes_) == len(np.unique(task.labels)):
        model = deepcopy(task.earlier)
    else:
        model = MLPClassifier((64,), solver="lbfgs", alpha=0.03, warm_start=True, random_state=task.seed)
    return model.set_params(max_iter=150 if task.thorough else 60).fit(task.vectors, task.labels)


def _boosting(task: Task) -> BaseEstimator:
    """Given time, many small trees on few features average out where each threshold happened to fall."""
    fewer = 2 / len(np.unique(task.labels))  # each class has its own trees
    rounds, rate, leaves, features, penalty = 30 * fewer**0.5, 0.45, 10, 0.6, 1
    if task.final:
        rounds, rate, leaves, features, penalty = 700 * fewer**0.7, 0.35, 6, 0.2, 5
    elif task.thorough:
        rounds, rate, leaves, features, penalty = 150 * fewer**0.5, 0.5, 6, 0.25, 5
    model = HistGradientBoostingClassifier(
        max_iter=int(rounds) + 1,
        learning_rate=rate,
        max_leaf_nodes=leaves,
        min_samples_leaf=3,
        l2_regularization=penalty,
        max_features=features,
        early_stopping=False,
        random_state=task.seed,
    )
    return clear_thresholds(model.fit(task.vectors, task.labels), task.vectors)


def _trees(task: Task) -> BaseEstimator:
    work = len(task.labels) * (150_000 if task.thorough else 60_000)
    return small_trees(task.vectors, task.labels, work, task.seed, task.earlier)


#: The slowest come first, so that threads finish together.
SURROGATES: dict[str, Callable[[Task], BaseEstimator]] = {
    "boosting": _boosting,
    "small_trees": _trees,
    "local_kernel": _local,
    "smooth_kernel": smooth_kernel,
    "mlp": _mlp,
    "radial": _radial,
    "linear": _linear,
}


#: About halfway between two neighbouring values. Exactly halfway between 3 and 5 would be a value again.
_HALFWAY = 0.4871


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
        cuts[own[inner]] = low + _HALFWAY * (high - low)
    for tree, part in zip(trees, np.split(cuts, np.cumsum([len(tree) for tree in trees])), strict=False):
        tree["num_threshold"] = part
