"""Workbooks and Parquet files."""

import re
from datetime import date
from pathlib import Path
from xml.etree.ElementTree import Element, fromstring
from zipfile import ZipFile, is_zipfile

import pandas as pd
import pyarrow as pa

from copykit._core.errors import InputError, listed, unknown
from copykit.io.lines import Lines, check_size

#: A cell of a sheet that holds a formula: its place, its attributes, and the value that was stored for it.
_FORMULA = re.compile(rb'<c r="(\w+)"([^>]*)>\s*<f(?:[^>]*/>|[^>]*>[^<]*</f>)\s*(?:<v>([^<]*)</v>)?')


def read_workbook(path: Path, sheet: str | None) -> Lines:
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
    if not tables:
        raise InputError("it is empty.")
    [table] = tables
    check_size(rows=table.height - 1, columns=table.width, cells=table.height * table.width)
    _check_formulas(path, table.name)
    columns = zip(*table.iter_rows(), strict=True)
    return Lines([pa.array(map(_as_text, cells), pa.large_string()) for cells in columns], {})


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


def _link_of(entry: Element) -> str:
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


def _as_text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15:
        return str(int(cell))
    if isinstance(cell, float) and re.fullmatch(r".*\.\d{3}", str(cell)):
        return f"{cell}0"  # which cannot be taken for thousands
    return cell.strftime("%Y-%m-%d %H:%M:%S") if isinstance(cell, date) else str(cell)


def read_parquet(path: Path) -> pd.DataFrame:
    from pyarrow.parquet import ParquetFile

    try:
        with ParquetFile(path) as file:
            rows, columns = file.metadata.num_rows, file.metadata.num_columns
            check_size(rows=rows, columns=columns, cells=rows * columns)
            return file.read().to_pandas(date_as_object=False)
    except pa.ArrowException as error:
        raise InputError(f"it is a broken Parquet file ({error}).") from None
