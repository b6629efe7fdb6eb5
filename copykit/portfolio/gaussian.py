"""Naive Bayes, LDA and QDA. A fold's class moments are the table's minus those of its test rows."""

import numpy as np

from copykit._core.compiled import kernel
from copykit.classifiers import QDA_RIDGE, QDA_SHRINKAGE
from copykit.portfolio.algebra import cholesky, decide, solve
from copykit.portfolio.folds import Folds

#: A variance of standardised values that is this small is rounding left by the subtraction.
_ROUNDING = 1e-13


def fold_columns(X: np.ndarray, folds: Folds) -> np.ndarray:
    """The rows in fold order, transposed, so that loops over a fold's test rows vectorise."""
    return np.ascontiguousarray(X[folds.order].T)


def training_moments(X: np.ndarray, folds: Folds) -> tuple[np.ndarray, np.ndarray]:
    """The mean and covariance of each fold's training rows."""
    tests = np.split(X[folds.order], folds.starts[1:])[:-1]
    sizes = len(X) - np.diff(folds.starts)
    means = (X.sum(axis=0) - np.array([test.sum(axis=0) for test in tests])) / sizes[:, None]
    squares = (X.T @ X - np.array([test.T @ test for test in tests])) / sizes[:, None, None]
    return means, squares - means[:, :, None] * means[:, None, :]


def flattened_fold_columns(X: np.ndarray, folds: Folds) -> np.ndarray:
    """`fold_columns`, without the directions in which a fold's training rows do not vary.

    Those add one huge term to every class's QDA score, and its rounding would drown the rest.
    """
    columns, (means, covariances) = fold_columns(X, folds), training_moments(X, folds)
    for f, (values, vectors) in enumerate(zip(*np.linalg.eigh(covariances), strict=True)):
        if (flat := vectors[:, values < _ROUNDING]).size:
            test = columns[:, folds.starts[f] : folds.starts[f + 1]]
            test -= flat @ (flat.T @ (test - means[f, :, None]))
    return columns


@kernel
def _class_sums(
    values: np.ndarray, order: np.ndarray, starts: np.ndarray, y: np.ndarray, sums: np.ndarray
) -> None:
    """sums[f, c] = the column sums of `values` over fold f's training rows of class c."""
    folds, k, width = len(starts) - 1, sums.shape[1], values.shape[1]
    sums[:] = 0
    for f in range(folds + 1):
        for t in range(starts[f], starts[f + 1] if f < folds else len(order)):
            row = np.uintp(order[t])
            c = np.uintp(y[row])
            for j in range(width):
                sums[f, c, j] += values[row, j]
    flat = sums.reshape(folds + 1, k * width)
    for f in range(folds):
        for j in range(k * width):
            flat[folds, j] += flat[f, j]
    for f in range(folds):
        for j in range(k * width):
            flat[f, j] = flat[folds, j] - flat[f, j]


def powers(X: np.ndarray, degree: int) -> np.ndarray:
    """1, then X, then perhaps its squares: their sums are counts, first and second moments."""
    return np.hstack([np.ones((len(X), 1)), *(X**power for power in range(1, degree + 1))])


@kernel
def naive_bayes(
    values: np.ndarray, columns: np.ndarray, smoothing: np.ndarray,
    order: np.ndarray, starts: np.ndarray, k: int, Y: np.ndarray, predicted: np.ndarray, margins: np.ndarray,
) -> None:  # fmt: skip
    d = len(columns)
    sums, scores = np.empty((len(starts), k, 1 + 2 * d)), np.empty((k, np.diff(starts).max()))
    for m in range(len(Y)):
        _class_sums(values, order, starts, Y[m], sums)
        for f in range(len(starts) - 1):
            start, size = np.uintp(starts[f]), starts[f + 1] - starts[f]
            for c in range(k):
                count = sums[f, c, 0]
                scores[c] = 0 if count else -np.inf
                if count:
                    level = np.log(count)
                    for j in range(d):
                        mean = sums[f, c, 1 + j] / count
                        variance = sums[f, c, 1 + d + j] / count - mean * mean
                        weight = 0.5 / ((variance if variance > _ROUNDING else 0.0) + smoothing[f])
                        level += 0.5 * np.log(weight)
                        for t in range(size):
                            scores[c, t] -= weight * (columns[j, start + np.uintp(t)] - mean) ** 2
                    for t in range(size):
                        scores[c, t] += level
            decide(scores, order[starts[f] : starts[f + 1]], predicted[m], margins[m])


@kernel
def _pseudo_solve(S: np.ndarray, L: np.ndarray, B: np.ndarray) -> None:
    """Overwrite each row b of B with pinv(S) b, ignoring eigenvalues under 1e-8 as scikit-learn does.

    A slight ridge is solved, and whatever it blew up is filtered out again. If that does not settle,
    an eigenvalue lies near the cut, and only a full decomposition will do.
    """
    ridge, d = 1e-11, len(S)
    L[:] = S
    for j in range(d):
        L[j, j] += ridge
    cholesky(L, ridge / 2)
    x, excess = np.empty(d), np.empty(d)
    for b in range(len(B)):
        x[:] = B[b]
        solve(L, x)
        for _ in range(7):
            excess[:] = x
            solve(L, excess)
            change, size = 0.0, 0.0
            for j in range(d):
                x[j] -= ridge * excess[j]
                change, size = change + (ridge * excess[j]) ** 2, size + x[j] ** 2
            if change <= 1e-10 * size:
                break
        else:
            values, vectors = np.linalg.eigh(S)
            B[b:] = (B[b:] @ vectors * (values > 1e-8) / np.maximum(values, 1e-8)) @ vectors.T
            return
        B[b] = x


