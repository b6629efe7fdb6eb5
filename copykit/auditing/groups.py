"""How the original and the copy treat each group of real rows."""

from dataclasses import dataclass
from itertools import pairwise
from math import comb
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import fisher_exact

from copykit._core.display import Result, percent
from copykit._core.errors import InputError
from copykit.copying.score import Score, counted

_MOST_GROUPS = 50
#: A figure on fewer real rows might show one person's answer.
LEAST_ROWS = 5
_SMALL = "(small groups)"


@dataclass(frozen=True, repr=False, eq=False)
class Groups(Result):
    """For each group of a column: the copy's `fidelity`, and the `outcomes` that the original hands out."""

    column: Any
    fidelity: pd.DataFrame
    outcomes: pd.DataFrame
    #: Given true labels: of each group's rows that truly are of a class, how many the original finds.
    found: pd.DataFrame | None
    #: Groups with too few scoring rows to show.
    n_withheld: int

    @property
    def cautions(self) -> list[str]:
        if not self.n_withheld:
            return []
        return [
            f"Untested: {self.n_withheld} of the groups of {self.column}, which have fewer than {LEAST_ROWS} scoring "
            "rows each. Their own figures are withheld."
        ]

    def summary(self) -> list[str]:
        if len(self.fidelity) < 2:
            return [f"Too few groups of {self.column} have enough scoring rows to be compared."]
        # Of two answers that tell the same, the rarer tells it more plainly.
        answers = self.outcomes["count"].groupby("answer").sum().sort_values(kind="stable").index
        tests = {answer: _widest_gap(self.outcomes.xs(answer, level="answer")) for answer in answers}
        answer = min(tests, key=lambda answer: round(np.log(tests[answer][0] + 1e-300), 6))
        p_value, both = tests[answer]
        if p_value * max(len(answers) - 1, 1) < 0.05:
            said = [
                f"By {self.column}, the original answers “{answer}” for {both}. This alone does not show why."
            ]
        else:
            said = [f"These rows show no clear difference in the original's answers by {self.column}."]
        if self.found is not None and answer in self.found.index.unique("truth"):
            p_value, both = _widest_gap(self.found.xs(answer, level="truth"))
            said += [f"Where the truth is “{answer}”, it says so for {both}."] * (p_value < 0.05)
        p_value, both = _widest_gap(self.fidelity)
        return said + [f"The copy's fidelity differs by {self.column}: it is wrong on {both}."] * (
            p_value < 0.05
        )

    def to_frame(self) -> pd.DataFrame:
        return self.outcomes


def _widest_gap(table: pd.DataFrame) -> tuple[float, str]:
    """The two groups whose intervals lie furthest apart: Fisher's p-value, allowing for all pairs, and their rates."""
    pair = table.loc[[table["low"].idxmax(), table["high"].idxmin()]]
    rows, events, rates = (pair.iloc[:, column].tolist() for column in range(3))
    p_value = fisher_exact([events, np.subtract(rows, events)]).pvalue * max(comb(len(table), 2), 1)
    parts = zip(rates, rows, pair.index, strict=True)
    return float(p_value), " and ".join(
        f"{percent(rate)} of the {n:,} rows in “{name}”" for rate, n, name in parts
    )


def as_groups(column: pd.Series) -> pd.Series:
    """Each row's group, as an ordered category of text. Numbers with many values fall into quarters."""
    if pd.api.types.is_numeric_dtype(column) and column.nunique() > 12:
        groups = _quarters(column.astype(float))
    else:
        values = column.astype("category").cat.remove_unused_categories()
        codes, names = pd.factorize(values.cat.categories.map(str))  # 1 and "1" are one group
        merged = pd.Categorical.from_codes(np.append(codes, -1)[values.cat.codes], names, values.cat.ordered)
        groups = pd.Series(merged, column.index, name=column.name)
    if (count := len(groups.cat.categories)) > _MOST_GROUPS:
        raise InputError(f"Column {column.name!r} has {count:,} groups, and the limit is {_MOST_GROUPS}.")
    named = groups.cat.set_categories(groups.cat.categories.union(["(missing)"], sort=False)).fillna(
        "(missing)"
    )
    return named.cat.remove_unused_categories()


def _quarters(values: pd.Series) -> pd.Series:
    """The edges are rounded, and the outer quarters are open, so that no name gives one person's value."""
    finite = values[np.isfinite(values)]
    values = values.clip(finite.min(), finite.max())
    quartiles = values.quantile([0.25, 0.5, 0.75], interpolation="lower")
    digits = 1 - int(np.floor(np.log10(np.ptp(quartiles) or values.std())))
    edges = np.unique(quartiles.round(digits))
    texts = [f"{edge:,.10g}" for edge in edges]
    inner = [f"over {low}, up to {high}" for low, high in pairwise(texts)]
    names = [f"up to {texts[0]}", *inner, f"over {texts[-1]}"]
    return pd.cut(values, [-np.inf, *edges, np.inf], labels=names).cat.remove_unused_categories()


def pooled(groups: pd.Series) -> pd.Series:
    """Groups of too few rows as one. If that is too small as well, its rows have no group."""
    sizes = groups.value_counts()
    small = groups.isin(sizes.index[sizes < LEAST_ROWS])
    together = groups.cat.set_categories(groups.cat.categories.union([_SMALL], sort=False))
    return together.mask(small, _SMALL if small.sum() >= LEAST_ROWS else np.nan)


def compare_groups(score: Score, groups: pd.Series, n_groups: int) -> Groups:
    """`n_groups` is the number of groups in the whole table."""
    groups = pooled(groups)
    members = {
        name: (groups == name).to_numpy() for name in groups.cat.remove_unused_categories().cat.categories
    }
    fidelity = pd.DataFrame([counted(score.disagrees[rows]) for rows in members.values()], list(members))
    rates = {
        (name, answer): counted(score.original_labels[rows] == answer, "count", "rate")
        | {"copy_rate": np.mean(score.copy_labels[rows] == answer)}
        for name, rows in members.items()
        for answer in np.unique(score.original_labels).tolist()
    }
    outcomes = pd.DataFrame.from_dict(rates, orient="index").rename_axis(["group", "answer"])
    found = None
    if (truth := score.true_labels) is not None:
        right = pd.Series(score.original_labels.astype(object) == truth).groupby([groups.to_numpy(), truth])
        # A group with one small class loses all its figures, or the others would give that one away.
        small = {name for (name, _), each in right if len(each) < LEAST_ROWS}
        shown = {key: counted(each, "found", "rate") for key, each in right if key[0] not in small}
        found = (
            pd.DataFrame.from_dict(shown, orient="index").rename_axis(["group", "truth"]) if shown else None
        )
        outcomes["true_rate"] = [
            np.mean(truth[members[name]].astype(object) == answer) for name, answer in outcomes.index
        ]
    return Groups(
        groups.name, fidelity.rename_axis("group"), outcomes, found, n_groups - len(members.keys() - {_SMALL})
    )
