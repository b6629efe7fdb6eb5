"""Telling titles, the header and footnotes from the data."""

from collections import Counter
from itertools import compress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from copykit._core.errors import InputError, listed
from copykit.io.cells import MISSING_MARKS, is_number, is_value
from copykit.io.lines import Lines

#: The first lines show the header: so many cells of them, in a number of lines within these limits.
_HEAD_CELLS, _HEAD_LINES = 10_000, (25, 200)
_MOST_FOOTNOTES = 10


def find_table(lines: Lines, header: bool | None, trim: bool, notes: list[str]) -> dict[str, pa.Array]:
    """Each column's name and cells, without the text around them or columns that are wholly empty.

    A first column without a name is called "".
    """
    width, below = lines.width, _cut_footnotes(lines)
    head = lines.head(int(np.clip(_HEAD_CELLS // width, *_HEAD_LINES)))
    if header is not False and _lacks_corner(head, width):
        return _named(["", *head[0]], lines.columns(1, trim))
    top = _count_titles(head, width, header)
    for where, some in {"above": head[:top], "below": below}.items():
        if some:
            notes.append(
                f"Left out {where} the table: {listed((' '.join(line).strip() for line in some), 3)}."
            )
    if empty := lines.positions[-1] - lines.positions[top] + top + 1 - len(lines):
        notes.append(f"Empty rows that were passed over: {empty:,}.")
    filled = lines.filled(top)
    columns = list(compress(lines.columns(top, trim), filled))
    heads = list(compress(map(list, zip(*head[top:], strict=False)), filled))
    if header is None:
        header = _has_header(heads)
        if (
            top
            and not header
            and (width == 2 or (len(head[top - 1]) == width and not is_number(head[top][0])))
        ):
            raise InputError(
                f"{head[top - 1][0]!r} in line {lines.number(top - 1)} may be a title, a header or data. Delete a "
                "title, pass header=False for data, or sep=';' for one column with decimal commas."
            )
    if not header:
        notes.append("There is no header, so the columns are named x0, x1 and so on.")
        return {f"x{j}": column for j, column in enumerate(columns)}
    again = np.flatnonzero(np.all([pc.equal(each, each[0]) for each in columns[:5]], axis=0))[1:]
    if len(again) and len(columns) > 1 and lines[top + again[0]] == lines[top]:
        raise InputError(f"line {lines.number(top + again[0])} repeats the header. Delete that line.")
    return _named([each[0] for each in heads], [each[1:] for each in columns])


def _named(names: list[str], columns: list[pa.Array]) -> dict[str, pa.Array]:
    if not len(columns[0]):
        raise InputError("it has a header and no rows.")
    names = [name or (f"x{j}" if j else "") for j, name in enumerate(names)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"the header repeats {listed(repeated)}. Rename one, or pass header=False.")
    return dict(zip(names, columns, strict=True))


def _is_sentence(line: list[str]) -> bool:
    return " " in line[0] and not any(line[1:]) and not is_value(line[0])


def _cut_footnotes(lines: Lines) -> list[list[str]]:
    """Sentences at the end are footnotes if an empty row sets them apart, and else in doubt."""
    end = len(lines)
    while lines.width > 2 and end > max(len(lines) - _MOST_FOOTNOTES, 2) and _is_sentence(lines[end - 1]):
        end -= 1
    below = [lines[k] for k in range(end, len(lines))]
    if below and lines.positions[end] == lines.positions[end - 1] + 1:
        if ":" in below[0][0]:
            raise InputError(
                f"line {lines.number(end)} holds only {below[0][0]!r}. If that is a footnote, delete it."
            )
        return []
    lines.positions = lines.positions[:end]
    return below


def _lacks_corner(head: list[list[str]], width: int) -> bool:
    """R writes no cell above its row numbers."""
    numbered = len(head) > 1 and [line[0] for line in head[1:]] == [str(k) for k in range(1, len(head))]
    return numbered and len(head[0]) == width - 1 > 1 and not any(map(is_value, head[0]))


def _count_titles(head: list[list[str]], width: int, header: bool | None) -> int:
    """Sparse lines above a header are titles, and so is a lone text that cannot be data."""
    filled = max((sum(map(bool, line)) for line in head if len(line) == width), default=0)
    if filled == 1 and header is not False:
        return _count_titles_of_one_column(["".join(line) for line in head])

    def lone(line: list[str]) -> bool:
        texts = [cell for cell in line if cell]
        if len(line) == width and (
            header is False or any(line[0] == each[0] for each in head if each is not line)
        ):
            return False
        return (
            len(texts) == 1 < filled
            and not is_number(texts[0])
            and (filled > 2 or len(line) == 1 or " " in line[0])
        )

    def sparse(line: list[str]) -> bool:
        if len(line) == width and all(line[1:]):
            return False
        return len(line) != width or sum(map(bool, line)) <= max(filled / 2, 2 * (filled > 2))

    top = next((k for k, line in enumerate(head) if not sparse(line)), 0)
    if top and header is not False:
        table = [line for line in head[top:] if len(line) == width]
        columns = [list(each) for each in zip(*table, strict=True) if any(each)]
        spotless = all(each[0] and not _could_be_data(each) for each in columns)
        repeats = any(len(set(each)) < len(each) for each in columns)
        if any(map(_names_values, columns)) or (spotless and repeats):
            return top
    return next((k for k, line in enumerate(head) if not lone(line)), 0)


def _count_titles_of_one_column(cells: list[str]) -> int:
    """Above a single column of numbers, only the last word is its name."""
    words = next((k for k, cell in enumerate(cells) if is_value(cell) or cell.lower() in MISSING_MARKS), 0)
    numeric = sum(map(is_value, cells)) > len(cells) / 2
    return words - 1 if 1 < words < 5 and numeric else 0


def _could_be_data(column: list[str]) -> bool:
    """Of a column's first cell."""
    return bool(column[0]) and (is_value(column[0]) or column[0] in ["?", *column[1:]])


def _names_values(column: list[str]) -> bool:
    """Whether a word stands above numbers or dates."""
    rest = [cell for cell in column[1:] if cell.lower() not in MISSING_MARKS][:20]
    return (
        column[0].lower() not in MISSING_MARKS
        and not _could_be_data(column)
        and sum(map(is_value, rest)) > len(rest) / 2
    )


def _has_header(columns: list[list[str]]) -> bool:
    """A header names columns of numbers, or else has no cell that could be data. Mixed signs are not guessed at."""
    data_like = [each for each in columns if _could_be_data(each)]
    if not data_like:
        return True
    recurring = sum(each[0] in each[1:] for each in data_like)
    naming = sum(map(_names_values, columns))
    if naming > recurring:
        return True
    # A word that no other row has, above a few categories, looks like their name.
    odd = any(
        each[0] and not _could_be_data(each) and 5 * len(set(each[1:])) < len(each) > 15 for each in columns
    )
    if naming or odd or _look_like_labels([each for each in data_like if is_number(each[0])]):
        raise InputError(
            "its first line may be column names, column numbers or data. Pass header=True or header=False."
        )
    return False


def _look_like_labels(columns: list[list[str]]) -> bool:
    """Numbers that head columns count up, as 0, 1, 2 do, or rise and lie outside their columns, as years do."""
    numbers = [pd.to_numeric(pd.Series(each), errors="coerce") for each in columns]
    tops = np.array([each[0] for each in numbers])
    if len(tops) < 2 or not (np.diff(tops) > 0).all():
        return False
    outside = [not each[1:].min() <= each[0] <= each[1:].max() for each in numbers]
    counting = (np.diff(tops) == 1).all() and (len(tops) > 2 or tops[0] == 0)
    sorted_in = all(each[1:].is_monotonic_increasing for each in numbers)
    return (counting and not all(each[0] in each[1:] for each in columns)) or (
        all(outside) and len(numbers[0]) > 10 and not sorted_in
    )
