"""Columns of text from a file, turned into numbers, booleans, dates or categories."""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.extensions import ExtensionArray, take

from copykit._core.dates import date_formats, parse_dates
from copykit._core.errors import InputError, listed
from copykit._core.threads import in_threads

#: Missing values among numbers, booleans and dates. Among words, "NA" and "None" may be categories.
MISSING_MARKS = {
    "",
    "?",
    "-",
    ".",
    "na",
    "n/a",
    "n.a.",
    "nan",
    "nat",
    "null",
    "<null>",
    "<na>",
    "\\n",
    "none",
}
MISSING_MARKS |= {"#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
_SPACES = " \u00a0\u202f"
_GROUPING = f"{_SPACES}'\u2019"
_CURRENCIES = "$€£¥"
#: So many of a column's first values show what it may be.
_HEAD = 100
_ROWS_FOR_THREADS = 5_000
#: The digits that an integer holds, and a float.
_INTEGER_DIGITS, _FLOAT_DIGITS = 18, 15

type Typed = np.ndarray | ExtensionArray


def _pattern(decimal: str) -> re.Pattern[str]:
    point, group = re.escape(decimal), f"[{'.' if decimal == ',' else ','}{_GROUPING}]"
    whole = f"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+)"
    return re.compile(f"[-+\u2212]?(?:{whole}(?:{point}[0-9]*)?|{point}[0-9]+)(?:[eE][-+]?[0-9]+)?|-?[iI]nf")


_NUMBER = {decimal: _pattern(decimal) for decimal in ".,"}
_WHOLE = re.compile("-?[0-9]+")


def _marks(values: list[str]) -> list[str]:
    """The decimal marks with which every one of `values` is a number."""
    return [mark for mark, number in _NUMBER.items() if all(map(number.fullmatch, values))]


def is_number(cell: str) -> bool:
    return bool(_marks([cell]))


def is_value(cell: str) -> bool:
    """Whether a cell is a number, an amount or a date."""
    return is_number(cell.strip(f"{_CURRENCIES}%() ")) or bool(date_formats([cell]))


def _without(cells: pa.Array, missing: pa.Array) -> pa.Array:
    """`cells` with nulls for those that are among `missing`."""
    absent = pc.is_in(cells, missing)
    return pc.if_else(absent, None, cells) if absent.true_count else cells


class _Numbers(NamedTuple):
    numbers: np.ndarray
    #: The decimal marks that they may have been written with.
    marks: list[str]


def _plain_numbers(cells: pa.Array, missing: pa.Array) -> _Numbers | None:
    """The numbers, if a program wrote them so that they can mean one thing only."""
    present = _without(cells, missing)
    head = np.asarray(present[:_HEAD].drop_null()).tolist()
    with suppress(pa.ArrowInvalid):
        if head and all(map(_WHOLE.fullmatch, head)):
            whole = present.cast(pa.int64()).to_numpy(zero_copy_only=False)
            padded = pc.sum(pc.starts_with(present, "0")).as_py() > np.count_nonzero(whole == 0)
            return (
                None
                if padded or np.nanmax(np.abs(whole)) >= 10**_FLOAT_DIGITS
                else _Numbers(whole, list(_NUMBER))
            )
        if (marks := _marks(head)) == ["."]:
            return _Numbers(np.asarray(present.cast(pa.float64())), marks)
        if marks == [","] and not pc.any(pc.match_substring(present, ".")).as_py():
            return _Numbers(np.asarray(pc.replace_substring(present, ",", ".").cast(pa.float64())), marks)
    return None


class _Column:
    """Each distinct cell is looked at once. `values` are those that are not missing, and `words` may be either."""

    def __init__(self, name: str, cells: pa.Array, gaps: pa.Array) -> None:
        self.name, self._cells, self._gaps = name, cells, gaps
        encoded = cells.dictionary_encode()
        distinct, trimmed = encoded.dictionary, pc.utf8_trim_whitespace(encoded.dictionary)
        is_gap = np.asarray(pc.is_in(distinct, gaps))
        is_marked = np.asarray(pc.is_in(pc.utf8_lower(trimmed), pa.array(MISSING_MARKS, cells.type)))
        present = ~is_gap & ~is_marked
        self.values: list[str] = np.asarray(trimmed.filter(present)).tolist()
        self.words: list[str] = distinct.filter(is_marked & ~is_gap).to_pylist()
        #: For each row, its place among the values, or -1.
        self._places = np.where(present, np.cumsum(present) - 1, -1)[np.asarray(encoded.indices)]
        self.percent = bool(self.values) and all(value.endswith("%") for value in self.values)
        self.bare = self._undressed()
        self.marks = _marks(self.bare)

    def _undressed(self) -> list[str]:
        """The values without a sign of percent or of one currency, and with a minus for an accountant's brackets."""
        bare, signs = self.values, set("".join(self.values[:_HEAD])) & set(_CURRENCIES)
        if self.percent or len(signs) == 1:
            sign = re.compile(f"[{_SPACES}]*[{'%' if self.percent else signs.pop()}][{_SPACES}]*")
            bare = [sign.sub("", value) for value in bare]
        # Small whole numbers that all stand in brackets, such as (1) and (2), are codes and no losses.
        if "(" not in "".join(bare) or all(re.fullmatch(r"\([0-9]{1,2}\)", value) for value in self.values):
            return bare
        return [f"-{value[1:-1]}" if value[:1] == "(" and value[-1] == ")" else value for value in bare]

    @property
    def has_missing(self) -> bool:
        return bool((self._places < 0).any())

    def spread(self, typed: Typed) -> Typed:
        """A cell for each row, from one for each of the `values`."""
        return take(typed, self._places, allow_fill=True)

    def as_text(self) -> Typed:
        return pd.array(_without(self._cells, self._gaps), dtype="str")

    def row_of(self, place: int) -> int:
        return int(np.argmax(self._places == place)) + 1


@dataclass(frozen=True)
class Typing:
    """The options of `read_table` that bear on cells. A workbook's `sep` is ""."""

    decimal: str | None
    dayfirst: bool | None
    gaps: Collection[str]
    text: Collection[str]
    sep: str = ","
    notes: list[str] = field(default_factory=list)

    def table(self, cells: dict[str, pa.Array]) -> pd.DataFrame:
        """Give each column the type that all of its values share."""
        gaps = pa.array(["", *self.gaps], pa.large_string())
        missing = pa.array(["", "NA", *self.gaps], pa.large_string())

        def examined(name: str) -> _Numbers | _Column:
            plain = name not in self.text and _plain_numbers(cells[name], missing)
            return plain or _Column(name, cells[name], gaps)

        long = len(next(iter(cells.values()))) > _ROWS_FOR_THREADS
        columns = dict(
            zip(cells, in_threads(examined, list(cells)) if long else map(examined, cells), strict=True)
        )
        shown = {
            each.marks[0] for name, each in columns.items() if len(each.marks) == 1 and name not in self.text
        }
        # One column's mark settles the others', unless it may be a list of numbers or a workbook's stray text.
        settles = self.decimal is None and len(shown) == 1 and self.sep not in ("", *shown)
        typing = replace(self, decimal=shown.pop()) if settles else self
        return pd.DataFrame({name: typing._typed(each) for name, each in columns.items()})

    def _typed(self, column: _Numbers | _Column) -> Typed:
        if isinstance(column, _Numbers):
            return column.numbers
        name, values, words = column.name, column.values, column.words
        if name in self.text:
            return column.as_text()
        if values and all(value.lower() in ("true", "false") for value in values):
            return column.spread(np.array([value.lower() == "true" for value in values]))
        nones = [word for word in words if word.strip().lower() == "none"]
        # A column of nothing but "None" is one of categories, whereas R writes a column of missing values as "NA".
        if column.marks and (values or not nones):
            if (numbers := self._numbers(column)) is not None:
                if bracketed := [value for value in values if value.startswith("(")]:
                    self._note(
                        name, f"{bracketed[0]!r} is read as a negative number", "a code", f"text={name!r}"
                    )
                if unsure := nones if values else words:
                    self._note(
                        name, f"{listed(unsure)} is read as a missing value", "a category", f"text={name!r}"
                    )
                return column.spread(numbers)
        elif formats := date_formats(values):
            return column.spread(self._dates(column, formats))
        else:
            _refuse_stray_text(column)
        if words:
            self._note(
                name, f"{listed(words)} is read as a category", "a missing value", f"gaps={words[0]!r}"
            )
        return column.as_text()

    def _note(self, name: str, decided: str, otherwise: str, option: str) -> None:
        self.notes.append(f"In {name!r}, {decided}. If it is {otherwise}, pass {option}.")

    def _mark(self, column: _Column) -> str:
        """The column's decimal mark."""
        marked = [value for value in column.bare if "." in value or "," in value]
        if len(column.marks) == 2 and self.decimal is None and marked:
            # As in 950 and 1.200.
            padded = len(marked) < len(column.bare) and any(value.endswith("0") for value in marked)
            if self.sep == ";" or padded or any("," in value for value in marked):
                raise InputError(
                    f"{marked[0]!r} in column {column.name!r} may hold a decimal mark or a thousands mark. "
                    "Pass decimal='.' or decimal=','."
                )
        return self.decimal if self.decimal in column.marks else column.marks[0]

    def _numbers(self, column: _Column) -> np.ndarray | None:
        """None for codes: whole numbers that are too long to hold, or that differ only in leading zeros."""
        mark = self._mark(column)
        signs = str.maketrans({**dict.fromkeys(f"+.,{_GROUPING}", ""), mark: ".", "\u2212": "-"})
        plain = [value.translate(signs) for value in column.bare]
        if column.percent:
            self.notes.append(f"The percentages in {column.name!r} are read as shares: 12% is 0.12.")
            return np.array(
                [float(each) / 100 if re.search("[eEn]", each) else float(f"{each}e-2") for each in plain]
            )
        if not plain or not all(map(_WHOLE.fullmatch, plain)):
            return np.array(list(map(float, plain)))
        if max(map(len, plain)) > (_FLOAT_DIGITS if column.has_missing else _INTEGER_DIGITS):
            return None
        whole = np.array(list(map(int, plain)))
        if any(len(each) > 1 and each[0] == "0" for each in plain):
            if len(np.unique(whole)) < len(whole):
                return None
            self.notes.append(
                f"Leading zeros in {column.name!r} are dropped. To keep them, pass text={column.name!r}."
            )
        return whole

    def _dates(self, column: _Column, formats: list[str]) -> Typed:
        readings = [parse_dates(pd.Series(column.values), each) for each in formats]
        if self.dayfirst is None and (differ := readings[0] != readings[-1]).any():
            raise InputError(
                f"the date {column.values[differ.argmax()]!r} in column {column.name!r} may have the day or the "
                "month first. Pass dayfirst=True or dayfirst=False."
            )
        return readings[0 if self.dayfirst else -1].array


def _refuse_stray_text(column: _Column) -> None:
    """Numbers with a few words among them, or with two decimal marks, would silently become categories."""
    head = column.bare[:_HEAD]
    numbers = list(filter(is_number, head))
    # A few whole numbers and a word, such as 2, 4 and "more", are categories.
    enough = 3 if any(mark in value for value in numbers for mark in ".,") else 9
    if len(numbers) < max(enough, len(head) / 2):
        return
    fits = np.array([[bool(number.fullmatch(value)) for value in column.bare] for number in _NUMBER.values()])
    n_words, odd = np.sum(~fits.any(axis=0)), int(max(fits, key=np.sum).argmin())
    if n_words <= min(max(10, len(column.bare) // 50), len(column.bare) // 4):
        raise InputError(
            f"column {column.name!r} holds numbers, but data row {column.row_of(odd):,} holds "
            f"{column.values[odd]!r}. Correct that cell, pass gaps={column.values[odd]!r} if it stands for a missing "
            f"value, or pass text={column.name!r} if the numbers are codes."
        )
