"""Findings on the original: its kind, the features that it relies on, and how it treats groups."""

from copykit.auditing.diagnosing import diagnose
from copykit.auditing.result import Diagnosis
from copykit.auditing.whole_audit import Audit, audit

__all__ = ["Audit", "Diagnosis", "audit", "diagnose"]
