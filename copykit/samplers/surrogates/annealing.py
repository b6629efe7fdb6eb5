"""Simulated annealing toward the smallest tree that gets every labelled row right.

A greedy tree misplaces its first splits and patches them with many leaves. If the original is a tree,
the smallest consistent one is nearly the original itself.

A tree is `nodes`, with the columns below, and `cuts`. A leaf has the feature -1, and its class under LEFT.
`X` has one row for each feature. Every move edits one node, and then refits the subtree on that pattern.
"""

import numpy as np

from copykit._core.compiled import kernel

FEATURE, LEFT, RIGHT, LEAVES = range(4)
_FAR = np.float32(1e30)
_MOVES_AT_A_NODE = 6


@kernel
def _partition(values: np.ndarray, cut: float, rows: np.ndarray) -> int:
    """Bring the rows that go left to the front, and count them."""
    left = 0
    for i in range(len(rows)):
        row = rows[i]
        rows[i], rows[left] = rows[left], row
        left += values[np.uintp(row)] <= cut
    return left


@kernel
def _peel(X: np.ndarray, y: np.ndarray, rows: np.ndarray) -> tuple[int, np.float32]:
    """Take two rows of different classes. Find the split that cuts most rows off one of those classes."""
    a = b = rows[np.random.randint(len(rows))]
    start = np.random.randint(len(rows))
    for i in range(len(rows)):
        b = rows[(start + i) % len(rows)]
        if y[b] != y[a]:
            break
    best, feature, cut = 0.0, -1, _FAR
    for f in range(len(X)):
        if X[f, a] == X[f, b]:
            continue
        if best == 0 and (feature < 0 or np.random.random() < 0.3):
            feature, cut = f, min(X[f, a], X[f, b])
        sign, a_ends, b_starts = np.float32(1 if X[f, a] < X[f, b] else -1), -_FAR, _FAR
        for row in rows:
            value, label = sign * X[f, np.uintp(row)], y[np.uintp(row)]
            a_ends = max(a_ends, value if label == y[a] else -_FAR)
            b_starts = min(b_starts, value if label == y[b] else _FAR)
        past_a = before_b = 0
        for row in rows:
            past_a += sign * X[f, np.uintp(row)] > a_ends
            before_b += sign * X[f, np.uintp(row)] < b_starts
        worth = max(past_a, before_b) * (1 + 0.3 * np.random.random()) + 2 * len(rows) * (a_ends < b_starts)
        if worth > best:
            best, feature, cut = worth, f, sign * (a_ends if past_a > before_b else b_starts)
            if (past_a > before_b) != (sign > 0):
                cut = np.nextafter(cut, -_FAR)
    return feature, cut


@kernel
def _refit(
    X: np.ndarray, y: np.ndarray, rows: np.ndarray, nodes: np.ndarray, cuts: np.ndarray,
    pattern: int, root: int, most_leaves: int, spans: np.ndarray,
) -> tuple[int, int]:  # fmt: skip
    """Write at `root` a tree that follows `pattern`, without idle splits, and grown until its leaves are pure.

    Returns the first free place, or -1 past `most_leaves`, and the work done. `spans` is left holding
    each new node's range of `rows`.
    """
    spans[0, 0], spans[0, 1], spans[0, 2] = 0, len(rows), pattern
    at, free, work = root, root + 1, 0
    while at < free:
        start, end, model = spans[at - root, 0], spans[at - root, 1], spans[at - root, 2]
        here, feature, cut, left, mixed = rows[start:end], -1, _FAR, 0, False
        for row in here:
            if y[np.uintp(row)] != y[here[0]]:
                mixed = True
                break
        work += len(here) + 20
        while mixed and feature < 0 and nodes[model, FEATURE] >= 0:
            left = _partition(X[nodes[model, FEATURE]], cuts[model], here)
            if 0 < left < len(here):
                feature, cut = nodes[model, FEATURE], cuts[model]
            else:
                model = nodes[model, LEFT if left else RIGHT]
        followed = feature >= 0
        if mixed and (free - root + 1) // 2 >= most_leaves:
            return -1, work
        if mixed and not followed:
            feature, cut = _peel(X, y, here)
            left, work = _partition(X[feature], cut, here), work + (len(here) + 10) * len(X)
        nodes[at, FEATURE], nodes[at, LEFT], cuts[at] = feature, y[here[0]], cut
        if feature >= 0:
            for side in range(2):
                nodes[at, LEFT + side] = free
                spans[free - root, 0] = start + left * side
                spans[free - root, 1] = end if side else start + left
                spans[free - root, 2] = nodes[model, LEFT + side] if followed else model
                free += 1
        at += 1
    for at in range(free - 1, root - 1, -1):
        split = nodes[at, FEATURE] >= 0
        nodes[at, LEAVES] = nodes[nodes[at, LEFT], LEAVES] + nodes[nodes[at, RIGHT], LEAVES] if split else 1
    return free, work


@kernel
def _step_down(nodes: np.ndarray, at: int) -> int:
    """`at` or a child. Repeated until it stays, this picks each split below `at` equally often."""
    draw = np.random.randint(nodes[at, LEAVES] - 1)
    return at if draw == 0 else nodes[at, LEFT if draw < nodes[nodes[at, LEFT], LEAVES] else RIGHT]


