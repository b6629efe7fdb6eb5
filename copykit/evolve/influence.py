"""How one row's label moves a classifier's predictions for the others, estimated from a few samples.

A handful of random labellings cannot show the effect of hundreds of rows one by one. A prior makes up
the rest. Either the effect is a smooth function of the row's place, or it reaches only its neighbours.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.neighbors import NearestNeighbors

from copykit.classifiers import Classifier

#: From centred one-hot labels (class, sample, row) and rewards (sample, row), to effects (class, row).
Influence = Callable[[np.ndarray, np.ndarray], np.ndarray]

_MOST_FEATURES = 128


def influence(classifier: Classifier, X: np.ndarray, rng: np.random.Generator) -> Influence:
    n, d = X.shape
    linear = np.column_stack([np.ones(n), X / np.sqrt(d)])
    match classifier:
        case "lda":
            return _smooth(linear, 0.01)
        case "linear_svm" | "logistic":
            return _smooth(linear, 0.1)
        case "nb":
            return _smooth(np.column_stack([linear, (X**2 - 1) / np.sqrt(2 * d)]), 0.1)
        case "qda":
            first, second = rng.permutation(np.transpose(np.triu_indices(d + 1)))[:_MOST_FEATURES].T
            return _smooth(np.column_stack([linear, linear[:, first] * linear[:, second]]), 0.1)
        case "rbf_svm" | "mlp":
            near = np.exp(-cdist(X, rng.permutation(X)[:_MOST_FEATURES], "sqeuclidean") / d)
            basis, sizes, _ = np.linalg.svd(near, full_matrices=False)
            return _smooth(basis * np.sqrt(sizes * n / sizes.sum()), 0.1)
        case "knn":
            return _local(X, np.clip(np.linspace(2, 0, 10), 0, 1))
    return _local(X, 1 / (1 + (np.arange(40) / 12) ** 1.5))


def _smooth(features: np.ndarray, roughness: float) -> Influence:
    """Gaussian-process regression of each sample's total reward on its labels."""
    features = features.astype(np.float32)

    def effects(labels: np.ndarray, rewards: np.ndarray) -> np.ndarray:
        sums = labels @ features
        gram = (sums @ sums.transpose(0, 2, 1) + roughness * labels @ labels.transpose(0, 2, 1)).sum(axis=0)
        ridge = (0.1 * np.trace(gram) / len(gram) + 1e-6) * np.eye(len(gram), dtype=np.float32)
        weights = np.linalg.solve(gram + ridge, rewards.sum(axis=1))
        return weights @ sums @ features.T + roughness * weights @ labels

    return effects


def _local(X: np.ndarray, weights: np.ndarray) -> Influence:
    """Credit each label with the rewards of the rows that have it among their nearest."""
    n, weights = len(X), weights[: len(X) - 1].astype(np.float32)
    nearest = NearestNeighbors(n_neighbors=len(weights)).fit(X).kneighbors(return_distance=False)
    reach = sparse.csr_array(
        (np.tile(weights, n), (nearest.ravel(), np.repeat(np.arange(n), len(weights)))), (n, n)
    )

    def effects(labels: np.ndarray, rewards: np.ndarray) -> np.ndarray:
        spread = np.einsum("csr,csr->r", labels, labels) + np.float32(0.6)
        return np.einsum("csr,sr->cr", labels, (reach @ rewards.T).T) / spread

    return effects
