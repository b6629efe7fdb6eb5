"""The plane across which features and performance vary most linearly, and where on it a classifier does well."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.spatial import ConvexHull, Delaunay, QhullError
from scipy.spatial.distance import cdist

from copykit.instance_space.features import FEATURES


def _evened(features: pd.DataFrame) -> pd.DataFrame:
    """Most features crowd near zero. A fixed root spreads them, and cannot fling an odd table far away."""
    if set(features) != set(FEATURES):
        return features  # those of a MATILDA file are taken as they are
    evened = features.clip(lower=0) ** 0.5
    return evened.assign(dimensionality=np.log(features["dimensionality"]))


def _standardised(table: pd.DataFrame) -> tuple[np.ndarray, pd.Series, pd.Series]:
    mean, spread = table.mean(), table.std(ddof=0)
    spread = spread.where(spread > 1e-9, np.inf)
    return ((table - mean) / spread).to_numpy(), mean, spread


@dataclass(frozen=True, eq=False)
class Projection:
    """z = ((evened features - mean) / spread) @ weights. `explained` is each column's variance that z accounts for."""

    mean: pd.Series
    spread: pd.Series
    weights: pd.DataFrame
    explained: pd.Series

    @classmethod
    def fit(cls, features: pd.DataFrame, accuracies: pd.DataFrame) -> Self:
        """Minimise the squared error of predicting features and errors linearly from z.

        That is the objective of Muñoz and colleagues, and reduced-rank regression finds its optimum.
        The plane is then turned so that harder tables lie to the right.
        """
        F, mean, spread = _standardised(_evened(features))
        errors = _standardised((1 - accuracies).clip(lower=0) ** 0.5)[0]
        targets = np.hstack([F, errors])
        slopes = np.linalg.lstsq(F, targets, rcond=1e-6)[0]
        weights = slopes @ np.linalg.svd(F @ slopes, full_matrices=False)[2][:2].T
        trend = np.linalg.lstsq(F @ weights, errors.mean(axis=1), rcond=None)[0]
        angle = np.arctan2(trend[1], trend[0])
        weights = weights @ np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        weights[:, 1] *= np.sign(weights[np.abs(weights[:, 1]).argmax(), 1])
        plane = F @ weights
        left = targets - plane @ np.linalg.lstsq(plane, targets, rcond=None)[0]
        names = [*(("feature", name) for name in features), *(("performance", name) for name in accuracies)]
        explained = pd.Series(1 - left.var(axis=0), pd.MultiIndex.from_tuples(names)).where(
            targets.any(axis=0)
        )
        return cls(mean, spread, pd.DataFrame(weights, features.columns, ["z1", "z2"]), explained)

    def __call__(self, features: pd.DataFrame) -> pd.DataFrame:
        return ((_evened(features) - self.mean) / self.spread) @ self.weights


_LONGEST_SIDE, _LEAST_PURITY = 0.25, 0.75


class Footprint(NamedTuple):
    """`area` is a share of the hull of all tables, and `purity` the share of good ones among those inside."""

    triangles: np.ndarray
    area: float
    purity: float
    tables: int


def footprint(points: np.ndarray, good: np.ndarray) -> Footprint:
    """The Delaunay triangles of the good points that are short enough, and hold few others."""
    try:
        mesh = Delaunay(points[good])
    except QhullError, ValueError:  # under three points, or all in a line
        return Footprint(np.empty((0, 3, 2)), 0.0, np.nan, 0)
    corners, homes = mesh.points[mesh.simplices], mesh.find_simplex(points[~good])
    sides = corners - np.roll(corners, 1, axis=1)
    hull = ConvexHull(points)
    short = (
        np.linalg.norm(sides, axis=2).max(axis=1) <= _LONGEST_SIDE * cdist(*[points[hull.vertices]] * 2).max()
    )
    others = np.bincount(homes[homes >= 0], minlength=len(corners))
    kept = short & (3 / (3 + others) >= _LEAST_PURITY)
    n_good, n_other = len(np.unique(mesh.simplices[kept])), int(others[kept].sum())
    area = np.abs(np.linalg.det(sides[kept, :2])).sum() / 2 / hull.volume
    return Footprint(
        corners[kept], float(area), n_good / (n_good + n_other) if n_good else np.nan, n_good + n_other
    )


def expected_shortfall(points: np.ndarray, accuracies: np.ndarray, at: np.ndarray) -> np.ndarray:
    """How far each classifier falls short of the best, as a mean over the tables near each of `at`.

    Weights are Gaussian, of Scott's width. One more table stands for the overall mean, and decides where none is near.
    """
    shortfall = accuracies.max(axis=1, keepdims=True) - accuracies
    width = np.maximum(points.std(axis=0), 1e-9) * len(points) ** (-1 / 6)
    weights = np.exp(-cdist(at / width, points / width, "sqeuclidean") / 2)
    return (weights @ shortfall + shortfall.mean(axis=0)) / (weights.sum(axis=1, keepdims=True) + 1)
