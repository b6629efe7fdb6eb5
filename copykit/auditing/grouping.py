"""Which group each real row is in. No group is so small that its figures would show one person."""

from collections.abc import Collection
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from copykit._core.errors import InputError, unknown
from copykit._core.validation import ColumnName, Rows, several
from copykit.space import FeatureSpace, as_frame
from copykit.space.groups import LEAST_ROWS, as_groups, values_of, with_group

SMALL = "(small groups)"
_MOST_COLUMNS, _MOST_CELLS = 8, 200


class Grouping(NamedTuple):
    """The groups of one column, or of a pair. A row that is in none that may be shown has a missing value."""

    name: str
    groups: pd.Series
    #: The positions of the features that it is read from. It is None if it was given by its values.
    features: list[int] | None
    #: For a pair, the names of its two columns.
    parents: tuple[str, ...] = ()
    n_withheld: int = 0

    def members(self) -> dict[str, np.ndarray]:
        """The positions of each group's rows."""
        return self.groups.groupby(self.groups, observed=True).indices

    def take(self, positions: np.ndarray) -> Grouping:
        return self._replace(groups=self.groups.take(positions).reset_index(drop=True))


def groupings(space: FeatureSpace, X: Rows, group: Any, declared: Collection[ColumnName]) -> list[Grouping]:
    """One for each column that `group` names or holds."""
    table, indexed = as_frame(X), hasattr(X, "index") and np.shape(group)[:1] == (len(X),)
    if isinstance(group, pd.Series | pd.DataFrame) and indexed and not group.index.equals(table.index):
        raise InputError("group and X have different indexes. Pass group.loc[X.index] or group.to_numpy().")
    if isinstance(group, pd.Series) and group.name in table.columns and group.equals(table[group.name]):
        group = group.name
    names = several(group)
    if np.ndim(group) < 2 and 0 < len(names) <= _MOST_COLUMNS and _are_names(names, table):
        return [_of_column(space, table, name, declared) for name in dict.fromkeys(names)]
    if np.shape(group)[:1] != (len(table),) or (np.ndim(group) > 1 and not isinstance(group, pd.DataFrame)):
        raise InputError(
            f"group must name up to {_MOST_COLUMNS} columns of X, or hold one value for each of its "
            f"{len(table):,} rows."
        )
    given = pd.DataFrame(
        group if np.ndim(group) > 1 else pd.Series(group, name=getattr(group, "name", None) or "group")
    )
    return [_pooled(Grouping(str(name), as_groups(column), None)) for name, column in given.items()]


def _are_names(names: Collection[ColumnName], table: pd.DataFrame) -> bool:
    return len(names) == 1 or all(isinstance(name, str) or name in table.columns for name in names)


def _of_column(
    space: FeatureSpace, table: pd.DataFrame, name: ColumnName, declared: Collection[ColumnName]
) -> Grouping:
    """A column of `table`, or the categories for which a set of its dummy columns stands."""
    feature = space[name] if name in space.names or name in space.columns else None
    if name in table.columns:
        column = table[name]
    elif feature and feature.columns:
        column = values_of(feature, space.conform(table)).rename(name)
    else:
        raise unknown("column", name, table.columns)
    is_declared = name in declared or bool(feature and feature.kind == "categorical")
    positions = [space.features.index(feature)] if feature else []
    return _pooled(Grouping(str(name), as_groups(column, is_declared), positions))


def _pooled(grouping: Grouping) -> Grouping:
    """Groups of too few rows as one. If that is too small as well, its rows have no group."""
    groups, sizes = grouping.groups, grouping.groups.value_counts()
    small = groups.isin(few := sizes.index[sizes.between(1, LEAST_ROWS - 1)])
    pooled = with_group(groups, small, SMALL) if small.sum() >= LEAST_ROWS else groups.mask(small)
    return grouping._replace(groups=pooled.cat.remove_unused_categories(), n_withheld=len(few))


def shown_rows(columns: list[Grouping]) -> tuple[list[Grouping], np.ndarray]:
    """The groupings of the rows that have a group in each, and those rows. Totals would give the others away."""
    kept = np.arange(len(columns[0].groups))
    while not (grouped := np.all([each.groups.notna() for each in columns], axis=0)).all():
        kept, taken = kept[grouped], [each.take(np.flatnonzero(grouped)) for each in columns]
        columns = [_pooled(each)._replace(n_withheld=each.n_withheld) for each in taken]
    return columns, kept


def pairs(columns: list[Grouping]) -> list[Grouping]:
    """The groups of each pair of columns that has not too many."""
    found = []
    for first, second in combinations(columns, 2):
        across, down = first.groups.cat.categories, second.groups.cat.categories
        if len(across) * len(down) <= _MOST_CELLS:
            cells = first.groups.cat.codes.to_numpy(int) * len(down) + second.groups.cat.codes.to_numpy(int)
            sizes = np.bincount(cells, minlength=len(across) * len(down)).reshape(len(across), len(down))
            hidden = _suppressed(sizes).ravel()
            names = pd.Index([f"{a} & {b}" for a in across for b in down])
            groups = pd.Series(names[cells]).astype(pd.CategoricalDtype(names.unique())).mask(hidden[cells])
            name = f"{first.name} & {second.name}"
            found.append(Grouping(name, groups, None, (first.name, second.name), int(hidden.sum())))
    return [each for each in found if each.groups.nunique() > 1]


def _suppressed(sizes: np.ndarray) -> np.ndarray:
    """The cells that are too small, and as many more as keep a margin from giving one of them away."""
    hidden = (sizes > 0) & (sizes < LEAST_ROWS)
    while True:
        before = hidden.sum()
        for line, marks in [*zip(sizes, hidden, strict=True), *zip(sizes.T, hidden.T, strict=True)]:
            if np.count_nonzero(marks) == 1 or 0 < line[marks].sum() < LEAST_ROWS:
                marks[np.where(marks | (line == 0), np.inf, line).argmin()] |= bool(
                    (~marks & (line > 0)).any()
                )
        if hidden.sum() == before:
            return hidden
