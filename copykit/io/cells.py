"""Columns of text from a file, turned into numbers, booleans, dates or categories."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from copykit._core.dates import date_formats, parse_dates
from copykit._core.errors import InputError, listed

#: Missing values among numbers, booleans and dates. Among words, "NA" and "None" may be categories.
MISSING_MARKS = [
    "",
    "?",
    "-",
    ".",
    "na",
    "n/a",
    "n.a.",
    "#n/a",
    "nan",
    "nat",
    "null",
    "<null>",
    "<na>",
    "\\n",
    "none",
]
MISSING_MARKS += ["#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"]
_SPACES = " \u00a0\u202f'\u2019"
_CURRENCIES = "$€£¥"


def _pattern(decimal: str) -> str:
    point, group = re.escape(decimal), f"[{'.' if decimal == ',' else ','}{_SPACES}]"
    whole = f"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+)"
    return f"[-+\u2212]?(?:{whole}(?:{point}[0-9]*)?|{point}[0-9]+)(?:[eE][-+]?[0-9]+)?|-?[iI]nf"


_NUMBER = {decimal: re.compile(_pattern(decimal)) for decimal in ".,"}


def is_number(cell: str) -> bool:
    return any(pattern.fullmatch(cell) for pattern in _NUMBER.values())


def _all_match(values: pd.Series, pattern: str) -> bool:
    return all(part.str.fullmatch(f"(?:{pattern})").all() for part in (values.head(100), values))


class _Column:
    """Each distinct cell is looked at once. `values` are those that are present, by their place in `distinct`."""

    def __init__(self, name: str, cells: pd.Series, gaps: Collection[str], spaced: bool) -> None:
        self.name, (self.codes, distinct) = name, cells.factorize()
        trimmed = pd.Series(distinct).str.strip() if spaced else pd.Series(distinct)
        self.distinct = trimmed.mask(pd.Series(distinct).isin(["", *gaps]))
        #: The same, with any spaces that the cells came with.
        self.verbatim = pd.Series(distinct).where(self.distinct.notna())
        self.values = self.distinct[~self.distinct.str.lower().isin(MISSING_MARKS)].dropna()
        self.percent = len(self.values) > 0 and _all_match(self.values, ".*%")
        self.bare = self._undressed()
        #: The decimal marks with which every value is a number.
        self.marks = [mark for mark in ".," if _all_match(self.bare, _NUMBER[mark].pattern)]

    def _undressed(self) -> pd.Series:
        """The values without a sign of percent or of one currency, and with a minus for an accountant's brackets."""
        signs = {each for value in self.values.head(100) for each in _CURRENCIES if each in value}
        bare = self.values
        if self.percent or len(signs) == 1:
            bare = bare.str.replace("%" if self.percent else signs.pop(), "")
            bare = bare.str.replace(f"^([-(]?)[{_SPACES[:3]}]+|[{_SPACES[:3]}]+$", r"\1", regex=True)
        # Small whole numbers that all stand in brackets, such as (1) and (2), are codes and no losses.
        if not bare.str.startswith("(").any() or _all_match(self.values, r"\([0-9]{1,2}\)"):
            return bare
        return bare.str.replace(r"^\((.+)\)$", r"-\1", regex=True)

    def spread(self, typed: pd.Series) -> pd.Series:
        """A cell for each row, from one for each of the `values`."""
        return typed.reindex(self.distinct.index).take(self.codes).reset_index(drop=True)

    def row_of(self, position: Any) -> int:
        return int(np.argmax(self.codes == position)) + 1


