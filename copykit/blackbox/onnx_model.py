"""An ONNX file as a model."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from copykit.blackbox.tensors import as_tensor
from copykit.errors import InputError, needing

_TYPES = {"float": np.float32, "string": object}


class OnnxModel:
    """It has one matrix input, or one input for each column. Its first output is the answer."""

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

    def predict(self, X: Any) -> Any:
        rows, feed = pd.DataFrame(X), {}
        for each in self._inputs:
            kind = each.type.removeprefix("tensor(").removesuffix(")")
            tensor = as_tensor(rows[[each.name]] if len(self._inputs) > 1 else rows, _TYPES.get(kind, kind))
            tensor = np.where(pd.isna(tensor), "", tensor) if kind == "string" else tensor
            feed[each.name] = tensor.ravel() if len(each.shape) == 1 else tensor
        # An export that was traced on one row takes one row at a time.
        size, first = (
            1 if self._inputs[0].shape[:1] == [1] else len(rows),
            self._session.get_outputs()[0].name,
        )
        parts = [
            self._session.run([first], {name: tensor[at : at + size] for name, tensor in feed.items()})[0]
            for at in range(0, len(rows), size)
        ]
        return (
            np.concatenate(parts)
            if isinstance(parts[0], np.ndarray)
            else [row for part in parts for row in part]
        )
