"""What the classifiers' kernels share.

Every classifier's kernel ends with the same arguments: the folds' `order` and `starts`, the number of
classes `k`, labellings `Y` (one a row, as codes), and the arrays `predicted` and `margins` to fill.
A margin is how far the winning class led, in that classifier's own units.
"""

import numpy as np

from copykit._core.compiled import kernel


@kernel
def cholesky(A: np.ndarray, floor: float) -> None:
    """Overwrite the lower triangle of A with its factor. The diagonal holds reciprocals."""
    last = len(A) - 1
    for j in range(len(A)):
        inverse = 0.0
        for i in range(j, len(A), 4):  # four rows at a time, since the loops are short
            a = np.uintp(i)
            b = np.uintp(min(i + 1, last))
            c = np.uintp(min(i + 2, last))
            d = np.uintp(min(i + 3, last))
            w, x, y, z = A[a, j], A[b, j], A[c, j], A[d, j]
            for p in range(j):
                w = w - A[a, p] * A[j, p]
                x = x - A[b, p] * A[j, p]
                y = y - A[c, p] * A[j, p]
                z = z - A[d, p] * A[j, p]
            if i == j:
                inverse = 1 / np.sqrt(max(w, floor))
            A[a, j], A[b, j], A[c, j], A[d, j] = w * inverse, x * inverse, y * inverse, z * inverse
        A[j, j] = inverse


@kernel
def solve(L: np.ndarray, v: np.ndarray) -> None:
    """Overwrite v with the solution of L L' x = v."""
    for i in range(len(v)):
        rest = v[i]
        for p in range(i):
            rest -= L[i, p] * v[p]
        v[i] = rest * L[i, i]
    for back in range(len(v)):
        i = len(v) - 1 - back
        x = v[i] = v[i] * L[i, i]
        for p in range(i):
            v[p] -= L[i, p] * x


@kernel
def decide(scores: np.ndarray, rows: np.ndarray, predicted: np.ndarray, margins: np.ndarray) -> None:
    """Give each of `rows` the class with the highest of `scores[class, position]`, the first on a tie."""
    for t in range(len(rows)):
        winner, best, second = 0, scores[0, t], -np.inf
        for c in range(1, len(scores)):
            score = scores[c, t]
            second = max(second, min(best, score))
            winner = c if score > best else winner
            best = max(best, score)
        predicted[rows[t]], margins[rows[t]] = winner, min(best - second, 1e30)
