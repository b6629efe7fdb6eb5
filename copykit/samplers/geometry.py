"""Small moves among points whose columns are of mixed kinds."""

import numpy as np

from copykit.space import FeatureSpace, Points


def between(space: FeatureSpace, a: Points, b: Points, rng: np.random.Generator) -> Points:
    """Halfway from each of `a` to its partner in `b`. Categories and missing values come from either at random."""
    middle = (a + b) / 2
    either = np.where(rng.random(a.shape) < 0.5, a, b)
    return space.snap(np.where(space.numeric & ~np.isnan(middle), middle, either))


def jitter(space: FeatureSpace, points: Points, step: float | np.ndarray, rng: np.random.Generator) -> Points:
    """Move numbers by about `step` deviations, and draw a like share of categories and missing values afresh."""
    step = np.reshape(step, (-1, 1))
    moved = points + step * space.std * rng.standard_normal(points.shape) * space.numeric
    fresh = space.draw(len(points), rng)
    jumps = (rng.random(points.shape) < step**2) & (~space.numeric | np.isnan(points) | np.isnan(fresh))
    return space.snap(np.where(jumps, fresh, moved))


def one_of_each(codes: np.ndarray, wanted: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each class in `wanted`, the position of a random row of that class."""
    counts = np.bincount(codes)
    return np.argsort(codes, kind="stable")[(counts.cumsum() - counts)[wanted] + rng.integers(counts[wanted])]
