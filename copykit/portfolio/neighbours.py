"""k-NN. The neighbours depend on the folds alone, so a labelling costs five look-ups a row."""

import numpy as np
from sklearn.neighbors import NearestNeighbors

from copykit._core.compiled import kernel
from copykit.portfolio.algebra import decide
from copykit.portfolio.folds import Folds
from copykit.portfolio.voting import fold_of_row

_NEIGHBOURS, _SHORTLIST = 5, 16
#: Ties fall by a chance this small, so that no search can lean on them.
_CHANCE = 1e-11


def shortlists(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's nearest rows and their squared distances. Nearly every split finds its neighbours among them."""
    rows = NearestNeighbors(n_neighbors=min(_SHORTLIST, len(X) - 1)).fit(X).kneighbors(return_distance=False)
    return rows, np.column_stack([((X[column] - X) ** 2).sum(axis=1) for column in rows.T])


def neighbour_lists(X: np.ndarray, folds: Folds, known: tuple[np.ndarray, np.ndarray] | None) -> np.ndarray:
    """The nearest training rows of each tested row, in fold order."""
    chance = _CHANCE * np.random.default_rng(folds.seed).random(len(X))
    rows, distances = known or (np.empty((len(X), 0), np.intp), np.empty((len(X), 0)))
    return _nearest(np.ascontiguousarray(X.T), rows, distances, folds.order, folds.starts, chance)


@kernel
def _insert(best: np.ndarray, nearest: np.ndarray, t: int, row: int, distance: float) -> None:
    place = _NEIGHBOURS - 1
    while place and best[place - 1] > distance:
        best[place], nearest[t, place] = best[place - 1], nearest[t, place - 1]
        place -= 1
    best[place], nearest[t, place] = distance, row


@kernel
def _nearest(
    columns: np.ndarray,
    listed: np.ndarray,
    apart: np.ndarray,
    order: np.ndarray,
    starts: np.ndarray,
    chance: np.ndarray,
) -> np.ndarray:
    (d, n), folds = columns.shape, fold_of_row(order, starts)
    nearest = np.zeros((starts[-1], _NEIGHBOURS), np.uint32)
    distances = np.empty(n)
    best = np.empty(_NEIGHBOURS)
    for t in range(starts[-1]):
        row, reach = order[t], 0.0
        best[:] = np.inf
        for k in range(listed.shape[1]):
            other, reach = listed[row, k], max(reach, apart[row, k])
            if folds[other] != folds[row] and apart[row, k] + chance[other] < best[-1]:
                _insert(best, nearest, t, other, apart[row, k] + chance[other])
        if best[-1] < reach - 1e-9:  # no row beyond the list can be nearer, or tie
            continue
        for other in range(n):
            distances[other] = np.inf if folds[other] == folds[row] else chance[other]
        for j in range(d):
            value = columns[j, row]
            for other in range(n):
                distances[other] += (columns[j, other] - value) ** 2
        best[:] = worst = np.inf
        for other in range(n):
            if distances[other] < worst:
                _insert(best, nearest, t, other, distances[other])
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
