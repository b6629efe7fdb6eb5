"""Scoring classifiers on fresh draws: each is fitted on as many rows as a fold has, and tested on others."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from copykit._core.threads import in_threads, on_cores
from copykit.evolve.mixture import Mixture
from copykit.portfolio import Folds, Player, Scorer, fit_cost, is_compiled

#: Test rows in a search, and in a check.
TEST_ROWS, CHECK_ROWS = 300, 1_000
_DRAW_COST = 300


@dataclass(frozen=True)
class Draws:
    """Tables of `n` rows from a mixture."""

    mixture: Mixture
    n: int

    def table(self, genes: np.ndarray, X: np.ndarray, y: np.ndarray) -> tuple[pd.DataFrame, pd.Series]:
        return self.mixture.frame(genes, X), pd.Series(y.astype(int), name="label")

    def rows(self, genes: np.ndarray, n_test: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """`n_test` rows, and then a table."""
        rng = np.random.default_rng(seed)
        return self.mixture.rows(
            genes, np.r_[self.mixture.classes(n_test, rng), self.mixture.classes(self.n, rng)], rng
        )

    def trial(
        self, genes: np.ndarray, n_test: int, seed: int, columns: list[int] | None = None
    ) -> tuple[np.ndarray, np.ndarray, Folds]:
        """A matrix that is standardised as its table is, its labels, and the one split into test and training rows."""
        X, y = self.rows(genes, n_test, seed)
        X = self.mixture.matrix(genes, X, columns or list(range(self.mixture.d)))
        centre, deviations, n_used = X[n_test:].mean(axis=0), X[n_test:].std(axis=0), len(y) - self.n // 10
        X = np.ascontiguousarray((X[:n_used] - centre) / np.where(deviations > 0, deviations, 1))
        return X, y[:n_used], Folds(np.arange(n_used), np.array([0, n_test]), seed)

    def cost(self, players: Sequence[Player]) -> float:
        """Microseconds to score them on one draw."""
        size = [self.n + TEST_ROWS * isinstance(each, str) * is_compiled(each) for each in players]
        return _DRAW_COST + sum(
            fit_cost(each, n, self.mixture.d) for each, n in zip(players, size, strict=True)
        )

    def accuracies(
        self, players: Sequence[Player], seed: int, genes: np.ndarray, columns: list[int] | None = None
    ) -> np.ndarray:
        X, y, split = self.trial(genes, TEST_ROWS, seed, columns)
        scorer = Scorer(X)
        return np.array(
            [np.mean((scorer.predict(each, y[None], split)[0][0] == y)[:TEST_ROWS]) for each in players]
        )

    def each(self, players: Sequence[Player], seeds: Sequence[int], population: np.ndarray) -> np.ndarray:
        """Accuracies by seed, player and member. Members draw the same random numbers, which eases comparing them."""
        jobs, cost = [(seed, genes) for seed in seeds for genes in population], self.cost(players)
        score = partial(_accuracies, self, players)
        if not all(map(is_compiled, players)):
            # A search asks many times, so the processes soon pay for their start.
            found = list(on_cores(score, jobs, 20 * cost * len(jobs)))
        else:  # threads help when the cost is high, until memory is the worry
            found = in_threads(score, jobs) if 1_000 < cost < 500_000 else list(map(score, jobs))
        return np.reshape(found, (len(seeds), len(population), -1)).transpose(0, 2, 1)


def _accuracies(draws: Draws, players: Sequence[Player], job: tuple[int, np.ndarray]) -> np.ndarray:
    return draws.accuracies(players, *job)
