"""Findings on the original: what is wrong with it, what changed from the last, and why it gave one answer."""

from copykit.auditing.change import Change
from copykit.auditing.comparing import compare_models
from copykit.auditing.diagnosing import diagnose
from copykit.auditing.explaining import Explanation, explain
from copykit.auditing.overrides import Override
from copykit.auditing.result import Diagnosis
from copykit.auditing.whole_audit import Audit, audit

__all__ = [
    "Audit",
    "Change",
    "Diagnosis",
    "Explanation",
    "Override",
    "audit",
    "compare_models",
    "diagnose",
    "explain",
]
