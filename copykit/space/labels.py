"""Labels that go with rows."""

from typing import Any

import numpy as np
import pandas as pd

from copykit._core.errors import InputError


def true_labels(X: Any, y: Any) -> np.ndarray:
    """`y` as an array in the order of `X`."""
    labels = np.asarray(y)
    if labels.shape not in [(len(X),), (len(X), 1)]:
        raise InputError(
            f"y must hold one label for each of the {len(X):,} rows, but its shape is {labels.shape}."
        )
    indexed = isinstance(X, pd.DataFrame) and isinstance(y, pd.Series)
    if indexed and not X.index.equals(y.index) and y.index.is_unique and X.index.isin(y.index).all():
        raise InputError(
            "X and y have the same index in different orders. Pass y.loc[X.index] or y.to_numpy()."
        )
    labels = labels.ravel()
    if (gaps := pd.isna(labels)).any():
        raise InputError(f"{gaps.sum():,} labels are missing. Drop those rows.")
    return labels
