"""The table that an audit's figures describe."""

from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from copykit._core.errors import InputError
from copykit._core.seeds import rng_for
from copykit._core.validation import ColumnName, Labels, Rows, check_count, several
from copykit.auditing.grouping import Grouping, groupings, pairs, shown_rows
from copykit.copying.evaluation import synthetic_rows
from copykit.space import FeatureSpace, Points, as_frame, true_labels

_LEAST_ROWS, _SYNTHETIC_ROWS = 10, 12_000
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
    #: The real rows whose groups are too small to show. They are never asked.
    left_out: Points | None = None

    @classmethod
    def of(
        cls,
        space: FeatureSpace,
        X: Rows | None,
        y: Labels | None,
        group: Any,
        declared: Collection[ColumnName],
        seed: int,
    ) -> Table:
        """Without `X`, the rows begin with those that `Copy.evaluate` draws."""
        if X is None:
            rows = synthetic_rows(space, _SYNTHETIC_ROWS, seed)
            return cls(rows, space.encode(rows), False)
        table, truth = as_frame(X), None if y is None else true_labels(X, y)
        columns, kept = list[Grouping](), np.arange(len(table))
        if group is not None:
            columns, kept = shown_rows(groupings(space, X, group, declared))
        if len(kept) < _LEAST_ROWS <= len(table):
            raise InputError(
                f"Only {len(kept)} rows are in groups of five or more, and it takes {_LEAST_ROWS}."
            )
        order = rng_for(seed, "split").permutation(
            check_count("The number of real rows", len(kept), least=_LEAST_ROWS)
        )
        columns = [each.take(order) for each in columns]
        whole = space.conform(X)
        rows = whole.take(kept[order]).reset_index(drop=True)
        left_out = space.encode(whole.drop(index=kept)) if len(kept) < len(whole) else None
        truth = None if truth is None else truth[kept[order]]
        return cls(rows, space.encode(rows), True, truth, (*columns, *pairs(columns)), left_out)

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


def check_inputs(
    space: FeatureSpace | None,
    X: Rows | None,
    y: Labels | None,
    group: object,
    categorical: Iterable[ColumnName],
) -> list[ColumnName]:
    """Refuse arguments that do not go together, and give `categorical` as a list."""
    if X is None and y is not None:
        raise InputError("The true labels need their rows: pass X too.")
    if X is None and group is not None:
        raise InputError("Groups are compared on real rows only, since synthetic ones hide proxies. Pass X.")
    if (declared := several(categorical)) and space is not None:
        raise InputError(
            "A space says itself which features are categorical. Pass categorical or space, not both."
        )
    return declared


def inputs_of(space: FeatureSpace | None, X: Rows) -> FeatureSpace | pd.DataFrame:
    """What describes the model's inputs: the space, or else the real rows."""
    if space is None and X is None:
        raise InputError("This needs real rows, a space or both.")
    if space is not None and not isinstance(space, FeatureSpace):
        raise InputError(f"space must be a FeatureSpace, not {type(space).__name__}. Pass real rows as X=.")
    return as_frame(X) if space is None else space
