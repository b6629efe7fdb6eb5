"""Delimited text as lines of cells, and how many there may be."""

import csv
import io
import re
from collections import Counter
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from copykit._core.errors import InputError
from copykit.io.cells import is_number

LIMITS = {"bytes": 500_000_000, "rows": 5_000_000, "columns": 10_000, "cells": 100_000_000}
_QUOTED = r'"(?:[^"]++|"")*+"'
#: So much of a text's start shows its separator and its width.
_HEAD_CHARACTERS, _HEAD_LINES = 100_000, 200
_LEAST_HEAD_LINES = 25
_UNIT_SEPARATOR = "\x1f"
_BLOCK_BYTES = 2**26


def check_size(**sizes: int) -> None:
    """Refuse a table with too many bytes, rows, columns or cells."""
    for unit, size in sizes.items():
        if size > LIMITS[unit]:
            raise InputError(
                f"it has more than {LIMITS[unit]:,} {unit}, which is the limit. Save a part of it."
            )


class Lines:
    """The lines that hold something, with their cells trimmed.

    Most have the same `width`, and are given as the `regular` columns. The `odd` ones are given by their position.
    """

    def __init__(self, regular: list[pa.Array], odd: dict[int, list[str]]) -> None:
        self.width, self._odd = len(regular), odd
        n_lines = len(regular[0]) + len(odd) if regular else 0
        #: One column after another, as they came and trimmed.
        self._raw = pa.concat_arrays(_with_odd_lines(regular, odd) or [pa.array([], pa.large_string())])
        self._trimmed = pc.utf8_trim_whitespace(self._raw)
        self._starts = n_lines * np.arange(self.width)
        self._filled = np.asarray(pc.not_equal(self._trimmed, "")).reshape(self.width, n_lines)
        used = np.asarray(self._filled.any(axis=0))
        used[list(odd)] = [any(map(str.strip, cells)) for cells in odd.values()]
        if not used.any():
            raise InputError("it is empty.")
        #: Where each line stands among all, the empty ones included.
        self.positions = np.flatnonzero(used)
        if self.width == 1:  # there an empty cell is a missing value
            self.positions = np.arange(self.positions[0], n_lines)

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, k: int) -> list[str]:
        return self._lines_at(self.positions[[k]])[0]

    def head(self, n: int) -> list[list[str]]:
        return self._lines_at(self.positions[:n])

    def _lines_at(self, positions: np.ndarray) -> list[list[str]]:
        cells = np.asarray(self._trimmed.take((positions[:, None] + self._starts).ravel()))
        return [
            [cell.strip() for cell in self._odd[position]] if position in self._odd else line
            for position, line in zip(positions, cells.reshape(-1, self.width).tolist(), strict=True)
        ]

    def number(self, k: int) -> int:
        """Where line `k` stands in the file, in which a quoted cell may take several."""
        breaks = np.asarray(pc.count_substring(self._raw, "\n")).reshape(self.width, -1)
        return 1 + self.positions[k] + breaks[:, : self.positions[k]].sum()

    def columns(self, top: int, trim: bool) -> list[pa.Array]:
        """The cells from line `top` down. No line may have fewer than `width`, or anything beyond them."""
        positions = self.positions[top:]
        for k in (top + np.flatnonzero(np.isin(positions, list(self._odd)))).tolist():
            if len(line := self[k]) < self.width or any(line[self.width :]):
                raise InputError(
                    f"line {self.number(k)} has {len(line)} fields where the others have {self.width}. "
                    "Correct it, or pass sep= if the separator was mistaken."
                )
        cells, span = self._trimmed if trim else self._raw, positions[-1] + 1 - positions[0]
        columns = [cells.slice(start + positions[0], span) for start in self._starts]
        return (
            columns if span == len(positions) else [each.take(positions - positions[0]) for each in columns]
        )

    def filled(self, top: int) -> np.ndarray:
        """Which columns hold something from line `top` down."""
        return np.asarray(self._filled[:, self.positions[top:]].any(axis=1))


def _with_odd_lines(regular: list[pa.Array], odd: dict[int, list[str]]) -> list[pa.Array]:
    """The odd lines are put in their places, cut or filled up to the regular width."""
    if not odd:
        return regular
    is_odd = np.isin(np.arange(len(regular[0]) + len(odd)), list(odd))
    order = np.argsort(np.argsort(is_odd, kind="stable"))
    merged = []
    for j, column in enumerate(regular):
        cells = pa.array([line[j] if j < len(line) else "" for line in odd.values()], column.type)
        merged.append(pa.concat_arrays([column, cells]).take(order))
    return merged


