"""A short rule that a row meets, and under which other rows mostly get its answer: an anchor (Ribeiro et al., 2018)."""

import math
from dataclasses import dataclass

import numpy as np

from copykit._core.validation import Label
from copykit.auditing.growing import MOST_CONDITIONS, among
from copykit.auditing.probing import Probe
from copykit.copying.rules import Condition, Rule
from copykit.copying.score import exact_interval
from copykit.space import Feature, Points

#: Conditions are added until the rule seems this precise.
PRECISE = 0.95
_POOL, _LEAST_COVERED = 4_000, 20
#: The rule is chosen anew after each round. The last share of the queries only measures it.
_ROUNDS, _MEASURING = 3, 0.45
#: A range reaches this far beyond the row's value, as a share of the rows on that side.
_REACHES = (0, 0.25, 0.5, 0.75)


@dataclass(frozen=True, repr=False)
class Anchor(Rule):
    """Conditions that a row meets, and the share of synthetic rows within them that get its answer.

    Attributes
    ----------
    precision : float
        That share, on `n_rows` fresh queries.
    interval : (float, float)
        Its exact 95% interval.
    coverage : float
        The share of synthetic rows that meet the conditions.
    """

    n_rows: int
    precision: float
    interval: tuple[float, float]
    coverage: float


def find_anchor(probe: Probe, answer: Label, n_queries: int) -> Anchor | None:
    space, rng = probe.space, probe.rng
    pool = np.where(space.inert, probe.origin, space.draw(_POOL, rng))
    options = [
        (j, condition)
        for j in np.flatnonzero(~space.inert).tolist()
        for condition in _conditions(space.features[j], probe.origin[j], pool[:, j])
    ]
    n_measuring = int(_MEASURING * n_queries)
    chosen: dict[int, Condition] = {}
    for _ in range(_ROUNDS):
        probe.ask(_within(probe, pool, chosen, (n_queries - n_measuring) // _ROUNDS))
        chosen = _choose(probe, answer, pool, options)
    labels = probe.ask(_within(probe, space.draw(_POOL, rng), chosen, n_measuring))
    if not chosen or not (n := sum(each is not None for each in labels)):
        return None
    k = int(np.sum(labels == answer))
    coverage = math.prod(each.holds(pool[:, j]).mean() for j, each in chosen.items())
    return Anchor(space, tuple(chosen.values()), answer, n, k / n, exact_interval(k, n), float(coverage))


def _conditions(feature: Feature, own: float, column: np.ndarray) -> list[Condition]:
    """Those that the row's `own` value meets, and that many rows do not."""
    if np.isnan(own):
        found = [
            Condition(feature, low=math.inf)
            if feature.numeric
            else among(Condition(feature), np.array([own]))
        ]
    elif not feature.numeric:
        found = [among(Condition(feature), np.array([own]))]
    else:
        step = 1 if feature.whole else 10.0 ** (np.floor(np.log10(feature.std or 1)) - 2)
        below = np.sort(np.r_[own, column[column < own]])[::-1]
        above = np.sort(np.r_[own, column[column > own]])
        lows = [(np.ceil(below[int(reach * len(below))] / step) - 1) * step for reach in _REACHES]
        highs = [np.ceil(above[int(reach * len(above))] / step) * step for reach in _REACHES]
        ranges = [
            *((low, math.inf) for low in lows),
            *((-math.inf, high) for high in highs),
            (lows[1], highs[1]),
        ]
        found = [Condition(feature, low, high, missing=False) for low, high in ranges if low < own <= high]
    return [each for each in found if 0 < each.holds(column).mean() < 0.99]


def _within(probe: Probe, pool: Points, conditions: dict[int, Condition], n: int) -> Points:
    """The space's features are drawn independently, so each condition is met by drawing its own column anew."""
    points = pool[probe.rng.integers(len(pool), size=n)]
    for j, condition in conditions.items():
        allowed = pool[condition.holds(pool[:, j]), j]
        points[:, j] = probe.rng.choice(allowed if len(allowed) else probe.origin[[j]], n)
    return np.where(probe.space.inert, probe.origin, points)


def _choose(
    probe: Probe, answer: Label, pool: Points, options: list[tuple[int, Condition]]
) -> dict[int, Condition]:
    """Greedily, the condition that seems most precise, or the widest of those that seem precise enough."""
    chosen: dict[int, Condition] = {}
    while len(chosen) < MOST_CONDITIONS:
        points = _within(probe, pool, chosen, _POOL)
        chances = probe.chances(points, answer)
        scores = {}
        for k, (j, condition) in enumerate(options):
            if j not in chosen and (inside := condition.holds(points[:, j])).sum() >= _LEAST_COVERED:
                scores[k] = min(chances[inside].mean(), (1 + PRECISE) / 2), inside.mean()
        if not scores:
            break
        best = max(scores, key=scores.__getitem__)
        if chosen and scores[best][0] <= chances.mean() + 0.005:
            break
        chosen |= dict([options[best]])
        if scores[best][0] > PRECISE:
            break
    return chosen
