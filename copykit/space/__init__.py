"""What a valid row is."""

from copykit.space.feature import Feature
from copykit.space.space import FeatureSpace, Points, as_frame
from copykit.space.vectors import embed, make_encoder, model_input, owners

__all__ = ["Feature", "FeatureSpace", "Points", "as_frame", "embed", "make_encoder", "model_input", "owners"]
