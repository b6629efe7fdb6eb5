"""The table that an audit's figures describe."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from copykit._core.validation import Labels, Rows, check_count
from copykit.auditing.grouping import Grouping, groupings, pairs, shown_rows
from copykit.copying.evaluation import synthetic_rows
from copykit.space import FeatureSpace, Points, as_frame, true_labels

_LEAST_ROWS = 10
#: A pair's rates, and the rates of mistakes, count for this much of a column's.
_LESSER = 0.3


class Table(NamedTuple):
    """Rows in random order, so that any first few are a fair sample. They are `real`, or else synthetic."""

    rows: pd.DataFrame
    points: Points
    real: bool
    truth: np.ndarray | None = None
    #: Each group column, and then their pairs.
    groupings: tuple[Grouping, ...] = ()

    @classmethod
    def of(
        cls,
        space: FeatureSpace,
        X: Rows,
        y: Labels | None,
        group: Any,
        declared: Collection[Any],
        rng: np.random.Generator,
    ) -> "Table":
        table, truth = as_frame(X), None if y is None else true_labels(X, y)
        columns, kept = list[Grouping](), np.arange(len(table))
        if group is not None:
            columns, kept = shown_rows(groupings(space, X, group, declared))
        what = (
            "The number of real rows"
            if len(kept) == len(table)
            else "The number of rows in groups of five or more"
        )
        order = rng.permutation(check_count(what, len(kept), least=_LEAST_ROWS))
        columns = [each.take(order) for each in columns]
        rows = space.conform(X).take(kept[order]).reset_index(drop=True)
        truth = None if truth is None else truth[kept[order]]
        return cls(rows, space.encode(rows), True, truth, (*columns, *pairs(columns)))

    @classmethod
    def synthetic(cls, space: FeatureSpace, n: int, seed: int) -> "Table":
        """They begin with the rows that `Copy.evaluate` draws."""
        rows = synthetic_rows(space, n, seed)
        return cls(rows, space.encode(rows), False)

    @property
    def columns(self) -> list[Grouping]:
        """The groupings that are no pairs."""
        return [each for each in self.groupings if not each.parents]

    def emphasis(self) -> np.ndarray:
        """How much each row counts for the groups' rates: more in a small group. The mean is 1."""
        if not self.groupings:
            return np.ones(len(self.rows))
        partitions = [(each.groups, _LESSER if each.parents else 1) for each in self.groupings]
        if self.truth is not None:
            partitions += [([each.groups, self.truth], _LESSER) for each in self.columns]
        total = np.zeros(len(self.rows))
        for keys, weight in partitions:
            members = pd.Series(total).groupby(keys, observed=True).indices
            for rows in members.values():
                total[rows] += weight / (len(rows) * len(members))
        return np.sqrt(total) / np.sqrt(total).mean()
