"""Copies of a black box, and how faithful they are."""

from copykit.copying.copy import Copy, copy_classifier
from copykit.copying.curve import Curve
from copykit.copying.evaluation import hold_out
from copykit.copying.originals import train_original
from copykit.copying.score import Score
from copykit.copying.slices import BoundarySlice
from copykit.copying.until import copy_until

__all__ = [
    "BoundarySlice",
    "Copy",
    "Curve",
    "Score",
    "copy_classifier",
    "copy_until",
    "hold_out",
    "train_original",
]
