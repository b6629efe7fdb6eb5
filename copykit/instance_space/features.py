"""Meta-features of a labelled table, of the kinds that Muñoz, Villanova, Baatar and Smith-Miles (2018) chose.

F3, F4, L2, N1, N3 and N4 are Ho and Basu's (2002) measures, as Lorena and colleagues (2019) state them:
larger is harder.
"""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from scipy.special import entr

from copykit._core.errors import InputError
from copykit._core.threads import steady
from copykit._core.validation import Labels, Rows, check_count
from copykit.blackbox import row_keys
from copykit.portfolio import PairwiseSVM, code_labellings, coded_columns, standardise
from copykit.space import as_frame, true_labels

#: Each feature, and what it says.
FEATURES = {
    "class_entropy": "how equal the classes are, from 0 to 1",
    "attribute_entropy": "how evenly a column fills its range or its categories, from 0 to 1, on average",
    "mutual_information": "the bits that a column tells of the class, on average",
    "stump_error": "the error of the best single split",
    "F3": "the rows that the best single column cannot separate",
    "F4": "the rows that all columns in turn cannot separate",
    "L2": "the training error of a linear SVM",
    "N1": "the rows that the minimum spanning tree joins to another class",
    "N3": "the leave-one-out error of the nearest neighbour",
    "N4": "the nearest neighbour's error on points between rows of one class",
    "dimensionality": "columns for each row, with a column for each category",
}
MOST_ROWS = 2_000
_BINS, _LEAST_IN_CLASS = 10, 10


def labelled_sample(X: Rows, y: Labels) -> tuple[pd.DataFrame, np.ndarray]:
    """Up to 2,000 rows and their class codes, chosen and ordered by their content, so that order does not matter."""
    table = as_frame(X)
    [codes] = code_labellings(true_labels(X, y), check_count("The number of rows", len(table), least=10))[1]
    keys = pd.DataFrame({"row": row_keys(table), "class": codes})
    # Rows that repeat are numbered, or they would be drawn all together or not at all.
    keys = keys.assign(
        repeat=keys.groupby(["row", "class"]).cumcount() if keys["row"].duplicated().any() else 0
    )
    order = np.argsort(row_keys(keys))
    later = pd.Series(codes[order]).groupby(codes[order]).cumcount().to_numpy() >= _LEAST_IN_CLASS
    chosen = order[np.sort(np.argsort(later, kind="stable")[:MOST_ROWS])]
    classes, codes = np.unique(codes[chosen], return_inverse=True)
    if len(classes) < 2:
        raise InputError("y holds one class, so there is nothing to classify.")
    return table.iloc[chosen], codes


def meta_features(X: Rows, y: Labels) -> pd.Series:
    """Eleven numbers that describe a classification problem. A table of over 2,000 rows is sampled.

    Parameters
    ----------
    X : DataFrame or array-like of shape (n_rows, n_features)
        The rows.
    y : array-like of shape (n_rows,)
        The class of each row.

    Returns
    -------
    Series
        The value of each meta-feature.

    Examples
    --------
    >>> found = meta_features(np.arange(20.0)[:, None], np.arange(20) >= 10)
    >>> found[["class_entropy", "mutual_information", "stump_error", "N1"]].round(3).tolist()
    [1.0, 1.0, 0.0, 0.1]
    """
    return features_of(*labelled_sample(X, y))


@steady()
def features_of(table: pd.DataFrame, y: np.ndarray) -> pd.Series:
    X, k = standardise(table), int(y.max()) + 1
    X = X[:, X.any(axis=0)]
    tables = [
        np.bincount(cells * k + y, minlength=size * k).reshape(size, k) for cells, size in _binned(table)
    ]
    evenness = [entropy_bits(each.sum(axis=1)) / np.log2(len(each)) for each in tables]
    told = [
        entropy_bits(each.sum(axis=1)) + entropy_bits(each.sum(axis=0)) - entropy_bits(each)
        for each in tables
    ]
    distances = cdist(X, X, "sqeuclidean")
    np.fill_diagonal(distances, np.inf)
    # Pairs of classes count by their pairs of rows, so that one stray label changes little.
    pairs = list(combinations(range(k), 2))
    weights = np.bincount(y)[pairs].prod(axis=1)
    values = [
        entropy_bits(np.bincount(y)) / np.log2(k),
        np.mean(evenness),
        max(np.mean(told), 0),
        _stump_error(X, y, k),
        *np.average([_overlaps(X[y == a], X[y == b]) for a, b in pairs], axis=0, weights=weights),
        np.average(_linear_errors(X, y, k), weights=weights),
        _borderline(distances, y),
        np.mean(y[distances.argmin(axis=1)] != y),
        _interpolation_error(X, y),
        X.shape[1] / len(X),
    ]
    return pd.Series(values, list(FEATURES), dtype=float, name="meta_feature")


