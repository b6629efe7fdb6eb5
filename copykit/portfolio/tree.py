"""CART with no sorting. Only the branches that a test row goes down are grown.

After a split, the larger side subtracts the smaller side's rows from its counts (see `splits`).
A two-valued column has only one split, so those columns are counted apart, once for each node.
"""

from typing import NamedTuple

import numpy as np

from copykit._core.compiled import kernel
from copykit.portfolio.lanes import LANES
from copykit.portfolio.splits import CHUNK, NO_SPLIT, column_and_rank, count, improve


class Ranked(NamedTuple):
    """A table's many-valued columns, padded to `width`, and then its two-valued ones."""

    values: np.ndarray  # float32, as scikit-learn's trees see them
    ranks: np.ndarray
    width: int
    tiles: np.ndarray  # each row's first `width` ranks, repeated to fill a vector
    lows: np.ndarray  # for the two-valued columns, 1 where the value is the lower


def ranked(X: np.ndarray) -> Ranked:
    values = X.astype(np.float32)
    rows, ranks = np.argsort(values, axis=0), np.zeros(X.shape, np.int16)
    ordered = np.take_along_axis(values, rows, axis=0)
    rises = ordered > np.roll(ordered, 1, axis=0) + np.float32(1e-7)  # scikit-learn's rule for a tie
    np.put_along_axis(ranks, rows, np.cumsum(rises, axis=0), axis=0)
    many: np.ndarray = ranks.max(axis=0) > 1
    n_many, n_binary = int(many.sum()), int((~many).sum())
    width = 1 << (n_many - 1).bit_length()
    values, ranks = (
        np.ascontiguousarray(
            np.hstack([np.pad(each[:, many], [(0, 0), (0, width - n_many)]), each[:, ~many]])
        )
        for each in (values, ranks)
    )
    spare = np.empty(len(X) * max(width, LANES) + 32, np.int16)
    tiles = spare[-spare.ctypes.data % 64 // 2 :][: len(spare) - 32].reshape(len(X), -1)  # on cache lines
    tiles[:] = np.tile(ranks[:, :width], max(LANES // width, 1))
    lows = np.pad(1 - ranks[:, width:], [(0, 0), (0, -n_binary % 64)])
    return Ranked(values, ranks, width, tiles, np.ascontiguousarray(lows))


@kernel
def _swap(cells: np.ndarray, rows: np.ndarray, a: int, b: int, width: int) -> None:
    rows[a], rows[b] = rows[b], rows[a]
    first, second = np.uintp(a * width), np.uintp(b * width)
    for c in range(len(cells)):
        for t in range(np.uintp(width)):
            cells[c, first + t], cells[c, second + t] = cells[c, second + t], cells[c, first + t]


@kernel
def _grow(
    table: Ranked,
    y: np.ndarray,
    cells: np.ndarray,
    rows: np.ndarray,
    n_train: int,
    chance: int,
    predicted: np.ndarray,
) -> None:
    """Predict rows[n_train:]. The cells come in the order of `rows`, and count all of them."""
    values, ranks, width, tiles, lows = table
    k, n_pairs = len(cells) - 1, lows.shape[1]
    totals = np.empty(k, np.int64)
    offsets = np.empty(len(rows) + 1, np.intp)
    leader = np.empty(2, np.int32)
    pairs, gains = np.zeros((1 + k, n_pairs), np.int16), np.empty((2, CHUNK), np.float32)
    # A node: its training rows, its test rows, and the end of the sibling that its cells still count.
    waiting = [(0, n_train, n_train, len(rows), len(rows))]
    while waiting:
        start, stop, low, high, stale = waiting.pop()
        winner, leader[0], leader[1] = 0, 0, NO_SPLIT
        for c in range(k):
            total = 0
            for at in range(np.uintp(start), np.uintp(stop)):
                total += y[np.uintp(rows[at])] == c
            totals[c] = total
            winner = c if total > totals[winner] else winner
        if totals[winner] < stop - start:
            afresh = not stale or stale == len(rows)
            for c in range(1, 1 + k):
                for t in range(np.uintp(start * width), np.uintp(start * width if stale else stop * width)):
                    cells[c, t] = 0
                for t in range(n_pairs if afresh else 0):
                    pairs[c, t] = 0
            first, last, sign = (stop, stale, -1) if stale else (start, stop, 1)
            count(cells, start * width, stop * width, tiles, y, rows, first, last, sign, offsets)
            chance = (chance * 6364136223846793005 + 1442695040888963407) & (2**63 - 1)
            improve(
                leader,
                cells,
                start * width,
                stop * width,
                width,
                0,
                totals,
                stop - start,
                gains,
                chance >> 40,
            )
            if n_pairs:
                first, last, sign = (start, stop, 1) if afresh else (first, last, sign)
                for at in range(first, last):
                    row = rows[at]
                    line = 1 + y[row]
                    for t in range(n_pairs):
                        pairs[line, t] += sign * lows[row, t]
                improve(leader, pairs, 0, n_pairs, CHUNK, width, totals, stop - start, gains, chance >> 40)
        if leader[1] == NO_SPLIT:
            for at in range(low, high):
                predicted[rows[at]] = winner
            continue
        column, rank = column_and_rank(leader[1], chance >> 40)
        n_left, below, above = 0, np.float32(-np.inf), np.float32(np.inf)
        for at in range(np.uintp(start), np.uintp(stop)):
            cell = np.uintp(rows[at]), np.uintp(column)
            left, value = ranks[cell] <= rank, values[cell]
            n_left += left
            below = max(below, value if left else -np.float32(np.inf))
            above = min(above, np.float32(np.inf) if left else value)
        threshold, left_first = np.float64(below) / 2 + np.float64(above) / 2, 2 * n_left >= stop - start
        # The larger side goes first, in the training rows and in the test rows.
        middle = spare = start + max(n_left, stop - start - n_left)
        for at in range(start, middle):
            if (ranks[rows[at], column] <= rank) != left_first:
                while (ranks[rows[spare], column] <= rank) != left_first:
                    spare += 1
                _swap(cells, rows, at, spare, width)
        cut = low
        for at in range(low, high):
            row = rows[at]
            rows[at], rows[cut] = rows[cut], row
            cut += (values[row, column] <= threshold) == left_first
        # The larger side is taken next, while the counts are still its parent's.
        if cut < high:
            waiting.append((middle, stop, cut, high, 0))
        if cut > low:
            waiting.append((start, middle, low, cut, stop))


@kernel
def cart(
    table: Ranked, seed: int,
    order: np.ndarray, starts: np.ndarray, k: int, Y: np.ndarray, predicted: np.ndarray, margins: np.ndarray,
) -> None:  # fmt: skip
    n, width = len(order), table.width
    whole = np.zeros((1 + k, n * width + LANES), np.int16)
    cells = np.zeros((1 + k, n * width + LANES), np.int16)
    rows = np.empty(n + 1, np.intp)
    for at in range(n):
        for t in range(width):
            whole[0, at * width + t] = table.ranks[order[at], t]
    margins[:] = 1
    for m in range(len(Y)):
        whole[1:] = 0
        count(whole, 0, n * width, table.tiles, Y[m], order, 0, n, 1, rows)
        for f in range(len(starts) - 1):
            # Rotate the table, so that this fold's test rows come last.
            for at in range(n):
                rows[at] = order[at + starts[f + 1] - n]
            head, tail = np.uintp(starts[f + 1] * width), np.uintp((n - starts[f + 1]) * width)
            for c in range(1 + k):
                for t in range(tail):
                    cells[c, t] = whole[c, head + t]
                for t in range(head):
                    cells[c, tail + t] = whole[c, t]
            _grow(table, Y[m], cells, rows[:n], n - starts[f + 1] + starts[f], seed + f, predicted[m])
