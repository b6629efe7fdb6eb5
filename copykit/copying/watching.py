"""The error of a copy that is still being made."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd

from copykit.blackbox import BlackBox
from copykit.copying.evaluation import synthetic_rows
from copykit.samplers import Session
from copykit.space import FeatureSpace


class Watch:
    """Scores the sampler's guides on the rows that `evaluate` will use: `X`, or else `n_rows` synthetic ones.

    So watching costs no query of its own, and changes no result.
    """

    def __init__(self, box: BlackBox, space: FeatureSpace, X: Any, n_rows: int, seed: int) -> None:
        self._box, self._space, self._seed = box, space, seed
        self._rows = synthetic_rows(space, n_rows, seed) if X is None else space.conform(X)
        self._errors: dict[int, float] = {}

    @contextmanager
    def planning(self, n_queries: int) -> Iterator[None]:
        """Around the copying and the scoring. A budget that cannot pay for both copy and score is refused first."""
        with self._box.run(self._seed, self._space):
            self._box.require(n_queries + len(self._rows))
            yield

    def errors(self, session: Session) -> pd.Series:
        """The error at each count of queries that has been seen, this one included."""
        if session.teachers:
            teacher, answers = session.teachers[-1], self._box.predict(self._rows, purpose="evaluation")
            self._errors[teacher.n_queries] = teacher.error(self._rows, answers)
        return pd.Series(self._errors, dtype=float)
