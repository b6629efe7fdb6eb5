"""Evolving the odds of each row's label, by noisy gradient ascent on the gap.

Each step samples labellings from the odds and cross-validates them on new folds. A label earns twice:
directly, when it is what a classifier predicts, and indirectly, by what it teaches about other rows.
A row's own prediction never depends on its label, so the direct part is known exactly, and only
the indirect part has to be estimated.
"""

import numpy as np

from copykit.evolve.contest import CandidateScores
from copykit.evolve.influence import Influence
from copykit.evolve.relabelling import Relabelling
from copykit.portfolio import Folds


def sample_sizes(problem: Relabelling) -> list[int]:
    """Labellings per step for each classifier: more for those that are cheap."""
    return [int(np.clip(12 * np.sqrt(problem.n * 1.2 / cost), 4, 40)) for cost in problem.costs]


class Ascent:
    """`doubt` is the share of labels that differ from `start` in the first samples."""

    def __init__(
        self, problem: Relabelling, influences: list[Influence], start: np.ndarray, doubt: float
    ) -> None:
        self.problem, self.influences, self.doubt = problem, influences, doubt
        self.classes = np.arange(problem.k, dtype=np.uint8)[:, None]
        self.odds = np.where(self.classes == start, 1 - doubt, doubt / (problem.k - 1)).astype(np.float32)
        #: The weight of each rival. One that is below the bar loses its weight.
        self.weights = np.full(len(influences) - 1, 1 / (len(influences) - 1))
        self.rival: float | None = None
        self.sizes = sample_sizes(problem)

    def labelling(self, rng: np.random.Generator) -> np.ndarray:
        return self.problem.capped(self.odds.argmax(axis=0).astype(np.uint8), rng, self.odds.max(axis=0))

    def step(self, done: float, rng: np.random.Generator) -> CandidateScores:
        """One step, `done` of the way through. Returns how the samples stood, on average."""
        folds, softness = self.problem.folds(rng), 0.25 * 0.4**done
        slopes, accuracies = zip(
            *(self._slope(player, folds, softness, rng) for player in range(len(self.sizes))), strict=True
        )
        standing = CandidateScores.of(np.array(accuracies)[:, None], self.odds.mean(axis=1).max()[None])
        slack = standing.accuracies[1:, 0] - standing.bar
        self.weights = np.maximum(self.weights + np.where(slack < 0, 3 * slack, 0.05), 0)
        self.weights /= max(self.weights.sum(), 1)
        self.rival = standing.rival[0] if self.rival is None else 0.8 * self.rival + 0.2 * standing.rival[0]
        slope = slopes[0] - np.tensordot(self.weights, slopes[1:], 1).astype(np.float32)
        floor = (0.15 * self.doubt * (1 - done) + 2 / self.problem.n) / (self.problem.k - 1)
        self._move(slope * np.float32(0.35 * (1 - 0.7 * done)), floor)
        self._restrain(floor)
        return standing

    def _slope(
        self, player: int, folds: Folds, softness: float, rng: np.random.Generator
    ) -> tuple[np.ndarray, float]:
        """How a classifier's count of right answers changes with each row's odds, and its accuracy."""
        k, odds = self.problem.k, self.odds
        chance = rng.random((self.sizes[player], self.problem.n), dtype=np.float32)
        Y = (chance > odds.cumsum(axis=0)[:-1, None]).sum(axis=0, dtype=np.uint8)
        predicted, margins = self.problem.predict(player, Y, folds)
        # A narrow win counts as partly a loss, which gives the steps a slope to follow.
        margins = np.minimum(margins, np.float32(1e3))
        scale = np.minimum(margins, 3 * margins.mean(axis=1, keepdims=True)).mean(axis=1, keepdims=True)
        sure = np.tanh((margins + np.float32(1e-9)) / (softness * scale + np.float32(1e-9)))
        chosen = predicted == self.classes[:, None]
        hits = (chosen * odds[:, None]).sum(axis=0)
        rewards = sure * (hits - np.float32(1 / k))
        labels = (self.classes[:, None] == Y).astype(np.float32)
        indirect = self.influences[player](
            labels - labels.mean(axis=1, keepdims=True), rewards - rewards.mean(axis=0)
        )
        return (chosen * sure).mean(axis=1) + indirect, float(hits.mean())

    def _move(self, push: np.ndarray, floor: float) -> None:
        """Shift the odds. Those that are nearly certain move more slowly."""
        ease = 2 * np.sqrt(self.odds * (1 - self.odds))
        odds = np.maximum(self.odds + 2 * ease * (push - (ease * push).sum(axis=0) / ease.sum(axis=0)), 0)
        self.odds = np.maximum(odds / odds.sum(axis=0), floor).astype(np.float32)
        self.odds /= self.odds.sum(axis=0)

    def _restrain(self, floor: float) -> None:
        """Keep the largest class no larger than the rival's accuracy, and the changes within the cap."""
        problem = self.problem
        for _ in range(3):
            shares, ease = self.odds.mean(axis=1), 2 * np.sqrt(self.odds * (1 - self.odds)).mean()
            excess = shares - np.clip(shares, 1.2 * problem.least_shares, max(self.rival or 0, 1 / problem.k))
            if np.abs(excess).max() > 0.3 / problem.n:
                self._move(-excess[:, None] / ease, floor)
        if problem.original is not None and problem.most_changed is not None:
            home = self.classes == problem.original
            for _ in range(6):
                if (excess := 1 - self.odds[home].mean() - problem.most_changed / problem.n - floor) > 0:
                    self._move(home * excess / (2 * np.sqrt(self.odds * (1 - self.odds)).mean()), floor)
