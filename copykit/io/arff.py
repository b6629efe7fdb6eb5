"""ARFF and KEEL files, which declare each column's type."""

import re
from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd

from copykit._core.dates import ISO, parse_dates
from copykit._core.errors import InputError, unknown
from copykit.io.lines import check_size

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"(?i)@attribute\s+({_QUOTED}|[^\s{{\[]+)\s*(.*)")
#: A cell, and what ends it. An unquoted % begins a comment, unless it is part of a word, as in 10%.
_CELL = re.compile(rf"\s*({_QUOTED}|[^,]*?)\s*(,|(?<![^\s,'\"])%.*|$)")
_SPACED_CELL = re.compile(rf"{_QUOTED}|%.*|\S+")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_MISSING = ("?", "<null>", "")
#: The parts of a Java date pattern, in strftime's terms.
_DATE_PARTS = {
    "y{3,}": "%Y",
    "y+": "%y",
    "M{4,}": "%B",
    "M{3}": "%b",
    "M+": "%m",
    "d+": "%d",
    "H+": "%H",
    "h+": "%I",
}
_DATE_PARTS |= {"m+": "%M", "s+": "%S", "S+": "%f", "a+": "%p", "[XZ]+": "%z", "E{4,}": "%A", "E+": "%a"}


def is_arff(content: str) -> bool:
    return bool(re.match(r"(?i)(\s*+%[^\r\n]*+)*+\s*@(relation|attribute)\s", content))


def read_arff(content: Iterable[str], gaps: Collection[str], text: Collection[str]) -> pd.DataFrame:
    """The table, with the declared types. Numbers that are declared categories get the dtype category."""
    lines = ((number, line.strip()) for number, line in enumerate(content, 1))
    attributes: list[tuple[str, str]] = []
    for _, line in lines:
        if line.lower().startswith("@data"):
            break
        if found := _ATTRIBUTE.match(line):
            attributes.append((_unquoted(found[1]), found[2]))
    else:
        raise InputError("it begins like an ARFF or KEEL file, but has no line @data.")
    if len(kinds := dict(attributes)) < len(attributes) or not kinds:
        raise InputError("its @attribute lines must name each column once.")
    for name in set(text) - kinds.keys():
        raise unknown("column", name, kinds)
    data = {number: line for number, line in lines if line.strip(", \t") and not line.startswith("%")}
    check_size(columns=len(kinds), cells=len(kinds) * len(data))
    if not data:
        raise InputError("it has a header and no rows.")
    cells = pd.DataFrame(
        [_row(*each, len(kinds)) for each in data.items()], list(data), list(kinds), dtype="str"
    )
    columns = {
        name: _typed(cells[name], "string" if name in text else kind, gaps) for name, kind in kinds.items()
    }
    return pd.DataFrame(columns).reset_index(drop=True)


def _row(number: int, line: str, width: int) -> list[str]:
    """The cells of a line, still in their quotation marks."""
    if line.startswith("{"):
        raise InputError("it is a sparse ARFF file. Save it as a dense one.")
    if not re.search("['\"%]", line):
        cells = [cell.strip() for cell in line.split(",")]
    else:
        found = _CELL.findall(line)
        cells = [cell for cell, _ in found[: [end == "," for _, end in found].index(False) + 1]]
    if len(cells) == 1 < width:
        cells = [cell for cell in _SPACED_CELL.findall(line) if not cell.startswith("%")]
    if len(cells) < width or any(cells[width:]):
        raise InputError(
            f"line {number} has {len(cells)} fields, and {width} attributes are declared. Correct it."
        )
    return cells[:width]


def _unquoted(cell: str) -> str:
    if not re.fullmatch(_QUOTED, cell):
        return cell
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), cell[1:-1])


def _typed(cells: pd.Series, declared: str, gaps: Collection[str]) -> pd.Series:
    """Only an unquoted ? is a missing value."""
    values = cells.map({cell: _unquoted(cell) for cell in cells.unique()}).mask(
        cells.isin([*_MISSING, *gaps])
    )
    kind = re.split(r"[\s\[%]", declared.lower())[0]
    if kind.startswith("{"):
        return _nominal(values)
    if kind == "string":
        return values
    if kind == "date":
        written = _unquoted(re.sub(r"\s+%.*", "", declared[len(kind) :]).strip())
        pattern = re.sub(r"'[^']*'|([A-Za-z])\1*", _date_part, written)
        typed = parse_dates(values, pattern or ISO)
    elif kind in ("numeric", "real", "integer"):
        typed = _numbers(values)
    else:
        raise InputError(f"column {cells.name!r} is of the type {declared!r}, which is not one of a table's.")
    if len(odd := values[typed.isna() & values.notna() & (values.str.lower() != "nan")]):
        raise InputError(
            f"column {cells.name!r} is declared {kind}, but line {odd.index[0]:,} holds {odd.iloc[0]!r}. Correct "
            f"that cell, or pass gaps={odd.iloc[0]!r} if it stands for a missing value."
        )
    return typed


def _date_part(found: re.Match[str]) -> str:
    coded = (code for part, code in _DATE_PARTS.items() if re.fullmatch(part, found[0]))
    return next(coded, found[0].strip("'"))


def _numbers(values: pd.Series) -> pd.Series:
    """NaN where a value is none. `to_numeric` only finds them, since it may be off in the last digit."""
    found = pd.to_numeric(values, errors="coerce")
    return found.astype(np.int64) if found.dtype.kind == "i" else values.where(found.notna()).astype(float)


def _nominal(values: pd.Series) -> pd.Series:
    """Categories stay text, unless all are booleans, or numbers that lose nothing by being read as such."""
    distinct = values.dropna().drop_duplicates()
    if len(distinct) and distinct.str.lower().isin(["true", "false"]).all():
        return values.str.lower().map({"true": True, "false": False})
    numbers = _numbers(distinct)
    exact = numbers.notna().all() and numbers.is_unique and not distinct.str.match(r"-?0\d|\s").any()
    return _numbers(values).astype("category") if len(distinct) and exact else values
