"""A space's rows as numbers, in plain scikit-learn, so that a copy runs without copykit."""

from typing import Any

import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from copykit.space import FeatureSpace


def make_encoder(space: FeatureSpace) -> ColumnTransformer:
    """Standardised numbers and booleans with marks for their gaps, then one-hot categories.

    A missing or unseen category is a row of zeros.
    """
    numbers = [j for j, feature in enumerate(space) if feature.kind != "categorical"]
    words = [j for j, feature in enumerate(space) if feature.kind == "categorical"]
    scale = make_pipeline(SimpleImputer(add_indicator=True, keep_empty_features=True), StandardScaler())
    categories = [sorted(space.features[j].categories) for j in words]
    one_hot = OneHotEncoder(categories=categories, handle_unknown="ignore", sparse_output=False)
    return ColumnTransformer([("numbers", scale, numbers), ("categories", one_hot, words)])


def encodes_itself(estimator: Any) -> bool:
    """Whether a user's estimator picks its own columns, and so needs the rows as they are."""
    while isinstance(estimator, Pipeline):
        estimator = estimator[0]
    return isinstance(estimator, ColumnTransformer)


def model_input(space: FeatureSpace, rows: pd.DataFrame) -> Any:
    """A copy of a model that takes arrays takes arrays too."""
    return rows if space.named else rows.to_numpy()
