"""The axes of a grid, as users write them."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from copykit._core.errors import InputError, listed
from copykit._core.validation import several
from copykit.classifiers import name_of
from copykit.datasets import load_dataset
from copykit.space import as_frame, true_labels

MAX_TRIALS = 1_000_000


def named(what: str, given: Any) -> dict[str, Any]:
    """A mapping as it is, or names and objects under names of their own."""
    values = list(given.values()) if isinstance(given, Mapping) else several(given)
    names = (
        list(map(str, given))
        if isinstance(given, Mapping)
        else [getattr(v, "__name__", None) or name_of(v) for v in values]
    )
    if not values or len(set(names)) < len(names):
        raise InputError(
            f"{what} must be one or more with different names, not {listed(names)}. A dict can name them."
        )
    return dict(zip(names, values, strict=True))


def named_tables(what: str, given: Any) -> dict[str, tuple[pd.DataFrame, pd.Series]]:
    """Bundled tables by name, or a mapping from names to (X, y)."""
    if not isinstance(given, Mapping) and not all(isinstance(each, str) for each in several(given)):
        raise InputError(f'{what} must be names of bundled tables, or a dict such as {{"loans": (X, y)}}.')
    tables = {}
    for name, table in named(what, given).items():
        table = load_dataset(table) if isinstance(table, str) else table
        if not isinstance(table, tuple | list) or len(table) != 2:
            raise InputError(f"The table {name!r} must be a pair (X, y), or a bundled table's name.")
        try:
            tables[name] = as_frame(table[0]), pd.Series(true_labels(*table), name="label")
        except InputError as error:
            raise InputError(f"The table {name!r}: {error}") from None
    return tables
