"""Findings on the original: rules that force its answer, how it treats groups, what it relies on, and its kind."""

from copykit.auditing.diagnosing import diagnose
from copykit.auditing.overrides import Override
from copykit.auditing.result import Diagnosis
from copykit.auditing.whole_audit import Audit, audit

__all__ = ["Audit", "Diagnosis", "Override", "audit", "diagnose"]
