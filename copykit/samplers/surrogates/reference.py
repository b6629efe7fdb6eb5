"""Invented rows that resemble a few real ones, and never equal them."""

import numpy as np
import pandas as pd
from sklearn.covariance import ledoit_wolf_shrinkage
from sklearn.metrics.pairwise import euclidean_distances

from copykit._core.threads import steady
from copykit.blackbox import row_keys
from copykit.samplers.surrogates.likeness import Likeness
from copykit.space import Feature, FeatureSpace, Points, embed

_MOST_ROWS = 2_000
#: If real rows fill more of the space than this, avoiding them would leave too little to ask, and point them out.
_MOST_AVOIDED = 0.5
#: A number is a peak if it fills this share of its column.
_PEAK = 0.29
#: The rows in a neighbourhood, how much wider than it draws spread, and the least share of independent noise.
_NEIGHBOURS, _WIDENING, _LEAST_INDEPENDENT = 8, 1.1, 0.05
#: Deviations of the logarithms by which a value off a peak, and a far value, are moved.
_OFF_PEAK, _FAR = 0.2, 0.1
#: Correlations with a real row: a stand-in's at each try to differ from it, that of one in a file, and a query's least.
_BLURRING, _LOOSE, _LEAST_CLOSENESS = (0.96, 0.9, 0.9, 0.8, 0.6, 0.3, 0), 0.4, 0.3


def point_keys(points: Points) -> np.ndarray:
    return row_keys(pd.DataFrame(np.where(np.isnan(points), np.inf, points + 0.0)))


def _peak(feature: Feature) -> float:
    """A number that fills much of a column, or NaN. Noise would smear it."""
    value, share = max(feature.peaks.items(), key=lambda peak: peak[1], default=(np.nan, 0))
    return value if share > _PEAK else np.nan


def _nearest(vectors: np.ndarray) -> np.ndarray:
    """The positions of each row's neighbours. Ties go to the earlier row, as they need not in a partition."""
    distances, count = euclidean_distances(vectors), min(_NEIGHBOURS, len(vectors))
    farthest = np.partition(distances, count - 1, axis=1)[:, [count - 1]]
    distances[distances > farthest] = np.inf  # equal values cost a stable sort next to nothing
    return np.argsort(distances, axis=1, kind="stable")[:, :count]


class Neighbourhoods:
    """Each row with its nearest others. Draws vary as those do, so they keep the columns' correlations."""

    @steady()
    def __init__(self, space: FeatureSpace, rows: Points) -> None:
        self.space, self.rows, self.peaks = space, rows, np.array([_peak(feature) for feature in space])
        self.nearest = _nearest(embed(space, rows))
        self.scaled = np.nan_to_num(
            (np.clip(rows, space.core_low, space.core_high) - space.mean) / space.scale
        )
        self.centres = self.scaled[self.nearest].mean(axis=1)
        residuals = self.scaled - self.centres
        # A handful of rows says little of the spread, and nothing of a column that is constant among them.
        self.spread = np.sqrt(((residuals**2).sum(axis=0) + 1) / (len(rows) + 1))
        moving = residuals[:, space.numeric] / self.spread[space.numeric]
        #: The share of the noise that is independent from column to column.
        self.independent = (
            max(ledoit_wolf_shrinkage(moving), _LEAST_INDEPENDENT) if len(rows) > 4 and moving.any() else 1.0
        )

    def around(self, anchors: np.ndarray, closeness: np.ndarray, rng: np.random.Generator) -> Points:
        """A point for each of `anchors`, whose correlation with that row is about `closeness`."""
        space, nearest, centres = self.space, self.nearest[anchors], self.centres[anchors]
        shape, count = (len(anchors), len(space)), nearest.shape[1]
        noise = np.sqrt(self.independent) * self.spread * rng.standard_normal(shape)
        for neighbours in nearest.T:
            size = rng.standard_normal((len(anchors), 1)) * np.sqrt(
                (1 - self.independent) / max(count - 1, 1)
            )
            noise += size * (self.scaled[neighbours] - centres)
        scaled = (
            centres
            + closeness * (self.scaled[anchors] - centres)
            + _WIDENING * np.sqrt(1 - closeness**2) * noise
        )
        numbers = space.mean + space.std * scaled
        plain = space.numeric.all() and not space.missing.any() and not any(feature.far for feature in space)
        if plain and np.isnan(self.peaks).all():
            return space.snap(numbers)
        # Categories, peaks, and far or missing values come from the row itself, from a neighbour, or from the space.
        source = rng.random(shape)
        neighbours = np.take_along_axis(nearest, rng.integers(count, size=shape), 1)
        cells = np.take_along_axis(self.rows, np.where(source < closeness, anchors[:, None], neighbours), 0)
        cells = np.where(source > (1 + closeness) / 2, space.draw(len(anchors), rng), cells)
        off_peak = self.peaks + (cells - self.peaks) * rng.lognormal(0, _OFF_PEAK, shape)
        numbers = np.where((cells == self.peaks) | (self.rows[anchors] == self.peaks), off_peak, numbers)
        far = (cells < space.core_low) | (cells > space.core_high)
        ends = np.clip(cells, space.core_low, space.core_high)
        beyond = ends + (cells - ends) * rng.lognormal(0, _FAR, shape)
        numbers = np.where(far, beyond, np.clip(numbers, space.core_low, space.core_high))
        return space.snap(np.where(space.numeric & ~np.isnan(cells), numbers, cells))


