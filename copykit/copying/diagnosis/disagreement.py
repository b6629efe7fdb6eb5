"""Where on real rows the copy and the original differ: as rules, and group by group."""

from dataclasses import dataclass
from math import comb
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import fisher_exact
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeClassifier

from copykit.copying.diagnosis.bench import Bench
from copykit.copying.rules import read_tree
from copykit.copying.score import Score, counted
from copykit.display import Result, percent
from copykit.errors import InputError
from copykit.space import make_encoder

_LEAST_DISAGREEMENTS = 5
_MOST_GROUPS = 50
_REST = "all other rows"


@dataclass(frozen=True, repr=False, eq=False)
class Disagreements(Result):
    """Rules found on half of the scoring rows, with their counts on the other half."""

    table: pd.DataFrame

    def summary(self) -> list[str]:
        if self.table.empty:
            return ["Copy and original disagree on too few rows to say where."]
        rules, rest = self.table.drop(index=_REST), self.table.loc[_REST]
        clear = rules[rules["low"] > rest["high"]]
        if clear.empty:
            return [
                "No rule was found under which copy and original clearly disagree more often than elsewhere."
            ]
        rule = clear["low"].idxmax()
        return [
            f"Copy and original disagree most where {rule}: on {clear.loc[rule, 'disagreements']:,} of "
            f"{clear.loc[rule, 'rows']:,} rows, against {percent(rest['fidelity_error'])} elsewhere."
        ]

    def to_frame(self) -> pd.DataFrame:
        return self.table

    def _shown_table(self) -> pd.DataFrame | None:
        return None if self.table.empty else self.table


def find_disagreements(bench: Bench, seed: int) -> Disagreements:
    """The scoring rows are in random order, so their halves are too."""
    space, wrong, half = bench.copy.space, bench.score.disagrees, bench.score.n_rows // 2
    found: dict[str, dict[str, Any]] = {}
    if _LEAST_DISAGREEMENTS <= wrong[:half].sum() < half:
        tree = DecisionTreeClassifier(
            max_leaf_nodes=5,
            max_depth=3,
            min_samples_leaf=max(half // 25, 5),
            class_weight="balanced",
            random_state=seed,
        ).fit(bench.vectors[:half], wrong[:half])
        root = read_tree(Pipeline([("encode", make_encoder(space)), ("classify", tree)]), space)
        passes, rest = (
            tree.decision_path(bench.vectors[half:]).toarray() > 0,
            np.ones(len(wrong) - half, bool),
        )
        for conditions, leaf in sorted(root.leaves(), key=lambda pair: -pair[1].purity):
            if leaf.answer and conditions:
                found[" AND ".join(map(str, conditions))] = counted(wrong[half:][passes[:, leaf.position]])
                rest &= ~passes[:, leaf.position]
        found[_REST] = counted(wrong[half:][rest])
    columns = list(counted(wrong))
    return Disagreements(pd.DataFrame.from_dict(found, orient="index", columns=columns).rename_axis("rule"))


@dataclass(frozen=True, repr=False, eq=False)
class Groups(Result):
    """For each group of a column: the copy's `fidelity`, and the `outcomes` that the original hands out."""

    column: Any
    fidelity: pd.DataFrame
    outcomes: pd.DataFrame

    def summary(self) -> list[str]:
        answers = self.outcomes.index.unique("answer")
        tests = {answer: _widest_gap(self.outcomes.xs(answer, level="answer")) for answer in answers}
        answer = min(tests, key=lambda answer: round(np.log(tests[answer][0] + 1e-300), 6))
        p_value, both = tests[answer]
        if p_value * max(len(answers) - 1, 1) < 0.05:
            said = [
                f"By {self.column}, the original answers “{answer}” for {both}. That is a difference, not a cause."
            ]
        else:
            said = [f"These rows show no clear difference in the original's answers by {self.column}."]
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
        values = column.astype(float)
        edges = np.unique(values.quantile([0.25, 0.5, 0.75], interpolation="lower"))
        ranges = values.groupby(pd.cut(values, [-np.inf, *edges, np.inf]), observed=True).agg(["min", "max"])
        names = [f"{low:,.10g} to {high:,.10g}" for low, high in ranges.to_numpy()]
        groups = pd.cut(values, [-np.inf, *ranges["max"]], labels=names)
    else:
        groups = column.astype("category").cat.remove_unused_categories().cat.rename_categories(str)
    if (count := len(groups.cat.categories)) > _MOST_GROUPS:
        raise InputError(f"Column {column.name!r} has {count:,} groups, and the limit is {_MOST_GROUPS}.")
    return groups.cat.set_categories(groups.cat.categories.union(["(missing)"], sort=False)).fillna(
        "(missing)"
    )


def compare_groups(score: Score, groups: pd.Series) -> Groups:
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
    return Groups(groups.name, fidelity.rename_axis("group"), outcomes)
