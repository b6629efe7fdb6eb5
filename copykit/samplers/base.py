"""What a sampler is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from copykit._core.errors import InputError, listed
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


class LostSampler(Sampler):
    """Takes the place of a sampler object in a file or a pickle."""

    def run(self, session: Session, rng: np.random.Generator) -> None:
        raise InputError(
            "This copy's sampler was an object, which is not saved, so the copy cannot be extended."
        )


@dataclass(frozen=True)
class FromFunction(Sampler):
    """A user's `function(space, n, rng)`, which returns rows."""

    function: Callable[[FeatureSpace, int, np.random.Generator], Any]

    def draw(self, space: FeatureSpace, n: int, rng: np.random.Generator) -> Points:
        rows = space.conform(self.function(space, n, rng))
        points = space.encode(rows)
        for feature, codes in zip(space, points.T, strict=True):
            cells = pd.DataFrame(rows[feature.source])
            invalid = np.isnan(codes) & (cells.notna().any(axis=1).to_numpy() | (feature.missing == 0))
            if invalid.any():
                values = listed(pd.unique(cells[invalid].to_numpy().ravel()), most=3)
                raise InputError(
                    f"The sampler gave {values} for {feature.name!r}, which the space does not allow."
                )
        return points

    def __repr__(self) -> str:
        return getattr(self.function, "__name__", type(self.function).__name__)
