"""What is particular to each file format: delimited text, workbooks and Parquet."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import date
from itertools import islice
from pathlib import Path
from typing import Any, TextIO
from xml.etree.ElementTree import fromstring
from zipfile import ZipFile, is_zipfile

import pandas as pd
import pyarrow as pa
from bs4 import UnicodeDammit

from copykit._core.errors import InputError, listed, unknown
from copykit.io.cells import is_number
from copykit.io.lines import Lines, check_size

_ENCODINGS = ["utf-8", "utf-16le", "utf-16be", "utf-32le", "utf-32be", "cp1252"]
#: A cell of a sheet that holds a formula: its place, its attributes, and the value that was stored for it.
_FORMULA = re.compile(rb'<c r="(\w+)"([^>]*)>\s*<f(?:[^>]*/>|[^>]*>[^<]*</f>)\s*(?:<v>([^<]*)</v>)?')


def open_text(path: Path, encoding: str | None) -> TextIO:
    with path.open("rb") as file:  # counting first refuses a long file in little memory
        check_size(rows=sum(block.count(b"\n") for block in iter(lambda: file.read(2**20), b"")) - 1)
    # It goes by the byte order mark, or else takes the first encoding that fits. Detectors that judge how much a
    # text looks like prose take tables of codes and signs for noise.
    found = UnicodeDammit(
        path.read_bytes(), [encoding] if encoding else [], user_encodings=["utf-8", "cp1252"]
    )
    text, known = (
        found.unicode_markup or "",
        found.original_encoding in ([encoding.lower()] if encoding else _ENCODINGS),
    )
    if text and (not known or found.contains_replacement_characters or "\0" in text):
        raise InputError(
            f"it is not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'}, nor an Excel or Parquet file. "
            "Unpack it if it is compressed, or name its encoding, as in encoding='cp1251' or encoding='utf-16-le'."
        )
    return io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8-sig", newline="")


def find_separator(head: str) -> str:
    """The one that cuts most lines into the same number of fields. Commas lose ties, and spaces are a last resort."""

    def cut(sep: str) -> list[list[str]]:
        return list(
            islice(csv.reader(io.StringIO(head, newline=""), delimiter=sep, skipinitialspace=True), 200)
        )

    def regular(sep: str) -> int:
        return max(Counter(len(cells) for cells in cut(sep) if len(cells) > 1).values(), default=0)

    best, spaced = max(";\t|,", key=regular), cut(" ")
    if regular(best) < len(spaced) / 3 and regular(" ") >= max(0.9 * (len(spaced) - 1), 2):
        numbers = [cells for cells in spaced if any(map(is_number, cells))]
        if len(numbers) > len(spaced) / 2 and len(spaced[0]) > 1 and not is_number(" ".join(numbers[0])):
            return " "
    return best if regular(best) else ","


def delimited(text: Iterable[str], sep: str, trim: bool) -> Lines:
    # Spaces after a closing quotation mark would count as a fault.
    quoted = re.compile(f"""("(?:[^"]|"")*+")(?: +(?=[{sep}\r\n]|$))?""")
    tidied = (quoted.sub(r"\1", line) if '" ' in line and sep != " " else line for line in text)
    reader = csv.reader(tidied, skipinitialspace=trim or sep == " ", strict=True, delimiter=sep)
    try:
        return Lines(reader, trim=trim)
    except csv.Error as error:
        raise InputError(
            f"it is broken at or before line {reader.line_num} ({error}). Check its quotation marks."
        ) from None


def read_workbook(path: Path, sheet: str | None, trim: bool) -> Lines:
    """The lines of the named sheet, or of the only visible one that holds a table."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    _check_workbook_size(path)
    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        if sheet is not None and sheet not in book.sheet_names:
            raise unknown("sheet", sheet, book.sheet_names)
        visible = [each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
        sheets = [
            book.get_sheet_by_name(name, load_merged_cells=False) for name in ([sheet] if sheet else visible)
        ]
    except CalamineError as error:
        raise InputError(
            f"it is not a workbook that can be opened ({error}). Unpack an archive first."
        ) from None
    tables = [each for each in sheets if min(each.height, each.width) > 1] or [
        each for each in sheets if each.height
    ]
    if len(tables) > 1:
        names = [each.name for each in tables]
        raise InputError(f"it has tables on the sheets {listed(names)}. Pass one, as in sheet={names[0]!r}.")
    if tables:
        _check_formulas(path, tables[0].name)
    return Lines(_as_text(tables[0].iter_rows()) if tables else [], trim=trim)


def _check_formulas(path: Path, sheet: str) -> None:
    """A program that writes formulas does not work them out. It stores no value, or 0 for each."""
    if not is_zipfile(path):
        return
    with ZipFile(path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            return
        book, links = (archive.read(name) for name in ("xl/workbook.xml", "xl/_rels/workbook.xml.rels"))
        [entry] = [each for each in fromstring(book).iterfind(".//{*}sheet") if each.get("name") == sheet]
        [target] = [each.attrib["Target"] for each in fromstring(links) if each.get("Id") == _link_of(entry)]
        formulas = _FORMULA.findall(archive.read(target[1:] if target.startswith("/") else f"xl/{target}"))
    placeholders = b'fullCalcOnLoad="1"' in book and all(value == b"0" for _, _, value in formulas)
    for place, attributes, value in formulas:
        if placeholders or not (value or b't="str"' in attributes):
            raise InputError(
                f"cell {place.decode()} holds a formula whose value was never worked out. Open the workbook in a "
                "spreadsheet and save it again."
            )


def _link_of(entry: Any) -> str:
    return next(value for name, value in entry.attrib.items() if name.endswith("}id"))


def _check_workbook_size(path: Path) -> None:
    """A sheet is unpacked whole, as a rectangle: one stray cell in a far corner would take all memory."""
    if is_zipfile(path):
        with ZipFile(path) as archive:
            check_size(bytes=sum(each.file_size for each in archive.infolist()) // 4)
            for name in archive.namelist():
                with archive.open(name) as part:
                    corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', part.read(4_000))
                if corner:
                    width = sum(26**k * (letter - 64) for k, letter in enumerate(corner[1][::-1]))
                    check_size(cells=width * int(corner[2]))


def _as_text(rows: Iterable[list[Any]]) -> Iterator[list[str]]:
    def text(cell: Any) -> str:
        if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15:
            return str(int(cell))
        if isinstance(cell, float) and re.fullmatch(r".*\.\d{3}", str(cell)):
            return f"{cell}0"  # which cannot be taken for thousands
        return cell.strftime("%Y-%m-%d %H:%M:%S") if isinstance(cell, date) else str(cell)

    return ([text(cell) for cell in row] for row in rows)


def read_parquet(path: Path) -> pd.DataFrame:
    from pyarrow.parquet import ParquetFile

    try:
        with ParquetFile(path) as file:
            rows, columns = file.metadata.num_rows, file.metadata.num_columns
            check_size(rows=rows, columns=columns, cells=rows * columns)
            return file.read().to_pandas(date_as_object=False)
    except pa.ArrowException as error:
        raise InputError(f"it is a broken Parquet file ({error}).") from None
