"""A guess at where real rows lie.

Columns drawn independently fall between the classes, whereas real rows gather inside them. So each
draw leans toward one class, and the columns are then put back on their own distributions.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import ndtri, softmax
from scipy.stats import rankdata

from copykit.samplers.surrogates.committee import Committee
from copykit.samplers.surrogates.reference import Reference
from copykit.space import FeatureSpace, Points, embed

_MOST_STUDIED = 30_000
#: A class that is small among synthetic rows may be common in life, so its share is taken to this power.
_EVENING = 0.3
#: The share of draws that lie near reference rows.
_NEAR_REFERENCE = 0.65
#: A draw leans up to so many times its class's mean. Its spread varies too, by this deviation of its logarithm.
_MOST_LEANING, _LOG_SPREAD = 3.5, 0.2


@dataclass(frozen=True, eq=False)
class Population:
    """Draws rows that may resemble real ones. With a `reference`, most of them lie near its rows."""

    space: FeatureSpace
    reference: Reference | None = None
    #: For each class, the mean of its rows in normal scores, and its share.
    leanings: np.ndarray | None = None
    shares: np.ndarray | None = None

    def steered(self, committee: Committee, n: int, rng: np.random.Generator) -> Self:
        """The population that leans toward the classes as `committee` sees them on `n` draws."""
        points = self.space.draw(n, rng)
        classes = softmax(committee.scores(embed(self.space, points, np.float32)), axis=1)
        scores = ndtri((rankdata(np.nan_to_num(points, nan=-np.inf), axis=0) - 0.5) / n)
        means = np.einsum("ik,ij->kj", classes, scores) / (classes.sum(axis=0)[:, None] + 2)
        shares = (classes.mean(axis=0, dtype=float) + 1e-3) ** _EVENING
        shares /= shares.sum()
        return replace(self, leanings=means - shares @ means, shares=shares)

    def draw(self, n: int, rng: np.random.Generator) -> Points:
        """About `n` points, none of them a private row."""
        near = int(_NEAR_REFERENCE * n) if self.reference else 0
        points = self._leaning(n - near, rng)
        if self.reference:
            points = rng.permutation(np.vstack([points, self.reference.draw(near, rng)]))
        return self.allowed(points)

    def allowed(self, points: Points) -> Points:
        return points[~self.reference.reveals(points)] if self.reference else points

    def _leaning(self, n: int, rng: np.random.Generator) -> Points:
        points = self.space.draw(n, rng)
        if self.leanings is None:
            return points
        # Rows differ in how far out they lie, since real rows are often extreme in several columns at once.
        scores = rng.standard_normal(points.shape) * rng.lognormal(0, _LOG_SPREAD, (n, 1))
        scores += (
            rng.uniform(0, _MOST_LEANING, (n, 1))
            * self.leanings[rng.choice(len(self.leanings), n, p=self.shares)]
        )
        for j in np.flatnonzero(self.space.numeric):
            present = np.flatnonzero(~np.isnan(points[:, j]))
            points[present[np.argsort(scores[present, j])], j] = np.sort(points[present, j])
        return points


class Teacher(NamedTuple):
    """A committee that can label any number of rows for free, and a population to draw those from."""

    committee: Committee
    population: Population
    #: The queries that the committee was fitted on.
    n_queries: int

    def predict(self, rows: pd.DataFrame) -> np.ndarray:
        space = self.population.space
        return self.committee.classes[
            self.committee.scores(embed(space, space.encode(rows), np.float32)).argmax(axis=1)
        ]

    def error(self, rows: pd.DataFrame, answers: np.ndarray) -> float:
        return float(np.mean(self.predict(rows) != answers))


def studied(labels: np.ndarray) -> np.ndarray:
    """The queries that surrogates are fitted on: all, or past a limit an even spread with every class in it."""
    spread = np.linspace(0, len(labels) - 1, min(len(labels), _MOST_STUDIED)).round().astype(int)
    return np.union1d(spread, np.unique(labels, return_index=True)[1])