@kernel
def _propose(
    X: np.ndarray, rows: np.ndarray, nodes: np.ndarray, cuts: np.ndarray, at: int, spare: int
) -> int:
    """A changed pattern for the subtree `at`. It may be written at `spare`."""
    for column in range(4):
        nodes[spare, column] = nodes[at, column]
    cuts[spare], move = cuts[at], np.random.random()
    if move < 0.3:  # shift the cut past a row, more often a near one
        nearest = np.inf
        for _ in range(1 + int(len(rows) ** np.random.random())):
            value = X[nodes[at, FEATURE], rows[np.random.randint(len(rows))]]
            if abs(value - cuts[at]) < nearest:
                nearest = abs(value - cuts[at])
                cuts[spare] = value if value > cuts[at] else np.nextafter(value, -_FAR)
    elif move < 0.8:  # ask another node's question first
        other, below = -1, at if move < 0.72 else 0
        while below != other:
            other, below = below, _step_down(nodes, below)
        nodes[spare, FEATURE], cuts[spare] = nodes[other, FEATURE], cuts[other]
        for side in range(2):
            if np.random.random() < 0.75:
                nodes[spare, LEFT + side] = at
    elif move < 0.9 or nodes[at, LEAVES] >= 8:  # drop the question
        return nodes[at, LEFT + np.random.randint(2)]
    else:  # start afresh
        nodes[spare, FEATURE] = -1
    return spare


@kernel
def _tidied(
    X: np.ndarray, y: np.ndarray, nodes: np.ndarray, cuts: np.ndarray, free: int
) -> tuple[np.ndarray, np.ndarray]:
    """The tree refitted into arrays with room to work, each cut at random in the gap between its sides."""
    rows, spans = np.arange(len(y)), np.empty((2 * len(y), 3), np.int64)
    end = _refit(X, y, rows, nodes, cuts, np.int64(0), free, len(y), spans)[0]
    new_nodes, new_cuts = np.empty_like(nodes), np.empty_like(cuts)
    for at in range(end - free):
        for column in range(4):
            new_nodes[at, column] = nodes[free + at, column]
        new_cuts[at] = cuts[free + at]
        if new_nodes[at, FEATURE] >= 0:
            new_nodes[at, LEFT] -= free
            new_nodes[at, RIGHT] -= free
            low, high = -_FAR, _FAR
            for row in rows[spans[at, 0] : spans[at, 1]]:
                value = X[new_nodes[at, FEATURE], row]
                low, high = (max(low, value), high) if value <= new_cuts[at] else (low, min(high, value))
            new_cuts[at] = low + (high - low) * 0.999 * np.random.random()
            new_cuts[at] = new_cuts[at] if new_cuts[at] < high else low
    return new_nodes, new_cuts


@kernel
def anneal(
    X: np.ndarray, y: np.ndarray, nodes: np.ndarray, cuts: np.ndarray, work: int, heat: float, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Fit the tree to the rows, and improve it until about `work` cells have been read.

    A move that adds k leaves is taken with probability exp(-k / heat).
    """
    np.random.seed(seed)  # numba's own generator, one to a thread
    n, free = len(y), len(nodes)
    nodes = np.concatenate((nodes, np.empty((12 * n + 100, 4), nodes.dtype)))
    cuts = np.concatenate((cuts, np.empty(12 * n + 100, cuts.dtype)))
    rows = np.arange(n)
    spans = np.empty((2 * n, 3), np.int64)
    path = np.empty(n, np.int64)
    while True:
        nodes, cuts = _tidied(X, y, nodes, cuts, free)
        free = 2 * nodes[0, LEAVES] - 1
        if work <= 0 or free == 1:
            return nodes[:free].copy(), cuts[:free].copy()
        while work > 0 and free < len(nodes) - 4 * n - 2:
            at, below, here, depth = np.int64(0), _step_down(nodes, np.int64(0)), rows, 0
            while below != at:
                left, work = _partition(X[nodes[at, FEATURE]], cuts[at], here), work - len(here)
                here = here[:left] if below == nodes[at, LEFT] else here[left:]
                path[depth], at, below, depth = at, below, _step_down(nodes, below), depth + 1
            for _ in range(_MOVES_AT_A_NODE):
                allowed = nodes[at, LEAVES] + int(heat * np.random.exponential())
                pattern = _propose(X, here, nodes, cuts, at, free)
                end, spent = _refit(X, y, here, nodes, cuts, pattern, free + 1, allowed, spans)
                work -= spent
                if end >= 0:
                    for above in path[:depth]:
                        nodes[above, LEAVES] += nodes[free + 1, LEAVES] - nodes[at, LEAVES]
                    for column in range(4):
                        nodes[at, column] = nodes[free + 1, column]
                    cuts[at], free = cuts[free + 1], end
                if nodes[at, FEATURE] < 0 or free >= len(nodes) - 4 * n - 2:
                    break
            if nodes[0, FEATURE] < 0:
                break
