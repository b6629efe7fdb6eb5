"""Users' files in, DataFrames out."""

import codecs
import re
import shlex
from collections.abc import Iterable
from dataclasses import replace
from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from copykit._core.errors import InputError, listed, unknown
from copykit._core.validation import choose, several
from copykit.io import formats
from copykit.io.arff import is_arff, read_arff
from copykit.io.cells import Typing
from copykit.io.headers import find_table
from copykit.io.lines import check_size

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_PLAINLY_MISSING = ("?", "na", "n/a", "#n/a", "none", "nan", "null", "<na>")
_TOTALS = re.compile(r"(?i)(grand )?(totals?|sum|summe)\b")


def read_table(
    path: str | Path,
    *,
    sep: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    dayfirst: bool | None = None,
    gaps: str | Iterable[str] = "?",
    text: str | Iterable[str] = (),
    trim: bool = True,
    sheet: str | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV, Excel, Parquet, ARFF or KEEL file, as a program or a spreadsheet saved it.

    An option that is None is found from the file. Where that is ambiguous, the error names the one to pass.

    Parameters
    ----------
    path : str or path
        The file.
    sep : str, optional
        The sign between cells.
    decimal : {".", ","}, optional
        The decimal mark.
    header : bool, optional
        Whether the first line holds the columns' names.
    dayfirst : bool, optional
        Whether 01/02/2024 is in February.
    gaps : str or list of str, default="?"
        The words that stand for a missing value in any column.
    text : str or list of str, optional
        Columns to leave as text.
    trim : bool, default=True
        Whether to drop the spaces around text, which pandas keeps.
    sheet : str, optional
        Which sheet of a workbook.
    encoding : str, optional
        An encoding other than UTF-8, UTF-16 and Windows-1252.

    Returns
    -------
    DataFrame
        Its `attrs["notes"]` says what was decided on the way.
    """
    _check_options(sep, decimal, encoding)
    typing = Typing(decimal, dayfirst, several(gaps), [name for name in several(text) if name != ""], trim)
    try:
        check_size(bytes=(file := Path(path).expanduser()).stat().st_size)
        with file.open("rb") as stream:
            start = stream.read(4)
        if start == b"PAR1":
            if typing.text or typing.gaps != ["?"]:
                raise InputError(
                    "a Parquet file has its own types and missing values, so it takes neither text nor gaps."
                )
            return formats.read_parquet(file)
        if start in _WORKBOOKS:
            cells = find_table(formats.read_workbook(file, sheet, trim), header, typing.notes)
            return _typed(cells, replace(typing, sep=""))
        content = formats.open_text(file, encoding)
        head, _ = content.read(100_000), content.seek(0)
        if is_arff(head):
            return read_arff(content, typing.gaps, typing.text)
        if head.lstrip().startswith(('{"', "[{", "[\n", "{\n", "<!", "<?xml", "<html")):
            raise InputError("it holds JSON, XML or a web page, and no table. Save it as CSV.")
        sep = sep or formats.find_separator(head)
        cells = find_table(formats.delimited(content, sep, trim), header, typing.notes)
        return _typed(cells, replace(typing, sep=sep))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None
    except MemoryError:
        raise InputError(f"Cannot read {path}: it does not fit in memory. Save a part of it.") from None
    except InputError as error:
        raise InputError(f"Cannot read {path}: {error}") from None


def reading_options(typed: str | None) -> dict[str, Any]:
    """The options of `read_table` from a line of text, as reports and panels take them.

    >>> reading_options("decimal=',' header=False gaps=NA gaps='not known'")
    {'decimal': ',', 'header': False, 'gaps': ['NA', 'not known']}
    """
    options: dict[str, Any] = {}
    try:
        pairs = [word.partition("=")[::2] for word in shlex.split(typed or "")]
    except ValueError as error:
        raise InputError(f"Cannot read the options {typed!r}: {error}.") from None
    for name, value in pairs:
        choose("reading option", name, dict.fromkeys(list(signature(read_table).parameters)[1:]))
        if name in ("gaps", "text"):
            options.setdefault(name, []).append(value)
        elif name in ("header", "dayfirst", "trim"):
            options[name] = choose(f"value for {name}", value.lower(), {"true": True, "false": False})
        else:
            options[name] = "\t" if (name, value) in [("sep", "\\t"), ("sep", "t")] else value
    return options


def typed_options(options: dict[str, Any]) -> str:
    """The line of text from which `reading_options` gives `options`.

    >>> typed_options({"trim": False, "text": ["opened on", "closed"]})
    "trim=False text='opened on' text=closed"
    """
    return " ".join(
        f"{name}={shlex.quote(str(each))}" for name, value in options.items() for each in several(value)
    )


def column_list(typed: str | None, table: pd.DataFrame) -> list[Any]:
    """The columns of `table` that a user typed, with commas between."""
    names = (
        [typed]
        if typed in table.columns
        else [name.strip() for name in (typed or "").split(",") if name.strip()]
    )
    for name in set(names) - set(table.columns):
        raise unknown("column", name, table.columns)
    return names


def split_target(table: pd.DataFrame, target: Any) -> tuple[pd.DataFrame, pd.Series | None]:
    """The features, and the column named `target` if one is named."""
    if target is None:
        return table, None
    if target not in table.columns:
        raise unknown("target column", target, table.columns)
    return table.drop(columns=target), table[target]


def _check_options(sep: str | None, decimal: str | None, encoding: str | None) -> None:
    if sep is not None and (not isinstance(sep, str) or len(sep) != 1 or sep.isalnum() or sep in '"\\^]\r\n'):
        raise InputError(f"sep must be one sign, such as ';', not {sep!r}.")
    if decimal not in (None, ".", ","):
        raise InputError(f"decimal must be '.' or ',', not {decimal!r}.")
    try:
        codecs.lookup(encoding or "utf-8")
    except LookupError:
        raise InputError(f"Python knows no encoding called {encoding!r}.") from None


def _typed(cells: dict[str, pd.Series], typing: Typing) -> pd.DataFrame:
    for name in set(typing.text) - cells.keys():
        raise unknown("column", name, cells)
    table = typing.table(cells)
    if "" in table:
        if table[""].dtype.kind == "i" and table[""].is_unique and table.shape[1] > 1:
            table = table.set_index("").rename_axis(None)
            typing.notes.append("The first column has no name and numbers the rows, so it is no feature.")
        table = table.rename(columns={"": "x0"})
    _refuse_totals(table)
    _refuse_units(table, cells)
    table.attrs = {"notes": typing.notes} if typing.notes else {}
    return table


def _refuse_units(table: pd.DataFrame, cells: dict[str, pd.Series]) -> None:
    """Units under the header, such as - for none, would become a row of missing values."""
    numbers = table.select_dtypes("number")
    if numbers.empty or numbers.iloc[0].notna().any() or numbers.iloc[1:].isna().all(axis=1).mean() > 0.1:
        return
    first = {name: each.iloc[0].strip() for name, each in cells.items() if each.iloc[0].strip()}
    unlike_the_rest = all(
        not (cells[name].iloc[1:].str.strip() == cell).any() for name, cell in first.items()
    )
    marks = [cell for name, cell in first.items() if name in numbers and cell.lower() not in _PLAINLY_MISSING]
    if marks and unlike_the_rest:
        raise InputError(
            f"its first row, {listed(first.values(), 5)}, looks like units and no data. Delete that row, or if "
            "it is data, leave its missing cells empty."
        )


def _refuse_totals(table: pd.DataFrame) -> None:
    last = table.iloc[-1]
    numbers = [
        each.to_numpy() for name, each in table.items() if each.dtype.kind in "if" and abs(last[name]) > 0
    ]
    sums = sum(
        np.isclose(np.nansum(each[:-1]), each[-1]) and (np.abs(each[:-1]) > 0).sum() > 4 for each in numbers
    )
    called_so = any(isinstance(cell, str) and _TOTALS.match(cell) for cell in last)
    if sums > (0 if called_so else len(numbers) / 2):
        raise InputError("its last row holds the totals of the rows above. Delete that row.")
