"""A column of numbers, summarised so that its whole range is kept and no one row's value is."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from copykit.space.feature import MAX_CATEGORIES, FarRange
from copykit.space.personal import MANY_ROWS, MUCH_OF_A_COLUMN

_QUANTILES = 65
#: Numbers from here on may name an account or a person.
_LONG_NUMBER = 1e6
#: Values more than so many widths beyond a column's central 90% are far.
_REACH = 3
_MOST_SPECIAL_VALUES = 3
#: Fewer codes than this are as easily learnt as numbers, and quantities are seldom so many and so irregular.
_LEAST_CODES = 12
_FEW_VALUES = 5
#: A short number that recurs in so many rows is taken for a code or a special value.
_RECURRING, _SHORT_NUMBER = 5, 1e5
#: Such as 99,999, -8888 or 9998: one digit over and over, but for the last.
_PLACEHOLDER = re.compile(r"-?9+|-?(\d)\1{2,}\d?")
_OUTERMOST = 10


def summarise_numbers(numbers: np.ndarray, limits: tuple[float, float]) -> dict[str, Any]:
    """Kind, range, far ranges, and the mean, deviation and quantiles of the other values.

    No bound is rounded past the `limits` of the column's type.
    """
    values, counts = np.unique(numbers[np.isfinite(numbers)], return_counts=True)
    if not len(values):
        return {"low": 0, "high": 0}
    whole = np.array_equal(values, np.round(values))
    limits = min(limits[0], values[0]), max(limits[1], values[-1])
    shared = _shared(values, counts) | np.isin(values, limits)
    inside = _core(values, counts, shared)
    shared |= ~inside & _recurring(values, counts)
    core = np.repeat(values[inside], counts[inside])
    quantiles = np.clip(_rounded_quantiles(core, values[shared], whole), *limits)
    far = _far_ranges(values, counts, shared, inside, quantiles[0], quantiles[-1], whole)
    far = [each._replace(low=max(each.low, limits[0]), high=min(each.high, limits[1])) for each in far]
    std = core.std() if core[0] < core[-1] else 0.0
    step = _power_of_ten(std / 1_000)
    mean = _rounded(core.mean(), step) if std else (quantiles[0] + quantiles[-1]) / 2
    settings = {
        "kind": "integer" if whole else "real",
        "low": min([quantiles[0], *(each.low for each in far)]),
        "high": max([quantiles[-1], *(each.high for each in far)]),
        "mean": float(np.clip(mean, quantiles[0], quantiles[-1])),
        "std": _rounded(std, step),
        "quantiles": quantiles,
        "far": far,
    }
    if whole and _is_short_list(values, counts, shared):
        exact = shared | _recurring(values, counts)
        listed = [value if kept else _two_digits(value) for value, kept in zip(values, exact, strict=True)]
        settings["values"] = np.unique(np.clip(listed, settings["low"], settings["high"]))
    return settings


def are_codes(numbers: np.ndarray) -> bool:
    """Whether numbers only name things, as those of branches do: whole, recurring, scattered, and of one length.

    >>> are_codes(np.repeat(1_000 + np.arange(20) ** 3, 20)), are_codes(np.repeat(np.arange(20) * 50, 20))
    (True, False)
    """
    values, counts = np.unique(numbers[np.isfinite(numbers)], return_counts=True)
    if not _LEAST_CODES <= len(values) <= MAX_CATEGORIES or (values % 1).any():
        return False
    shared = _shared(values, counts)
    if not _is_short_list(values, counts, shared):
        return False
    scattered = len(values) < 0.1 * (values[-1] - values[0])
    one_length = _commonest_share(np.floor(np.log10(np.abs(values) + 0.5))) >= 0.7
    round_amounts = _commonest_share(values % 5) > 0.75 or np.gcd.reduce(values.astype(np.int64)) > 2
    mostly_one = counts.max() > counts.sum() / 2  # as are the zeros of an amount that few rows have
    no_outlier = (_core(values, counts, shared) | shared).all()
    return bool(scattered and one_length and no_outlier and not round_amounts and not mostly_one)


def _commonest_share(values: np.ndarray) -> float:
    return np.unique(values, return_counts=True)[1].max() / len(values)


def _shared(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Which values tell nothing of one person: those that many rows hold, and placeholders such as 99,999."""
    stands_out = (counts >= MUCH_OF_A_COLUMN * counts.sum()) & (counts > 3 * np.median(counts))
    many = (counts >= MANY_ROWS) & (
        (np.abs(values) < _LONG_NUMBER) | stands_out | (len(values) <= _FEW_VALUES)
    )
    placeholder = np.zeros(len(values), dtype=bool)
    for k in {*range(len(values))[:_OUTERMOST], *range(len(values))[-_OUTERMOST:]}:
        placeholder[k] = bool(_PLACEHOLDER.fullmatch(f"{values[k]:.15g}".replace(".", "")))
    return many | placeholder | (values == 0) | ((counts == counts.sum()) & (counts > 1))


