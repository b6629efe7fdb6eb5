"""Files out: whole or not at all, and tables in a form that a spreadsheet will not run."""

import os
import re
import secrets
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from copykit.errors import InputError

_FORMULA = re.compile(r"\s*[=+\-@]")
_SIGNED_NUMBER = re.compile(r"[+-][\d.]+")


def _as_text(cell: Any) -> Any:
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


def write_whole(path: str | Path, content: bytes) -> Path:
    """Write a file beside `path` and rename it, so that a failure leaves what was there."""
    target = Path(path).expanduser().resolve()
    draft = target.with_name(f".copykit-{secrets.token_hex(6)}")
    try:
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if target.is_file():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
    finally:
        with suppress(OSError):
            draft.unlink()
    return Path(path)
