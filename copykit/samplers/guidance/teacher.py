"""What the adaptive sampler hands on to training."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from copykit.samplers.guidance.committee import Committee
from copykit.samplers.guidance.population import Population
from copykit.space import embed

_MOST_STUDIED = 30_000


class Teacher(NamedTuple):
    """A committee that can label any number of rows for free, and a population to draw those from."""

    committee: Committee
    population: Population
    #: The queries that the committee was fitted on.
    n_queries: int

    def predict(self, rows: pd.DataFrame) -> np.ndarray:
        space = self.population.space
        return self.committee.classes[
            self.committee.scores(embed(space, space.encode(rows), np.float32)).argmax(axis=1)
        ]

    def error(self, rows: pd.DataFrame, answers: np.ndarray) -> float:
        return float(np.mean(self.predict(rows) != answers))


def studied(labels: np.ndarray) -> np.ndarray:
    """The queries that guides are fitted on: all, or past a limit an even spread with every class in it."""
    spread = np.linspace(0, len(labels) - 1, min(len(labels), _MOST_STUDIED)).round().astype(int)
    return np.union1d(spread, np.unique(labels, return_index=True)[1])