@dataclass(frozen=True)
class Typing:
    """The options of `read_table` that bear on cells.

    A workbook's `sep` is "".
    """

    decimal: str | None
    dayfirst: bool | None
    gaps: Collection[str]
    text: Collection[str]
    trim: bool = True
    sep: str = ","
    notes: list[str] = field(default_factory=list)

    def table(self, cells: dict[str, pd.Series]) -> pd.DataFrame:
        """Give each column the type that all of its values share."""
        columns = [_Column(name, each, self.gaps, not self.trim) for name, each in cells.items()]
        shown = {each.marks[0] for each in columns if len(each.marks) == 1 and each.name not in self.text}
        # One column's mark settles the others', unless it may be a list of numbers or a workbook's stray text.
        settles = self.decimal is None and len(shown) == 1 and self.sep not in ("", *shown)
        typing = replace(self, decimal=shown.pop()) if settles else self
        return pd.DataFrame({each.name: typing._typed(each) for each in columns}, copy=False)

    def _typed(self, column: _Column) -> pd.Series:
        values, words = column.values, column.verbatim.drop(column.values.index).dropna()
        as_text = column.name in self.text
        if not as_text and len(values) and _all_match(values, "(?i:true|false)"):
            return column.spread(values.str.lower() == "true")
        # A column of nothing but "None" is one of categories, whereas R writes a column of missing values as "NA".
        if not as_text and column.marks and (len(values) or not column.distinct.isin(["None", "none"]).any()):
            numbers = self._numbers(column)
            if numbers is not None:
                if len(bracketed := values[values.str.startswith("(")]):
                    self.notes.append(
                        f"In {column.name!r}, {bracketed.iloc[0]!r} is read as a negative number. If it is a code, "
                        f"pass text={column.name!r}."
                    )
                if len(unsure := words[words.str.strip().str.lower() == "none"] if len(values) else words):
                    self.notes.append(
                        f"In {column.name!r}, {listed(unsure)} is read as a missing value. If it is a category, pass "
                        f"text={column.name!r}."
                    )
                return column.spread(numbers)
        elif not as_text and (formats := date_formats(values)):
            return column.spread(self._dates(column, formats))
        elif not as_text:
            _refuse_stray_text(column)
        if len(words) and not as_text:
            self.notes.append(
                f"In {column.name!r}, {listed(words)} is read as a category. If it is a missing value, pass "
                f"gaps={words.iloc[0]!r}."
            )
        return column.spread(column.verbatim)

    def _numbers(self, column: _Column) -> pd.Series | None:
        """None for codes: whole numbers that are too long to hold, or that differ only in leading zeros."""
        bare, marked = column.bare, column.bare[column.bare.str.contains("[.,]")]
        mark = self.decimal if self.decimal in column.marks else column.marks[0]
        if len(column.marks) == 2 and self.decimal is None and len(marked):
            padded = len(marked) < len(bare) and marked.str.endswith("0").any()  # as in 950 and 1.200
            if self.sep == ";" or padded or marked.str.contains(",").any():
                raise InputError(
                    f"{marked.iloc[0]!r} in column {column.name!r} may hold a decimal mark or a thousands mark. "
                    "Pass decimal='.' or decimal=','."
                )
        plain = bare.str.replace(f"[+{'.' if mark == ',' else ','}{_SPACES}]", "", regex=True)
        plain = plain.str.replace(",", ".").str.replace("\u2212", "-")
        if column.percent:
            self.notes.append(f"The percentages in {column.name!r} are read as shares: 12% is 0.12.")
            plain, power = plain.str.lower(), plain.str.contains("[eEn]")
            return plain.where(power, plain + "e-2").astype("double[pyarrow]").astype(float) / np.where(
                power, 100, 1
            )
        if len(plain) and _all_match(plain, "-?[0-9]+"):
            if plain.str.len().max() > (
                18 if len(plain) == len(column.distinct) else 15
            ):  # missing values make floats
                return None
            whole = plain.astype("int64[pyarrow]").astype(np.int64)
            if plain.str.match("0[0-9]").any():
                if not whole.is_unique:
                    return None
                self.notes.append(
                    f"Leading zeros in {column.name!r} are dropped. To keep them, pass text={column.name!r}."
                )
            return whole
        return plain.astype("double[pyarrow]").astype(float)

    def _dates(self, column: _Column, formats: list[str]) -> pd.Series:
        readings = [parse_dates(column.values, each) for each in formats]
        if self.dayfirst is None and (differ := readings[0] != readings[-1]).any():
            raise InputError(
                f"the date {column.values[differ].iloc[0]!r} in column {column.name!r} may have the day or the "
                "month first. Pass dayfirst=True or dayfirst=False."
            )
        return readings[0 if self.dayfirst else -1]


def _refuse_stray_text(column: _Column) -> None:
    """Numbers with a few words among them, or with two decimal marks, would silently become categories."""
    numbers = [value for value in column.bare.head(100) if is_number(value)]
    # A few whole numbers and a word, such as 2, 4 and "more", are categories.
    enough = 3 if any(mark in value for value in numbers for mark in ".,") else 9
    if len(numbers) < max(enough, len(column.bare.head(100)) / 2):
        return
    fits = [column.bare.str.fullmatch(f"(?:{pattern.pattern})") for pattern in _NUMBER.values()]
    odd, words = column.values[~max(fits, key=pd.Series.sum)], column.values[~(fits[0] | fits[1])]
    if len(words) <= min(max(10, len(column.bare) // 50), len(column.bare) // 4):
        raise InputError(
            f"column {column.name!r} holds numbers, but data row {column.row_of(odd.index[0]):,} holds "
            f"{odd.iloc[0]!r}. Correct that cell, pass gaps={odd.iloc[0]!r} if it stands for a missing value, or pass "
            f"text={column.name!r} if the numbers are codes."
        )