def _head(text: str, sep: str) -> list[list[str]]:
    """The first lines that are not blank, cut at `sep`."""
    start = text[:_HEAD_CHARACTERS]
    if len(text) > len(start) and start.count("\n") < _LEAST_HEAD_LINES:
        start = "\n".join(text[: _LEAST_HEAD_LINES * _HEAD_CHARACTERS].split("\n")[:_LEAST_HEAD_LINES])
    lines = csv.reader(io.StringIO(start, newline=""), delimiter=sep, skipinitialspace=True)
    try:
        return list(islice(filter(None, lines), _HEAD_LINES))
    except csv.Error:  # one endless cell
        return []


def find_separator(text: str) -> str:
    """The one that cuts most lines into the same number of fields. Commas lose ties, and spaces are a last resort."""

    def regular(sep: str) -> int:
        if sep not in text[:_HEAD_CHARACTERS]:
            return 0
        widths = Counter(len(cells) for cells in _head(text, sep) if len(cells) > 1)
        return max(widths.values(), default=0)

    counts = {sep: regular(sep) for sep in ";\t|,"}
    best = max(counts, key=counts.__getitem__)
    spaced = _head(text, " ") if " " in text[:_HEAD_CHARACTERS] else []
    if counts[best] < len(spaced) / 3 and regular(" ") >= max(0.9 * (len(spaced) - 1), 2):
        numbers = [cells for cells in spaced if any(map(is_number, cells))]
        if len(numbers) > len(spaced) / 2 and len(spaced[0]) > 1 and not is_number(" ".join(numbers[0])):
            return " "
    return best if counts[best] else ","


def read_delimited(text: str, sep: str, trim: bool) -> Lines:
    """pyarrow parses the text. Every cell stays text, and a line of another width is set aside."""
    if sep == " ":
        text = re.sub(rf"({_QUOTED})|(?<![^ \r\n]) +", r"\1", text)
    if not sep.isascii():  # pyarrow takes one byte
        text = re.sub(rf"({_QUOTED})|{sep}", lambda found: found[1] or _UNIT_SEPARATOR, text)
        sep = _UNIT_SEPARATOR
    text = _soundly_quoted(text, sep, trim)
    widths = Counter(len(cells) for cells in reversed(_head(text, sep)))
    width = max(widths, key=widths.__getitem__, default=1)
    check_size(columns=width, cells=text.count(sep))
    names, odd = [str(j) for j in range(width)], {}

    def set_aside(line: arrow_csv.InvalidRow) -> str:
        odd[line.number - 1] = next(csv.reader([line.text], delimiter=sep))
        return "skip"

    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(text.encode() if text.endswith("\n") else f"{text}\n".encode()),
            arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=_BLOCK_BYTES),
            arrow_csv.ParseOptions(
                delimiter=sep,
                newlines_in_values=True,
                ignore_empty_lines=width == 1,
                invalid_row_handler=set_aside,
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False),
        )
    except pa.ArrowInvalid as error:
        raise InputError(f"it is broken ({error!s:.200}).") from None
    check_size(rows=len(table) - 1)
    return Lines([column.combine_chunks() for column in table.columns], odd)


def _soundly_quoted(text: str, sep: str, trim: bool) -> str:
    """`text` without spaces around its quoted cells. pyarrow would read on past a quotation mark that is not closed."""
    ends, indent = f"{re.escape(sep)}\r\n", " *" if trim and sep != " " else ""
    sound = re.compile(rf'(?:(?:{_QUOTED}|(?!{indent}")[^{ends}]*+)(?:[{ends}]|\Z))*+')
    if '"' not in text or sound.fullmatch(text):
        return text
    trailing = "" if sep == " " else " *"
    text = re.sub(rf"(?<![^{ends}]){indent}({_QUOTED}){trailing}(?![^{ends}])", r"\1", text)
    if (found := sound.match(text)) and found.end() < len(text):
        line = text.count("\n", 0, found.end()) + 1
        raise InputError(f"it is broken in line {line}. Check its quotation marks.")
    return text
