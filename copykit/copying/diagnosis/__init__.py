"""What copies reveal of the original."""

from copykit.copying.diagnosis.diagnosing import diagnose
from copykit.copying.diagnosis.result import Diagnosis

__all__ = ["Diagnosis", "diagnose"]
