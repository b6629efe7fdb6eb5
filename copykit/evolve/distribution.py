"""The default search for a dataset: a candidate is a distribution, and every judging draws new rows from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from copykit._core.progress import Progress
from copykit._core.seeds import draw_seed
from copykit.evolve.archive import varied_starts
from copykit.evolve.contest import CandidateScores, Contest
from copykit.evolve.draws import CHECK_ROWS, TEST_ROWS, Draws
from copykit.evolve.genetic import generations, own_operators
from copykit.evolve.run import Origin, Run, Samples, conclude, search_stream
from copykit.evolve.tracker import Tracker, tracking
from copykit.portfolio import Player, for_screening, is_compiled

#: An effort of 1 buys so many draws, within these microseconds. Compiled classifiers get the least.
_DRAWS, _LEAST_WORK, _MOST_WORK = 6_000, 10e6, 44e6
#: Microseconds for the real classifiers to choose among their stand-ins' finalists, and for an archive to start from.
_REAL_WORK, _ARCHIVE_WORK = 7e6, 4e6
#: The check takes as many draws as fit in these microseconds, within these limits.
_CHECK_WORK, _LEAST_CHECKS, _MOST_CHECKS = 5e6, 8, 15


@dataclass(frozen=True, eq=False)
class Distribution(Origin):
    contest: Contest
    draws: Draws
    settings: dict[str, Any]

    @cached_property
    def _screening(self) -> list[Player]:
        return [for_screening(each) for each in self.contest.classifiers]

    def _cost(self, players: Sequence[Player]) -> float:
        return self.draws.cost(players) + self.contest.penalty_cost(self.draws.n)

    def judge(
        self, players: Sequence[Player], genes: np.ndarray, rng: np.random.Generator, repeats: int = 1
    ) -> CandidateScores:
        seeds, chance = [draw_seed(rng) for _ in range(repeats)], self.draws.mixture.shares.max()
        scores = self.draws.each(players, seeds, genes)
        scores[:, 1:] = np.maximum(
            scores[:, 1:], chance
        )  # a rival's bad draw does not make up for its good one
        penalties = np.zeros(len(genes))
        if self.contest.objective is not None:
            tables = ([self._sample(each, TEST_ROWS, seed) for each in genes] for seed in seeds)
            penalties = np.mean([[self.contest.penalty(*each) for each in row] for row in tables], axis=0)
        return CandidateScores(scores.mean(axis=0), np.full(len(genes), chance), penalties)

    def _sample(self, genes: np.ndarray, n_test: int, seed: int) -> tuple[pd.DataFrame, pd.Series]:
        X, y = self.draws.rows(genes, n_test, seed)
        return self.draws.table(genes, X[n_test:], y[n_test:])

    def search(self, effort: float, seed: int, earlier: Run | None, progress: Progress | bool) -> Run:
        rng, real, cost = search_stream(seed, earlier), self.contest.classifiers, self._cost(self._screening)
        work = _LEAST_WORK if all(map(is_compiled, real)) else np.clip(_DRAWS * cost, _LEAST_WORK, _MOST_WORK)
        n_draws = max(int(work * effort / cost), int(np.ceil(200 * effort)), 24)

        def candidates() -> np.ndarray:
            return np.unique(
                tracker.best if earlier is None else np.vstack([tracker.best, earlier.genes]), axis=0
            )

        with tracking(progress) as tracker:
            tracker.best = None if earlier is None else earlier.genes
            self._evolve(n_draws, effort, rng, tracker)
            genes, standing = self._race(self._screening, candidates(), n_draws // 8, rng)
            n_real = int(_REAL_WORK * effort / self._cost(real))
            if self._screening != list(real) and n_real >= 2 * len(genes):
                standing = self.judge(real, genes, rng, min(n_real // len(genes), 12))
        if tracker.cancelled:
            genes = candidates()
            standing = self.judge(self._screening, genes, rng)
        return conclude(self, genes, standing, tracker, earlier, effort, seed)

    def _race(
        self, players: Sequence[Player], genes: np.ndarray, n_draws: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, CandidateScores]:
        """Three rounds, each judging fewer candidates on more draws."""
        for _ in range(3):
            standing = self.judge(players, genes, rng, int(np.clip(n_draws / 3 / len(genes), 1, 60)))
            best = np.argsort(-standing.merit)[: max(len(genes) // 3, 6)]
            genes, standing = genes[best], standing.take(best)
        return genes, standing

    def _evolve(self, n_draws: int, effort: float, rng: np.random.Generator, tracker: Tracker) -> None:
        """Try varied distributions, unless there are some to go on from, then breed from the best."""
        mixture, algorithm = self.draws.mixture, self.settings["algorithm"]
        judge = partial(self.judge, self._screening, rng=rng)
        size = int(np.clip(0.35 * np.sqrt(n_draws), 4, self.settings["population"]))
        rounds = max(n_draws // 5 // size, 1) if tracker.best is None else 0
        count = max(n_draws // 3 // size, 1)
        starts, gaps = mixture.random(rounds * size, rng), np.empty(0)
        if rounds and not all(map(is_compiled, self._screening)):
            elites = varied_starts(self.draws, self._screening[0], _ARCHIVE_WORK * effort, rng)
            starts = np.vstack([elites, starts])
        for done in range(1, rounds + 1):
            standing = judge(starts[len(gaps) : done * size])
            gaps = np.r_[gaps, standing.merit]
            tracker.best = starts[np.argsort(-gaps)[:size]]
            tracker.record("random", standing, done / (rounds + count))
        start = tracker.best[np.arange(size) % len(tracker.best)]
        operators = own_operators(partial(mixture.mutate, rng=rng), crossing=0.5)
        breeding = generations(algorithm, start, operators, judge, rng)
        for done, (genes, standing) in enumerate(islice(breeding, count), rounds + 1):
            tracker.best = genes
            tracker.record(algorithm, standing, done / (rounds + count))
            if standing.gap.mean() >= self.settings["target_gap"] and not standing.penalty.any():
                return

    def build(self, genes: np.ndarray, rng: np.random.Generator) -> Samples:
        n_checks = np.clip(
            _CHECK_WORK // self.draws.cost(self.contest.classifiers), _LEAST_CHECKS, _MOST_CHECKS
        )
        seeds = [draw_seed(rng) for _ in range(int(n_checks))]
        tables = [self._sample(genes, CHECK_ROWS, seed) for seed in seeds]
        return Samples(tables, [self.draws.trial(genes, CHECK_ROWS, seed) for seed in seeds])

    def draw(self, genes: np.ndarray, n: int, rng: np.random.Generator) -> tuple[pd.DataFrame, pd.Series]:
        return self.draws.table(genes, *self.draws.mixture.draw(genes, n, rng))
