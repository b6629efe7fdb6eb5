"""Running a sampler against a box, and the labelled rows that come of it."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from copykit.blackbox import BlackBox
from copykit.display import Result
from copykit.errors import CopykitError, InputError, check_count
from copykit.export import with_columns
from copykit.progress import Progress, following
from copykit.randomness import RandomState, resolve_seed, stream
from copykit.samplers.registry import DEFAULT, as_sampler
from copykit.samplers.session import Session, SessionOver
from copykit.space import FeatureSpace

MAX_QUERIES = 2_000_000
MAX_CELLS = 200_000_000


@dataclass(frozen=True, repr=False, eq=False)
class Queries(Result):
    """Every row that was asked, with its label. `kept` marks those that balancing did not set aside."""

    X: pd.DataFrame
    y: pd.Series
    kept: np.ndarray
    space: FeatureSpace
    settings: dict[str, Any]
    seed: int

    @property
    def n_queries(self) -> int:
        return len(self.y)

    @property
    def n_kept(self) -> int:
        return int(self.kept.sum())

    def class_counts(self) -> pd.DataFrame:
        """Rows asked and kept, for each class."""
        return pd.Series(self.kept).groupby(self.y.rename("class")).agg(asked="size", kept="sum")

    def to_frame(self) -> pd.DataFrame:
        """The rows, their label and whether they were kept."""
        return with_columns(self.X, {"label": self.y, "kept": self.kept})

    @property
    def cautions(self) -> list[str]:
        if self.y.nunique() > 1:
            return []
        return [
            f"The black box answered {self.y.tolist()[0]!r} to all {self.n_queries:,} queries. The space may not "
            "match the model's inputs (other units or scaling, or too narrow a range), the other classes may "
            "be too rare for so few queries, or the model may be constant."
        ]

    def summary(self) -> list[str]:
        kept = f", and balancing kept {self.n_kept:,} rows" if self.n_kept < self.n_queries else ""
        sampler = self.settings["sampler"]
        return [
            f"The {sampler} sampler spent {self.n_queries:,} queries on {self.y.nunique()} classes{kept}."
        ]

    def _shown_table(self) -> pd.DataFrame:
        return self.class_counts()


def query(
    box: Any,
    space: FeatureSpace,
    *,
    sampler: Any = DEFAULT,
    n_queries: int = 2_000,
    random_state: RandomState = None,
    progress: Progress | bool = True,
) -> Queries:
    """Draw rows and have the box label them, without making a copy.

    >>> query(lambda rows: rows["x0"] > 0, FeatureSpace(3), sampler="grid", n_queries=1_000)
    The grid sampler spent 1,000 queries on 2 classes.
    """
    box, chosen, seed = BlackBox.of(box), as_sampler(sampler), resolve_seed(random_state)
    if not isinstance(space, FeatureSpace):
        raise InputError(
            f"space must be a FeatureSpace, not {type(space).__name__}. Use FeatureSpace.from_data(X)."
        )
    n_queries = check_count("n_queries", n_queries, most=min(MAX_QUERIES, MAX_CELLS // len(space)))
    box.require(n_queries)
    with following(progress) as follower, suppress(SessionOver):
        session = Session(box, space, n_queries, follower)
        chosen.run(session, stream(seed, "queries"))
    if not session.classes:
        raise CopykitError("The run ended before its first query.")
    y = pd.Series(np.array(list(session.classes))[session.codes], name="label")
    settings = {"sampler": sampler if isinstance(sampler, str) else repr(chosen), "n_queries": n_queries}
    return Queries(space.decode(session.points), y, chosen.keep(session), space, settings, seed)
