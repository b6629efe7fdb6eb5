"""What a sampler is, and the small moves that samplers make among points of mixed kinds."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from copykit._core.errors import InputError, listed
from copykit._core.validation import Rows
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

    function: Callable[[FeatureSpace, int, np.random.Generator], Rows]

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


def between(space: FeatureSpace, a: Points, b: Points, rng: np.random.Generator) -> Points:
    """Halfway from each of `a` to its partner in `b`. Categories and missing values come from either at random."""
    middle = (a + b) / 2
    either = np.where(rng.random(a.shape) < 0.5, a, b)
    return space.snap(np.where(space.numeric & ~np.isnan(middle), middle, either))


def jitter(space: FeatureSpace, points: Points, step: float | np.ndarray, rng: np.random.Generator) -> Points:
    """Move numbers by about `step` deviations, and draw a like share of categories and missing values afresh."""
    step = np.reshape(step, (-1, 1))
    moved = points + step * space.std * rng.standard_normal(points.shape) * space.numeric
    fresh = space.draw(len(points), rng)
    jumps = (rng.random(points.shape) < step**2) & (~space.numeric | np.isnan(points) | np.isnan(fresh))
    return space.snap(np.where(jumps, fresh, moved))


def one_of_each(codes: np.ndarray, wanted: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each class in `wanted`, the position of a random row of that class."""
    counts = np.bincount(codes)
    return np.argsort(codes, kind="stable")[(counts.cumsum() - counts)[wanted] + rng.integers(counts[wanted])]
