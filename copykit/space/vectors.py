"""Rows as vectors for a classifier: standardised numbers and booleans, marks for missing ones, one-hot categories.

`layout` describes the vectors. `embed` makes them from points, quickly. `make_encoder` makes the same from rows, in
plain scikit-learn, so that a copy runs without copykit.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike
from sklearn.base import BaseEstimator
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.utils import check_array

from copykit.space.feature import UNITS, Feature
from copykit.space.space import FeatureSpace, Points

#: NumPy's missing date, as a number.
_NO_DATE = -(2.0**63)
#: The farthest value of a feature lies this far out in its tail's column.
_TAIL_LENGTH = 3


class Scaled(NamedTuple):
    """A column for each of `features`: `(x - centre) / scale`, kept from `least` to `most`, and 0 if missing."""

    features: np.ndarray
    centre: np.ndarray
    scale: np.ndarray
    least: np.ndarray
    most: np.ndarray

    def apply(self, points: Points) -> np.ndarray:
        scaled = (points[:, self.features] - self.centre) / self.scale
        return np.nan_to_num(np.clip(scaled, self.least, self.most, out=scaled), copy=False)


class Layout(NamedTuple):
    """The columns of the vectors, in their order.

    A far value would swamp every other, so a number stops at the end of its core, and how far it lies beyond
    goes in one of the `tails`. Planes and thresholds can still be written exactly.
    """

    numbers: Scaled
    #: The numbers that can be missing.
    missing: np.ndarray
    #: For each categorical feature, the code of the category that each of its columns marks.
    one_hot: dict[int, np.ndarray]
    tails: list[Scaled]


def layout(space: FeatureSpace, *, tails: bool = True) -> Layout:
    """How the features of `space` become the columns of a vector. Without `tails`, a number keeps one column."""
    categorical = np.array([feature.kind == "categorical" for feature in space])
    numbers = ~categorical & ~space.inert
    below, above = tails * (space.core_low - space.low), tails * (space.high - space.core_high)
    endless, zero = np.full(len(space), np.inf), np.zeros(len(space))
    least = np.where(below > 0, (space.core_low - space.mean) / space.scale, -np.inf)
    most = np.where(above > 0, (space.core_high - space.mean) / space.scale, np.inf)

    def scaled(chosen: np.ndarray, *settings: np.ndarray) -> Scaled:
        return Scaled(np.flatnonzero(chosen), *(each[chosen] for each in settings))

    ends = [
        scaled(below > 0, space.core_low, below / _TAIL_LENGTH, -endless, zero),
        scaled(above > 0, space.core_high, above / _TAIL_LENGTH, zero, endless),
    ]
    features = {int(j): space.features[j] for j in np.flatnonzero(categorical)}
    words = {j: np.argsort(each.categories) for j, each in features.items() if not each.columns}
    dummies = {j: np.arange(len(each.columns)) for j, each in features.items() if each.columns}
    return Layout(
        scaled(numbers, space.mean, space.scale, least, most),
        np.flatnonzero(numbers & (space.missing > 0)),
        words | dummies,
        [tail for tail in ends if len(tail.features)],
    )


def owners(space: FeatureSpace) -> np.ndarray:
    """For each column of the vectors, the position of its feature."""
    numbers, missing, one_hot, tails = layout(space)
    categories = [np.full(len(codes), j) for j, codes in one_hot.items()]
    return np.concatenate([numbers.features, missing, *categories, *(tail.features for tail in tails)])


def embed(space: FeatureSpace, points: Points, dtype: DTypeLike = np.float64) -> np.ndarray:
    """Points as vectors. A missing value stands at the mean, or has no category."""
    numbers, missing, one_hot, tails = layout(space)
    parts = [numbers.apply(points), np.isnan(points[:, missing])]
    parts += [points[:, [j]] == codes for j, codes in one_hot.items()]
    parts += [tail.apply(points) for tail in tails]
    return np.hstack(parts, dtype=dtype)


def make_encoder(space: FeatureSpace, *, tails: bool = True) -> ColumnTransformer:
    """A fitted transformer from rows to vectors. An unseen category counts as missing.

    One that will be fitted again, on real rows, must be without `tails`.
    """
    numbers, _, one_hot, ends = layout(space, tails=tails)
    place = {name: k for k, name in enumerate(space.columns)}
    words = [space.features[j] for j in one_hot if not space.features[j].columns]
    dummies = [place[name] for j in one_hot for name in space.features[j].columns]
    categories = [sorted(feature.categories) for feature in words]
    encode = OneHotEncoder(categories=categories, handle_unknown="ignore", sparse_output=False)
    blocks = {"numbers": numbers} | {f"tail{k}": tail for k, tail in enumerate(ends)}
    scaling = [
        (name, _scaling(space, block, name == "numbers"), [place[space.names[j]] for j in block.features])
        for name, block in blocks.items()
    ]
    encoding = [
        ("categories", encode, [place[each.name] for each in words]),
        ("dummies", _doubles(), dummies),
    ]
    # Two rows show the transformers each column's type, and which numbers can be missing.
    typical = np.where(space.numeric, space.low, 0)
    rows = space.decode(np.array([typical, np.where(space.missing > 0, np.nan, typical)]))
    for feature in words:
        rows[feature.name] = feature.categories[0]
    encoder = ColumnTransformer([scaling[0], *encoding, *scaling[1:]]).fit(model_input(space, rows))
    for name, block in blocks.items():
        if len(block.features):
            scaler = encoder.named_transformers_[name]["standardscaler"]
            scaler.mean_, scaler.scale_, scaler.var_ = block.centre, block.scale, block.scale**2
    return encoder


def _doubles() -> FunctionTransformer:
    """Rows of single precision are widened first, so that a value is scaled alike whatever its width."""
    return FunctionTransformer(check_array, kw_args={"dtype": "float64", "ensure_all_finite": "allow-nan"})


def _scaling(space: FeatureSpace, block: Scaled, mark_missing: bool) -> Pipeline:
    steps = [*_dates_to_numbers([space.features[j] for j in block.features]), _doubles(), StandardScaler()]
    if np.isfinite([block.least, block.most]).any():
        steps.append(FunctionTransformer(np.clip, kw_args={"min": block.least, "max": block.most}))
    fill = SimpleImputer(
        strategy="constant", fill_value=0, add_indicator=mark_missing, keep_empty_features=True
    )
    return make_pipeline(*steps, fill)


def on_rows(encoder: ColumnTransformer, classifier: BaseEstimator) -> Pipeline:
    """A fitted classifier of vectors, as one of rows."""
    return Pipeline([("encode", encoder), ("classify", classifier)])


def date_coder(kind: str, pattern: str | None) -> Pipeline:
    """One column of dates or times to a column of their codes, with NumPy's and pandas' own functions."""
    calls = [
        (pd.to_datetime, {"format": pattern, "utc": True}),
        (np.asarray, {"dtype": f"datetime64[{UNITS[kind]}]"}),
        (np.asarray, {"dtype": "float64"}),
        (np.expand_dims, {"axis": 1}),
    ]
    missing = SimpleImputer(
        missing_values=_NO_DATE, strategy="constant", fill_value=np.nan, keep_empty_features=True
    )
    return make_pipeline(*(FunctionTransformer(call, kw_args=options) for call, options in calls), missing)


def _dates_to_numbers(features: list[Feature]) -> list[ColumnTransformer]:
    """A step that codes the dates among `features`, if there are any."""
    if not any(feature.kind in UNITS for feature in features):
        return []
    steps = [
        (str(j), date_coder(each.kind, each.format or None), j)
        if each.kind in UNITS
        else (str(j), _doubles(), [j])
        for j, each in enumerate(features)
    ]
    return [ColumnTransformer(steps)]


def model_input(space: FeatureSpace, rows: pd.DataFrame) -> pd.DataFrame | np.ndarray:
    """A copy of a model that takes arrays takes arrays too."""
    texts = [each.name for each in space if not each.columns and str in map(type, each.categories[:1])]
    empty = [
        name for name in texts if rows[name].dtype.kind == "f"
    ]  # pandas holds a column of NaN alone as floats
    rows = rows.astype(dict.fromkeys(empty, object)) if empty else rows
    return rows if space.named else rows.to_numpy()
