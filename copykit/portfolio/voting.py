"""What both SVMs share: one machine for each pair of classes, and libsvm's rules for bias and votes."""

import numpy as np

from copykit._core.compiled import kernel

#: libsvm's stopping tolerance, on the margins.
TOLERANCE = 1e-3


@kernel
def fold_of_row(order: np.ndarray, starts: np.ndarray) -> np.ndarray:
    folds = np.full(len(order), -1)
    for f in range(len(starts) - 1):
        folds[order[starts[f] : starts[f + 1]]] = f
    return folds


@kernel
def bias(slack: np.ndarray, weights: np.ndarray, low: np.ndarray, high: np.ndarray) -> float:
    """The mean `slack` (sign minus unbiased output) of free support vectors, or the middle of the range allowed."""
    total, free, least, most = 0.0, 0, -np.inf, np.inf
    for i in range(len(slack)):
        rises, falls = weights[i] < high[i], weights[i] > low[i]
        total, free = total + slack[i] * (rises & falls), free + (rises & falls)
        least = max(least, slack[i] if rises else -np.inf)
        most = min(most, slack[i] if falls else np.inf)
    return total / free if free else (least + most) / 2


@kernel
def bound(signs: np.ndarray, folds: np.ndarray, f: int, low: np.ndarray, high: np.ndarray) -> int:
    """Set each row's limits on its signed dual weight, zero for fold f's test rows.

    Returns 0 if both classes are left to train on, else the sign of the one that is.
    """
    positives = negatives = 0
    for i in range(len(folds)):
        sign = signs[i] * (folds[i] != f)
        low[i], high[i] = min(sign, 0), max(sign, 0)
        positives, negatives = positives + (sign > 0), negatives + (sign < 0)
    return 0 if positives and negatives else 1 if positives else -1


@kernel
def vote(votes: np.ndarray, first: int, second: int, row: int, output: float) -> None:
    """Count one machine's vote in votes[0], and keep each class's narrowest win in votes[1]."""
    winner = first if output > 0 else second
    votes[0, winner, row] += 1
    votes[1, winner, row] = min(votes[1, winner, row], abs(output))


@kernel
def tally(votes: np.ndarray, predicted: np.ndarray, margins: np.ndarray) -> None:
    """The class with most votes wins, the first on a tie. Its margin is its narrowest win."""
    for row in range(len(predicted)):
        winner = 0
        for c in range(1, votes.shape[1]):
            winner = c if votes[0, c, row] > votes[0, winner, row] else winner
        predicted[row], margins[row] = winner, votes[1, winner, row]
    votes[0], votes[1] = 0, 1e30
