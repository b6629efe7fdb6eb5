"""What copies reveal of the original."""

from copykit.copying.diagnosis.diagnosing import diagnose, inputs_of
from copykit.copying.diagnosis.result import Diagnosis

__all__ = ["Diagnosis", "diagnose", "inputs_of"]
