"""Asking a classifier, and counting what was asked."""

from copykit.blackbox.box import LOST, BlackBox, Model, explaining_invented_rows
from copykit.blackbox.endpoint import Endpoint, is_address
from copykit.blackbox.ledger import Ledger, Replayed, digest, row_keys
from copykit.blackbox.loading import load_model

__all__ = [
    "LOST",
    "BlackBox",
    "Endpoint",
    "Ledger",
    "Model",
    "Replayed",
    "digest",
    "explaining_invented_rows",
    "is_address",
    "load_model",
    "row_keys",
]
