"""Lines of cells, as any format yields them, and how many there may be."""

from collections.abc import Iterable
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from copykit._core.errors import InputError


class Lines:
    """The lines that hold something, with their cells trimmed. `first` is the first one's number in the file.

    Without `trim`, the cells of `columns` keep their spaces.
    """

    def __init__(self, lines: Iterable[list[str]], first: int = 1, trim: bool = True) -> None:
        lines, chunks, rows, cells, size = iter(lines), [], 0, 0, 1
        while chunk := list(islice(lines, size)):
            chunks.append(pa.array(chunk, pa.large_list(pa.large_string())))
            rows, cells, widest = rows + len(chunk), cells + len(chunks[-1].values), max(map(len, chunk))
            check_size(rows=rows - 1, columns=widest, cells=cells)
            size = min(2 * size, 20_000 // (widest + 1) + 1)
        whole = pa.chunked_array(chunks, pa.large_list(pa.large_string()))
        self.cells = pc.utf8_trim_whitespace(pc.list_flatten(whole)).combine_chunks()
        self._data = self.cells if trim else pc.list_flatten(whole).combine_chunks()
        widths = pc.list_value_length(whole).to_numpy()
        starts = np.cumsum(widths) - widths
        used = pc.not_equal(self.cells, "").to_numpy(zero_copy_only=False)
        if not len(kept := np.flatnonzero(widths)) or not used.any():
            raise InputError("it is empty.")
        if widths.max() > 1:  # in a single column, "" is a missing value and no empty row
            kept = kept[np.logical_or.reduceat(used, starts[kept])]
        else:
            kept = kept[kept >= kept[np.argmax(used)]]
        self._used, self.numbers = used, first + kept
        self.starts, self.widths = starts[kept], widths[kept]

    def __len__(self) -> int:
        return len(self.starts)

    def truncate(self, n: int) -> None:
        self.starts, self.widths, self.numbers = self.starts[:n], self.widths[:n], self.numbers[:n]

    def __getitem__(self, k: int) -> list[str]:
        return self.cells[self.starts[k] : self.starts[k] + self.widths[k]].to_pylist()

    def number(self, k: int) -> int:
        """Where line `k` stands in the file, in which a quoted cell may take several."""
        return self.numbers[k] + (pc.sum(pc.count_substring(self.cells[: self.starts[k]], "\n")).as_py() or 0)

    def columns(self, top: int, width: int) -> list[pd.Series]:
        """The cells from line `top` down. No line may have fewer than `width`, or anything beyond them."""
        starts, widths = self.starts[top:], self.widths[top:]
        for k in np.flatnonzero(widths != width).tolist():
            if widths[k] < width or self._used[starts[k] + width : starts[k] + widths[k]].any():
                raise InputError(
                    f"line {self.number(top + k)} has {widths[k]} fields where the others have {width}. "
                    "Correct it, or pass sep= if the separator was mistaken."
                )
        return [pd.Series(self._data.take(starts + j), dtype="str") for j in range(width)]


_MOST = {"bytes": 500_000_000, "rows": 5_000_000, "columns": 10_000, "cells": 100_000_000}


def check_size(**sizes: int) -> None:
    """Refuse a table with too many bytes, rows, columns or cells."""
    for unit, size in sizes.items():
        if size > _MOST[unit]:
            raise InputError(
                f"it has more than {_MOST[unit]:,} {unit}, which is the limit. Save a part of it."
            )