@kernel
def lda(
    values: np.ndarray, columns: np.ndarray, centres: np.ndarray, covariances: np.ndarray,
    order: np.ndarray, starts: np.ndarray, k: int, Y: np.ndarray, predicted: np.ndarray, margins: np.ndarray,
) -> None:  # fmt: skip
    d = len(columns)
    sums, scores = np.empty((len(starts), k, 1 + d)), np.empty((k, np.diff(starts).max()))
    within = np.empty((d, d))
    factor = np.empty((d, d))
    scale = np.empty(d)
    offsets, slopes = np.empty((k, d)), np.empty((k, d))
    for m in range(len(Y)):
        _class_sums(values, order, starts, Y[m], sums)
        for f in range(len(starts) - 1):
            start, size = np.uintp(starts[f]), starts[f + 1] - starts[f]
            for c in range(k):
                for j in range(d):
                    offsets[c, j] = (
                        sums[f, c, 1 + j] / sums[f, c, 0] - centres[f, j] if sums[f, c, 0] else 0.0
                    )
            for i in range(d):
                for j in range(d):
                    within[i, j] = covariances[f, i, j]
                for c in range(k):
                    pull = sums[f, c, 0] / (len(order) - size) * offsets[c, i]
                    for j in range(d):
                        within[i, j] -= pull * offsets[c, j]
                # A column that only the class moves separates perfectly. One that never moves is ignored.
                within[i, i] = max(within[i, i], 1e3 * _ROUNDING)
                scale[i] = 1 / np.sqrt(within[i, i]) if covariances[f, i, i] > _ROUNDING else 0.0
            for i in range(d):
                for j in range(d):
                    within[i, j] *= scale[i] * scale[j]
                for c in range(k):
                    slopes[c, i] = offsets[c, i] * scale[i]
            _pseudo_solve(within, factor, slopes)
            for c in range(k):
                level = np.log(sums[f, c, 0])
                for j in range(d):
                    level -= slopes[c, j] * scale[j] * (offsets[c, j] / 2 + centres[f, j])
                scores[c] = level
                for j in range(d):
                    slope = slopes[c, j] * scale[j]
                    for t in range(size):
                        scores[c, t] += slope * columns[j, start + np.uintp(t)]
            decide(scores, order[starts[f] : starts[f + 1]], predicted[m], margins[m])


@kernel
def _class_products(
    values: np.ndarray, order: np.ndarray, starts: np.ndarray, y: np.ndarray, sums: np.ndarray
) -> None:
    """sums[f, c] = v v', summed over fold f's test rows of class c. The last holds all rows."""
    folds, width = len(starts) - 1, values.shape[1]
    sums[:] = 0
    for f in range(folds + 1):
        for t in range(starts[f], starts[f + 1] if f < folds else len(order)):
            row = np.uintp(order[t])
            c = np.uintp(y[row])
            for i in range(width):
                value = values[row, i]
                for j in range(width):
                    sums[f, c, i, j] += value * values[row, j]
    flat = sums.reshape(folds + 1, -1)
    for f in range(folds):
        for j in range(flat.shape[1]):
            flat[folds, j] += flat[f, j]


@kernel
def qda(
    values: np.ndarray, columns: np.ndarray,
    order: np.ndarray, starts: np.ndarray, k: int, Y: np.ndarray, predicted: np.ndarray, margins: np.ndarray,
) -> None:  # fmt: skip
    d, most = len(columns), np.diff(starts).max()
    sums, scores = np.empty((len(starts), k, 1 + d, 1 + d)), np.empty((k, most))
    mean = np.empty(d)
    L = np.empty((d, d))
    whitened = np.empty((d, most))
    line = np.empty(most)
    for m in range(len(Y)):
        _class_products(values, order, starts, Y[m], sums)
        for f in range(len(starts) - 1):
            start, size, ridge = np.uintp(starts[f]), starts[f + 1] - starts[f], QDA_RIDGE
            for c in range(k):
                if 0 < sums[-1, c, 0, 0] - sums[f, c, 0, 0] < max(d, 2):
                    ridge = QDA_SHRINKAGE
            for c in range(k):
                count = sums[-1, c, 0, 0] - sums[f, c, 0, 0]
                scores[c] = np.log(count)
                if not count:
                    continue
                for i in range(d):
                    mean[i] = (sums[-1, c, 1 + i, 0] - sums[f, c, 1 + i, 0]) / count
                    for j in range(i + 1):
                        moment = (sums[-1, c, 1 + i, 1 + j] - sums[f, c, 1 + i, 1 + j]) / count - mean[
                            i
                        ] * mean[j]
                        L[i, j] = (1 - ridge) * moment if abs(moment) > _ROUNDING / 10 else 0.0
                    L[i, i] += ridge
                cholesky(L, ridge / 2)
                for i in range(d):
                    centre, inverse, level = mean[i], L[i, i], np.log(L[i, i])
                    for t in range(size):
                        line[t] = columns[i, start + np.uintp(t)] - centre
                    for j in range(i):
                        weight = L[i, j]
                        for t in range(size):
                            line[t] -= weight * whitened[j, t]
                    for t in range(size):
                        whitened[i, t] = line[t] * inverse
                        scores[c, t] += level - 0.5 * (line[t] * inverse) ** 2
            decide(scores, order[starts[f] : starts[f + 1]], predicted[m], margins[m])
