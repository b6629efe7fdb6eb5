"""CART on presorted columns. Only the branches that a test row goes down are grown."""

import numpy as np

from copykit.portfolio.compiled import kernel

# An entry packs a row's number (low 16 bits) with the rank of its value in the column (high 16).
_ROW, _RANK = np.uint32(0xFFFF), np.uint32(16)


def presorted(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The columns in float32, and their entries in rising order. As in scikit-learn, values 1e-7 apart tie."""
    columns = np.ascontiguousarray(X.T, dtype=np.float32)
    rows = np.argsort(columns, axis=1)
    ordered = np.take_along_axis(columns, rows, axis=1)
    ranks = np.cumsum(ordered > np.roll(ordered, 1, axis=1) + np.float32(1e-7), axis=1)
    return columns, (ranks << 16 | rows).astype(np.uint32)


@kernel
def _best_split(
    entries: np.ndarray, start: int, size: int, y: np.ndarray, counts: np.ndarray, features: np.ndarray, work: np.ndarray
) -> tuple[int, int]:
    """The feature and the number of rows to its left that lower Gini impurity most. The first wins a tie."""
    best, best_feature, best_left, k, first = -1.0, -1, 0, len(counts), np.uintp(start)
    for left in range(size - 1):
        work[left] = 1 / ((left + 1.0) * (size - left - 1.0))
    for feature in features:
        if entries[feature, start] >> _RANK == entries[feature, start + size - 1] >> _RANK:
            continue
        # The gain is the sum over classes of (size * left count - total count * left)^2 / (left * right).
        entry, drift, ones = entries[feature, first], 0, counts[1]
        if k == 2:
            for left in range(size - 1):
                following = entries[feature, first + np.uintp(left + 1)]
                drift += size * y[entry & _ROW] - ones
                gain = float(drift * drift * ((entry ^ following) > _ROW)) * work[left]
                if gain > best and (entry ^ following) > _ROW:
                    best, best_feature, best_left = gain, feature, left + 1
                entry = following
        else:
            seen, squares, products, total = work[-k:], 0.0, 0.0, 0.0
            for c in range(k):
                seen[c], total = 0, total + counts[c] ** 2
            for left in range(size - 1):
                following, c = entries[feature, first + np.uintp(left + 1)], y[entry & _ROW]
                squares, products = squares + 2 * seen[c] + 1, products + counts[c]
                seen[c] += 1
                gain = (size * (size * squares - 2 * (left + 1) * products) + (left + 1) ** 2 * total) * work[left]
                if (entry ^ following) > _ROW and gain > best:
                    best, best_feature, best_left = gain, feature, left + 1
                entry = following
    return best_feature, best_left


@kernel
def _partition(source: np.ndarray, target: np.ndarray, start: int, size: int, n_left: int, is_left: np.ndarray) -> None:
    """Copy each column's entries, those that go left first, keeping their order."""
    for feature in range(len(source)):
        left, right = np.uintp(start), np.uintp(start + n_left)
        for at in range(np.uintp(start), np.uintp(start + size)):
            entry = source[feature, at]
            goes = np.uintp(is_left[entry & _ROW])
            target[feature, right + goes * (left - right)] = entry
            left, right = left + goes, right + np.uintp(1) - goes


@kernel
def cart(
    columns: np.ndarray, entries: np.ndarray, seed: int,
    order: np.ndarray, starts: np.ndarray, k: int, Y: np.ndarray, predicted: np.ndarray, margins: np.ndarray,
) -> None:  # fmt: skip
    d, n = columns.shape
    # A node reads one of the first two layers and writes the other. The third keeps the fold's root.
    layers, is_left, work = np.empty((3, d, n), np.uint32), np.empty(n, np.uint8), np.empty(n + k)
    counts, stack = np.empty(k, np.int64), np.empty((n + 1, 5), np.int64)
    shuffles = np.empty((64, d), np.intp)  # scikit-learn tries a node's features in random order
    np.random.seed(seed)  # noqa: NPY002 (numba's own generator, private to this thread)
    for row in range(len(shuffles)):
        shuffles[row] = np.random.permutation(d)  # noqa: NPY002
    margins[:] = 1
    for f in range(len(starts) - 1):
        tests = order[starts[f] : starts[f + 1]].copy()
        is_left[:] = 1
        is_left[tests] = 0
        _partition(entries, layers[2], 0, n, n - len(tests), is_left)
        for m in range(len(Y)):
            y, waiting = Y[m], 1
            stack[0] = 2, 0, n - len(tests), 0, len(tests)
            while waiting:
                waiting -= 1
                layer, start, size, low, high = stack[waiting]
                node = layers[layer]
                counts[:] = 0
                for at in range(start, start + size):
                    counts[y[node[0, at] & _ROW]] += 1
                feature, n_left, winner = -1, 0, counts.argmax()
                if counts[winner] < size:
                    feature, n_left = _best_split(node, start, size, y, counts, shuffles[(7 * size + start + f) % 64], work)
                if feature < 0:
                    for t in range(low, high):
                        predicted[m, tests[t]] = winner
                    continue
                below, above = node[feature, start + n_left - 1] & _ROW, node[feature, start + n_left] & _ROW
                threshold, middle = np.float64(columns[feature, below]) / 2 + np.float64(columns[feature, above]) / 2, low
                for t in range(low, high):
                    row = tests[t]
                    tests[t], tests[middle] = tests[middle], row
                    middle += columns[feature, row] <= threshold
                for at in range(size):
                    is_left[node[feature, start + at] & _ROW] = at < n_left
                other = 1 if layer == 0 else 0
                _partition(node, layers[other], start, size, n_left, is_left)
                if middle > low:
                    stack[waiting] = other, start, n_left, low, middle
                    waiting += 1
                if middle < high:
                    stack[waiting] = other, start + n_left, size - n_left, middle, high
                    waiting += 1
