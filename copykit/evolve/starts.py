"""Labellings drawn from simple random rules. Each kind of classifier finds some of them easy."""

import numpy as np
from scipy.spatial.distance import cdist

Generator = np.random.Generator


def _plane(Z: np.ndarray, rng: Generator) -> np.ndarray:
    return Z @ rng.normal(size=Z.shape[1]) / np.sqrt(Z.shape[1])


def _saddle(Z: np.ndarray, rng: Generator) -> np.ndarray:
    return (_plane(Z, rng) + rng.normal() / 2) * (_plane(Z, rng) + rng.normal() / 2)


def _ellipse(Z: np.ndarray, rng: Generator) -> np.ndarray:
    return (Z - rng.normal(size=Z.shape[1]) / 2) ** 2 @ rng.normal(size=Z.shape[1])


def _ball(Z: np.ndarray, rng: Generator) -> np.ndarray:
    return np.linalg.norm(Z - rng.choice(Z), axis=1)


def _stripes(Z: np.ndarray, rng: Generator) -> np.ndarray:
    return np.sin(
        np.searchsorted(np.sort(Z[:, 0]), Z[:, 0]) / len(Z) * np.pi * rng.integers(2, 24) + rng.random()
    )


def _waves(Z: np.ndarray, rng: Generator) -> np.ndarray:
    return np.sin(_plane(Z, rng) * rng.uniform(1, 6) + rng.uniform(0, 2 * np.pi))


def _patches(Z: np.ndarray, rng: Generator) -> np.ndarray:
    centres = rng.choice(Z, rng.integers(4, 40))
    return rng.normal(size=len(centres))[cdist(Z, centres, "sqeuclidean").argmin(axis=1)]


def _hills(Z: np.ndarray, rng: Generator) -> np.ndarray:
    return np.exp(
        -cdist(Z, rng.choice(Z, 20), "sqeuclidean") * rng.uniform(0.5, 2) / Z.shape[1]
    ) @ rng.normal(size=20)


def _thinnest(Z: np.ndarray, rng: Generator) -> np.ndarray:
    """A direction in which correlated columns hardly vary. Only classifiers that whiten can see it."""
    sizes, directions = np.linalg.eigh(Z[:, :30].T @ Z[:, :30] / len(Z))
    height = Z[:, :30] @ directions @ (rng.normal(size=len(sizes)) * (sizes > 1e-6) / np.maximum(sizes, 1e-6))
    return height if rng.random() < 0.5 else np.abs(height - np.median(height))


_RULES = [_plane, _saddle, _ellipse, _ball, _stripes, _waves, _patches, _hills, _thinnest]


def random_labellings(X: np.ndarray, k: int, count: int, rng: Generator) -> np.ndarray:
    """Each cuts a rule's heights on some of the columns into equal classes, and may blur them with noise."""
    (n, d), Y = X.shape, np.empty((count, len(X)), np.uint8)
    for y in Y:
        width = int(np.exp(rng.uniform(0, np.log(d + 1)))) if rng.random() < 0.6 else rng.integers(1, d + 1)
        heights = _RULES[rng.integers(len(_RULES))](X[:, rng.permutation(d)[:width]], rng)
        ties = _plane(X, rng) if rng.random() < 0.5 else rng.random(len(X))
        y[np.lexsort(np.array([ties, heights]))] = np.arange(n) * k // n
        if rng.random() < 0.4:  # rows that tie stay together, at the price of unequal classes
            cuts = np.quantile(heights, (np.arange(1, k) + rng.uniform(-0.25, 0.25)) / k, method="lower")
            y[:] = np.searchsorted(cuts, heights)
        blurred = rng.random(n) < rng.choice([0, 0, 0, 0.2, 0.5])
        y[blurred] = rng.permutation(y[blurred])
    return Y