def _recurring(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    return (counts >= _RECURRING) & (np.abs(values) < _SHORT_NUMBER)


def _is_short_list(values: np.ndarray, counts: np.ndarray, shared: np.ndarray) -> bool:
    """Whether a few whole numbers recur, with unused ones between them, so that new rows will hold no others."""
    few = len(values) <= min(MAX_CATEGORIES, (values[-1] - values[0]) / 2 + 1)
    common = shared | _recurring(values, counts)
    return bool(
        few and common.mean() > 0.5 and np.sum(counts == 1) <= 0.01 * counts.sum() and len(values) > 1
    )


def _central(ordered: np.ndarray) -> tuple[float, float]:
    cut = min(int(np.ceil(0.05 * (len(ordered) - 1))), (len(ordered) - 1) // 4)
    return ordered[cut], ordered[-1 - cut]


def _core(values: np.ndarray, counts: np.ndarray, shared: np.ndarray) -> np.ndarray:
    """Which of the distinct `values` are neither special nor outliers."""
    inside = ~_special(values, shared) & ~_special(-values[::-1], shared[::-1])[::-1]
    # The wider of two readings counts. That of the distinct values keeps the tail of a column of mostly zeros.
    ends = [*_central(np.repeat(values[inside], counts[inside])), *_central(values[inside])]
    reach = _REACH * (max(ends) - min(ends))
    return inside & (values >= min(ends) - reach) & (values <= max(ends) + reach)


def _special(values: np.ndarray, shared: np.ndarray) -> np.ndarray:
    """The highest few values, if rows share them and a wide empty stretch sets them apart."""
    for count in range(min(_MOST_SPECIAL_VALUES, (len(values) - 1) // 2), 0, -1):
        rest = values[:-count]
        low, high = _central(rest)
        wide = max((high - low) / 2, 5 * np.median(np.diff(rest)))
        if shared[-count:].all() and values[-count] - rest[-1] > wide:
            return np.arange(len(values)) >= len(rest)
    return np.zeros(len(values), dtype=bool)


def _rounded_quantiles(core: np.ndarray, shared: np.ndarray, whole: bool) -> np.ndarray:
    """Each is rounded as coarsely as keeps it apart from its neighbours, and the two ends outward."""
    exact = core[np.linspace(0, len(core) - 1, _QUANTILES).round().astype(int)]
    knots, places = np.unique(exact, return_inverse=True)
    spacing = np.diff(knots, prepend=-np.inf, append=np.inf)
    room = np.maximum(np.minimum(spacing[:-1], spacing[1:]) / 2, (knots[-1] - knots[0]) / 1_000)
    steps = np.maximum(_power_of_ten(np.minimum(room, np.abs(knots) / 10)), whole)
    rounded = np.array([_rounded(knot, step) for knot, step in zip(knots, steps, strict=True)])
    rounded = np.where(np.isin(knots, shared), knots, rounded)[places]
    if exact[0] not in shared:
        rounded[0] = _rounded(exact[0], steps[0], np.floor)
    if exact[-1] not in shared:
        rounded[-1] = _rounded(exact[-1], steps[-1], np.ceil)
    return np.sort(np.clip(rounded, rounded[0], rounded[-1]))


def _far_ranges(
    values: np.ndarray, counts: np.ndarray, shared: np.ndarray, inside: np.ndarray,
    low: float, high: float, whole: bool,
) -> list[FarRange]:  # fmt: skip
    """A range of its own for each special value. The other far values fall into ranges that double in width."""
    shares = counts / counts.sum()
    special = ~inside & shared
    far = [
        FarRange(value, value, share) for value, share in zip(values[special], shares[special], strict=True)
    ]
    for sign, end in [(-1, -low), (1, high)]:
        beyond = ~inside & ~shared & (sign * values > end)
        if beyond.any():
            edges = _doubling(end, high - low, (sign * values[beyond]).max(), whole)
            places = np.searchsorted(edges, sign * values[beyond]) - 1
            for k in np.unique(places):
                start, stop = sorted(sign * edges[k : k + 2] + 0.0)
                far.append(FarRange(start, stop, shares[beyond][places == k].sum()))
    return [
        each._replace(share=float(f"{each.share:.2g}" if each.share < 0.1 else each.share)) for each in far
    ]


def _doubling(start: float, width: float, last: float, whole: bool) -> np.ndarray:
    """Round edges from `start` to just past `last`."""
    edges, width = [start], max(width / 2, (last - start) * 2.0**-40)
    while edges[-1] < last:
        edges.append(_rounded(edges[-1] + width, max(_power_of_ten(width / 2), whole), np.ceil))
        width *= 2
    step = _power_of_ten(min(last - start, abs(last)) / 10)
    return np.minimum(edges, _rounded(last, max(step, whole), np.ceil))


def _power_of_ten(sizes: Any) -> Any:
    """The greatest that is not above each size."""
    return 10.0 ** np.floor(np.log10(np.maximum(sizes, 1e-300)))


def _two_digits(value: float) -> float:
    return _rounded(value, max(_power_of_ten(abs(value) / 10), 1))


def _rounded(value: float, step: float, how: Callable[[float], float] = np.round) -> float:
    """A multiple of `step`, without the stray last digits of binary arithmetic."""
    multiple = float(f"{how(value / step) * step:.15g}")
    crossed = (how is np.floor and multiple > value) or (how is np.ceil and multiple < value)
    return float(value) if crossed else multiple + 0.0
