"""Quick stand-ins for today's classifiers: the same methods, with fewer trees and longer steps.

They only guide a search. No figure that is reported comes from them. Each takes training rows, their one-hot
labels and test rows, and gives the test rows a score for each class.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from copykit._core.compiled import kernel

_TREES, _STAGES, _SHRINKAGE, _LEAST_IN_A_LEAF, _MOST_LEVELS, _BINS = 24, 33, 0.3, 20, 7, 255
#: The network takes steps so many times as long as scikit-learn's, for as many times fewer epochs.
_HIDDEN, _PACE, _BATCH = 64, 5, 200


class StandIn(NamedTuple):
    name: str


def _logistic(X: np.ndarray, targets: np.ndarray, tests: np.ndarray, seed: int) -> np.ndarray:
    """Newton's method, each class against the rest."""
    design, ridge = np.column_stack([X, np.ones(len(X))]), np.diag([*[1.0] * X.shape[1], 1e-6])
    weights = np.zeros((targets.shape[1], design.shape[1]))
    for own, target in list(zip(weights, targets.T, strict=True))[targets.shape[1] == 2 :]:
        for _ in range(6):
            chances = 0.5 + 0.5 * np.tanh(design @ own / 2)
            curvature = (design.T * (chances * (1 - chances))) @ design + ridge
            own -= np.linalg.solve(curvature, design.T @ (chances - target) + ridge @ own)
    return tests @ weights[:, :-1].T + weights[:, -1]


def _binned(X: np.ndarray, tests: np.ndarray) -> np.ndarray:
    """Each feature's bin (down) for the training rows and then the test rows (across)."""
    ordered = np.sort(X, axis=0)
    places = np.linspace(0, len(X) - 2, min(_BINS, len(X)) - 1).astype(int)
    edges = (ordered[places] + ordered[places + 1]) / 2
    return np.array(
        [own.searchsorted(column) for own, column in zip(edges.T, np.vstack([X, tests]).T, strict=True)],
        np.uint8,
    )


@kernel
def _best_split(
    bins: np.ndarray, rows: np.ndarray, sums: np.ndarray, total: np.ndarray, least: int, histogram: np.ndarray
) -> tuple[float, int]:
    """The gain, and the last bin on the left. A row of `sums` is a count, a weight, and each weighted target."""
    first, last, width = _BINS, 0, len(total)
    for row in rows:
        first, last = min(first, bins[row]), max(last, bins[row])
        for c in range(width):
            histogram[bins[row], c] += sums[row, c]
    left, best, cut, previous = histogram[_BINS], 0.0, -1, -1
    for b in range(first, last + 1):
        if histogram[b, 0] == 0:
            continue
        if previous >= 0 and least <= left[0] <= total[0] - least:
            gain = 0.0
            for c in range(2, width):
                gain += left[c] ** 2 / (left[1] + 1e-3) + (total[c] - left[c]) ** 2 / (
                    total[1] - left[1] + 1e-3
                )
            if gain > best:
                best, cut = gain, (previous + b - 1) // 2
        for c in range(width):
            left[c] += histogram[b, c]
            histogram[b, c] = 0
        previous = b
    left[:] = 0
    return best, cut


@kernel
def _grow(
    bins: np.ndarray, rows: np.ndarray, sums: np.ndarray, least: int, levels: int, n_tried: int, seed: int
) -> np.ndarray:
    """A regression tree's values for every row of `bins`. It learns from `rows`, and tries `n_tried` features."""
    np.random.seed(seed)  # noqa: NPY002 (numba's own generator, which each thread has to itself)
    values, histogram = np.zeros((bins.shape[1], sums.shape[1] - 2)), np.zeros((_BINS + 1, sums.shape[1]))
    waiting, features = [(rows, np.arange(bins.shape[1]), 0)], np.arange(len(bins))
    while waiting:
        own, members, level = waiting.pop()
        total = np.zeros(sums.shape[1])
        for row in own:
            for c in range(len(total)):
                total[c] += sums[row, c]
        best, feature, cut = (total[2:] ** 2).sum() / (total[1] + 1e-3) - 0.01, -1, -1
        is_pure = least == 1 and total[2:].max() == total[1]
        if level < levels and total[0] >= 2 * least and not is_pure:
            np.random.shuffle(features)  # noqa: NPY002
            for place, j in enumerate(features):
                if place >= n_tried and feature >= 0:
                    break
                gain, last = _best_split(bins[j], own, sums, total, least, histogram)
                if gain > best:
                    best, feature, cut = gain, int(j), last
        if cut < 0:
            for row in members:
                for c in range(values.shape[1]):
                    values[row, c] = total[2 + c] / (total[1] + 1e-3)
        else:
            goes_left, members_left = bins[feature][own] <= cut, bins[feature][members] <= cut
            waiting.append((own[goes_left], members[members_left], level + 1))
            waiting.append((own[~goes_left], members[~members_left], level + 1))
    return values


