"""Tables as points on a map: what they are like, and which classifier does well where."""

from copykit.instance_space.features import FEATURES, meta_features
from copykit.instance_space.instances import Instance, describe, reference_instances
from copykit.instance_space.mapping import InstanceSpace, Recommendation

__all__ = [
    "FEATURES",
    "Instance",
    "InstanceSpace",
    "Recommendation",
    "describe",
    "meta_features",
    "reference_instances",
]
