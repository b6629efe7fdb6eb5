"""A column's values as groups of rows."""

from itertools import pairwise

import numpy as np
import pandas as pd

from copykit._core.errors import InputError
from copykit.space.feature import Feature

#: A figure on fewer real rows might show one person's answer.
LEAST_ROWS = 5
_MOST_GROUPS, _MOST_DECLARED = 50, 1_000
#: Numbers with more values fall into quarters.
_MOST_WHOLE_NUMBERS, _MOST_FRACTIONS = 20, 12


def values_of(feature: Feature, rows: pd.DataFrame) -> pd.Series:
    """The feature's column, or the categories for which its dummy columns stand."""
    if not feature.columns:
        return rows[feature.name]
    codes = pd.Series(feature.encode(rows[feature.source]), name=feature.name)
    return codes.map(dict(enumerate(feature.categories)))


def as_groups(column: pd.Series, declared: bool = False) -> pd.Series:
    """Each row's group, as a category of text. Numbers with many values fall into quarters, unless `declared`."""
    column, declared = column.reset_index(drop=True), declared or column.dtype == "category"
    whole = column.dtype.kind in "iuf" and bool((column.dropna() % 1 == 0).all())
    if (
        column.dtype.kind in "iuf"
        and not declared
        and column.nunique() > (_MOST_WHOLE_NUMBERS if whole else _MOST_FRACTIONS)
    ):
        groups = _quarters(column.astype(float))
    else:
        values = column.astype("category").cat.remove_unused_categories()
        texts = values.cat.categories.map(
            lambda each: f"{each:.0f}" if whole and isinstance(each, float) else str(each)
        )
        codes, names = pd.factorize(texts)  # 1 and "1" are one group
        groups = pd.Series(pd.Categorical.from_codes(np.append(codes, -1)[values.cat.codes], names))
    if (count := len(groups.cat.categories)) > (most := _MOST_DECLARED if declared else _MOST_GROUPS):
        raise InputError(f"Column {column.name!r} has {count:,} groups, and the limit is {most:,}.")
    return with_group(groups, groups.isna(), "(missing)")


def with_group(groups: pd.Series, rows: pd.Series, name: str) -> pd.Series:
    widened = groups.cat.set_categories(groups.cat.categories.union([name], sort=False))
    return widened.mask(rows, name).cat.remove_unused_categories()


def _quarters(values: pd.Series) -> pd.Series:
    """The edges are rounded, and the outer quarters are open, so that no name gives one person's value."""
    finite = values[np.isfinite(values)]
    values = values.clip(finite.min(), finite.max())
    quartiles = values.quantile([0.25, 0.5, 0.75], interpolation="lower")
    digits = 1 - int(np.floor(np.log10(np.ptp(quartiles) or values.std())))
    edges = np.unique(quartiles.round(digits))
    if edges[0] >= values.max():  # most rows have the top value
        edges = np.round([(np.ceil(values.max() * 10.0**digits) - 1) / 10.0**digits], digits)
    texts = [f"{edge:,.10g}" for edge in edges]
    inner = [f"over {low}, up to {high}" for low, high in pairwise(texts)]
    names = [f"up to {texts[0]}", *inner, f"over {texts[-1]}"]
    return pd.cut(values, [-np.inf, *edges, np.inf], labels=names).cat.remove_unused_categories()
