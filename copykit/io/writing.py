"""Tables out, in a form that a spreadsheet will not run."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from copykit._core.files import write_whole

_FORMULA = re.compile(r"\s*[=+\-@]")
_SIGNED_NUMBER = re.compile(r"[+-][\d.]+")


def _as_text(cell: object) -> object:
    runs = isinstance(cell, str) and _FORMULA.match(cell) and not _SIGNED_NUMBER.fullmatch(cell)
    return f"'{cell}" if runs else cell


def with_columns(rows: pd.DataFrame, extra: dict[str, Any]) -> pd.DataFrame:
    """`rows` and more columns, each name gaining underscores until it is no feature's."""
    table = rows.copy(deep=False)
    for name, values in extra.items():
        while name in table.columns:
            name += "_"
        table = pd.concat([table, pd.Series(np.asarray(values), table.index, name=name)], axis=1)
    return table


def csv_text(table: pd.DataFrame) -> str:
    """`table`, with its index if that is named. Text that looks like a formula gains an apostrophe."""
    table = table.reset_index(drop=not any(table.index.names), allow_duplicates=True)
    for position, dtype in enumerate(table.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            table.isetitem(position, table.iloc[:, position].map(_as_text))
    return table.rename(columns=_as_text).to_csv(index=False)


def write_csv(table: pd.DataFrame, path: str | Path) -> Path:
    return write_whole(path, csv_text(table).encode())
