"""What a sampler is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from copykit.errors import InputError, listed
from copykit.samplers.session import Session
from copykit.space import FeatureSpace, Points


class Sampler:
    """Override `draw` to choose points blindly, or `run` to react to the answers.

    The session makes every point valid and ends the run when the budget is spent.
    """

    def draw(self, space: FeatureSpace, n: int, rng: np.random.Generator) -> Points:
        raise NotImplementedError

    def run(self, session: Session, rng: np.random.Generator) -> None:
        while session.left:
            # Spare points let a nearly exhausted space give up its last rows.
            session.ask(self.draw(session.space, int(np.clip(session.left, 1_000, 10_000)), rng))

    def keep(self, session: Session) -> np.ndarray:
        """Which of the answered rows a copy should learn from."""
        return np.ones(len(session.codes), dtype=bool)


@dataclass(frozen=True)
class FromFunction(Sampler):
    """A user's `function(space, n, rng)`, which returns rows."""

    function: Callable[[FeatureSpace, int, np.random.Generator], Any]

    def draw(self, space: FeatureSpace, n: int, rng: np.random.Generator) -> Points:
        rows = space.conform(self.function(space, n, rng))
        points = space.encode(rows)
        invalid = np.isnan(points) & (rows.notna().to_numpy() | (space.missing == 0))
        for j in np.flatnonzero(invalid.any(axis=0)):
            values = listed(rows.iloc[invalid[:, j], j].unique(), most=3)
            raise InputError(
                f"The sampler gave {values} for {space.names[j]!r}, which the space does not allow."
            )
        return points

    def __repr__(self) -> str:
        return getattr(self.function, "__name__", type(self.function).__name__)
