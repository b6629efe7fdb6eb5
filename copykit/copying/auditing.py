"""A whole audit from one total of queries."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

from copykit.blackbox import BlackBox
from copykit.copying.copy import Copy, copy_classifier
from copykit.copying.evaluation import true_labels
from copykit.copying.score import Score
from copykit.copying.slices import BoundarySlice
from copykit.display import Result, percent
from copykit.errors import InputError, check_count
from copykit.progress import Progress
from copykit.randomness import RandomState, resolve_seed, stream
from copykit.samplers import DEFAULT
from copykit.space import FeatureSpace, as_frame

_READABLE_LEAVES = 8


@dataclass(frozen=True, repr=False, eq=False)
class Audit(Result):
    """The closest copy and a small tree, each scored on the same rows, and a slice through the boundary."""

    copy: Copy
    score: Score
    small_tree: Copy
    small_tree_score: Score
    boundaries: BoundarySlice
    spent: dict[str, int]
    settings: dict[str, Any]
    seed: int

    @property
    def cautions(self) -> list[str]:
        return self.score.cautions

    def summary(self) -> list[str]:
        score, classes = self.score, self.score.per_class
        worst = classes["fidelity_error"].idxmax()
        rows, wrong = classes.loc[worst, "rows"], classes.loc[worst, "disagreements"]
        if score.interval[1] < score.baseline_error:
            verdict = f"The model can be copied to {percent(1 - score.fidelity_error)} agreement"
        else:
            verdict = "No copy was found that is clearly better than always giving the commonest answer"
        said = [f"{verdict}, using {self.copy.n_queries:,} queries.", *score.summary()]
        if wrong:
            said.append(
                f"The copy is weakest where the original answers “{worst}”: it differs on {wrong:,} of {rows:,} rows."
            )
        small = self.small_tree_score
        said.append(
            f"A summary in {len(self.small_tree.rules())} rules agrees with the original on "
            f"{percent(1 - small.fidelity_error)} of the same rows."
        )
        return said

    def to_frame(self) -> pd.DataFrame:
        """The figures of both copies."""
        names = pd.Index([self.copy.family, "small tree"], name="copy")
        return pd.concat([self.score.to_frame(), self.small_tree_score.to_frame()]).set_axis(names)

    def spending(self) -> pd.DataFrame:
        """Queries sent, by purpose."""
        counts = {**self.spent, "total": sum(self.spent.values())}
        return pd.DataFrame({"purpose": list(counts), "queries": list(counts.values())})

    def _shown_table(self) -> None:
        return None


def audit(
    box: Any,
    space: FeatureSpace | None = None,
    *,
    X: Any = None,
    y: Any = None,
    budget: int = 5_000,
    into: Any = "auto",
    sampler: Any = DEFAULT,
    random_state: RandomState = None,
    progress: Progress | bool = True,
) -> Audit:
    """Copy, score and picture a black box with at most `budget` queries in all.

    Scoring takes up to a quarter, the picture up to a tenth, and training the rest. Without a
    `space`, real rows `X` are split at random: some describe the space, and the others only score.
    """
    box, seed = BlackBox.of(box), resolve_seed(random_state)
    budget = check_count("budget", budget, least=100)
    box.require(budget)
    if X is None and (space is None or y is not None):
        raise InputError("An audit needs real rows, a space or both, and true labels need their rows.")
    n_scoring, n_describing, resolution = min(budget // 4, 10_000), 0, min(int(np.sqrt(budget / 10)), 60)
    scoring: dict[str, Any] = {"n_rows": n_scoring}
    if X is not None:
        table, truth = as_frame(X), None if y is None else true_labels(X, y)
        order = stream(seed, "split").permutation(
            check_count("The number of real rows", len(table), least=10)
        )
        n_scoring = min(n_scoring, len(table) // 2 if space is None else len(table))
        scored, rest = order[:n_scoring], order[n_scoring:]
        if space is None:
            described = table.iloc[rest] if hasattr(X, "columns") else table.iloc[rest].to_numpy()
            space, n_describing = FeatureSpace.from_data(described), len(rest)
        rows = space.conform(X).iloc[scored]
        scoring = {"X": rows, "y": None if truth is None else truth[scored]}
    assert space is not None

    before, n_training = Counter(box.counts), budget - n_scoring - resolution**2
    copy = copy_classifier(
        box, space, into=into, sampler=sampler, n_queries=n_training, random_state=seed, progress=progress
    )
    small = copy.refit(DecisionTreeClassifier(max_leaf_nodes=_READABLE_LEAVES))
    score, small_score = copy.evaluate(**scoring), small.evaluate(**scoring)
    boundaries = copy.boundary_slice(resolution=resolution)
    settings = {"budget": budget, "into": copy.settings["into"], "kind of copy": copy.family}
    settings |= {"sampler": copy.settings["sampler"]}
    settings |= {"real rows that describe the space": n_describing, "rows that score": score.n_rows}
    return Audit(copy, score, small, small_score, boundaries, dict(box.counts - before), settings, seed)