def _forest(X: np.ndarray, targets: np.ndarray, tests: np.ndarray, seed: int) -> np.ndarray:
    bins, rng, (n, d), votes = _binned(X, tests), np.random.default_rng(seed), X.shape, 0
    for _ in range(_TREES):
        counts = np.bincount(rng.integers(n, size=n), minlength=n)[:, None]
        sums = np.hstack([np.ones((n, 1)), counts, counts * targets])
        votes += _grow(bins, np.flatnonzero(counts), sums, 1, n, int(np.sqrt(d)), rng.integers(2**31))[n:]
    return np.divide(votes, _TREES)


def _boosting(X: np.ndarray, targets: np.ndarray, tests: np.ndarray, seed: int) -> np.ndarray:
    """All classes share each tree. With two, that is scikit-learn's method."""
    bins, (n, d), k = _binned(X, tests), X.shape, targets.shape[1]
    scores = np.tile(np.log(targets.mean(axis=0) + 1e-9), (bins.shape[1], 1))
    levels = _MOST_LEVELS if n > 31 * _LEAST_IN_A_LEAF else n
    for _ in range(_STAGES):
        chances = softmax(scores[:n], axis=1)
        sums = np.column_stack([np.ones(n), (chances * (1 - chances)).mean(axis=1), targets - chances])
        scores += (
            _SHRINKAGE * (k - 1) / k * _grow(bins, np.arange(n), sums, _LEAST_IN_A_LEAF, levels, d, seed)
        )
    return scores[n:]


@kernel
def _train_network(X: np.ndarray, targets: np.ndarray, weights: np.ndarray, orders: np.ndarray) -> None:
    """Adam, until the loss stalls. `weights` has a row for each column of `X`, and then one for each class."""
    (n, d), k, zero = X.shape, targets.shape[1], np.float32(0)
    slopes, first, second = np.zeros_like(weights), np.zeros_like(weights), np.zeros_like(weights)
    hidden = np.empty(_HIDDEN, np.float32)
    back = np.empty(_HIDDEN, np.float32)
    errors = np.empty(k, np.float32)
    step, best, stalled = 0, np.inf, 0
    for epoch in range(1_000 // _PACE):
        loss = 0.0
        for start in range(0, n, _BATCH):
            batch = orders[epoch % len(orders), start : start + _BATCH]
            slopes[:] = 0
            for row in batch:
                hidden[:] = 0
                for j in range(d):
                    for h in range(_HIDDEN):
                        hidden[h] += X[row, j] * weights[j, h]
                for h in range(_HIDDEN):
                    hidden[h] = max(hidden[h], zero)
                hidden[0], errors[0] = 1, 1  # a constant unit is the bias, and the first class's score is 0
                for c in range(1, k):
                    score = zero
                    for h in range(_HIDDEN):
                        score += hidden[h] * weights[d + c, h]
                    errors[c] = np.exp(min(score, np.float32(30)))
                total = errors.sum()
                back[:] = 0
                for c in range(k):
                    error = errors[c] / total - targets[row, c]
                    if targets[row, c]:
                        loss -= np.log(errors[c] / total + np.float32(1e-12))
                    for h in range(_HIDDEN * (c > 0)):
                        slopes[d + c, h] += error * hidden[h]
                        back[h] += error * weights[d + c, h] * np.float32(hidden[h] > 0)
                for j in range(d):
                    for h in range(_HIDDEN):
                        slopes[j, h] += X[row, j] * back[h]
            step += 1
            rate = np.float32(1e-3 * _PACE * np.sqrt(1 - 0.995**step) / (1 - 0.8**step))
            for j in range(len(weights)):
                for h in range(_HIDDEN):
                    slope = slopes[j, h] / np.float32(len(batch))
                    first[j, h] += np.float32(0.2) * (slope - first[j, h])
                    second[j, h] += np.float32(0.005) * (slope * slope + np.float32(1e-16) - second[j, h])
                    weights[j, h] -= rate * first[j, h] / (np.sqrt(second[j, h]) + np.float32(1e-8))
        stalled = stalled + 1 if loss / n > best - 1e-4 * _PACE else 0
        best = min(best, loss / n)
        if stalled > 10:
            return


def _mlp(X: np.ndarray, targets: np.ndarray, tests: np.ndarray, seed: int) -> np.ndarray:
    rng, (n, d), k = np.random.default_rng(seed), X.shape, targets.shape[1]
    inputs = np.column_stack([np.vstack([X, tests]), np.ones(n + len(tests))]).astype(np.float32)
    weights = (np.sqrt(6 / (d + 100)) * rng.uniform(-1, 1, (d + 1 + k, _HIDDEN))).astype(np.float32)
    weights[d + 1] = 0
    orders = rng.permuted(np.tile(np.arange(n), (16, 1)), axis=1)
    _train_network(inputs[:n], targets.astype(np.float32), weights, orders)
    hidden = np.maximum(inputs[n:] @ weights[: d + 1], 0)
    hidden[:, 0] = 1
    return hidden @ weights[d + 1 :].T


STAND_INS: dict[str, Callable[[np.ndarray, np.ndarray, np.ndarray, int], np.ndarray]] = {
    "logistic": _logistic,
    "forest": _forest,
    "boosting": _boosting,
    "mlp": _mlp,
}
