"""A column of data, reduced to the settings of a feature."""

import re
from typing import Any

import numpy as np
import pandas as pd

from copykit.dates import date_formats, parse_dates
from copykit.errors import InputError
from copykit.space.feature import MAX_CATEGORIES, date_codes

_QUANTILES = 65
_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "empty"}
_DATES = {"datetime64", "datetime", "date"}
_ADDRESS_OR_UUID = re.compile(r"\S+@\S+\.\w+|[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")
_KEY = re.compile(r"(?i:(^|[\W_])(id|uuid|guid)$|^id[\W_]|^unnamed: 0$)|[a-z](Id|ID)$")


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
    if content in _DATES:
        moments = pd.to_datetime(present)
        return settings | _period(moments) | {"dtype": str(moments.dtype)}
    if content == "string" and not categorical:
        counts = present.value_counts()
        # A few dates, such as the ends of quarters, are as well taken as categories.
        if len(counts) > 12 and (formats := date_formats(counts.index.to_series())):
            if len(formats) == 1:
                return settings | _period(parse_dates(present, formats[0])) | {"format": formats[0]}
            return settings | _counted(
                counts.sort_index()
            )  # day or month first? Known dates are valid either way
        if inert := _inert(column.name, counts):
            return inert | {"dtype": str(column.dtype)}
    if not categorical and is_key(column):
        invented = 10 ** (len(str(abs(int(column.min())))) - 1)
        return {"kind": "identifier", "categories": [invented], "dtype": str(column.dtype)}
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
        f"Column {column.name!r} holds {what}. Features must be numbers, booleans, dates or text: "
        "convert the column or drop it."
    )


def is_key(column: pd.Series) -> bool:
    """Whether a column of whole numbers only names the rows."""
    return bool(
        column.dtype.kind in "iu" and _KEY.search(str(column.name)) and len(column) >= 10 and column.is_unique
    )


def column_kinds(table: pd.DataFrame) -> pd.DataFrame:
    """What each column is taken to be.

    >>> column_kinds(pd.DataFrame({"id": range(20), "job": ["clerk", None] * 10})).to_dict("list")
    {'kind': ['identifier', 'categorical'], 'distinct': [20, 1], 'gaps': [0, 10]}
    """

    def row(column: pd.Series) -> tuple[str, int, int]:
        try:
            found = summarise(column, categorical=column.name in table.attrs.get("categorical", []))
            kind, distinct = (
                found.get("kind", "categorical" if "categories" in found else "empty"),
                column.nunique(),
            )
        except InputError:
            kind, distinct = "unusable", column.astype(str).nunique()
        return kind, distinct, column.isna().sum()

    rows = [row(column) for _, column in table.items()]
    return pd.DataFrame(rows, pd.Index(table.columns, name="column"), ["kind", "distinct", "gaps"])


def _inert(name: Any, counts: pd.Series) -> dict[str, Any] | None:
    """The settings of an identifier or of free text. Its one value keeps the shape of the real ones, and no more."""
    distinct, share, some = len(counts), len(counts) / counts.sum(), counts.index[:200]
    wordy = np.mean([len(value.split()) for value in some]) >= 4
    if wordy and (distinct > MAX_CATEGORIES or (distinct >= 10 and share > 0.3)):
        return {"kind": "text", "categories": ["text"]}
    keyed = _KEY.search(str(name)) and (distinct > MAX_CATEGORIES or (distinct >= 10 and share > 0.5))
    personal = all(map(_ADDRESS_OR_UUID.fullmatch, some[:20]))
    if keyed or personal or (distinct >= 20 and share > (0.8 if distinct <= MAX_CATEGORIES else 0.5)):
        return {"kind": "identifier", "categories": [re.sub(r"\d", "0", re.sub(r"[^\W\d_]", "x", some[0]))]}
    return None


def _period(moments: pd.Series) -> dict[str, Any]:
    kind = "date" if (date_codes(moments, "time") % 86_400 == 0).all() else "time"
    return _spread(date_codes(moments, kind)) | {"kind": kind}


def _counted(counts: pd.Series) -> dict[str, Any]:
    if len(counts) > MAX_CATEGORIES:
        raise InputError(
            f"Column {counts.index.name!r} has {len(counts):,} categories, and the limit is "
            f"{MAX_CATEGORIES:,}. Group the rare ones, or drop the column."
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
    for values in (ordered, ordered[np.r_[True, ordered[1:] != ordered[:-1]]]):
        cut = min(int(np.ceil(0.05 * (len(values) - 1))), (len(values) - 1) // 4)
        ends += [values[cut], values[-1 - cut]]
    low, high = min(ends), max(ends)
    reach = 3 * (high - low)
    inside = (ordered >= low - reach) & (ordered <= high + reach)
    return ordered[inside]
