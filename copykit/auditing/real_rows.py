"""Dividing the user's real rows between making the copy and scoring it."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from copykit._core.errors import InputError, unknown
from copykit._core.validation import ColumnName, Labels, Rows, check_count
from copykit.auditing.groups import as_groups, pooled
from copykit.space import FeatureSpace, as_frame, true_labels


class Part(NamedTuple):
    rows: pd.DataFrame
    truth: np.ndarray | None
    groups: pd.Series | None

    def take(self, positions: np.ndarray) -> "Part":
        rows, truth, groups = (None if each is None else each.take(positions, axis=0) for each in self)
        return Part(rows, truth, groups)


def split_rows(
    space: FeatureSpace,
    X: Rows,
    y: Labels,
    group: ColumnName | Labels,
    n_scored: int,
    rng: np.random.Generator,
) -> tuple[Part, Part]:
    """About `n_scored` rows that score, and the rest, which steer the queries. Each part is in random order."""
    table, truth, groups = as_frame(X), None if y is None else true_labels(X, y), None
    if isinstance(group, str | int):
        groups = as_groups(_column(space, table, group))
    elif group is not None:
        if np.shape(group) != (len(table),):
            raise InputError(
                f"group must name a column of X, or hold one value for each of its {len(table):,} rows."
            )
        if isinstance(group, pd.Series) and hasattr(X, "index") and not group.index.equals(table.index):
            raise InputError(
                "group and X have different indexes. Pass group.loc[X.index] or group.to_numpy()."
            )
        groups = as_groups(pd.Series(group, name=getattr(group, "name", None) or "group"))
    order = rng.permutation(check_count("The number of real rows", len(table), least=10))
    scored, rest = np.split(order, [n_scored])
    if groups is not None:  # or the totals, less the groups that are shown, would give away the last few rows
        scored = scored[pooled(groups.iloc[scored]).notna().to_numpy()]
    whole = Part(space.conform(X), truth, groups)
    return whole.take(scored), whole.take(rest)


def _column(space: FeatureSpace, table: pd.DataFrame, name: Any) -> pd.Series:
    """A column of `table`, or the categories for which a set of its dummy columns stands."""
    if name in table.columns:
        return table[name]
    if name not in space.names or not (feature := space[name]).columns:
        raise unknown("column", name, table.columns)
    return pd.Series(feature.encode(space.conform(table)[feature.source]), name=name).map(
        dict(enumerate(feature.categories))
    )
