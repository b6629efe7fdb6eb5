"""The two methods of Dharmakeerthi's report, "Generating New Instances For Stress Testing Classification Algorithms".

Genes are real numbers in [0, 1]. One 10-fold split scores every candidate, and the objectives are the
two accuracies as they stand.
"""

from collections.abc import Callable
from itertools import islice
from typing import Any

import numpy as np

from copykit.evolve.contest import CandidateScores, Contest
from copykit.evolve.genetic import generations, pareto_set, real_operators
from copykit.evolve.relabelling import Relabelling
from copykit.evolve.tracker import Tracker
from copykit.portfolio import Folds, zscores

COMPONENTS = 5
_MOST_STEPS, _STEP_GENERATIONS, _HEALTHY, _PLATEAU = 20, (5, 40), 0.01, 0.005


def is_reports(settings: dict[str, Any]) -> bool:
    """Whether a search follows this recipe, and so counts a rival below chance in its own score."""
    return settings["recipe"] == "report"


def cut(genes: np.ndarray, k: int) -> np.ndarray:
    """Genes to class codes. For two classes, the cut is at 0.5."""
    return np.clip(np.ceil(genes * k) - 1, 0, k - 1).astype(np.uint8)


def centred(labels: np.ndarray, k: int) -> np.ndarray:
    """Genes that cut to `labels`."""
    return (labels + 0.5) / k


def choose_point(standing: CandidateScores, n: int, k: int) -> int:
    """On a front, drop rivals significantly below chance, and take the point nearest to (1, chance).

    Significantly is read as by more than 1.645 standard errors.
    """
    chance = 1 / k
    too_low = standing.rival < chance - 1.645 * np.sqrt(chance * (1 - chance) / n)
    return int(np.argmin(np.hypot(1 - standing.favoured, standing.rival - chance) + 2 * too_low))


def relabel(
    problem: Relabelling,
    folds: Folds,
    start: np.ndarray,
    algorithm: str,
    count: int,
    rng: np.random.Generator,
    tracker: Tracker,
) -> None:
    """Section 4: evolve the labels of a table."""
    rounds = generations(
        algorithm,
        start,
        real_operators(),
        lambda genes: problem.judge(cut(genes, problem.k), folds),
        rng,
        raw=True,
    )
    for done, (genes, standing) in enumerate(islice(rounds, count), 1):
        tracker.best = cut(genes, problem.k)
        tracker.record(algorithm, standing, done / count, raw=True)


class Alternation:
    """Section 5: evolve a Gaussian mixture and the labels of its rows, in turn.

    A candidate's genes are the mixture's means, deviations and weights, then one for each label.
    The rows are drawn with the same random numbers each time, which is the report's "stored by seeding".
    """

    def __init__(self, contest: Contest, n: int, d: int, rng: np.random.Generator) -> None:
        self.contest, self.n, self.d, self.split = contest, n, d, COMPONENTS * (2 * d + 1)
        self.noise = rng.normal(size=(n, d))
        self.picks = rng.random(n)
        self.folds = Folds.shuffled(n, rng)

    def table(self, genes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        means, deviations = 1_000 * genes[: self.split - COMPONENTS].reshape(2, COMPONENTS, self.d)
        weights = np.cumsum(genes[self.split - COMPONENTS : self.split] + 1e-12)
        component = np.searchsorted(weights / weights[-1], self.picks)
        return means[component] + deviations[component] * self.noise, cut(
            genes[self.split :], self.contest.n_classes
        )

    def judge(self, genes: np.ndarray) -> CandidateScores:
        tables = [self.table(each) for each in genes]
        if (genes[:, : self.split] == genes[0, : self.split]).all():
            return Relabelling(zscores(tables[0][0]), self.contest).judge(
                np.array([y for _, y in tables]), self.folds
            )
        return CandidateScores.join(
            [Relabelling(zscores(X), self.contest).judge(y[None], self.folds) for X, y in tables]
        )

    def run(
        self,
        best: np.ndarray,
        algorithm: str,
        size: int,
        effort: float,
        target: float,
        rng: np.random.Generator,
        tracker: Tracker,
    ) -> None:
        """Alternate until the lead over rival and chance reaches `target`, or two rounds in a row hardly raise it."""
        parts = {"mixture": slice(0, self.split), "labels": slice(self.split, None)}
        recalled = {name: best[None, part] for name, part in parts.items()}
        gaps: list[float] = []
        steps = max(round(_MOST_STEPS * effort), 2)
        for step in range(steps):
            name, part = list(parts.items())[step % 2]

            def whole(genes: np.ndarray, best: np.ndarray = best, part: slice = part) -> np.ndarray:
                full = np.tile(best, (len(genes), 1))
                full[:, part] = genes
                return full

            start = np.vstack([recalled[name], rng.random((size, len(best[part])))])[:size]
            genes, standing = self._step(name, start, whole, algorithm, rng, tracker, (step + 0.5) / steps)
            own = standing.favoured - standing.rival
            front = pareto_set(standing, raw=True)
            leader = front[choose_point(standing.take(front), self.n, self.contest.n_classes)]
            recalled[name] = genes[np.r_[leader, np.argsort(-own)[: size // 2]]]
            best, gaps = whole(genes)[leader], [*gaps, standing.gap[leader]]
            if gaps[-1] >= target or (len(gaps) > 4 and gaps[-1] - gaps[-5] < _PLATEAU):
                return

    def _step(
        self, name: str, start: np.ndarray, whole: Callable[[np.ndarray], np.ndarray], algorithm: str,
        rng: np.random.Generator, tracker: Tracker, done: float,
    ) -> tuple[np.ndarray, CandidateScores]:  # fmt: skip
        """Evolve one part until the population is healthy, that is, until its mean nears its best."""
        rounds = generations(
            algorithm, start, real_operators(), lambda genes: self.judge(whole(genes)), rng, raw=True
        )
        for count, (genes, standing) in enumerate(islice(rounds, _STEP_GENERATIONS[1]), 1):
            tracker.best, own = whole(genes), standing.favoured - standing.rival
            tracker.record(name, standing, done, raw=True)
            if count >= _STEP_GENERATIONS[0] and own.max() - own.mean() < _HEALTHY:
                break
        return genes, standing
