"""An ONNX file as a model."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from copykit._core.errors import InputError, needing
from copykit._core.validation import choose
from copykit.blackbox.tensors import as_tensor, padded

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

    def predict(self, X: Any, output: str | None = None) -> Any:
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
