"""Asking a classifier, and counting what was asked."""

from copykit.blackbox.box import BlackBox, row_keys
from copykit.blackbox.loading import load_model

__all__ = ["BlackBox", "load_model", "row_keys"]