class Reference:
    """Blurred stand-ins for the real rows, and fingerprints by which to avoid them.

    A file or a pickle gets only looser stand-ins, and the fingerprints.
    """

    def __init__(self, space: FeatureSpace, points: Points, n_queries: int, rng: np.random.Generator) -> None:
        self.n_rows, self._keys = len(points), np.unique(point_keys(points))
        # A row that blind queries would ask anyway gives nothing away, whereas its absence would.
        rare = points[n_queries * _chance(space, points) < 3]
        self.private, firsts = np.unique(point_keys(rare), return_index=True)
        if covering := _chance(space, rare[firsts]).sum() > _MOST_AVOIDED:
            self.private = self.private[:0]
        points = points[rng.permutation(len(points))]
        rows = points[:_MOST_ROWS]
        rows = np.where(np.isnan(rows) & (space.missing == 0), space.draw(len(rows), rng), space.snap(rows))
        real, blurred = Neighbourhoods(space, rows), np.empty_like(rows)
        waiting = np.arange(len(rows))
        for closeness in _BLURRING:
            blurred[waiting] = real.around(waiting, np.array(closeness), rng)
            waiting = waiting[self.reveals(blurred[waiting])]
        blurred = np.delete(blurred, waiting, axis=0)
        self._near = Neighbourhoods(space, blurred if len(blurred) else space.draw(10, rng))
        # Each stand-in is close enough to its row to give it away, so a file gets looser ones.
        loose = self._near.around(
            rng.integers(len(self._near.rows), size=len(self._near.rows)), np.array(_LOOSE), rng
        )
        self._likeness: Likeness | None = None if covering else Likeness(space, points, _MOST_ROWS, rng)
        loose = loose[~self.reveals(loose) & ~self.resembles(loose)]
        self._loose = loose if len(loose) else space.draw(10, rng)

    def parts(self) -> dict[str, np.ndarray]:
        """The arrays from which `restore` builds it again."""
        return {"stand_ins": self._loose, "reference_keys": self._keys, "private_keys": self.private}

    @classmethod
    def restore(cls, space: FeatureSpace, n_rows: int, parts: dict[str, np.ndarray]) -> Reference:
        made = cls.__new__(cls)
        made.n_rows, made._keys, made.private = n_rows, parts["reference_keys"], parts["private_keys"]
        made._near, made._loose = Neighbourhoods(space, parts["stand_ins"]), parts["stand_ins"]
        made._likeness = None
        return made

    def __reduce__(self) -> tuple[object, ...]:
        return self.restore, (self._near.space, self.n_rows, self.parts())

    def resembles(self, points: Points) -> np.ndarray:
        """Which points might let a reader recognise a real row."""
        return self._likeness.resembles(points) if self._likeness else np.zeros(len(points), dtype=bool)

    def reveals(self, points: Points) -> np.ndarray:
        return np.isin(point_keys(points), self.private)

    def own(self, points: Points) -> np.ndarray:
        """Which points are the reference rows themselves, rather than other rows that happen to equal them.

        Where real rows of whole numbers and categories repeat, nobody can tell, and none is taken to be.
        """
        keys, space = pd.Index(point_keys(points)), self._near.space
        unmistakable = ~keys.duplicated() & (len(self._keys) == self.n_rows)
        return keys.isin(self._keys) & (space.continuous(points) | (unmistakable & self.reveals(points)))

    def draw(self, n: int, rng: np.random.Generator) -> Points:
        anchors = rng.integers(len(self._near.rows), size=n)
        return self._near.around(anchors, rng.uniform(_LEAST_CLOSENESS, 1, (n, 1)), rng)


def _chance(space: FeatureSpace, points: Points) -> np.ndarray:
    """Roughly, the probability that one draw from the space equals each point."""
    chance = np.ones(len(points))
    for feature, values in zip(space, points.T, strict=True):
        if feature.categories:
            each = np.array(feature.frequencies)[np.nan_to_num(values).astype(int)]
        else:
            whole = feature.whole or feature.low == feature.high
            each = (
                pd.Series(values)
                .map(feature.peaks)
                .fillna(whole / (len(feature.values) or feature.core[1] - feature.core[0] + 1))
                .to_numpy()
            )
        chance *= np.where(np.isnan(values), feature.missing, (1 - feature.missing) * each)
    return chance
