"""Datasets on which one classifier beats others."""

from copykit.evolve.dataset import evolve_dataset
from copykit.evolve.labels import evolve_labels
from copykit.evolve.reasons import Reason
from copykit.evolve.result import Evolved

__all__ = ["Evolved", "Reason", "evolve_dataset", "evolve_labels"]
