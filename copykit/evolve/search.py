"""The default search for labels: try random rules, race the best, then climb and breed from the winner.

Ascent moves many labels at once, and does best against k-NN and trees. Breeding changes one or two, and
does best where a single row can spoil everything, as with the SVMs. The race tries both.
"""

from itertools import islice

import numpy as np

from copykit.evolve.ascent import Ascent, sample_sizes
from copykit.evolve.contest import CandidateScores
from copykit.evolve.genetic import generations, own_operators, pareto_set
from copykit.evolve.influence import influence
from copykit.evolve.relabelling import Relabelling
from copykit.evolve.starts import random_labellings
from copykit.evolve.tracker import Tracker
from copykit.portfolio import is_compiled

#: Microseconds of one core that an effort of 1 buys, and what Python adds to a step or a pymoo member.
_WORK, _STEP_COST, _MEMBER_COST = 10e6, 300, 35
_SLOW_WORK, _TRIAL_STEPS = 25e6, 70
_SMOOTH = ("nb", "lda", "qda", "linear_svm", "rbf_svm")


class Search:
    """`tracker.best` always holds the leaders, best first, and then the latest candidates."""

    def __init__(
        self,
        problem: Relabelling,
        algorithm: str,
        population: int,
        rng: np.random.Generator,
        tracker: Tracker,
    ) -> None:
        self.problem, self.algorithm, self.population = problem, algorithm, population
        self.rng, self.tracker = rng, tracker
        self.influences = [influence(each, problem.X, rng) for each in problem.contest.classifiers]
        self.step_cost = np.dot(sample_sizes(problem), problem.costs) + _STEP_COST
        #: Where one labelling takes most of a second, even the least is cut.
        self.least_share = min(1, np.sqrt(2e5 / problem.cost))
        #: What is left between the leader and the widest gap possible. Little room gets little work.
        self.room = 1.0
        self.work = _WORK if all(map(is_compiled, problem.contest.classifiers)) else _SLOW_WORK
        self.effort, self.done, self.front = 1.0, 0.0, np.empty((0, problem.n), np.uint8)

    def run(self, effort: float, known: np.ndarray | None, hints: list[np.ndarray]) -> None:
        """`known` labellings, best first, take the place of the random rules. `hints` are tried with those."""
        self.effort, tracker = effort, self.tracker
        tracker.best = starts = self._try_rules(0.08, hints) if known is None else known
        # Among smooth classifiers the start decides most. With k-NN or a tree it hardly matters, and a long climb does.
        smooth = all(each in _SMOOTH for each in self.problem.contest.classifiers)
        trying, refining, climbing = (0.32, 0.28, 0.06) if smooth else (0.1, 0.06, 0.46)
        count = int(np.clip(self._affordable(trying, _TRIAL_STEPS * self.step_cost, least=0), 3, 24))
        doubts = np.resize([0.1, 0.3, 0.03], count)
        tried = [
            self._climb(starts[k % len(starts)], doubt, trying / count, least=2)
            for k, doubt in enumerate(doubts)
        ]
        for start in [*self._ranked(np.array(tried))[0][: 3 if smooth else 1], starts[0]]:
            self._breed(start[None], refining / (4 if smooth else 2), least=0)
        self._climb(tracker.best[0], 0.05 if smooth else 0.25, climbing, least=20)
        self._breed(tracker.best[:3], 0.92 - trying - refining - climbing, least=12)
        tracker.best = np.vstack([tracker.best, self.front, self._eased(tracker.best[0])])

    def _affordable(self, share: float, cost: float, least: int) -> int:
        """How many things of this cost fit in a share of the work. Large tables get the least that is of use."""
        work = self.work * self.effort * np.clip(self.room / 0.12, 0.1, 1)
        return max(int(work * share / cost), int(np.ceil(least * self.effort * self.least_share)))

    def _try_rules(self, share: float, hints: list[np.ndarray]) -> np.ndarray:
        problem, tried, gaps = self.problem, self.front, np.empty(0)
        count = self._affordable(share, problem.cost + 100 + problem.n / 4, least=40)
        rounds = -(-count // (size := min(-(-count // 8), 200)))
        for _ in range(rounds):
            Y = problem.capped(random_labellings(problem.X, problem.k, size, self.rng), self.rng)
            if problem.original is not None and not len(tried):
                Y[0] = problem.original
            Y = Y if len(tried) else np.vstack([Y, *hints])
            standing = problem.judge_afresh(Y, 1, self.rng)
            best = np.argsort(-standing.merit)[:8]
            tried, gaps = np.vstack([tried, Y[best]]), np.r_[gaps, standing.merit[best]]
            self.tracker.best = tried[np.argsort(gaps)[::-1][:8]]
            self._record("rules", standing, share / rounds)
        self._keep(self.tracker.best[: problem.shortlist])
        return np.vstack([self.tracker.best[:2], tried[np.argsort(-gaps)[2:48:2]]])

    def _climb(self, start: np.ndarray, doubt: float, share: float, least: int) -> np.ndarray:
        problem, leaders, late = self.problem, self.tracker.best, []
        steps = self._affordable(share, self.step_cost, least)
        ascent = Ascent(problem, self.influences, start, doubt)
        for k in range(steps):
            standing = ascent.step(k / steps, self.rng)
            self.tracker.best = np.vstack([leaders, ascent.labelling(self.rng)])
            if (steps - 1 - k) % max(steps // 16, 1) == 0 and k >= 0.8 * steps - 1:
                late.append(self.tracker.best[-1])
            self._record("ascent", standing, share / steps)
        self._keep(np.array(late[::-1][: max(steps // 40, 1)]))
        return late[-1]

    def _breed(self, parents: np.ndarray, share: float, least: int) -> None:
        problem, rng, leaders = self.problem, self.rng, self.tracker.best
        members = self._affordable(share, 2 * problem.cost + _MEMBER_COST, least)
        size = int(np.clip(0.6 * np.sqrt(members), 4, self.population))
        if not (count := max(members // size, least > 0)):
            return
        start = np.vstack([parents, self._mutate(parents[np.zeros(size, dtype=int)])])[:size]
        rounds = generations(
            self.algorithm, start, own_operators(self._mutate), lambda Y: problem.judge_afresh(Y, 1, rng), rng
        )
        for Y, standing in islice(rounds, count):
            self.tracker.best = np.vstack([leaders, Y])
            self._record(self.algorithm, standing, share / count)
        self._keep(Y[np.argsort(-standing.merit)[: problem.shortlist]])

    def _eased(self, y: np.ndarray) -> np.ndarray:
        """`y` with more and more of the favoured classifier's mistakes made right. These fill out the front."""
        problem = self.problem
        predicted = problem.predict(0, y[None], problem.folds(self.rng))[0]
        shares = np.linspace(0, 1, min(self._affordable(0.002, problem.cost, least=2), 12) + 1)[1:, None]
        return problem.capped(np.where(self.rng.random(problem.n) < shares, predicted, y), self.rng)

    def _mutate(self, Y: np.ndarray) -> np.ndarray:
        """Change a label or two, sparing the rows that only the favoured classifier gets right."""
        weights, k = np.exp(-1.5 * self.problem.lead), self.problem.k
        shifts = self.rng.integers(1, k, Y.shape) * (self.rng.random(Y.shape) < 1.5 * weights / weights.sum())
        return self.problem.capped(((Y + shifts) % k).astype(np.uint8), self.rng)

    def _ranked(self, Y: np.ndarray) -> tuple[np.ndarray, CandidateScores]:
        """The distinct labellings of `Y`, best first, by several new splits."""
        Y = np.unique(Y, axis=0)
        splits = int(np.clip(self._affordable(0.003, len(Y) * self.problem.cost, least=1), 1, 6))
        standing = self.problem.judge_afresh(Y, splits, self.rng)
        order = np.argsort(-standing.merit)
        return Y[order], standing.take(order)

    def _keep(self, Y: np.ndarray) -> None:
        """Let `Y` challenge the leaders."""
        Y, standing = self._ranked(np.vstack([self.tracker.best[:2], Y]))
        self.tracker.best, self.front = Y[:8], np.vstack([self.front, Y[pareto_set(standing)]])
        self.room = 1 - 1 / self.problem.k - standing.merit[0]

    def _record(self, stage: str, standing: CandidateScores, share: float) -> None:
        self.done += share
        self.tracker.record(stage, standing, self.done)
