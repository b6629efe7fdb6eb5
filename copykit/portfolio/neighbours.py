"""k-NN. The neighbours depend on the folds alone, so a labelling costs five look-ups a row."""

import numpy as np

from copykit.portfolio.compiled import decide, kernel
from copykit.portfolio.folds import Folds
from copykit.portfolio.gaussian import fold_columns

_NEIGHBOURS = 5


def neighbour_lists(X: np.ndarray, folds: Folds) -> np.ndarray:
    """Each tested row's nearest training rows. Ties fall by chance, so that no search can lean on them."""
    chance = 1e-11 * np.random.default_rng(folds.seed).random(len(X))
    return folds.order[_nearest(fold_columns(X, folds), folds.starts, chance)].astype(np.uint32)


@kernel
def _nearest(columns: np.ndarray, starts: np.ndarray, chance: np.ndarray) -> np.ndarray:
    d, n = columns.shape
    nearest, distances, best = (
        np.zeros((starts[-1], _NEIGHBOURS), np.intp),
        np.empty(n),
        np.empty(_NEIGHBOURS),
    )
    for f in range(len(starts) - 1):
        for t in range(starts[f], starts[f + 1]):
            for other in range(n):
                distances[other] = chance[other]
            for j in range(d):
                value = columns[j, t]
                for other in range(n):
                    distances[other] += (columns[j, other] - value) ** 2
            distances[starts[f] : starts[f + 1]] = best[:] = worst = np.inf
            for other in range(n):
                if distances[other] < worst:
                    place = _NEIGHBOURS - 1
                    while place and best[place - 1] > distances[other]:
                        best[place], nearest[t, place] = best[place - 1], nearest[t, place - 1]
                        place -= 1
                    best[place], nearest[t, place] = distances[other], other
                    worst = best[-1]
    return nearest


@kernel
def knn(
    nearest: np.ndarray,
    order: np.ndarray, starts: np.ndarray, k: int, Y: np.ndarray, predicted: np.ndarray, margins: np.ndarray,
) -> None:  # fmt: skip
    votes = np.empty((k, len(nearest)))
    for m in range(len(Y)):
        votes[:] = 0
        for place in range(_NEIGHBOURS):
            for t in range(len(nearest)):
                votes[Y[m, nearest[t, place]], t] += 1
        decide(votes, order[: len(nearest)], predicted[m], margins[m])
