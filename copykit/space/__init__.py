"""What a valid row is."""

from copykit.space.feature import INERT, UNITS, Feature
from copykit.space.labels import true_labels
from copykit.space.space import FeatureSpace, Points, as_frame
from copykit.space.summarise import column_kinds, is_key
from copykit.space.vectors import embed, make_encoder, model_input, on_rows, owners, vector_parts

__all__ = [
    "INERT",
    "UNITS",
    "Feature",
    "FeatureSpace",
    "Points",
    "as_frame",
    "column_kinds",
    "embed",
    "is_key",
    "make_encoder",
    "model_input",
    "on_rows",
    "owners",
    "true_labels",
    "vector_parts",
]
