"""Finding the sets of 0/1 columns that stand for one categorical feature, as `get_dummies` makes them."""

import re
from collections import defaultdict
from collections.abc import Iterator
from os.path import commonprefix
from typing import Any

import numpy as np
import pandas as pd

from copykit._core.validation import ColumnName

_SEPARATOR = re.compile(r"[_=:. \-]+")
#: Columns with unrelated names form a set if chance would have made so many rows hold two of them.
_UNLIKELY_OVERLAP = 5
_LEAST_ROWS = 10
#: These begin the names of separate facts, such as has_loan and has_yacht, which may just be too rare to meet.
_FACT = re.compile(r"(?i)(is|has|had|was|can|uses?|flag|any|ever|prev|previous|prior)\b")
DROPPED_LEVEL = "(none of these)"


def dummy_features(table: pd.DataFrame) -> dict[ColumnName, dict[str, Any]]:
    """The name and the settings of each feature that `table` holds as dummy columns.

    >>> found = dummy_features(pd.get_dummies(pd.DataFrame({"job": list("abc") * 5}), drop_first=True))
    >>> found["job"]["categories"]
    ['b', 'c', '(none of these)']
    """
    flags = {name: (each == 1).to_numpy(bool) for name, each in table.items() if _is_flag(each)}
    sets = list(_by_prefix(flags))
    taken = {name for each in sets for name in each}
    sets += _by_position([name if name in flags and name not in taken else None for name in table], flags)
    features: dict[ColumnName, dict[str, Any]] = {}
    for columns in sets:
        prefix = _shared_prefix(columns)
        name = re.sub(f"{_SEPARATOR.pattern}$", "", prefix) or f"{columns[0]} to {columns[-1]}"
        while name in table.columns or name in features:
            name += "*"
        counts = {str(each).removeprefix(prefix): int(flags[each].sum()) for each in columns}
        if dropped := len(table) - sum(counts.values()):
            counts[DROPPED_LEVEL] = dropped
        features[name] = {
            "categories": list(counts),
            "frequencies": list(counts.values()),
            "columns": columns,
            "dtype": str(table[columns[0]].dtype),
        }
    return features


def _is_flag(column: pd.Series) -> bool:
    if column.dtype.kind not in "biuf" or len(column) < _LEAST_ROWS or column.hasnans:
        return False
    return all(((part == 0) | (part == 1)).all() for part in (column.head(100), column))


def _shared_prefix(columns: list[ColumnName]) -> str:
    """What the names begin with, up to the end of a separator."""
    common = commonprefix(list(map(str, columns)))  # noqa: RUF071, since these are no paths
    return common[: max((found.end() for found in _SEPARATOR.finditer(common)), default=0)]


def _by_prefix(flags: dict[ColumnName, np.ndarray]) -> Iterator[list[ColumnName]]:
    """Columns whose names begin alike, and of which no row holds two. Shorter beginnings come first."""
    groups, taken = defaultdict(list), set[ColumnName]()
    for name in flags:
        for found in _SEPARATOR.finditer(str(name)):
            groups[str(name)[: found.end()]].append(name)
    for prefix in sorted(groups, key=len):
        columns = [name for name in groups[prefix] if name not in taken]
        counts = np.sum([flags[name] for name in columns], axis=0)
        several = sum(flags[name].any() for name in columns) > 1
        facts = _FACT.fullmatch(_SEPARATOR.sub("", prefix)) and not np.all(counts)
        if several and not facts and counts.max() == 1 and counts.sum() >= min(_LEAST_ROWS, len(counts) / 10):
            taken.update(columns)
            yield columns


def _by_position(names: list[Any], flags: dict[ColumnName, np.ndarray]) -> Iterator[list[ColumnName]]:
    """Runs of neighbouring columns of which no row holds two. None stands for a column of another kind."""
    start = 0
    while start < len(names):
        run: list[ColumnName] = []
        covered, expected = np.zeros((), dtype=bool), 0.0
        for name in names[start:]:
            if name is None or (covered & flags[name]).any():
                break
            expected += covered.mean() * flags[name].sum()
            run, covered = [*run, name], covered | flags[name]
        found = len(run) > 1 and (expected >= _UNLIKELY_OVERLAP or (covered.all() and expected > 0))
        start += len(run) if found else 1
        if found:
            yield run
