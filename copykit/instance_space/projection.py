"""The plane across which features and performance both vary as linearly as possible."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd


def _evened(features: pd.DataFrame) -> pd.DataFrame:
    """Most features crowd near zero. A fixed root spreads them, and cannot fling an odd table far away."""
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
