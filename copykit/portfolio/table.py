"""Any table as the standardised matrix that the portfolio sees."""

from typing import Any

import numpy as np
import pandas as pd

from copykit.errors import InputError, check_count, listed
from copykit.space import INERT, Feature, FeatureSpace, as_frame, is_key

#: The RBF kernel matrix takes 4 bytes for each pair of rows: 1.6 GB at this size.
MAX_ROWS = 20_000
MAX_COLUMNS = 500
MAX_CLASSES = 50


def standardise(X: Any) -> np.ndarray:
    """Columns of mean 0 and deviation 1. No label takes part.

    A missing number becomes its column's mean. A categorical becomes a 0/1 column for each category,
    all zero where it is missing. A date counts as a number. Free text and identifiers are left out.

    >>> standardise(pd.DataFrame({"n": [1, 3] * 5, "job": ["nurse", "clerk"] * 5}))[:2].tolist()
    [[-1.0, -1.0, 1.0], [1.0, 1.0, -1.0]]
    """
    table = as_frame(X)
    check_count("The number of rows", len(table), least=10, most=MAX_ROWS)
    check_count("The number of columns", table.shape[1], most=MAX_COLUMNS)
    if _all_numbers(table):
        matrix = table.to_numpy(dtype=float, na_value=np.nan)
    else:
        space = FeatureSpace.from_data(table)
        widths = [len(_names(feature)) for feature in space]
        if sum(widths) > MAX_COLUMNS:
            raise InputError(
                f"One column for each category makes {sum(widths):,}, and the limit is {MAX_COLUMNS}. "
                f"Drop or group {space.names[np.argmax(widths)]!r}, which has {max(widths):,}."
            )
        columns = zip(space.encode(table).T[:, :, None], space, widths, strict=True)
        matrix = np.hstack(
            [v == np.arange(k) if f.kind == "categorical" else v[:, :k] for v, f, k in columns], dtype=float
        )
    if np.isinf(matrix).any():
        raise InputError("The table holds an infinite value. Replace it, or leave the cell empty.")
    matrix = pd.DataFrame(matrix)
    if not (varies := (matrix.min() < matrix.max()).to_numpy()).any():
        raise InputError("Every column of the table is constant, so no classifier can learn from it.")
    return zscores(matrix.fillna(matrix.mean()).fillna(0).to_numpy() * varies)


def column_names(X: pd.DataFrame) -> list[str]:
    """A name for each column that `standardise` makes."""
    if _all_numbers(X):
        return list(map(str, X.columns))
    return [name for feature in FeatureSpace.from_data(X) for name in _names(feature)]


def _all_numbers(table: pd.DataFrame) -> bool:
    coded = table.attrs.get("categorical") or any(
        is_key(each) for _, each in table.select_dtypes("integer").items()
    )
    return all(dtype.kind in "iubf" for dtype in table.dtypes) and not coded


def _names(feature: Feature) -> list[str]:
    if feature.kind == "categorical":
        return [f"{feature.name}: {category}" for category in feature.categories]
    return [] if feature.kind in INERT else [str(feature.name)]


def zscores(matrix: np.ndarray) -> np.ndarray:
    """What StandardScaler gives, without its checks, which cost more than scoring a small table does."""
    centred = matrix - matrix.mean(axis=0)
    deviations = np.sqrt(np.einsum("ij,ij->j", centred, centred) / len(matrix))
    return np.ascontiguousarray(centred / np.where(deviations > 0, deviations, 1))


def code_labellings(labellings: Any, n: int) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and the labellings as rows of their codes."""
    labels = np.atleast_2d(np.asarray(labellings))
    if labels.ndim != 2 or labels.shape[1] != n or not labels.size:
        raise InputError(
            f"Each labelling needs one label for each of the {n:,} rows. Their shape is {labels.shape}."
        )
    codes, classes = pd.factorize(labels.ravel(), sort=True)
    if (codes < 0).any():
        raise InputError(f"{(codes < 0).sum():,} labels are missing. Drop those rows.")
    if len(classes) > MAX_CLASSES or (classes.dtype.kind == "f" and (classes % 1).any()):
        raise InputError(
            f"Labels must name at most {MAX_CLASSES} classes, "
            f"and these have {len(classes):,} values such as {listed(classes[:3])}."
        )
    return classes, codes.astype(np.uint8).reshape(labels.shape)
