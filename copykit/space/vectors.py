"""Rows as vectors for a classifier: standardised numbers and booleans, marks for their gaps, one-hot categories.

`embed` works on points, quickly. `make_encoder` gives the same vectors from rows, in plain scikit-learn,
so that a copy runs without copykit.
"""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from copykit.space.feature import UNITS, Feature
from copykit.space.space import FeatureSpace, Points

#: NumPy's missing date, as a number.
_NO_DATE = -(2.0**63)


def vector_parts(space: FeatureSpace) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The features that are scaled, those of them that have gaps, and those that are one-hot."""
    words = np.array([feature.kind == "categorical" for feature in space])
    numbers = ~words & ~space.inert
    return np.flatnonzero(numbers), np.flatnonzero(numbers & (space.missing > 0)), np.flatnonzero(words)


def owners(space: FeatureSpace) -> np.ndarray:
    """For each column of the vectors, the position of its feature."""
    numbers, gaps, words = vector_parts(space)
    return np.r_[numbers, gaps, np.repeat(words, space.high[words].astype(int) + 1)]


def embed(space: FeatureSpace, points: Points, dtype: Any = np.float64) -> np.ndarray:
    """Points as vectors. A gap stands at the mean, or has no category."""
    numbers, gaps, words = vector_parts(space)
    scaled = (points[:, numbers] - space.mean[numbers]) / space.scale[numbers]
    parts = [np.nan_to_num(scaled, copy=False), np.isnan(points[:, gaps])]
    parts += [points[:, [j]] == np.argsort(space.features[j].categories) for j in words]
    return np.hstack(parts, dtype=dtype)


def make_encoder(space: FeatureSpace) -> ColumnTransformer:
    """A fitted transformer from rows to vectors. An unseen category counts as a gap."""
    numbers, _, words = vector_parts(space)
    fill = SimpleImputer(strategy="constant", fill_value=0, add_indicator=True, keep_empty_features=True)
    categories = [sorted(space.features[j].categories) for j in words]
    one_hot = OneHotEncoder(categories=categories, handle_unknown="ignore", sparse_output=False)
    scale = make_pipeline(*_dates_to_numbers([space.features[j] for j in numbers]), StandardScaler(), fill)
    steps = [("numbers", scale, numbers), ("categories", one_hot, words)]
    # These four rows have the space's means and deviations, and a gap wherever the space has gaps.
    signs = np.array([[-1], [1], [-1], [1]])
    cells = space.mean + signs * space.scale
    cells[2:, space.missing > 0] = np.nan
    rows = pd.DataFrame(cells, columns=space.names)
    for j, each in zip(words, categories, strict=True):
        rows.isetitem(j, pd.Series(each[:1] * 4))
    for j, feature in enumerate(space):
        if feature.kind in UNITS:
            rows.isetitem(j, feature.decode(np.where(np.isnan(cells[:, j]), np.nan, feature.low)))
    encoder = ColumnTransformer(steps).fit(model_input(space, rows))
    if len(numbers):  # a date cannot be written at a fraction of a day
        scaler = encoder.named_transformers_["numbers"]["standardscaler"]
        scaler.mean_, scaler.scale_, scaler.var_ = (
            space.mean[numbers],
            space.scale[numbers],
            space.scale[numbers] ** 2,
        )
    return encoder


def on_rows(encoder: ColumnTransformer, classifier: Any) -> Pipeline:
    """A fitted classifier of vectors, as one of rows."""
    return Pipeline([("encode", encoder), ("classify", classifier)])


def _dates_to_numbers(features: list[Feature]) -> list[ColumnTransformer]:
    """A step that codes the dates among `features`, if there are any, with NumPy's and pandas' own functions."""

    def coder(feature: Feature) -> Any:
        calls = [
            (pd.to_datetime, {"format": feature.format or None, "utc": True}),
            (np.asarray, {"dtype": f"datetime64[{UNITS[feature.kind]}]"}),
            (np.asarray, {"dtype": "float64"}),
            (np.expand_dims, {"axis": 1}),
        ]
        gaps = SimpleImputer(
            missing_values=_NO_DATE, strategy="constant", fill_value=np.nan, keep_empty_features=True
        )
        return make_pipeline(*(FunctionTransformer(call, kw_args=options) for call, options in calls), gaps)

    if not any(feature.kind in UNITS for feature in features):
        return []
    steps = [
        (str(j), coder(feature), j) if feature.kind in UNITS else (str(j), FunctionTransformer(), [j])
        for j, feature in enumerate(features)
    ]
    return [ColumnTransformer(steps)]


def model_input(space: FeatureSpace, rows: pd.DataFrame) -> Any:
    """A copy of a model that takes arrays takes arrays too."""
    return rows if space.named else rows.to_numpy()
