"""Datasets on which one classifier beats others."""

from copykit.evolve.dataset import evolve_dataset
from copykit.evolve.labels import evolve_labels
from copykit.evolve.pairs import PairTable, evolve_pairs
from copykit.evolve.result import Evolved

__all__ = ["Evolved", "PairTable", "evolve_dataset", "evolve_labels", "evolve_pairs"]
