"""Telling titles, the header and footnotes from the data."""

from collections import Counter

import numpy as np
import pandas as pd

from copykit._core.dates import date_formats
from copykit._core.errors import InputError, listed
from copykit.io.cells import MISSING_MARKS, is_number
from copykit.io.lines import Lines

_HEAD = 200


def find_table(lines: Lines, header: bool | None, notes: list[str]) -> dict[str, pd.Series]:
    """Each column's name and cells, without the text around them or columns that are wholly empty.

    A first column without a name is called "".
    """
    width = Counter(reversed(lines.widths[:10_000].tolist())).most_common(1)[0][0]
    below = _cut_footnotes(lines, width)
    head = [lines[k] for k in range(min(len(lines), _HEAD))]
    if header is not False and _lacks_corner(head, width):
        names, columns = ["", *head[0]], lines.columns(1, width)
        return _named(
            [
                pd.concat([pd.Series([name]), each], ignore_index=True)
                for name, each in zip(names, columns, strict=True)
            ]
        )
    top = _count_titles(head, width, header)
    for where, some in {"above": head[:top], "below": below}.items():
        if some:
            notes.append(
                f"Left out {where} the table: {listed((' '.join(line).strip() for line in some), 3)}."
            )
    if empty := lines.numbers[-1] - lines.numbers[top] + top + 1 - len(lines):
        notes.append(f"Empty rows that were passed over: {empty:,}.")
    columns = [each for each in lines.columns(top, width) if (each.str.strip() != "").any()]
    if header is None:
        header = _has_header([each.head(_HEAD).str.strip().tolist() for each in columns])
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
    again = np.flatnonzero(np.all([each == each.iloc[0] for each in columns[:5]], axis=0))[1:]
    if len(again) and len(columns) > 1 and lines[top + again[0]] == lines[top]:
        raise InputError(f"line {lines.number(top + again[0])} repeats the header. Delete that line.")
    return _named(columns)


def _named(columns: list[pd.Series]) -> dict[str, pd.Series]:
    if len(columns[0]) == 1:
        raise InputError("it has a header and no rows.")
    names = [column.iloc[0].strip() or f"x{j}" * (j > 0) for j, column in enumerate(columns)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"the header repeats {listed(repeated)}. Rename one, or pass header=False.")
    return {name: column.iloc[1:].reset_index(drop=True) for name, column in zip(names, columns, strict=True)}


def _is_sentence(line: list[str]) -> bool:
    return " " in line[0] and not any(line[1:]) and not _is_value(line[0])


def _cut_footnotes(lines: Lines, width: int) -> list[list[str]]:
    """Sentences at the end are footnotes if an empty row sets them apart, and else in doubt."""
    end = len(lines)
    while width > 2 and end > max(len(lines) - 10, 2) and _is_sentence(lines[end - 1]):
        end -= 1
    below = [lines[k] for k in range(end, len(lines))]
    if below and lines.numbers[end] == lines.numbers[end - 1] + 1:
        if ":" in below[0][0]:
            raise InputError(
                f"line {lines.number(end)} holds only {below[0][0]!r}. If that is a footnote, delete it."
            )
        return []
    lines.truncate(end)
    return below


def _lacks_corner(head: list[list[str]], width: int) -> bool:
    """R writes no cell above its row numbers."""
    numbered = len(head) > 1 and [line[0] for line in head[1:]] == [str(k) for k in range(1, len(head))]
    return numbered and len(head[0]) == width - 1 > 1 and not any(map(_is_value, head[0]))


def _count_titles(head: list[list[str]], width: int, header: bool | None) -> int:
    """Sparse lines above a header are titles, and so is a lone text that cannot be data."""
    filled = max((sum(map(bool, line)) for line in head if len(line) == width), default=0)
    if (
        filled == 1 and header is not False
    ):  # in a single column of numbers, only the last word above is its name
        words = next(
            (
                k
                for k, line in enumerate(head)
                if _is_value("".join(line)) or "".join(line).lower() in MISSING_MARKS
            ),
            0,
        )
        return (
            words - 1
            if 1 < words < 5 and sum(_is_value("".join(line)) for line in head) > len(head) / 2
            else 0
        )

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
    columns = [
        list(each)
        for each in zip(*(line for line in head[top:] if len(line) == width), strict=True)
        if any(each)
    ]
    if top and header is not False and columns:
        spotless = all(each[0] and not _could_be_data(each) for each in columns)
        if any(map(_names_values, columns)) or (
            spotless and any(len(set(each)) < len(each) for each in columns)
        ):
            return top
    return next((k for k, line in enumerate(head) if not lone(line)), 0)


def _is_value(cell: str) -> bool:
    return is_number(cell.strip("$€£¥%() ")) or bool(date_formats(pd.Series([cell])))


def _could_be_data(column: list[str]) -> bool:
    """Of a column's first cell."""
    return bool(column[0]) and (_is_value(column[0]) or column[0] in ["?", *column[1:]])


def _names_values(column: list[str]) -> bool:
    """Whether a word stands above numbers or dates."""
    rest = [cell for cell in column[1:] if cell.lower() not in MISSING_MARKS][:20]
    return (
        column[0].lower() not in MISSING_MARKS
        and not _could_be_data(column)
        and sum(map(_is_value, rest)) > len(rest) / 2
    )


def _has_header(columns: list[list[str]]) -> bool:
    """A header names columns of numbers, or else has no cell that could be data. Mixed signs are not guessed at."""
    data_like = [each for each in columns if _could_be_data(each)]
    if not data_like:
        return True
    recurring, naming = sum(each[0] in each[1:] for each in data_like), sum(map(_names_values, columns))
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
