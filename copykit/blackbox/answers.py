"""What counts as an answer: one hard label for each row."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd

from copykit.errors import BoxError, listed

MAX_CLASSES = 200


def check_answer(answer: Any, n_rows: int) -> np.ndarray:
    """The labels in `answer`."""
    answer = _tabled(answer)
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
            "or scores. If they are, set probabilities to True. Otherwise it must give one class label."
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
                "value. If it is a probability, set probabilities to True. Labels are text, whole numbers or booleans."
            )
    elif content not in ("string", "integer", "boolean"):
        raise BoxError(
            f"Labels must be all text, all whole numbers or all booleans, not {listed(labels[:5])}."
        )
    return np.array(labels.tolist()) if labels.dtype == object else labels


def _tabled(answer: Any) -> Any:
    """Servers and ONNX may give a mapping for each row."""
    return (
        pd.DataFrame(answer)
        if isinstance(answer, list) and answer and isinstance(answer[0], dict)
        else answer
    )


def most_probable(answer: Any, classes: bool | Sequence[Any]) -> pd.Series:
    """The class with the highest probability. A lone number is the probability of the second class.

    >>> most_probable([0.2, 0.9], ["no", "yes"]).tolist(), most_probable([[0.1, 0.2, 0.7]], True).tolist()
    (['no', 'yes'], [2])
    """
    try:
        table = pd.DataFrame(_tabled(answer)).astype(float)
    except (ValueError, TypeError):
        raise BoxError(f"The black box was said to give probabilities, but gave {answer!r:.80}.") from None
    if table.shape[1] == 1:
        if not table.iloc[:, 0].between(0, 1).all():
            raise BoxError("The black box gave one number for each row, but not always one from 0 to 1.")
        table = pd.DataFrame(np.c_[1 - table, table], table.index)
    if table.empty or table.isna().any(axis=None):
        raise BoxError("The black box gave a missing value among its probabilities.")
    names = table.columns if isinstance(classes, bool) else pd.Index(list(classes))
    if len(names) != table.shape[1]:
        raise BoxError(
            f"The black box gave {table.shape[1]} probabilities for the {len(names)} classes {listed(names)}."
        )
    if set(names) == set(table.columns) and not isinstance(table.columns, pd.RangeIndex):
        names = table.columns
    return pd.Series(names[table.to_numpy().argmax(axis=1)], table.index)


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
