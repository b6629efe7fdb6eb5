"""What a valid row is."""

from copykit.space.feature import Feature
from copykit.space.space import FeatureSpace, Points, as_frame

__all__ = ["Feature", "FeatureSpace", "Points", "as_frame"]
