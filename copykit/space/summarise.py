"""A column of data, reduced to the settings of a feature."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from copykit._core.dates import date_formats, parse_dates
from copykit._core.errors import InputError, unknown
from copykit._core.validation import ColumnName, several
from copykit.space.feature import MAX_CATEGORIES, UNITS, date_codes
from copykit.space.numbers import are_codes, summarise_numbers
from copykit.space.personal import inert_kind, is_key, names_people, public_counts, stand_in

_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "empty"}
_DATES = {"datetime64", "datetime", "date"}
#: A few dates, such as the ends of quarters, are as well taken as categories.
_FEW_DATES = 12


def summarise(column: pd.Series, *, categorical: bool = False) -> dict[str, Any]:
    """Kind, range or categories, and share of missing values. A `categorical` column keeps every value."""
    present = column.dropna()
    content = pd.api.types.infer_dtype(present) if len(present) else "empty"
    settings = {"missing": 1 - len(present) / len(column), "dtype": _dtype(column)}
    if content == "empty":
        return {"low": 0, "high": 0, "missing": 1}
    if content == "boolean":
        share = float(present.astype(bool).mean())
        return settings | {"kind": "boolean", "frequencies": [1 - share, share]}
    if content in _DATES:
        moments = pd.to_datetime(present)
        return settings | _period(moments) | {"dtype": str(moments.dtype)}
    if content in _NUMBERS and not categorical:
        numbers = present.to_numpy(dtype=float)
        if is_key(column) or (names_people(column) and not (numbers % 1).any()):
            return _held_fixed(column, present.value_counts())
        if not are_codes(numbers):
            return settings | summarise_numbers(numbers, _limits(column.dtype))
        categorical = True
    if content in ("string", "categorical", *_NUMBERS):
        # Declared categories keep their order, unused ones too: a model may rely on their codes.
        counts = present.value_counts(sort=False)
        counts = counts if content == "categorical" else counts.sort_index()
        if categorical:
            return settings | _counted(counts)
        if content == "string" and (pattern := date_format(counts)):
            return settings | _period(parse_dates(present, pattern)) | {"format": pattern}
        if (content == "string" and inert_kind(counts)) or (kept := public_counts(column, counts)).empty:
            return _held_fixed(column, counts)
        withheld = int(counts.gt(0).sum() - kept.gt(0).sum())
        if content == "categorical" and len(kept) < len(counts) <= MAX_CATEGORIES:
            kept = _in_their_places(kept, counts.index)
        return settings | _counted(kept) | {"withheld": withheld}
    what = "a mix of types" if content.startswith("mixed") else f"{content} values"
    raise InputError(
        f"Column {column.name!r} holds {what}. Features must be numbers, booleans, dates or text: "
        "convert the column or drop it."
    )


def declared_categorical(table: pd.DataFrame, categorical: Iterable[ColumnName]) -> list[ColumnName]:
    """The columns that the user lists as `categorical`, once they are known to be in `table`."""
    names = several(categorical)
    for name in set(names) - set(table.columns):
        raise unknown("column", name, table.columns)
    return names


def date_format(counts: pd.Series) -> str | None:
    """The one format in which all the counted texts are dates, if there are more than a few."""
    formats = date_formats(counts.index.tolist()) if len(counts) > _FEW_DATES else []
    return formats[0] if len(formats) == 1 else None


def column_kinds(table: pd.DataFrame, *, categorical: Iterable[ColumnName] = ()) -> pd.DataFrame:
    """What each column is taken to be.

    Parameters
    ----------
    table : DataFrame
        The table.
    categorical : list of column names, optional
        Columns whose values are all kept as categories, such as numeric codes.

    Returns
    -------
    DataFrame
        For each column, its kind and the numbers of its distinct and its missing values.

    Examples
    --------
    >>> column_kinds(pd.DataFrame({"id": range(20), "job": ["clerk", None] * 10})).to_dict("list")
    {'kind': ['identifier', 'categorical'], 'distinct': [20, 1], 'missing': [0, 10]}
    """
    declared = declared_categorical(table, categorical)

    def row(column: pd.Series) -> tuple[str, int, int]:
        try:
            found = summarise(column, categorical=column.name in declared)
            kind = found.get("kind", "categorical" if "categories" in found else "empty")
            return kind, column.nunique(), column.isna().sum()
        except InputError:
            return "unusable", column.astype(str).nunique(), column.isna().sum()

    rows = [row(column) for _, column in table.items()]
    return pd.DataFrame(rows, pd.Index(table.columns, name="column"), ["kind", "distinct", "missing"])


def _dtype(column: pd.Series) -> str:
    return "ordered" if getattr(column.dtype, "ordered", False) else str(column.dtype)


def _limits(dtype: np.dtype) -> tuple[float, float]:
    """The least and the greatest number that a column can hold."""
    dtype = getattr(dtype, "numpy_dtype", dtype)
    limits = np.iinfo(dtype) if dtype.kind in "iu" else np.finfo(dtype if dtype.kind == "f" else float)
    return float(limits.min), float(limits.max)


def _in_their_places(kept: pd.Series, declared: pd.Index) -> pd.Series:
    """`kept`, with an unused stand-in for each other declared category, so that the codes stay as they are."""
    least = None if isinstance(declared[0], str) else min(min(declared), 0)
    names = [
        name if name in kept.index else f"(withheld {code})" if least is None else least - 1 - code
        for code, name in enumerate(declared)
    ]
    return pd.Series([kept.get(name, 0) for name in names], names)


def _held_fixed(column: pd.Series, counts: pd.Series) -> dict[str, Any]:
    kind, value = stand_in(counts)
    return {"kind": kind, "categories": [value], "dtype": _dtype(column)}


def _period(moments: pd.Series) -> dict[str, Any]:
    kind = "date" if (date_codes(moments, "time") % 86_400 == 0).all() else "time"
    ends = ["1677-09-22", "2262-04-11"] if moments.dt.unit == "ns" else ["0001-01-01", "9999-12-31"]
    first, last = np.array(ends, dtype=f"datetime64[{UNITS[kind]}]").astype(float)
    return summarise_numbers(date_codes(moments, kind), (first, last)) | {"kind": kind}


def _counted(counts: pd.Series) -> dict[str, Any]:
    if len(counts) > MAX_CATEGORIES:
        raise InputError(
            f"Column {counts.index.name!r} has {len(counts):,} categories, and the limit is "
            f"{MAX_CATEGORIES:,}. Group the rare ones, or drop the column."
        )
    return {"categories": counts.index.tolist(), "frequencies": counts.tolist()}
