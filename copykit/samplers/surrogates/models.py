"""Quick models of the original, one for each kind of boundary. Each is plain scikit-learn once fitted."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.metrics.pairwise import euclidean_distances, rbf_kernel
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer

from copykit.samplers.surrogates.small_trees import small_trees
from copykit.samplers.surrogates.softmax import fit_softmax

#: Each of these has a setting for a quick fit, a thorough one and the final one.
_CENTRES = 200, 400, 500
_NETWORK_ITERATIONS = 40, 100, 150
_ANNEALING_FOR_A_ROW = 30_000, 130_000, 150_000
_BOOSTING = (
    {"n_stages": 40, "rate": 0.5, "depth": 3, "share": 0.5, "penalty": 1},
    {"n_stages": 120, "rate": 0.5, "depth": 4, "share": 0.25, "penalty": 5},
    {"n_stages": 450, "rate": 0.35, "depth": 4, "share": 0.2, "penalty": 5},
)
#: A box's labels hold no noise, so the penalties are slight. The radial model is for when answers are few.
_SLIGHT_PENALTY, _RADIAL_PENALTY, _DISTANCE_PENALTY, _NETWORK_PENALTY = 1e-4, 1.5, 1e-3, 0.03
_HIDDEN_UNITS = 64
#: Added to a kernel's diagonal, since centres may nearly coincide.
_RIDGE = 1e-5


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

    @property
    def care(self) -> int:
        """0 for a quick fit, 1 for a thorough one and 2 for the final one."""
        return 2 if self.final else int(self.thorough)


def _linear(task: Task) -> BaseEstimator:
    return fit_softmax(task.vectors, task.labels, _SLIGHT_PENALTY)


def _radial(task: Task) -> BaseEstimator:
    """Linear, and in the distance from the mean: what smooth boundaries come to in many dimensions."""
    distance = FunctionTransformer(np.linalg.norm, kw_args={"axis": 1, "keepdims": True})
    features = make_union(FunctionTransformer(), distance).fit(task.vectors[:1])
    return make_pipeline(
        features, fit_softmax(features.transform(task.vectors), task.labels, _RADIAL_PENALTY)
    )


def _centres(task: Task) -> np.ndarray:
    count = _CENTRES[task.care]
    vectors = task.vectors if task.private is None else task.vectors[~task.private]
    if not len(vectors):
        return task.vectors.mean(axis=0, keepdims=True)
    return vectors[np.random.default_rng(task.seed).permutation(len(vectors))[:count]]


def _kernel_machine(
    task: Task, features: FunctionTransformer, gram: np.ndarray, penalty: float
) -> BaseEstimator:
    steadied = gram + _RIDGE * np.eye(len(gram))
    return make_pipeline(
        features, fit_softmax(features.fit_transform(task.vectors), task.labels, penalty, steadied)
    )


def smooth_kernel(task: Task, sharpness: float = 0.5, penalty: float = _SLIGHT_PENALTY) -> BaseEstimator:
    centres, gamma = _centres(task), sharpness / max(float(task.vectors.var(axis=0).sum()), 1e-9)
    features = FunctionTransformer(rbf_kernel, kw_args={"Y": centres, "gamma": gamma})
    return _kernel_machine(task, features, rbf_kernel(centres.astype(float), gamma=gamma), penalty)


def distance_kernel(task: Task) -> BaseEstimator:
    """The kernel is minus the distance. It has no length scale, so it can follow detail of any size.

    An audit tells a ragged boundary by it. The sampler gains too little from it to pay for its time.
    """
    centres = _centres(task)
    gram = -euclidean_distances(centres.astype(float))
    gram -= gram.mean(axis=0)
    gram -= gram.mean(axis=1, keepdims=True)
    features = FunctionTransformer(euclidean_distances, kw_args={"Y": centres})
    return _kernel_machine(task, features, gram, _DISTANCE_PENALTY * float(np.trace(gram)) / len(gram) + 1e-9)


def _mlp(task: Task) -> BaseEstimator:
    if task.earlier is not None and len(task.earlier.classes_) == len(np.unique(task.labels)):
        model = deepcopy(task.earlier)
    else:
        model = MLPClassifier(
            (_HIDDEN_UNITS,), solver="lbfgs", alpha=_NETWORK_PENALTY, warm_start=True, random_state=task.seed
        )
    return model.set_params(max_iter=_NETWORK_ITERATIONS[task.care]).fit(task.vectors, task.labels)


def _boosting(task: Task) -> BaseEstimator:
    """Given time, many small trees on few features average out where each threshold happened to fall."""
    from copykit.samplers.surrogates.boosting import boosted  # numba is slow to import

    settings: dict[str, Any] = dict(_BOOSTING[task.care])
    fewer = (2 / len(np.unique(task.labels))) ** (0.7 if task.final else 0.5)  # each class has its own trees
    settings["n_stages"] = int(settings["n_stages"] * fewer) + 1
    return boosted(task.vectors, task.labels, **settings, seed=task.seed)


def _trees(task: Task) -> BaseEstimator:
    work = len(task.labels) * _ANNEALING_FOR_A_ROW[task.care]
    return small_trees(task.vectors, task.labels, work, task.seed, task.earlier)


#: The slowest come first, so that threads finish together.
SURROGATES: dict[str, Callable[[Task], BaseEstimator]] = {
    "boosting": _boosting,
    "small_trees": _trees,
    "smooth_kernel": smooth_kernel,
    "mlp": _mlp,
    "radial": _radial,
    "linear": _linear,
}
