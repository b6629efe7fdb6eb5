"""What counts as an answer: one hard label for each row."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from copykit.errors import BoxError, listed

MAX_CLASSES = 200


def check_answer(answer: Any, n_rows: int) -> np.ndarray:
    """The labels in `answer`."""
    if isinstance(answer, pd.Series | pd.DataFrame) and set(answer.index) == set(range(n_rows)):
        answer = answer.sort_index()  # a function that sorts or groups its rows still answers them by index
    labels = answer if isinstance(answer, np.ndarray) else np.array(answer, dtype=object)
    if labels.ndim == 0:
        raise BoxError(
            f"The black box returned {answer!r:.80} for {n_rows:,} rows. It must give a label for each."
        )
    if len(labels) != n_rows:
        raise BoxError(
            f"The black box gave {len(labels):,} answers for {n_rows:,} rows. The length must match."
        )
    if labels.size != n_rows:
        raise BoxError(
            f"The black box gave {labels.size // n_rows} values for each row, which look like probabilities "
            "or scores. It must give one class label: use predict, or take the argmax."
        )
    labels = np.asarray(labels).ravel()
    if (gaps := pd.isna(labels)).any():
        raise BoxError(
            f"The black box gave a missing value, not a label, for {gaps.sum():,} of {n_rows:,} rows."
        )
    content = pd.api.types.infer_dtype(labels)
    if content in ("floating", "mixed-integer-float"):
        values = labels.astype(float)
        if (fractions := ~np.isfinite(values) | (values != np.round(values))).any():
            raise BoxError(
                f"The black box gave {values[fractions][0]:.6g}, which looks like a probability or a regression "
                "value. It must give class labels: text, whole numbers or booleans."
            )
    elif content not in ("string", "integer", "boolean"):
        raise BoxError(
            f"Labels must be all text, all whole numbers or all booleans, not {listed(labels[:5])}."
        )
    return np.array(labels.tolist()) if labels.dtype == object else labels


def check_classes(classes: Collection[Any]) -> None:
    """Refuse answers that are sound batch by batch, but not as a whole."""
    if len({isinstance(label, str) for label in classes}) > 1:
        raise BoxError(
            f"The black box answers sometimes in text and sometimes in numbers: {listed(classes)}."
        )
    if len(classes) > MAX_CLASSES:
        raise BoxError(
            f"The black box gave {len(classes):,} different answers, which look like regression values. "
            f"The limit is {MAX_CLASSES} classes."
        )
