"""Users' files in, DataFrames out."""

import codecs
import io
import re
import shlex
from collections.abc import Iterable
from dataclasses import replace
from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from bs4 import UnicodeDammit

from copykit._core.errors import InputError, listed, unknown
from copykit._core.validation import ColumnName, choose, several
from copykit.io import formats
from copykit.io.arff import is_arff, read_arff
from copykit.io.cells import Typing
from copykit.io.headers import find_table
from copykit.io.lines import check_size, find_separator, read_delimited

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_ENCODINGS = ["utf-8", "utf-16le", "utf-16be", "utf-32le", "utf-32be", "cp1252"]
_MARKUP = re.compile(r"""\s*(\{["\n]|\[[{\n]|<!|<\?xml|<html)""")
_PLAINLY_MISSING = ("?", "na", "n/a", "#n/a", "none", "nan", "null", "<na>")
#: Fewer numbers may add up to the last by chance.
_LEAST_SUMMED = 5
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
    typing = Typing(decimal, dayfirst, several(gaps), [name for name in several(text) if name != ""])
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
            lines, sep = formats.read_workbook(file, sheet), ""
        elif is_arff(content := _read_text(file, encoding)):
            return read_arff(io.StringIO(content, newline=""), typing.gaps, typing.text)
        else:
            sep = sep or find_separator(content)
            lines = read_delimited(content, sep, trim)
        return _typed(find_table(lines, header, trim, typing.notes), replace(typing, sep=sep))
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


def split_target(table: pd.DataFrame, target: ColumnName | None) -> tuple[pd.DataFrame, pd.Series | None]:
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


def _read_text(path: Path, encoding: str | None) -> str:
    """UnicodeDammit goes by the byte order mark, or else takes the first encoding that fits.

    Detectors that judge how much a text looks like prose take tables of codes and signs for noise.
    """
    content = path.read_bytes()
    check_size(rows=content.count(b"\n") - 1)
    found = UnicodeDammit(content, [encoding] if encoding else [], user_encodings=["utf-8", "cp1252"])
    text = (found.unicode_markup or "").removeprefix("\ufeff")
    known = found.original_encoding in ([encoding.lower()] if encoding else _ENCODINGS)
    if text and (not known or found.contains_replacement_characters or "\0" in text):
        raise InputError(
            f"it is not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'}, nor an Excel or Parquet file. "
            "Unpack it if it is compressed, or name its encoding, as in encoding='cp1251' or encoding='utf-16-le'."
        )
    if _MARKUP.match(text):
        raise InputError("it holds JSON, XML or a web page, and no table. Save it as CSV.")
    return text


def _typed(cells: dict[str, pa.Array], typing: Typing) -> pd.DataFrame:
    for name in set(typing.text) - cells.keys():
        raise unknown("column", name, cells)
    table = typing.table(cells)
    if "" in table:
        if table[""].dtype.kind == "i" and table[""].is_unique and table.shape[1] > 1:
            table = table.set_index("").rename_axis(None)
            typing.notes.append("The first column has no name and numbers the rows, so it is no feature.")
        table = table.rename(columns={"": "x0"})
    numbers = table.select_dtypes("number")
    if not numbers.empty:
        _refuse_totals(numbers, [each[-1].as_py() for each in cells.values()])
        _refuse_units(numbers, cells)
    table.attrs = {"notes": typing.notes} if typing.notes else {}
    return table


def _refuse_units(numbers: pd.DataFrame, cells: dict[str, pa.Array]) -> None:
    """Units under the header, such as - for none, would become a row of missing values."""
    if numbers.iloc[0].notna().any() or numbers.iloc[1:].isna().all(axis=1).mean() > 0.1:
        return
    first = {name: cell for name, each in cells.items() if (cell := each[0].as_py().strip())}
    recurs = any(
        pc.index(pc.utf8_trim_whitespace(cells[name][1:]), cell).as_py() >= 0 for name, cell in first.items()
    )
    if not recurs and any(
        name in numbers and cell.lower() not in _PLAINLY_MISSING for name, cell in first.items()
    ):
        raise InputError(
            f"its first row, {listed(first.values(), 5)}, looks like units and no data. Delete that row, or if "
            "it is data, leave its missing cells empty."
        )


def _refuse_totals(numbers: pd.DataFrame, last_line: list[str]) -> None:
    last = numbers.iloc[-1]
    with np.errstate(all="ignore"):
        adding_up = numbers.loc[:, np.isclose(numbers.sum(), 2 * last) & (last != 0)]
    n_sums = np.sum((adding_up.abs() > 0).sum() > _LEAST_SUMMED)
    called_so = any(map(_TOTALS.match, last_line))
    if n_sums > (0 if called_so else np.sum(last.abs() > 0) / 2):
        raise InputError("its last row holds the totals of the rows above. Delete that row.")
