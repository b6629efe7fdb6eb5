"""The RBF SVM by sequential minimal optimisation on one shared kernel matrix.

Each fold starts from the solution on all rows. Its test rows stay in the problem with their weights
held at zero, so their outputs come free with the gradient.
"""

import numpy as np

from copykit._core.compiled import kernel
from copykit.portfolio.voting import TOLERANCE, bias, bound, fold_of_row, tally, vote

_FAR = np.float32(1e9)


@kernel
def _padded(n: int) -> int:
    """Loops over a multiple of 64 have no scalar tail."""
    return -(-n // 64) * 64


def kernel_matrix(X: np.ndarray) -> np.ndarray:
    """exp(-|a - b|^2 / d) in float32, which is how libsvm stores it too."""
    (n, d), norms = X.shape, (X**2).sum(axis=1)
    K = np.zeros((n, _padded(n)), np.float32)
    left = np.column_stack([2 * X, -norms, -np.ones(n)]) / d
    right = np.vstack([X.T, np.ones(n), norms])
    for start in range(0, n, 64):
        block = K[start : start + 64]
        block[:, :n] = left[start : start + 64] @ right
        np.exp(block.clip(-40, 0, out=block), out=block)  # denormal numbers are slow
    return K


@kernel
def _sortable(value: float) -> np.int32:
    """A float32's bits, bent so that they order as it does. Maxima of integers vectorise."""
    bits = np.float32(value).view(np.int32)
    return np.int32(bits ^ ((bits >> 31) & 0x7FFFFFFF))


@kernel
def _position(keys: np.ndarray, key: np.int32) -> np.integer:
    found = np.int32(0)
    for t in range(len(keys)):
        found = max(found, np.int32(t) if keys[t] == key else np.int32(0))
    return np.intp(found)


@kernel
def _optimise(K: np.ndarray, state: np.ndarray, keys: np.ndarray, excess: float) -> None:
    """Second-order SMO (Fan, Chen and Lin, 2005), after first shedding an `excess` in the weights' sum."""
    weights = state[0]
    slack = state[1]
    low = state[2]
    high = state[3]
    cannot_rise = state[4]
    cannot_fall = state[5]
    n, i, j, step = len(keys), 0, 0, np.float32(0)
    for t in range(n):
        cannot_rise[t], cannot_fall[t] = _FAR * (weights[t] >= high[t]), _FAR * (weights[t] <= low[t])
    while abs(excess) > 1e-5:
        top = np.int32(-(2**31))
        for t in range(n):
            keys[t] = _sortable(slack[t] - cannot_rise[t] if excess < 0 else -slack[t] - cannot_fall[t])
            top = max(top, keys[t])
        i = _position(keys, top)
        moved = np.float32(min(max(weights[i] - excess, low[i]), high[i]))
        if moved == weights[i]:
            break
        shift, weights[i] = moved - weights[i], moved
        excess += shift
        cannot_rise[i], cannot_fall[i] = _FAR * (moved >= high[i]), _FAR * (moved <= low[i])
        for t in range(n):
            slack[t] -= shift * K[i, t]
    for _ in range(1_000 * n):
        top, bottom = np.int32(-(2**31)), np.int32(2**31 - 1)
        for t in range(n):
            value = slack[t] = slack[t] - step * (K[i, t] - K[j, t])
            keys[t] = _sortable(value - cannot_rise[t])
            top, bottom = max(top, keys[t]), min(bottom, _sortable(value + cannot_fall[t]))
        i = _position(keys, top)
        highest = slack[i] - cannot_rise[i]
        if bottom > _sortable(highest - np.float32(TOLERANCE)):
            return
        top = np.int32(0)
        for t in range(n):
            gap = highest - slack[t] - cannot_fall[t]
            gain = gap * abs(gap) / (np.float32(1.000001) - K[i, t])
            # The row's number replaces the gain's last bits, which saves a pass.
            top = max(top, np.int32(np.float32(gain).view(np.int32) & np.int32(-0x8000) | np.int32(t)))
        j = np.intp(top & 0x7FFF)
        rise, fall = high[i] - weights[i], weights[j] - low[j]
        step = min((highest - slack[j]) / (np.float32(2.000002) - np.float32(2) * K[i, j]), rise, fall)
        weights[i] = high[i] if step == rise else weights[i] + step
        weights[j] = low[j] if step == fall else weights[j] - step
        for t in (i, j):
            cannot_rise[t], cannot_fall[t] = _FAR * (weights[t] >= high[t]), _FAR * (weights[t] <= low[t])


@kernel
def _machine(
    full: np.ndarray,
    y: np.ndarray,
    first: int,
    second: int,
    order: np.ndarray,
    starts: np.ndarray,
    votes: np.ndarray,
) -> None:
    """Cross-validate the machine for one pair of classes, and add its votes."""
    rows = np.flatnonzero((y == first) | (y == second))
    n, K, folds = len(rows), full, fold_of_row(order, starts)[rows]
    if n < len(y):
        K = np.zeros((max(n, 1), _padded(n)), np.float32)
        for i in range(n):
            for j in range(n):
                K[i, j] = full[rows[i], np.uintp(rows[j])]
    whole, keys = np.zeros((6, K.shape[1]), np.float32), np.empty(K.shape[1], np.int32)
    for i in range(n):
        whole[1, i] = 1 if y[rows[i]] == first else -1
    signs, state = whole[1].copy(), whole.copy()
    if len(starts) > 2 and not bound(signs, folds, -2, whole[2], whole[3]):
        _optimise(K, whole, keys, 0.0)
    weights, slack, outputs = state[0], state[1], np.empty(len(y), np.float32)
    for f in range(len(starts) - 1):
        for line in range(2):
            for i in range(len(keys)):
                state[line, i] = whole[line, i]
        lone, excess = bound(signs, folds, f, state[2], state[3]), 0.0
        if lone:
            outputs[:] = lone
        else:
            for i in range(n):
                if folds[i] == f and weights[i]:
                    weight, weights[i], excess = weights[i], 0, excess - weights[i]
                    for t in range(len(keys)):
                        slack[t] += weight * K[i, t]
            _optimise(K, state, keys, excess)
            level = bias(slack, weights, state[2], state[3])
            if n == len(y):
                for row in order[starts[f] : starts[f + 1]]:
                    outputs[row] = signs[row] - slack[row] + level
            else:
                outputs[:] = level
                for i in np.flatnonzero(weights):
                    for t in range(len(y)):
                        outputs[t] += weights[i] * full[rows[i], t]
        for row in order[starts[f] : starts[f + 1]]:
            vote(votes, first, second, row, outputs[row])


@kernel
def rbf_svm(
    K: np.ndarray,
    order: np.ndarray, starts: np.ndarray, k: int, Y: np.ndarray, predicted: np.ndarray, margins: np.ndarray,
) -> None:  # fmt: skip
    votes = np.zeros((2, k, len(order)))
    votes[1] = 1e30
    for m in range(len(Y)):
        for first in range(k):
            for second in range(first + 1, k):
                _machine(K, Y[m], first, second, order, starts, votes)
        tally(votes, predicted[m], margins[m])
