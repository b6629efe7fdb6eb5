"""Asking a classifier, and counting what was asked."""

from copykit.blackbox.box import BlackBox
from copykit.blackbox.keys import Ledger, code_labels, row_keys
from copykit.blackbox.loading import load_model

__all__ = ["BlackBox", "Ledger", "code_labels", "load_model", "row_keys"]
