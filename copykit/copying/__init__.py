"""Copies of a black box, and how faithful they are."""

from copykit.copying.auditing import Audit, audit
from copykit.copying.copy import Copy, copy_classifier
from copykit.copying.curve import Curve
from copykit.copying.diagnosis import Diagnosis, diagnose
from copykit.copying.diagnosis.real_rows import hold_out
from copykit.copying.families import FAMILIES
from copykit.copying.originals import ORIGINALS, train_original
from copykit.copying.score import Score
from copykit.copying.slices import BoundarySlice
from copykit.copying.until import copy_until

__all__ = [
    "FAMILIES",
    "ORIGINALS",
    "Audit",
    "BoundarySlice",
    "Copy",
    "Curve",
    "Diagnosis",
    "Score",
    "audit",
    "copy_classifier",
    "copy_until",
    "diagnose",
    "hold_out",
    "train_original",
]
