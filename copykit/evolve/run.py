"""What a search leaves, before scikit-learn checks it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from copykit._core.errors import InputError
from copykit._core.progress import Progress
from copykit._core.seeds import rng_for
from copykit.evolve.contest import CHECK_SPLITS, CandidateScores, Contest
from copykit.evolve.genetic import pareto_set
from copykit.evolve.report_recipe import choose_point, is_reports
from copykit.evolve.tracker import Tracker
from copykit.portfolio import Folds, twin_groups


class Samples(NamedTuple):
    """One or more tables with their labels, and the standardised matrices, class codes and folds on which to check."""

    tables: list[tuple[pd.DataFrame, pd.Series]]
    trials: list[tuple[np.ndarray, np.ndarray, Folds]]

    @classmethod
    def of_table(
        cls, X: pd.DataFrame, y: pd.Series, matrix: np.ndarray, codes: np.ndarray, rng: np.random.Generator
    ) -> Samples:
        """Each split has the rows in a new order."""
        trials = []
        for _ in range(CHECK_SPLITS):
            order = rng.permutation(len(codes))
            trials.append(
                (matrix[order], codes[order], Folds.shuffled(len(codes), rng, twin_groups(matrix[order])))
            )
        return cls([(X, y)], trials)


class Origin(ABC):
    """The problem that a result came from. It turns a candidate's genes back into a table."""

    contest: Contest
    settings: dict[str, Any]

    @abstractmethod
    def build(self, genes: np.ndarray, rng: np.random.Generator) -> Samples: ...

    @abstractmethod
    def search(self, effort: float, seed: int, earlier: Run | None, progress: Progress | bool) -> Run:
        """A new search, or one that goes on from the `earlier` one's front."""

    def among(self, contest: Contest) -> Origin:
        """The same problem for other classifiers."""
        return replace(self, contest=contest)  # type: ignore[type-var]

    def draw(self, genes: np.ndarray, n: int, rng: np.random.Generator) -> tuple[pd.DataFrame, pd.Series]:
        """Fresh rows, which only a distribution has."""
        raise InputError(
            "These labels belong to these very rows, so no more can be drawn. "
            "Use evolve_dataset with its default recipe."
        )

    def extras(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """The facts and parts that a saved result needs to build it again, besides the settings."""
        return {}, {}


@dataclass(frozen=True, eq=False)
class Run:
    """What a search left: the genes on its front, how it scored them itself, and which it chose."""

    origin: Origin
    genes: np.ndarray
    standing: CandidateScores
    chosen: int
    history: pd.DataFrame
    cancelled: bool
    settings: dict[str, Any]
    seed: int

    @property
    def contest(self) -> Contest:
        return self.origin.contest

    @property
    def raw(self) -> bool:
        return is_reports(self.settings)

    @property
    def gaps(self) -> np.ndarray:
        return self.standing.favoured - self.standing.rival if self.raw else self.standing.gap


def check_effort(effort: float) -> float:
    if isinstance(effort, bool) or not isinstance(effort, int | float | np.number) or not 0 < effort <= 1_000:
        raise InputError(f"effort must be a number above 0 and at most 1,000, not {effort!r}.")
    return float(effort)


def search_stream(seed: int, earlier: Run | None) -> np.random.Generator:
    return rng_for(seed, f"search after {0 if earlier is None else len(earlier.history)}")


def conclude(
    origin: Origin,
    genes: np.ndarray,
    standing: CandidateScores,
    tracker: Tracker,
    earlier: Run | None,
    effort: float,
    seed: int,
) -> Run:
    """Keep the candidates' front and choose its widest gap, or the point that the report's rule picks.

    A resumed search's history and effort follow on from the earlier one's.
    """
    raw = is_reports(origin.settings)
    front = pareto_set(standing, raw)
    standing = standing.take(front)
    n, k = origin.settings["n_samples"], origin.contest.n_classes
    chosen = choose_point(standing, n, k) if raw else int(standing.merit.argmax())
    parts = [tracker.history] if earlier is None else [earlier.history, tracker.history]
    history = pd.concat(parts, ignore_index=True).rename_axis("generation")
    settings = origin.settings | {"effort": effort + (earlier.settings["effort"] if earlier else 0)}
    return Run(origin, genes[front], standing, chosen, history, tracker.cancelled, settings, seed)
