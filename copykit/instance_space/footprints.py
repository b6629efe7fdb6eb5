"""Where on the plane a classifier does well."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import ConvexHull, Delaunay, QhullError
from scipy.spatial.distance import cdist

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
    except (QhullError, ValueError):  # under three points, or all in a line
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
