"""The linear SVM by the method of multipliers, with Newton steps on the few primal weights.

On labels that no plane separates, the dual is so degenerate that SMO crawls. This does not, and it
converges to the same hinge-loss solution. Each fold starts from the solution on all rows.
"""

import numpy as np

from copykit._core.compiled import kernel
from copykit.portfolio.algebra import cholesky, solve
from copykit.portfolio.voting import TOLERANCE, bias, bound, fold_of_row, tally, vote

_COLD, _WARM, _GROWTH = 0.3, 10.0, 3.0


@kernel
def _step_length(
    pulls: np.ndarray,
    moves: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    stiffness: float,
    slope: float,
    curve: float,
    start: float,
) -> float:
    """Where the objective's derivative along a step, which is piecewise linear and rising, is about zero."""
    length, short, long = 1.0, 0.0, np.inf
    for _ in range(60):
        derivative, second = slope + length * curve, curve + 1e-300
        for i in range(len(pulls)):
            pull = pulls[i] - length * stiffness * moves[i]
            derivative -= min(max(pull, low[i]), high[i]) * moves[i]
            second += stiffness * moves[i] * moves[i] * ((low[i] < pull) & (pull < high[i]))
        if abs(derivative) < -0.05 * start:
            break
        short, long = (length, long) if derivative < 0 else (short, length)
        length = min(length - derivative / second, 10 * length)
        if not short < length < long:
            length = (short + long) / 2
    return length


@kernel
def _optimise(
    rows: np.ndarray, columns: np.ndarray, plane: np.ndarray, state: np.ndarray, stiffness: float
) -> None:
    """Improve `plane` (bias first) and the dual weights until no margin is off by the tolerance."""
    weights, slack, low, high = state[0], state[1], state[2], state[3]
    d, n = columns.shape
    pulls = np.empty(n)
    moves = np.empty(n)
    clipped = np.empty(n)
    free = np.zeros(n, np.bool_)
    scatter = np.zeros((d, rows.shape[1]))
    hessian = np.empty((d, rows.shape[1]))
    step = np.empty(d)
    gradient = np.empty(d)
    now = np.empty(n, np.bool_)
    for _ in range(40):
        for _ in range(200):
            for i in range(n):
                pulls[i] = weights[i] + stiffness * slack[i]
                clipped[i] = min(max(pulls[i], low[i]), high[i])
                now[i] = (low[i] < pulls[i]) & (pulls[i] < high[i])
            size = 0.0
            for j in range(d):
                total = plane[j] if j else 0.0
                for i in range(n):
                    total -= clipped[i] * columns[j, i]
                gradient[j], step[j], size = total, -total, size + total * total
            if size * d < TOLERANCE**2:
                break
            for i in range(n):
                if now[i] != free[i]:
                    free[i] = now[i]
                    for a in range(d):
                        value = rows[i, a] if now[i] else -rows[i, a]
                        for b in range((a | 7) + 1):
                            scatter[a, b] += value * rows[i, b]
            for a in range(d):
                for b in range((a | 7) + 1):
                    hessian[a, b] = stiffness * scatter[a, b]
                hessian[a, a] += 1 if a else 1e-3
            cholesky(hessian, 1e-6)
            solve(hessian, step)
            slope = curve = start = 0.0
            moves[:] = 0
            for j in range(d):
                start += gradient[j] * step[j]
                slope, curve = slope + (j > 0) * plane[j] * step[j], curve + (j > 0) * step[j] ** 2
                value = step[j]
                for i in range(n):
                    moves[i] += value * columns[j, i]
            length = _step_length(pulls, moves, low, high, stiffness, slope, curve, start)
            for j in range(d):
                plane[j] += length * step[j]
            for i in range(n):
                slack[i] -= length * moves[i]
        off = 0
        for i in range(n):
            off += abs(clipped[i] - weights[i]) > stiffness * TOLERANCE
            weights[i] = clipped[i]
        if not off:
            return
        stiffness = min(stiffness * _GROWTH, 1e3)


@kernel
def _pair(values: np.ndarray, y: np.ndarray, first: int, second: int) -> tuple[np.ndarray, ...]:
    """The members of two classes, their values by row and by column, and the solver's state before any step."""
    members = np.flatnonzero((y == first) | (y == second))
    n, d = len(members), values.shape[1]
    rows = np.zeros((n, (d - 1 | 7) + 1))
    columns = np.empty((d, n), np.float32)
    state = np.zeros((4, n))
    for i in range(n):
        state[1, i] = 1 if y[members[i]] == first else -1
        state[2, i], state[3, i] = min(state[1, i], 0), max(state[1, i], 0)
        for j in range(d):
            rows[i, j] = columns[j, i] = np.float32(values[members[i], j])
    return members, rows, columns, state


@kernel
def planes(values: np.ndarray, y: np.ndarray, k: int) -> np.ndarray:
    """Each pair's plane on all rows, bias first, in libsvm's order."""
    found, at = np.zeros((k * (k - 1) // 2, values.shape[1])), 0
    for first in range(k):
        for second in range(first + 1, k):
            _, rows, columns, state = _pair(values, y, first, second)
            _optimise(rows, columns, found[at], state, _COLD)
            found[at, 0] += bias(state[1], state[0], state[2], state[3])
            at += 1
    return found


@kernel
def _machine(
    values: np.ndarray,
    y: np.ndarray,
    first: int,
    second: int,
    order: np.ndarray,
    starts: np.ndarray,
    votes: np.ndarray,
) -> None:
    """Cross-validate the machine for one pair of classes, and add its votes."""
    members, rows, columns, whole = _pair(values, y, first, second)
    n, d, folds = len(members), values.shape[1], fold_of_row(order, starts)[members]
    signs = whole[1].copy()
    start = np.zeros(d)
    state = np.empty((4, n))
    warm = len(starts) > 2 and not bound(signs, folds, -2, whole[2], whole[3])
    if warm:
        _optimise(rows, columns, start, whole, _COLD)
    for f in range(len(starts) - 1):
        plane, lone = start.copy(), bound(signs, folds, f, state[2], state[3])
        if lone:
            plane[:] = 0
            plane[0] = lone
        else:
            for i in range(n):
                state[0, i], state[1, i] = whole[0, i] * (folds[i] != f), whole[1, i]
            _optimise(rows, columns, plane, state, _WARM if warm else _COLD)
            plane[0] += bias(state[1], state[0], state[2], state[3])
        for row in order[starts[f] : starts[f + 1]]:
            output = 0.0
            for j in range(d):
                output += plane[j] * values[row, j]
            vote(votes, first, second, row, output)


@kernel
def linear_svm(
    values: np.ndarray,
    order: np.ndarray, starts: np.ndarray, k: int, Y: np.ndarray, predicted: np.ndarray, margins: np.ndarray,
) -> None:  # fmt: skip
    votes = np.zeros((2, k, len(order)))
    votes[1] = 1e30
    for m in range(len(Y)):
        for first in range(k):
            for second in range(first + 1, k):
                _machine(values, Y[m], first, second, order, starts, votes)
        tally(votes, predicted[m], margins[m])