def entropy_bits(counts: np.ndarray) -> float:
    return float(entr(counts / counts.sum()).sum() / np.log(2))


def _binned(table: pd.DataFrame) -> list[tuple[np.ndarray, int]]:
    """Each informative column's cells as codes, and how many there are. A missing value is a value of its own.

    Numbers with more than ten values fall into ten bins of equal width.
    """
    found = []
    for column, numeric in coded_columns(table):
        values, cells = np.unique(column, return_inverse=True)
        size, missing = len(values), np.isnan(column)
        if size - missing.any() > _BINS and numeric:
            low, high = np.nanmin(column), np.nanmax(column)
            cells = np.where(
                missing, _BINS, np.minimum(_BINS * (column - low) / (high - low), _BINS - 1)
            ).astype(int)
            size = _BINS + bool(missing.any())
        if size > 1:
            found.append((cells, size))
    return found


def _stump_error(X: np.ndarray, y: np.ndarray, k: int) -> float:
    right, total = np.bincount(y).max(), np.bincount(y)
    for column in X.T:
        order = np.argsort(column)
        below = np.eye(k, dtype=np.int32)[y[order]].cumsum(axis=0)[:-1][np.diff(column[order]) > 0]
        right = max(right, (below.max(axis=1) + (total - below).max(axis=1)).max(initial=0))
    return 1 - right / len(y)


def _overlaps(first: np.ndarray, second: np.ndarray) -> tuple[float, float]:
    """F3 and F4 for two classes. A row overlaps on a column if it lies within both classes' ranges."""
    shares, n = [], len(first) + len(second)
    while len(first) and len(second) and first.shape[1]:
        low = np.maximum(first.min(axis=0), second.min(axis=0))
        high = np.minimum(first.max(axis=0), second.max(axis=0))
        inside = [(low <= each) & (each <= high) for each in (first, second)]
        best = np.argmin(inside[0].sum(axis=0) + inside[1].sum(axis=0))
        first, second = (
            np.delete(each[kept[:, best]], best, axis=1)
            for each, kept in zip((first, second), inside, strict=True)
        )
        shares.append((len(first) + len(second)) / n)
        if shares[-2:] == [shares[-1]] * 2:
            break
    return shares[0], shares[-1] if len(first) and len(second) else 0.0


def _linear_errors(X: np.ndarray, y: np.ndarray, k: int) -> list[float]:
    model, errors = PairwiseSVM().fit(X, y), []
    for pair, weights, bias in zip(combinations(range(k), 2), model.coef_, model.intercept_, strict=True):
        rows = (y == pair[0]) | (y == pair[1])
        errors.append(np.mean((X[rows] @ weights + bias > 0) != (y[rows] == pair[0])))
    return errors


def _borderline(distances: np.ndarray, y: np.ndarray) -> float:
    """By Prim's algorithm. scipy's would take two equal rows for unconnected."""
    n, joined = len(y), 0
    reach = np.full(n, np.inf)
    parent = np.zeros(n, dtype=int)
    outside = np.ones(n, dtype=bool)
    for _ in range(n - 1):
        outside[joined], reach[joined] = False, np.inf
        nearer = outside & (distances[joined] < reach)
        parent[nearer], reach[nearer] = joined, distances[joined][nearer]
        joined = int(reach.argmin())
    mixed = np.flatnonzero(y != y[parent])
    return len(np.union1d(mixed, parent[mixed])) / n


def _interpolation_error(X: np.ndarray, y: np.ndarray) -> float:
    rng = np.random.default_rng(0)
    order = np.argsort(y, kind="stable")
    counts = np.bincount(y)
    partners = order[(counts.cumsum() - counts)[y] + rng.integers(counts[y])]
    between = X + rng.random((len(X), 1)) * (X[partners] - X)
    return float(np.mean(y[cdist(between, X, "sqeuclidean").argmin(axis=1)] != y))
