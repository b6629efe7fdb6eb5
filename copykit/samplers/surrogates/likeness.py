"""Which invented rows are so like a real one that they must not be written anywhere."""

from itertools import combinations

import numpy as np
import pandas as pd
from sklearn.metrics import pairwise_distances_argmin_min
from sklearn.neighbors import NearestNeighbors

from copykit._core.threads import steady
from copykit.space import FeatureSpace, Points, embed

#: A near twin differs from a real row in at most so many features, and in fewer than half.
_MOST_DIFFERENCES = 2
#: Wider tables are compared by blocks of features, which finds every near twin and a few more rows.
_MOST_BLOCKS = 16
_MOST_TWIN_ROWS = 50_000
_BLIND_ROWS, _CHUNK = 200, 10_000


class Likeness:
    """A point resembles a real row if it is a near twin, or lies nearer to it than any other real row does.

    The first `n_steering` of the `real` rows are those that queries are drawn around.
    """

    @steady()
    def __init__(self, space: FeatureSpace, real: Points, n_steering: int, rng: np.random.Generator) -> None:
        self._space, self._vectors = space, embed(space, real[:n_steering], np.float32)
        self._radii = np.array([np.sqrt(len(space))])
        if len(self._vectors) > 1:
            self._radii = NearestNeighbors(n_neighbors=1).fit(self._vectors).kneighbors()[0][:, 0]
        # In a space so small that most blind rows are near twins too, being one tells nothing.
        blind = space.draw(_BLIND_ROWS, rng)
        for differences in range(min(_MOST_DIFFERENCES, (int(np.sum(~space.inert)) - 1) // 2), -1, -1):
            self._differences = differences
            self._real_keys = np.sort(self._keys(real[:_MOST_TWIN_ROWS]), axis=None)
            if self._near_twins(blind).mean() < 0.5:
                return
        self._real_keys = self._real_keys[:0]

    @steady()
    def resembles(self, points: Points) -> np.ndarray:
        found = np.zeros(len(points), dtype=bool)
        for start in range(0, len(points), _CHUNK):
            part = points[start : start + _CHUNK]
            nearest, distances = pairwise_distances_argmin_min(
                embed(self._space, part, np.float32), self._vectors
            )
            found[start : start + _CHUNK] = (distances < self._radii[nearest]) | self._near_twins(part)
        return found

    def _near_twins(self, points: Points) -> np.ndarray:
        keys = self._keys(points)
        first, after = (np.searchsorted(self._real_keys, keys, side) for side in ("left", "right"))
        return np.asarray((first < after).any(axis=0))

    def _keys(self, points: Points) -> np.ndarray:
        """For each way to leave out a few blocks of features (down), a hash of what is left of each point."""
        blocks = np.zeros((min(_MOST_BLOCKS, len(self._space)), len(points)), dtype=np.uint64)
        for j, column in enumerate(points.T):
            values = pd.util.hash_array(np.where(np.isnan(column), np.inf, column + 0.0))
            blocks[j % len(blocks)] += pd.util.hash_array(values + np.uint64(j))
        whole = blocks.sum(axis=0)
        return np.array([whole - sum(left_out) for left_out in combinations(blocks, self._differences)])
