"""Shuffled rows: each number is drawn apart from its own column, and categories are equally common."""

import numpy as np
from scipy.stats import qmc

from copykit.copying.rules import Condition
from copykit.space import Feature, FeatureSpace, Points

_POOL = 5_000
#: A row is moved out of a range by this share of the range's rows, so that it surely lies outside.
MARGIN = 0.03


class Shuffled:
    """The rows on which rules are sought and judged. They hold rare categories and combinations that real rows lack.

    `columns` has each feature's values in order, the missing ones last. Without `real` points, the space gives them.
    """

    def __init__(self, space: FeatureSpace, real: Points | None, rng: np.random.Generator) -> None:
        self.space, self._rng = space, rng
        pool = space.draw(_POOL, rng)
        if real is not None:
            chosen = space.snap(real[np.resize(rng.permutation(len(real)), _POOL)])
            pool = np.where(np.isnan(chosen) & (space.missing == 0), pool, chosen)
        self.columns = [
            np.sort(values) if feature.numeric else _categories(feature)
            for feature, values in zip(space, pool.T, strict=True)
        ]

    def spread(self, n: int) -> Points:
        """At least `n` rows that cover the space more evenly than chance would."""
        shares = qmc.Sobol(len(self.space), rng=self._rng).random_base2(int(np.ceil(np.log2(max(n, 2)))))
        pairs = zip(self.columns, shares.T, strict=True)
        return np.column_stack([values[(share * len(values)).astype(int)] for values, share in pairs])

    def draw(self, n: int, conditions: dict[int, Condition], margin: float = 0) -> Points:
        """Rows that meet the `conditions`, which are given by their features' positions.

        This share of a range's rows is left out beside each of its thresholds.
        """
        pools = list(self.columns)
        for j, condition in conditions.items():
            pools[j] = self.inside(j, condition)
            first, last = (
                int(margin * len(pools[j])) * np.isfinite(end) for end in (condition.low, condition.high)
            )
            pools[j] = pools[j][first : len(pools[j]) - last]
        return np.column_stack([values[self._rng.integers(len(values), size=n)] for values in pools])

    def inside(self, j: int, condition: Condition) -> np.ndarray:
        """The values that a condition allows. It may allow just one, which the column lacks."""
        values = self.columns[j][condition.holds(self.columns[j])]
        return (
            values
            if len(values)
            else np.array([condition.high if condition.low < condition.high < np.inf else np.nan])
        )

    def share(self, conditions: dict[int, Condition]) -> float:
        return float(np.prod([each.holds(self.columns[j]).mean() for j, each in conditions.items()]))

    def edges(self, j: int, condition: Condition) -> tuple[np.ndarray, np.ndarray]:
        """Values just inside a condition, and for each one just outside: at a range's ends, or other categories."""
        values = self.columns[j]
        inside, present = condition.holds(values), ~np.isnan(values)
        places = np.flatnonzero(inside & present)
        if not condition.feature.numeric or len(places) in (0, present.sum()):
            outsides = self._rng.permutation(values[~inside])
            return self._rng.choice(self.inside(j, condition), len(outsides)), outsides
        margin, last = int(MARGIN * min(len(places), present.sum() - len(places))), present.sum() - 1
        ends = [(places[0] + margin, max(places[0] - margin - 1, 0))] if places[0] > 0 else []
        ends += [(places[-1] - margin, min(places[-1] + margin + 1, last))] if places[-1] < last else []
        insides, outsides = values[np.transpose(ends)]
        return insides, outsides


def _categories(feature: Feature) -> np.ndarray:
    used = np.flatnonzero(feature.frequencies).astype(float)
    return np.r_[used, np.nan] if feature.missing else used
