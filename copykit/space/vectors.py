"""Rows as vectors for a classifier: standardised numbers and booleans, marks for their gaps, one-hot categories.

`embed` works on points, quickly. `make_encoder` gives the same vectors from rows, in plain scikit-learn,
so that a copy runs without copykit.
"""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from copykit.space.space import FeatureSpace, Points


def _columns(space: FeatureSpace) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The features that are scaled, those of them that have gaps, and those that are one-hot."""
    words = np.array([feature.kind == "categorical" for feature in space])
    return np.flatnonzero(~words), np.flatnonzero(~words & (space.missing > 0)), np.flatnonzero(words)


def owners(space: FeatureSpace) -> np.ndarray:
    """For each column of the vectors, the position of its feature."""
    numbers, gaps, words = _columns(space)
    return np.r_[numbers, gaps, np.repeat(words, space.high[words].astype(int) + 1)]


def embed(space: FeatureSpace, points: Points, dtype: Any = np.float64) -> np.ndarray:
    """Points as vectors. A gap stands at the mean, or has no category."""
    numbers, gaps, words = _columns(space)
    scaled = (points[:, numbers] - space.mean[numbers]) / space.scale[numbers]
    parts = [np.nan_to_num(scaled, copy=False), np.isnan(points[:, gaps])]
    parts += [points[:, [j]] == np.argsort(space.features[j].categories) for j in words]
    return np.hstack(parts, dtype=dtype)


def make_encoder(space: FeatureSpace) -> ColumnTransformer:
    """A fitted transformer from rows to vectors. An unseen category counts as a gap."""
    numbers, _, words = _columns(space)
    fill = SimpleImputer(strategy="constant", fill_value=0, add_indicator=True, keep_empty_features=True)
    categories = [sorted(space.features[j].categories) for j in words]
    one_hot = OneHotEncoder(categories=categories, handle_unknown="ignore", sparse_output=False)
    steps = [("numbers", make_pipeline(StandardScaler(), fill), numbers), ("categories", one_hot, words)]
    # These four rows have the space's means and deviations, and a gap wherever the space has gaps.
    signs = np.array([[-1], [1], [-1], [1]])
    cells = space.mean + signs * space.scale
    cells[2:, space.missing > 0] = np.nan
    rows = pd.DataFrame(cells, columns=space.names)
    for j, each in zip(words, categories, strict=True):
        rows.isetitem(j, pd.Series(each[:1] * 4))
    return ColumnTransformer(steps).fit(model_input(space, rows))


def model_input(space: FeatureSpace, rows: pd.DataFrame) -> Any:
    """A copy of a model that takes arrays takes arrays too."""
    return rows if space.named else rows.to_numpy()
