"""`copy_classifier` and its result."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from copykit.blackbox import BlackBox
from copykit.copying.encoding import model_input
from copykit.copying.evaluation import score_copy
from copykit.copying.families import check_family
from copykit.copying.rules import Node, read_tree, rules_frame
from copykit.copying.score import Score
from copykit.copying.slices import BoundarySlice, slice_boundaries
from copykit.copying.training import train
from copykit.display import Result
from copykit.errors import InputError, check_count
from copykit.progress import Progress
from copykit.randomness import RandomState, resolve_seed
from copykit.samplers import DEFAULT, Queries, query
from copykit.space import FeatureSpace


@dataclass(frozen=True, repr=False, eq=False)
class Copy(Result):
    """A copy of a black box. `model` is plain scikit-learn, and holds nothing of the original.

    After `into="auto"`, `candidates` has each family's error on held-out queries. It served to
    choose, so it is no measure of the copy: `evaluate` is.
    """

    model: Pipeline
    family: str
    candidates: pd.Series | None
    queries: Queries
    box: BlackBox
    settings: dict[str, Any]

    @property
    def space(self) -> FeatureSpace:
        return self.queries.space

    @property
    def seed(self) -> int:
        return self.queries.seed

    @property
    def n_queries(self) -> int:
        return self.queries.n_queries

    def predict(self, X: Any) -> np.ndarray:
        """The copy's label for each row. It costs no query."""
        rows = self.space.conform(X)
        try:
            return self.model.predict(model_input(self.space, rows))
        except (ValueError, TypeError) as error:
            self.space.encode(rows)  # names the column at fault, if there is one
            raise InputError(f"The copy cannot take these rows. {error}") from error

    def evaluate(
        self, X: Any = None, y: Any = None, *, n_rows: int | None = None, random_state: RandomState = None
    ) -> Score:
        """Compare copy and original on the rows `X`, and both with the true labels `y` if given.

        Without `X`, on `n_rows` fresh synthetic rows: 2,000 by default, or what the budget has left.
        They follow from the copy's seed unless `random_state` is given. Each row is a query.
        """
        seed = self.seed if random_state is None else resolve_seed(random_state)
        return score_copy(self.predict, self.box, self.queries, X, y, n_rows, seed)

    def refit(self, into: Any) -> "Copy":
        """A copy of another kind from the same queries, at no further cost."""
        return _copy(self.queries, self.box, into)

    def generate(self, n: int, *, random_state: RandomState = None) -> tuple[pd.DataFrame, pd.Series]:
        """`n` synthetic rows and the copy's labels for them. It costs no query."""
        rows = self.space.sample(n, random_state=random_state)
        return rows, pd.Series(self.predict(rows), name="label")

    def tree(self) -> Node:
        """The root of a tree copy, with its questions in the original's units and category names."""
        return read_tree(self.model, self.space)

    def rules(self) -> pd.DataFrame:
        """One rule for each leaf of a tree copy, the one that covers most first."""
        return rules_frame(self.tree())

    def boundary_slice(self, features: Any = None, *, resolution: int = 40) -> BoundarySlice:
        """Both classifiers on a grid over two features. It costs up to `resolution` squared queries."""
        return slice_boundaries(self.predict, self.box, self.space, features, resolution, self.seed)

    def summary(self) -> list[str]:
        chosen = "" if self.candidates is None else ", chosen on held-out queries"
        return [f"A copy of the kind {self.family}{chosen}.", *self.queries.summary()]

    def to_frame(self) -> pd.DataFrame:
        """The labelled queries."""
        return self.queries.to_frame()

    def _shown_table(self) -> pd.DataFrame:
        return self.queries.class_counts()


def _copy(queries: Queries, box: BlackBox, into: Any) -> Copy:
    settings = {"into": into if isinstance(into, str) else repr(into), **queries.settings}
    return Copy(*train(queries, into), queries, box, settings)


def copy_classifier(
    box: Any,
    space: FeatureSpace,
    *,
    into: Any = "auto",
    sampler: Any = DEFAULT,
    n_queries: int = 2_000,
    random_state: RandomState = None,
    progress: Progress | bool = True,
) -> Copy:
    """Ask `box` for at most `n_queries` labels, and fit a classifier that answers alike.

    `box` is a BlackBox, a fitted estimator or a function of a DataFrame. `into` is a family's name,
    "auto" or a scikit-learn classifier, which is cloned.

    >>> space = FeatureSpace({"age": range(18, 91), "job": ["clerk", "nurse"]})
    >>> copy = copy_classifier(lambda rows: rows["age"] > 64, space, into="tree", sampler="grid")
    >>> copy.rules()[["rule", "answer"]].to_numpy().tolist()
    [['age ≤ 64', False], ['age ≥ 65', True]]
    """
    box = BlackBox.of(box)
    check_family(into, check_count("n_queries", n_queries, least=2))
    queries = query(
        box, space, sampler=sampler, n_queries=n_queries, random_state=random_state, progress=progress
    )
    return _copy(queries, box, into)
