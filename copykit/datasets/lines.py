"""Lines of cells, as any format yields them, and the table that stands among them."""

from collections import Counter
from collections.abc import Iterable
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from copykit.datasets.cells import GAPS, is_number
from copykit.datasets.limits import check_size
from copykit.dates import date_formats
from copykit.errors import InputError, listed

_HEAD = 200


class Lines:
    """The lines that hold something, with their cells trimmed. `first` is the first one's number in the file."""

    def __init__(self, lines: Iterable[list[str]], first: int = 1) -> None:
        lines, chunks, rows, cells, size = iter(lines), [], 0, 0, 1
        while chunk := list(islice(lines, size)):
            chunks.append(pa.array(chunk, pa.large_list(pa.large_string())))
            rows, cells, widest = rows + len(chunk), cells + len(chunks[-1].values), max(map(len, chunk))
            check_size(rows=rows - 1, columns=widest, cells=cells)
            size = min(2 * size, 20_000 // (widest + 1) + 1)
        whole = pa.chunked_array(chunks, pa.large_list(pa.large_string()))
        self.cells = pc.utf8_trim_whitespace(pc.list_flatten(whole)).combine_chunks()
        widths = pc.list_value_length(whole).to_numpy()
        starts = np.cumsum(widths) - widths
        used = pc.not_equal(self.cells, "").to_numpy(zero_copy_only=False)
        if not len(kept := np.flatnonzero(widths)) or not used.any():
            raise InputError("it is empty.")
        kept = kept[np.logical_or.reduceat(used, starts[kept])]
        self._used, self._numbers = used, first + kept
        self.starts, self.widths = starts[kept], widths[kept]

    def __getitem__(self, k: int) -> list[str]:
        return self.cells[self.starts[k] : self.starts[k] + self.widths[k]].to_pylist()

    def number(self, k: int) -> int:
        """Where line `k` stands in the file, in which a quoted cell may take several."""
        return self._numbers[k] + (
            pc.sum(pc.count_substring(self.cells[: self.starts[k]], "\n")).as_py() or 0
        )

    def columns(self, top: int, width: int) -> list[pd.Series]:
        """The cells from line `top` down. No line may have fewer than `width`, or anything beyond them."""
        starts, widths = self.starts[top:], self.widths[top:]
        for k in np.flatnonzero(widths != width).tolist():
            if widths[k] < width or self._used[starts[k] + width : starts[k] + widths[k]].any():
                raise InputError(
                    f"line {self.number(top + k)} has {widths[k]} fields where the others have {width}. "
                    "Correct it, or pass sep= if the separator was mistaken."
                )
        return [pd.Series(self.cells.take(starts + j), dtype="str") for j in range(width)]


def find_table(lines: Lines, header: bool | None, notes: list[str]) -> dict[str, pd.Series]:
    """Each column's name and cells, without the titles above them or columns that are wholly empty."""
    head = [lines[k] for k in range(min(len(lines.starts), _HEAD))]
    width = Counter(reversed(lines.widths[:10_000].tolist())).most_common(1)[0][0]
    top = _count_titles(head, width, header)
    if top:
        notes.append(
            f"Left out above the table: {listed((' '.join(line).strip() for line in head[:top]), 3)}."
        )
    columns = [each for each in lines.columns(top, width) if (each != "").any()]
    if header is None:
        header = _has_header([each.head(_HEAD).tolist() for each in columns])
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
    if len(columns[0]) == 1:
        raise InputError("it has a header and no rows.")
    names = [column.iloc[0] or f"x{j}" * (j > 0) for j, column in enumerate(columns)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"the header repeats {listed(repeated)}. Rename one, or pass header=False.")
    again = np.flatnonzero(np.all([each == each.iloc[0] for each in columns[:5]], axis=0))[1:]
    if len(again) and len(columns) > 1 and lines[top + again[0]] == lines[top]:
        raise InputError(f"line {lines.number(top + again[0])} repeats the header. Delete that line.")
    return {name: column.iloc[1:].reset_index(drop=True) for name, column in zip(names, columns, strict=True)}


def _count_titles(head: list[list[str]], width: int, header: bool | None) -> int:
    """Sparse lines above a header are titles, and so is a lone text that cannot be data."""
    filled = max((sum(map(bool, line)) for line in head if len(line) == width), default=0)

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
        return lone(line) or len(line) != width or sum(map(bool, line)) <= max(filled / 2, 2 * (filled > 2))

    top = next((k for k, line in enumerate(head) if not sparse(line)), 0)
    below = [list(each) for each in zip(*(line for line in head[top:] if len(line) == width), strict=True)]
    if top and header is not False and _names_numbers(below):
        return top
    return next((k for k, line in enumerate(head) if not lone(line)), 0)


def _is_value(cell: str) -> bool:
    return is_number(cell.strip("$€£%() ")) or bool(date_formats(pd.Series([cell])))


def _names_numbers(columns: list[list[str]]) -> bool:
    """Whether some column of numbers has a word at its top."""
    return any(
        top.lower() not in GAPS and not _is_value(top) and top not in rest
        and sum(map(is_number, rest)) > sum(cell.lower() not in GAPS for cell in rest) / 2
        for top, *rest in columns
    )  # fmt: skip


def _has_header(columns: list[list[str]]) -> bool:
    """A header names a column of numbers, or else has no cell that could be data."""
    if _names_numbers(columns) or not any(
        top and (_is_value(top) or top in ["?", *rest]) for top, *rest in columns
    ):
        return True
    counted = [int(top) for top, *_ in columns if top.isascii() and top.isdecimal()]
    if len(counted) > (1 if counted[:1] == [0] else 2) and (np.diff(counted) == 1).all():
        data_like = all(top in rest for top, *rest in columns)
        if not data_like and sum(_is_value(top) for top, *_ in columns) == len(counted):
            raise InputError(
                "its first line may be column numbers or data. Pass header=True or header=False."
            )
    return False
