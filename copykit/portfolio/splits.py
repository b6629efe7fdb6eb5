"""Finding a node's best split from counts, in flat loops over 16-bit integers.

`cells[0]` holds ranks, row after row. `cells[1 + c]` holds, for each cell, how many of the node's rows
of class c have a rank at or below its own in that column. So every cell is a candidate split.
"""

from typing import Any

import numpy as np

from copykit._core.compiled import kernel
from copykit.portfolio.lanes import LANES, add_at_most

CHUNK = 1024
NO_SPLIT = np.int32(2**31 - 1)
#: Gains that differ by no more than rounding are ties.
_ULPS = 8
#: This many rows' tiles stay in the fastest cache.
_GROUP = 96


@kernel
def count(
    cells: np.ndarray, start: int, stop: int, tiles: np.ndarray, y: np.ndarray,
    rows: np.ndarray, first: int, last: int, sign: int, offsets: np.ndarray,
) -> None:  # fmt: skip
    """Add rows[first:last] to the counts in cells[1:, start:stop], or subtract them. It spills past `stop`."""
    tile = tiles.shape[1]
    for c in range(len(cells) - 1):
        found = 0
        for at in range(first, last):
            offsets[found] = rows[at] * tile
            found += y[rows[at]] == c
        for group in range(0, found, _GROUP):
            for at in range(start, stop, LANES):
                into, end = (1 + c) * cells.shape[1] + at, min(group + _GROUP, found)
                add_at_most(cells, at, into, tiles, (at - start) & (tile - 1), offsets, group, end, sign)


@kernel
def _gains(
    cells: np.ndarray, base: np.uintp, size: np.uintp, totals: np.ndarray, n: float, gains: np.ndarray
) -> Any:
    """gains[0] = each cell's fall in Gini impurity, up to a factor, or -1 if it leaves a side empty.

    Returns the bits of the largest. Positive floats order as their bits do, and integer maxima vectorise.
    """
    top, never = np.int32(-1), np.float32(-1)
    if len(totals) == 2:
        zeros, ones = np.float32(totals[0]), np.float32(totals[1])
        for t in range(size):
            a, b = np.float32(cells[1, base + t]), np.float32(cells[2, base + t])
            drift, product = a * ones - b * zeros, (a + b) * (n - a - b)
            gain = gains[0, t] = drift * drift / product if product > 0 else never
            top = max(top, np.float32(gain).view(np.int32))
        return top
    for t in range(size):
        gains[0, t] = gains[1, t] = 0
    for c in range(len(totals)):
        for t in range(size):
            gains[1, t] += np.float32(cells[1 + c, base + t])
    for c in range(len(totals)):
        total = np.float32(totals[c])
        for t in range(size if total else np.uintp(0)):
            drift = np.float32(cells[1 + c, base + t]) * n - gains[1, t] * total
            gains[0, t] += drift * drift
    for t in range(size):
        product = gains[1, t] * (n - gains[1, t])
        gain = gains[0, t] = gains[0, t] / product if product > 0 else never
        top = max(top, np.float32(gain).view(np.int32))
    return top


@kernel
def _turn(column: int, chance: int) -> np.int32:
    """A column's place in a random order."""
    return np.int32(np.int32(column) * np.int32(chance | 1) + np.int32(chance >> 11)) & np.int32(0x7FF)


@kernel
def improve(
    leader: np.ndarray, cells: np.ndarray, start: int, stop: int, width: int, shift: int,
    totals: np.ndarray, n: int, gains: np.ndarray, chance: int,
) -> None:  # fmt: skip
    """Update the `leader`'s gain and key with cells[:, start:stop], whose first column is number `shift`.

    The key sends ties to the first column in a random order, then to the lowest rank, as scikit-learn does.
    """
    best, first, mask = leader[0], leader[1], np.int32(width - 1)
    for at in range(start, stop, CHUNK):
        base, size = np.uintp(at), np.uintp(min(CHUNK, stop - at))
        top = _gains(cells, base, size, totals, np.float32(n), gains)
        if top >= best:
            if top - _ULPS > best:
                best, first = np.int32(top - _ULPS // 2), NO_SPLIT
            for t in range(size):
                key = np.int32(_turn((np.int32(t) & mask) + shift, chance) << 16 | cells[0, base + t])
                first = min(first, key if np.float32(gains[0, t]).view(np.int32) >= best else NO_SPLIT)
    leader[0], leader[1] = best, first


@kernel
def column_and_rank(key: int, chance: int) -> tuple[int, int]:
    column = 0
    while _turn(column, chance) != key >> 16:
        column += 1
    return column, key & 0xFFFF
