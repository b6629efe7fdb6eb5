"""Users' delimited text files in, DataFrames out."""

import csv
import io
from collections import Counter
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from charset_normalizer import from_bytes

from copykit.datasets.cells import is_number, type_column
from copykit.errors import InputError, listed, unknown

_SEPARATORS = ",;\t|"
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"]


def read_table(
    path: str | Path, *, sep: str | None = None, decimal: str | None = None, header: bool | None = None
) -> pd.DataFrame:
    """Read a CSV or TSV file, as a program or a spreadsheet saved it.

    The options are found from the file. Where it is ambiguous, the error names the one to pass.
    """
    try:
        text = _decode(Path(path).read_bytes())
        sep = sep or max(_SEPARATORS, key=lambda each: _regularity(text, each))
        names, rows = _split_header(_records(text, sep), header)
        cells = pd.DataFrame(rows, columns=names, dtype="str")
        table = pd.DataFrame({name: type_column(cells[name], decimal, sep) for name in names})
        _refuse_totals(table)
        return table
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except InputError as error:
        raise InputError(f"Cannot read {path}: {error}") from None


def split_target(table: pd.DataFrame, target: Any) -> tuple[pd.DataFrame, pd.Series | None]:
    """The features, and the column named `target` if one is named."""
    if target is None:
        return table, None
    if target not in table.columns:
        raise unknown("target column", target, table.columns)
    return table.drop(columns=target), table[target]


def _refuse_totals(table: pd.DataFrame) -> None:
    numbers = table.select_dtypes("number")
    sums = np.isclose(numbers.iloc[:-1].sum(), numbers.iloc[-1]) & (
        (numbers.iloc[:-1].fillna(0) != 0).sum() > 4
    )
    if sums.sum() > (numbers.shape[1] - 1) / 2 and sums.any():
        raise InputError("its last row holds the totals of the rows above. Delete that row.")


def _decode(content: bytes) -> str:
    # threshold=1: a table of codes and signs looks like noise to a detector that expects prose.
    match = from_bytes(content, cp_isolation=_ENCODINGS, threshold=1).best()
    if match is None or "\0" in str(match):
        raise InputError("it is not a text file. Save it as CSV.")
    return str(match)


def _regularity(text: str, sep: str) -> tuple[int, bool]:
    """How many of the first lines `sep` cuts into the same number of fields. Commas lose ties."""
    lines = islice(csv.reader(io.StringIO(text[:100_000], newline=""), delimiter=sep), 200)
    widths = Counter(len(cells) for cells in lines if len(cells) > 1)
    return max(widths.values(), default=0), sep != ","


def _records(text: str, sep: str) -> list[tuple[int, list[str]]]:
    """Each line that holds something, with its number."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=sep, skipinitialspace=True, strict=True)
    try:
        lines = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise InputError(f"line {reader.line_num} is broken ({error}). Check its quotation marks.") from None
    return [(number, cells) for number, cells in lines if any(cells)]


def _split_header(records: list[tuple[int, list[str]]], header: bool | None) -> tuple[list[str], list[Any]]:
    """Column names and data rows, leaving out titles above the table and wholly empty columns."""
    if not records:
        raise InputError("it is empty.")
    width = Counter(len(cells) for _, cells in reversed(records)).most_common(1)[0][0]
    filled = max(sum(map(bool, cells)) for _, cells in records)
    while filled > 1 and _is_title(records[0][1], filled):
        records = records[1:]
    for number, cells in records:
        if len(cells) < width or any(cells[width:]):
            raise InputError(f"line {number} has {len(cells)} fields where the others have {width}.")
    used = [j for j in range(width) if any(cells[j] for _, cells in records)]
    rows = [[cells[j] for j in used] for _, cells in records]
    if not (_has_header(rows) if header is None else header):
        return [f"x{j}" for j in range(len(used))], rows
    names = [name or f"x{j}" for j, name in enumerate(rows[0])]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"the header repeats {listed(repeated)}. Rename one, or pass header=False.")
    if len(rows) == 1:
        raise InputError("it has a header and no rows.")
    return names, rows[1:]


def _is_title(cells: list[str], filled: int) -> bool:
    lone = bool(cells[0]) and not any(cells[1:]) and not is_number(cells[0])
    return lone and (filled > 2 or len(cells) == 1 or " " in cells[0])


def _has_header(rows: list[list[str]]) -> bool:
    """A header has text above a column of numbers, or else no cell that could be data."""
    first, columns = rows[0], list(zip(*rows[1:200], strict=True))
    if not columns:
        return True
    numeric = [sum(map(is_number, column)) > len(column) / 2 for column in columns]
    if any(is_numeric and len(top) > 1 and not is_number(top) and top not in column and top.upper() != "NA"
           for top, column, is_numeric in zip(first, columns, numeric, strict=True)):  # fmt: skip
        return True
    if not any(top and (is_number(top) or top in column) for top, column in zip(first, columns, strict=True)):
        return True
    if first[:2] == ["0", "1"] and first[:-1] == [str(j) for j in range(len(first) - 1)]:
        raise InputError("its first line may be column numbers or data. Pass header=True or header=False.")
    return False
