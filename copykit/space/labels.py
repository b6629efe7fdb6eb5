"""Labels that go with rows."""

import numpy as np
import pandas as pd

from copykit._core.errors import InputError
from copykit._core.validation import Labels, Rows


def true_labels(X: Rows, y: Labels) -> np.ndarray:
    """`y` as an array in the order of `X`."""
    labels = np.asarray(y)
    if labels.shape not in [(len(X),), (len(X), 1)]:
        raise InputError(
            f"y must hold one label for each of the {len(X):,} rows, but its shape is {labels.shape}."
        )
    rows = X.index if isinstance(X, pd.DataFrame) else None
    own = y.index if isinstance(y, pd.Series) else None
    if (
        rows is not None
        and own is not None
        and not rows.equals(own)
        and own.is_unique
        and rows.isin(own).all()
    ):
        raise InputError(
            "X and y have the same index in different orders. Pass y.loc[X.index] or y.to_numpy()."
        )
    labels = labels.ravel()
    if (missing := pd.isna(labels)).any():
        raise InputError(f"{missing.sum():,} labels are missing. Drop those rows.")
    return labels
