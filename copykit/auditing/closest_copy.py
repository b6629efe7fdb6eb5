"""What the parts that describe the original's kind work from."""

from typing import NamedTuple

import numpy as np
from sklearn.base import BaseEstimator

from copykit._core.threads import steady
from copykit.copying.copy import Copy
from copykit.copying.score import Score
from copykit.space import embed, owners

_FREE_ROWS = 12_000
_MOST_CELLS = 1_000_000


class ClosestCopy(NamedTuple):
    """The closest copy, its score, the scoring rows as `vectors`, and typical rows that it labelled for free."""

    copy: Copy
    score: Score
    vectors: np.ndarray
    free_vectors: np.ndarray
    free_labels: np.ndarray

    @classmethod
    def of(cls, copy: Copy, score: Score, rng: np.random.Generator) -> ClosestCopy:
        space = copy.space
        n = int(np.clip(_MOST_CELLS // len(owners(space)), 2_000, _FREE_ROWS))
        points = copy.queries.population.draw(n, rng)
        # One query of each class makes sure that none is missing.
        firsts, classes = copy.queries.one_of_each_class()
        points, labels = np.vstack([firsts, points]), np.r_[classes, copy.predict(space.decode(points))]
        return cls(copy, score, embed(space, space.encode(score.rows)), embed(space, points), labels)

    @steady()
    def wrong(self, model: BaseEstimator) -> np.ndarray:
        """The scoring rows on which a classifier of vectors contradicts the original."""
        return model.predict(self.vectors) != self.score.original_labels
