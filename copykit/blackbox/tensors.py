"""Rows as the typed tensors that ONNX and the Open Inference Protocol take, and an ONNX file as a model."""

from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike

from copykit._core.dates import iso_text
from copykit._core.errors import InputError, needing
from copykit._core.validation import Rows, choose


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


def as_tensor(rows: pd.DataFrame, dtype: DTypeLike) -> np.ndarray:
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
        except ValueError, TypeError:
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


_TYPES = {"float": np.float32, "string": object}


class OnnxModel:
    """It has one matrix input, or one input for each column. By default, its first output is the answer."""

    def __init__(self, source: Path | bytes) -> None:
        with needing("onnx"):
            import onnxruntime

        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4  # its errors are raised as well
        self._session = onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])
        self._inputs = self._session.get_inputs()
        wide = [each for each in self._inputs if len(each.shape) > 1 and each.shape[1] != 1]
        if (wide and len(self._inputs) > 1) or any(len(each.shape) > 2 for each in self._inputs):
            shapes = ", ".join(f"{each.name} {each.shape}" for each in self._inputs)
            raise InputError(f"it must take one matrix, or one input for each column, but takes {shapes}.")
        if len(self._inputs) > 1:
            self.feature_names_in_ = [each.name for each in self._inputs]
        elif isinstance(width := [*self._inputs[0].shape, 1, 1][1], int):
            self.n_features_in_ = width

    def predict(self, X: Rows, output: str | None = None) -> object:
        outputs = {each.name: each.name for each in self._session.get_outputs()}
        chosen = next(iter(outputs)) if output is None else choose("output", output, outputs)
        # An export that was traced on a batch takes batches of just that size.
        size = fixed if isinstance(fixed := [*self._inputs[0].shape, None][0], int) and fixed > 0 else len(X)
        rows, feed = padded(pd.DataFrame(X), -(-len(X) // size) * size), {}
        for each in self._inputs:
            kind = each.type.removeprefix("tensor(").removesuffix(")")
            tensor = as_tensor(rows[[each.name]] if len(self._inputs) > 1 else rows, _TYPES.get(kind, kind))
            tensor = np.where(pd.isna(tensor), "", tensor) if kind == "string" else tensor
            feed[each.name] = tensor.ravel() if len(each.shape) == 1 else tensor
        parts = [
            self._session.run([chosen], {name: tensor[at : at + size] for name, tensor in feed.items()})[0]
            for at in range(0, len(rows), size)
        ]
        if isinstance(parts[0], np.ndarray):
            return np.concatenate(parts)[: len(X)]
        return [row for part in parts for row in part][: len(X)]
