"""Dividing the user's real rows between making the copy and scoring it."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from copykit.blackbox import BlackBox
from copykit.copying.diagnosis.groups import as_groups, pooled
from copykit.errors import InputError, check_count, unknown
from copykit.randomness import RandomState, resolve_seed, stream
from copykit.space import FeatureSpace, as_frame, declared_categorical, true_labels


class Part(NamedTuple):
    rows: pd.DataFrame
    truth: np.ndarray | None
    groups: pd.Series | None

    def take(self, positions: np.ndarray) -> "Part":
        rows, truth, groups = (None if each is None else each.take(positions, axis=0) for each in self)
        return Part(rows, truth, groups)


def hold_out(
    box: Any,
    X: Any,
    y: Any = None,
    *,
    n_rows: int = 500,
    categorical: Iterable[Any] = (),
    random_state: RandomState = None,
) -> tuple[FeatureSpace, pd.DataFrame, np.ndarray | None]:
    """The space of the columns that `box` takes, and up to `n_rows` of the rows and labels to score on.

    `categorical` is as for `FeatureSpace.from_data`.
    """
    rng = stream(resolve_seed(random_state), "split")
    space = space_of(BlackBox.of(box), X, categorical)
    held, _ = split_rows(space, X, y, None, min(check_count("n_rows", n_rows), len(X) // 2), rng)
    return space, held.rows, held.truth


def space_of(box: BlackBox, X: Any, categorical: Iterable[Any]) -> FeatureSpace:
    """The space of `X`, without the columns that the model is known not to take.

    Every row counts: half a table would lack rare categories and far values, and make common ones look personal.
    """
    table = as_frame(X)
    declared = declared_categorical(table, categorical)
    if not hasattr(X, "columns"):
        return FeatureSpace.from_data(X, categorical=declared)
    inputs = box.inputs_among(table)
    return FeatureSpace.from_data(table[inputs], categorical=[name for name in declared if name in inputs])


def split_rows(
    space: FeatureSpace, X: Any, y: Any, group: Any, n_scored: int, rng: np.random.Generator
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
