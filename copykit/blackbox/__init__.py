"""Asking a classifier, and counting what was asked."""

from copykit.blackbox.box import BlackBox
from copykit.blackbox.endpoint import Endpoint, is_address
from copykit.blackbox.keys import Ledger, code_labels, digest, row_keys
from copykit.blackbox.loading import load_model

__all__ = ["BlackBox", "Endpoint", "Ledger", "code_labels", "digest", "is_address", "load_model", "row_keys"]
