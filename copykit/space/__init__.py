"""What a valid row is."""

from copykit.space.feature import INERT, UNITS, Feature
from copykit.space.labels import true_labels
from copykit.space.space import FeatureSpace, Points, as_frame
from copykit.space.summarise import column_kinds, declared_categorical
from copykit.space.vectors import Scaled, embed, layout, make_encoder, model_input, on_rows, owners

__all__ = [
    "INERT",
    "UNITS",
    "Feature",
    "FeatureSpace",
    "Points",
    "Scaled",
    "as_frame",
    "column_kinds",
    "declared_categorical",
    "embed",
    "layout",
    "make_encoder",
    "model_input",
    "on_rows",
    "owners",
    "true_labels",
]
