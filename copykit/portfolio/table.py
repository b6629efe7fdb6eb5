"""Any table as the standardised matrix that the portfolio sees."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.utils import check_array

from copykit._core.errors import InputError, listed
from copykit._core.validation import Rows, check_count
from copykit.space import UNITS, as_frame
from copykit.space.personal import inert_kind, is_key
from copykit.space.summarise import date_format, summarise
from copykit.space.vectors import date_coder

#: The RBF kernel matrix takes 4 bytes for each pair of rows: 1.6 GB at this size.
MAX_ROWS = 20_000
MAX_COLUMNS = 500
MAX_CLASSES = 50


def standardise(X: Rows) -> np.ndarray:
    """Columns of mean 0 and deviation 1. No label takes part.

    A missing number becomes its column's mean. A categorical becomes a 0/1 column for each category,
    all zero where it is missing. A date counts as a number. Free text and identifiers are left out.

    >>> standardise(pd.DataFrame({"n": [1, 3] * 5, "job": ["nurse", "clerk"] * 5}))[:2].tolist()
    [[-1.0, -1.0, 1.0], [1.0, 1.0, -1.0]]
    """
    table = as_frame(X)
    check_count("The number of rows", len(table), least=10, most=MAX_ROWS)
    check_count("The number of columns", table.shape[1], most=MAX_COLUMNS)
    matrix = table.to_numpy(dtype=float, na_value=np.nan) if _all_numbers(table) else _numbers(table)
    if np.isinf(matrix).any():
        raise InputError("The table holds an infinite value. Replace it, or leave the cell empty.")
    matrix = pd.DataFrame(matrix)
    if not (varies := (matrix.min() < matrix.max()).to_numpy()).any():
        raise InputError("Every column of the table is constant, so no classifier can learn from it.")
    return zscores(matrix.fillna(matrix.mean()).fillna(0).to_numpy() * varies)


def preparation(table: pd.DataFrame) -> Pipeline:
    """What `standardise` does to `table`, as a fitted scikit-learn transformer."""
    fill = SimpleImputer(keep_empty_features=True)
    steps = [_encoder(_encodings(table)), fill, StandardScaler()]
    if len({isinstance(name, str) for name in table}) > 1:  # scikit-learn refuses names of mixed types
        steps.insert(0, _NamesAsText())
    return make_pipeline(*steps).fit(table)


class _NamesAsText(TransformerMixin, BaseEstimator):
    def fit(self, X: pd.DataFrame, y: None = None) -> Self:
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return X.rename(columns=str)


def column_names(X: pd.DataFrame) -> list[str]:
    """A name for each column that `standardise` makes."""
    return [name for each in _encodings(X) for name in each.names]


def coded_columns(table: pd.DataFrame) -> Iterator[tuple[np.ndarray, bool]]:
    """Each column that `standardise` uses, with categories as codes, and whether it holds numbers."""
    if _all_numbers(table):
        yield from ((column, True) for column in table.to_numpy(dtype=float, na_value=np.nan).T)
        return
    for transformer, selection, _ in _encodings(table):
        values = transformer.fit_transform(table.iloc[:, selection])
        if isinstance(transformer, OneHotEncoder):
            yield np.where(values.any(axis=1), values.argmax(axis=1), np.nan), False
        else:
            yield values[:, 0], True


class _Encoding(NamedTuple):
    """The transformer that turns one column into numbers, how it selects that column, and the names of the results."""

    transformer: BaseEstimator
    selection: int | list[int]
    names: list[str]


def _encodings(table: pd.DataFrame) -> list[_Encoding]:
    found = (_encoding(j, column) for j, (_, column) in enumerate(table.items()))
    return [each for each in found if each is not None]


def _encoding(j: int, column: pd.Series) -> _Encoding | None:
    """None for an identifier or free text. Nothing is stored here, so rare values stay."""
    name, present = str(column.name), column.dropna()
    doubles = FunctionTransformer(check_array, kw_args={"dtype": "float64", "ensure_all_finite": False})
    is_text = len(present) > 0 and pd.api.types.infer_dtype(present) == "string"
    if is_key(column):
        return None
    if column.dtype.kind in "iubf":
        return _Encoding(doubles, [j], [name])
    if is_text and date_format(counts := present.value_counts().sort_index()):
        is_text = False
    elif is_text and inert_kind(counts):
        return None
    settings = summarise(column, categorical=is_text or column.dtype == "category")
    if settings.get("kind") in UNITS:
        return _Encoding(date_coder(settings["kind"], settings.get("format")), j, [name])
    if "categories" not in settings:
        return _Encoding(doubles, [j], [name])
    categories = (
        settings["categories"]
        if isinstance(settings["categories"][0], str)
        else sorted(settings["categories"])
    )
    one_hot = OneHotEncoder(categories=[categories], handle_unknown="ignore", sparse_output=False)
    return _Encoding(one_hot, [j], [f"{name}: {category}" for category in categories])


def _encoder(encodings: list[_Encoding]) -> ColumnTransformer:
    return ColumnTransformer([(str(k), each.transformer, each.selection) for k, each in enumerate(encodings)])


def _numbers(table: pd.DataFrame) -> np.ndarray:
    encodings = _encodings(table)
    if (width := sum(len(each.names) for each in encodings)) > MAX_COLUMNS:
        widest = max(encodings, key=lambda each: len(each.names))
        raise InputError(
            f"One column for each category makes {width:,}, and the limit is {MAX_COLUMNS}. "
            f"Drop or group {table.columns[widest.selection][0]!r}, which has {len(widest.names):,}."
        )
    return (
        _encoder(encodings).fit_transform(table.rename(columns=str))
        if encodings
        else np.zeros((len(table), 1))
    )


def _all_numbers(table: pd.DataFrame) -> bool:
    keyed = any(is_key(each) for _, each in table.select_dtypes("integer").items())
    return all(dtype.kind in "iubf" for dtype in table.dtypes) and not keyed


def zscores(matrix: np.ndarray) -> np.ndarray:
    """What StandardScaler gives, without its checks, which cost more than scoring a small table does."""
    centred = matrix - matrix.mean(axis=0)
    deviations = np.sqrt(np.einsum("ij,ij->j", centred, centred) / len(matrix))
    return np.ascontiguousarray(centred / np.where(deviations > 0, deviations, 1))


def code_labellings(labellings: ArrayLike, n: int) -> tuple[np.ndarray, np.ndarray]:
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
