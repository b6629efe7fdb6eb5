"""Shares of a whole table at the price of a sample: model-assisted estimation, or active inference.

A model answers for every row. The original is asked about rows that are drawn with known chances, and the weighted
differences correct the model's mean. So the intervals hold, however bad the model.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

RISK = 0.05
#: With none seen, the score interval allows for z² = 3.8 unseen mistakes of the greatest weight. This makes it the
#: usual three.
_UNSEEN_MISTAKE = 0.78
#: A model's mistakes mostly cancel, and about this share of them does not. So a correction is taken only in part,
#: unless its square is well over so many times its variance.
_UNCANCELLED, _BEYOND_NOISE = 0.15, 2


class Interval(NamedTuple):
    value: float
    low: float
    high: float


class Estimate(NamedTuple):
    """A share of `n_rows` rows, and what its interval follows from."""

    share: float
    #: The share with all of the correction, on which the intervals are centred.
    unbiased: float
    n_rows: float
    variance: float
    #: How far one mistake that the sample missed could have moved the estimate, down and up.
    steps: tuple[float, float]
    #: What the rows that were asked prove.
    bounds: tuple[float, float]

    def interval(self, risk: float = RISK) -> Interval:
        """For these very rows. It is a score interval for weighted counts, and a point if every row was asked."""
        z = -ndtri(risk / 2)
        slack = _UNSEEN_MISTAKE * np.array(self.steps) * z**2 / 2
        below, above = slack + np.sqrt(z**2 * self.variance + slack**2)
        ends = min(self.unbiased - below, self.share), max(self.unbiased + above, self.share)
        low, high = np.clip(ends, *self.bounds)
        return Interval(self.share, float(low), float(high))

    def population_interval(self, risk: float = RISK) -> Interval:
        """For the population that the rows are a sample of: `interval` and Wilson's, added in quadrature."""
        z, share, n = -ndtri(risk / 2), self.share, self.n_rows
        centre = (share + z**2 / (2 * n)) / (1 + z**2 / n)
        half = z * np.sqrt(share * (1 - share) / n + z**2 / (4 * n**2)) / (1 + z**2 / n)
        _, low, high = self.interval(risk)
        below = np.hypot(share - low, share - centre + half)
        above = np.hypot(high - share, centre + half - share)
        return Interval(share, max(float(share - below), 0), min(float(share + above), 1))


def estimate(
    expected: np.ndarray, observed: np.ndarray, chances: np.ndarray, doubts: np.ndarray | None = None
) -> Estimate:
    """The share of rows for which something holds.

    `expected` is the model's probability of it, `observed` is 1, 0 or NaN for a row that was not asked, and `chances`
    are those that each row had of being asked. `doubts` are the squared mistakes to expect, if they are known from
    more than this sample. They then allow for unseen mistakes, in place of the worst case.

    >>> estimate(np.zeros(8), np.array([1, 0, 0, 0, *[np.nan] * 4]), np.full(8, 0.5)).unbiased
    0.25
    """
    n, asked = len(expected), ~np.isnan(observed)
    weights, differences = 1 / chances, observed[asked] - expected[asked]
    others = (weights - 1)[asked] / n  # the share of the rows that each stands for, besides itself
    variance = differences**2 @ (others * weights[asked]) / n
    down, up = (np.max((weights * each)[~asked], initial=0) / n for each in (expected, 1 - expected))
    if doubts is not None:
        variance, down, up = max(variance, doubts @ (weights - 1) / n**2), 0, 0

    correction, mistakes = differences @ others, np.abs(differences) @ others
    signal = (_UNCANCELLED * mistakes) ** 2 + max(correction**2 - _BEYOND_NOISE * variance, 0)
    taken = signal / (signal + variance) if variance else 1
    uncorrected, least = (expected.sum() + differences.sum()) / n, observed[asked].sum() / n
    bounds = float(least), float(least + np.mean(~asked))
    share, unbiased = np.clip([uncorrected + taken * correction, uncorrected + correction], *bounds).tolist()
    return Estimate(share, unbiased, n, float(variance), (float(down), float(up)), bounds)


def draw_chances(odds: np.ndarray, luck: np.ndarray, costs: np.ndarray, n_queries: float) -> np.ndarray:
    """Chances in proportion to `odds`, as high as the queries allow. A row is drawn if its `luck` is under its chance.

    This is priority sampling. `luck` is uniform from 0 to 1, and samples that share it overlap as far as they can.
    """
    order = np.argsort(priorities := luck / odds)
    n_drawn = np.searchsorted(costs[order].cumsum(), n_queries, side="right")
    if n_drawn == len(order):
        return np.ones(len(order))
    return np.minimum(odds * priorities[order[n_drawn]] * (1 - 1e-12), 1)


def difference(a: Interval, b: Interval) -> Interval:
    """`a` less `b`, for independent estimates, by the method of variance estimates recovery (MOVER)."""
    gap = a.value - b.value
    below = np.hypot(a.value - a.low, b.high - b.value)
    above = np.hypot(a.high - a.value, b.value - b.low)
    return Interval(gap, float(gap - below), float(gap + above))


def ratio(a: Interval, b: Interval) -> Interval:
    """`a` over `b`, by the same method (Donner and Zou, 2012).

    >>> ratio(Interval(0.1, 0.1, 0.1), Interval(0.4, 0.2, 0.5))
    Interval(value=0.25, low=0.2, high=0.5)
    >>> ratio(Interval(0, 0, 0), Interval(0.4, 0.2, 0.5))
    Interval(value=0.0, low=0.0, high=0.0)
    """

    def least(top: Interval, bottom: Interval) -> float:
        both, spread = top.value * bottom.value, top.low * (2 * top.value - top.low)
        root = np.sqrt(max(both**2 - spread * bottom.high * (2 * bottom.value - bottom.high), 0))
        return float(spread / (both + root)) if both + root else np.inf if spread else 0.0

    high = 1 / inverse if (inverse := least(b, a)) else np.inf
    value = a.value / b.value if b.value else np.inf if a.value else np.nan
    return Interval(value, round(least(a, b), 12), round(high, 12))
