"""Rows as the typed tensors that ONNX and the Open Inference Protocol take."""

from typing import Any

import numpy as np
import pandas as pd

from copykit._core.dates import iso_text
from copykit._core.errors import InputError


def without_zero_decimals(column: pd.Series) -> pd.Series:
    """A missing value makes pandas hold the code 10 as 10.0, which a model that takes text would not know."""
    numbers = (
        column.astype(float)
        if column.dtype == "category" and column.cat.categories.dtype.kind in "iuf"
        else column
    )
    if numbers.dtype.kind != "f":
        return column
    present = numbers.dropna()
    return numbers.astype("Int64") if ((present % 1 == 0) & (present.abs() < 2.0**53)).all() else column


def padded(rows: pd.DataFrame, n_rows: int) -> pd.DataFrame:
    """`rows`, with the last repeated until they fill a batch of a fixed size."""
    return rows if len(rows) >= n_rows else rows.take(np.minimum(np.arange(n_rows), len(rows) - 1))


def as_tensor(rows: pd.DataFrame, dtype: Any) -> np.ndarray:
    """`rows` in the type that a model declares, unless that would change a value. Missing values in text are None."""
    if dtype is object:
        texts = [
            iso_text(each) if each.dtype.kind == "M" else without_zero_decimals(each).astype("str")
            for _, each in rows.items()
        ]
        return np.column_stack([each.to_numpy(object, na_value=None) for each in texts])
    tensor = np.empty(rows.shape, dtype)
    for j, (name, column) in enumerate(rows.items()):
        try:
            numbers = column.to_numpy(float, na_value=np.nan) if column.dtype.kind != "M" else None
        except (ValueError, TypeError):
            numbers = None
        with np.errstate(invalid="ignore"):
            fits = numbers is not None and (
                tensor.dtype.kind == "f" or (numbers.astype(dtype) == numbers).all()
            )
        if not fits:
            what = "text or dates" if numbers is None else "fractions, missing values or numbers out of range"
            raise InputError(f"The model takes {name!r} as {tensor.dtype}, but that column holds {what}.")
        tensor[:, j] = numbers
    return tensor
