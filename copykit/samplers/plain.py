"""Samplers that draw without looking at the answers."""

import math
from dataclasses import dataclass

import numpy as np

from copykit._core.errors import InputError
from copykit.samplers.base import Sampler
from copykit.samplers.session import Session
from copykit.space import Feature, FeatureSpace, Points


def _with_categories(space: FeatureSpace, points: Points, rng: np.random.Generator) -> Points:
    for j in np.flatnonzero(~space.numeric):
        points[:, j] = space.features[j].draw(len(points), rng)
    return space.add_rare(points, rng)


def _possible(feature: Feature) -> np.ndarray:
    return np.flatnonzero(feature.frequencies)


@dataclass(frozen=True)
class Marginal(Sampler):
    """Each column follows its own quantiles or frequencies, so skewed columns stay skewed."""

    def draw(self, space: FeatureSpace, n: int, rng: np.random.Generator) -> Points:
        return space.draw(n, rng)


@dataclass(frozen=True)
class Normal(Sampler):
    """Numbers from each column's mean and deviation, categories by their frequencies."""

    def draw(self, space: FeatureSpace, n: int, rng: np.random.Generator) -> Points:
        points = rng.standard_normal((len(space), n)).T
        points *= space.std
        points += space.mean
        return _with_categories(space, points, rng)


@dataclass(frozen=True)
class Uniform(Sampler):
    """Every value in a column's range, and every category, equally often. Far values keep their own rate."""

    def draw(self, space: FeatureSpace, n: int, rng: np.random.Generator) -> Points:
        points = rng.random((len(space), n)).T
        points *= (
            space.core_high - space.core_low + space.discrete
        )  # a whole number owns half a unit on each side
        points += space.core_low - space.discrete / 2
        for j in np.flatnonzero(~space.numeric):
            points[:, j] = rng.choice(_possible(space.features[j]), n)
        return space.add_rare(points, rng)


@dataclass(frozen=True)
class Sphere(Sampler):
    """A random direction from the mean, at a uniformly random distance, measured in deviations.

    Parameters
    ----------
    radius : float, optional
        The greatest distance. None is two more than that of a typical row.
    """

    radius: float | None = None

    def __post_init__(self) -> None:
        if self.radius is not None and not 0 < self.radius < math.inf:
            raise InputError(f"radius must be a positive number, not {self.radius!r}.")

    def draw(self, space: FeatureSpace, n: int, rng: np.random.Generator) -> Points:
        moving = space.numeric & (space.std > 0)
        points = rng.standard_normal((len(space), n)).T
        points *= moving
        distances = rng.uniform(0, self.radius or math.sqrt(moving.sum()) + 2, n)
        points *= (distances / np.sqrt(np.einsum("ij,ij->i", points, points) + 1e-300))[:, None]
        points *= space.std
        points += space.mean
        return _with_categories(space, points, rng)


@dataclass(frozen=True)
class Grid(Sampler):
    """The finest regular grid that the budget allows. It holds no missing values."""

    def run(self, session: Session, rng: np.random.Generator) -> None:
        session.ask(self.draw(session.space, session.left, rng))

    def draw(self, space: FeatureSpace, n: int, rng: np.random.Generator) -> Points:
        axes = [_axis(feature, count) for feature, count in zip(space, _levels(space, n), strict=True)]
        index = rng.permutation(math.prod(map(len, axes)))  # a run that ends early still spans the space
        columns = []
        for axis in axes:
            index, position = np.divmod(index, len(axis))
            columns.append(axis[position])
        return np.array(columns, dtype=float).T


def _most_levels(feature: Feature) -> float:
    if not feature.numeric:
        return len(_possible(feature))
    if feature.values:
        return len(feature.values)
    low, high = feature.core
    return high - low + 1 + len(feature.far) if feature.whole or low == high else math.inf


def _levels(space: FeatureSpace, n: int) -> list[int]:
    """Values for each feature: two at least, and then one more in turn while the grid fits in `n`."""
    most = [_most_levels(feature) for feature in space]
    levels = [int(min(2, limit)) for limit in most]
    if (size := math.prod(levels)) > n:
        raise InputError(
            f"A grid with two values for each of {levels.count(2)} features needs 2^{levels.count(2)} "
            f"queries, and n_queries is {n:,}. Raise it, or choose another sampler."
        )
    growing = list(range(len(space)))
    while growing:
        for j in list(growing):
            if levels[j] < most[j] and (larger := size // levels[j] * (levels[j] + 1)) <= n:
                size, levels[j] = larger, levels[j] + 1
            else:
                growing.remove(j)
    return levels


def _axis(feature: Feature, count: int) -> np.ndarray:
    if feature.missing == 1:
        return np.array([np.nan])
    if feature.values:
        return np.array(feature.values)[np.linspace(0, len(feature.values) - 1, count).round().astype(int)]
    if feature.numeric:
        far = sorted(feature.far, key=lambda each: -each.share)[: count // 3]
        return np.r_[
            np.linspace(*feature.core, count - len(far)), [(each.low + each.high) / 2 for each in far]
        ]
    return np.argsort(-np.array(feature.frequencies), kind="stable")[:count]
