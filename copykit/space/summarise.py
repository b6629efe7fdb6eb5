"""A column of data, reduced to the settings of a feature."""

from typing import Any

import numpy as np
import pandas as pd

from copykit.errors import InputError
from copykit.space.feature import MAX_CATEGORIES

_QUANTILES = 65
_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "empty"}


def summarise(column: pd.Series, *, categorical: bool = False) -> dict[str, Any]:
    """Kind, range or categories, and share of gaps."""
    present = column.dropna()
    content = pd.api.types.infer_dtype(present) if len(present) else "empty"
    settings = {"missing": 1 - len(present) / len(column), "dtype": str(column.dtype)}
    if content == "empty":
        return {"low": 0, "high": 0, "missing": 1}
    if content == "boolean":
        share = float(present.astype(bool).mean())
        return settings | {"kind": "boolean", "frequencies": [1 - share, share]}
    if content == "categorical":
        # Declared categories keep their order, unused ones too: a model may rely on their codes.
        counts = present.value_counts(sort=False)
        return settings | _counted(counts) | {"dtype": "ordered" if column.cat.ordered else "category"}
    if content == "string" or (categorical and content in _NUMBERS):
        return settings | _counted(present.value_counts().sort_index())
    if content in _NUMBERS:
        return settings | _spread(present.to_numpy(dtype=float))
    what = "a mix of types" if content.startswith("mixed") else f"{content} values"
    raise InputError(
        f"Column {column.name!r} holds {what}. Features must be numbers, booleans or text: "
        "convert the column or drop it."
    )


def _counted(counts: pd.Series) -> dict[str, Any]:
    if len(counts) > MAX_CATEGORIES:
        raise InputError(
            f"Column {counts.index.name!r} has {len(counts):,} categories, and the limit is "
            f"{MAX_CATEGORIES:,}. If it is an identifier or free text, drop it."
        )
    return {"categories": counts.index.tolist(), "frequencies": counts.tolist()}


def _spread(values: np.ndarray) -> dict[str, Any]:
    values = np.sort(values[np.isfinite(values)])
    if not len(values):
        return {"low": 0, "high": 0}
    kind = "integer" if np.array_equal(values, np.round(values)) else "real"
    values = _without_outliers(values)
    low, high = values[0], values[-1]
    quantiles = values[np.linspace(0, len(values) - 1, _QUANTILES).round().astype(int)]
    mean, std = np.clip(values.mean(), low, high), values.std() if low < high else 0.0
    return {"kind": kind, "low": low, "high": high, "mean": mean, "std": std, "quantiles": quantiles}


def _without_outliers(ordered: np.ndarray) -> np.ndarray:
    """Drop values more than three widths away from the central 90%.

    The wider of two readings counts: that of the rows, and that of the distinct values.
    The second keeps the tail of a column that is nearly all zeros.
    """
    ends = []
    for values in (ordered, np.unique(ordered)):
        cut = min(int(np.ceil(0.05 * (len(values) - 1))), (len(values) - 1) // 4)
        ends += [values[cut], values[-1 - cut]]
    low, high = min(ends), max(ends)
    reach = 3 * (high - low)
    inside = (ordered >= low - reach) & (ordered <= high + reach)
    return ordered[inside]
