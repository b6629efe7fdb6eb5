"""Each classifier's decision regions on a plane through an evolved table, as numbers that a plot can draw."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from copykit._core.threads import steady
from copykit.classifiers import make_classifier, seeded, takes_any_labels
from copykit.evolve.contest import Contest
from copykit.portfolio import Folds, Scorer, column_names, standardise, twin_groups

_RESOLUTION, _MOST_COLUMNS = 120, 8


@dataclass(frozen=True, eq=False)
class Regions:
    """`grids` and `missed` have one entry for each classifier. Classes are given as codes."""

    axis_names: list[str]
    ticks: list[np.ndarray]
    grids: list[np.ndarray]
    #: The rows, projected on the plane.
    points: np.ndarray
    codes: np.ndarray
    #: Rows that a classifier got wrong in one cross-validation, in all their dimensions.
    missed: list[np.ndarray]


def regions(X: pd.DataFrame, y: pd.Series, contest: Contest, rng: np.random.Generator) -> Regions:
    """Of several planes through the mean, take the one on which the favoured classifier best recovers the labels."""
    matrix, codes = standardise(X), pd.factorize(y, sort=True)[0].astype(np.uint8)
    folds = Folds.shuffled(len(codes), rng, twin_groups(matrix))
    scorer, shown = Scorer(matrix), rng.permutation(len(codes))[:500]
    with steady():
        models = [
            takes_any_labels(seeded(make_classifier(each), 0)).fit(matrix, codes)
            for each in contest.classifiers
        ]
        missed = [scorer.predict(each, codes[None], folds)[0][0] != codes for each in contest.classifiers]
        planes = _planes(matrix, codes, column_names(X))
        flattened = np.vstack([matrix[shown] @ basis.T @ basis for _, basis in planes])
        fits = np.mean(models[0].predict(flattened).reshape(len(planes), -1) == codes[shown], axis=1)
        names, basis = planes[np.argmax(fits - 1e-3 * np.arange(len(fits)))]
        points = matrix @ basis.T
        low, high = np.quantile(points, [0.02, 0.98], axis=0)
        room = np.where(high > low, 0.2 * (high - low), 1)
        ticks = list(np.linspace(low - room, high + room, _RESOLUTION).T)
        grid = np.stack(np.meshgrid(*ticks), axis=-1).reshape(-1, 2) @ basis
        grids = [model.predict(grid).reshape(_RESOLUTION, -1) for model in models]
    return Regions(names, ticks, grids, points, codes, missed)


def telling_plane(X: pd.DataFrame, y: pd.Series) -> tuple[list[str], np.ndarray]:
    """The names of two axes, and the standardised rows on them. It is the plane on which neighbours most agree."""
    matrix, codes = standardise(X), pd.factorize(y, sort=True)[0]

    def agreement(points: np.ndarray) -> float:
        ranks = points.argsort(axis=0).argsort(axis=0)
        return float(np.mean(codes[KDTree(ranks).query(ranks, 4)[1][:, 1:]] == codes[:, None]))

    planes = [(names, matrix @ basis.T) for names, basis in _planes(matrix, codes, column_names(X))]
    return planes[np.argmax([agreement(points) - 2e-4 * k for k, (_, points) in enumerate(planes)])]


def _planes(matrix: np.ndarray, codes: np.ndarray, columns: list[str]) -> list[tuple[list[str], np.ndarray]]:
    """Pairs of columns, pairs of principal components, and the direction that best separates the first class."""
    if len(columns) == 1:
        return [([columns[0], ""], np.array([[1.0], [0.0]]))]
    components = np.linalg.eigh(matrix.T @ matrix)[1].T[::-1]
    planes = []
    for names, axes in [
        (columns, np.eye(len(columns))),
        ([f"component {j + 1}" for j in range(len(columns))], components),
    ]:
        values = matrix @ axes.T
        # How unlike the classes are along each axis, whatever the shape of the difference.
        bins = (values.argsort(axis=0).argsort(axis=0) * 16) // len(codes)
        contrast = [np.bincount(each, codes == 0).var() for each in bins.T]
        for a, b in combinations(sorted(np.argsort(contrast)[-_MOST_COLUMNS:]), 2):
            planes.append(([names[a], names[b]], axes[[a, b]]))
    direction = np.linalg.lstsq(matrix, codes == 0, rcond=1e-6)[0]
    return [
        *planes,
        (
            ["separating direction", "widest direction across it"],
            np.linalg.qr(np.c_[direction, components[0]])[0].T,
        ),
    ]
