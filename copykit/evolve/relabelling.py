"""The relabelling problem: one table, a contest on it, and which labellings are allowed."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from copykit.evolve.contest import CandidateScores, Contest
from copykit.evolve.genetic import pareto_set
from copykit.portfolio import Folds, Scorer, cost, for_screening, twin_groups


class Relabelling:
    """Labellings are rows of uint8 class codes. At most `most_changed` may differ from `original`."""

    def __init__(
        self,
        X: np.ndarray,
        contest: Contest,
        original: np.ndarray | None = None,
        most_changed: int | None = None,
        penalty: Callable[[np.ndarray], float] | None = None,
    ) -> None:
        self.penalty = penalty
        self.X, self.contest, self.original, self.most_changed = X, contest, original, most_changed
        self.n, self.k, self.scorer = len(X), contest.n_classes, Scorer(X)
        self.players = [for_screening(each) for each in contest.classifiers]
        self.costs = [cost(each, *X.shape) for each in self.players]
        #: Microseconds to judge one labelling.
        self.cost = sum(self.costs) + contest.penalty_cost(self.n)
        #: For each row, how much more often the favoured classifier was right in the latest judging.
        self.lead = np.zeros(self.n)
        #: How many candidates deserve a second look. On a large table one split is nearly exact, and slow.
        self.shortlist = int(np.clip(4e5 / self.cost, 1, 8))
        #: No class may shrink below half an equal share, or below what it began with.
        self.least_shares = np.full(self.k, 0.5 / self.k)
        if original is not None and most_changed is not None:
            self.least_shares = np.minimum(self.least_shares, contest.shares(original))

    @cached_property
    def _twins(self) -> np.ndarray | None:
        return twin_groups(self.X)

    def folds(self, rng: np.random.Generator) -> Folds:
        """A new shuffled split."""
        return Folds.shuffled(self.n, rng, self._twins)

    def predict(self, player: int, Y: np.ndarray, folds: Folds) -> tuple[np.ndarray, np.ndarray]:
        return self.scorer.predict(self.players[player], Y, folds)

    def judge(self, Y: np.ndarray, folds: Folds) -> CandidateScores:
        """Each labelling's standing. One that is not allowed stands as if the favoured classifier got nothing."""
        players = range(len(self.costs))
        weights = folds.weights()
        shares = self.contest.shares(Y)
        hits = np.array([self.predict(player, Y, folds)[0] == Y for player in players])
        accuracies, by_row = hits @ weights, hits.mean(axis=1)
        self.lead = by_row[0] - by_row[1:].max(axis=0)
        allowed = (shares >= self.least_shares[:, None]).all(axis=0) & ~self._breaks_lda(Y)
        accuracies[0] *= allowed
        penalties = np.zeros(len(Y))
        if self.penalty is not None:
            penalties[allowed] = list(map(self.penalty, Y[allowed]))
            penalties[~allowed] = penalties.max() if allowed.any() else 1e9
        return CandidateScores(accuracies, shares.max(axis=0), penalties)

    def judge_afresh(self, Y: np.ndarray, splits: int, rng: np.random.Generator) -> CandidateScores:
        return CandidateScores.mean([self.judge(Y, self.folds(rng)) for _ in range(splits)])

    def finalists(
        self, Y: np.ndarray, rng: np.random.Generator, hurried: bool
    ) -> tuple[np.ndarray, CandidateScores]:
        """Those of `Y` on the front or near the lead, each judged on as many new splits as is quick."""
        first = self.judge_afresh(Y, 1, rng)
        if hurried or self.shortlist == 1:
            return Y, first
        Y = Y[np.union1d(pareto_set(first), np.argsort(-first.merit)[: self.shortlist])]
        splits = int(np.clip(4e5 / (len(Y) * self.cost), 1, 20))
        return Y, self.judge_afresh(Y, splits, rng)

    def capped(
        self, Y: np.ndarray, rng: np.random.Generator, priority: np.ndarray | float = 0.0
    ) -> np.ndarray:
        """`Y` with changes beyond the cap undone: those of least `priority` first, and otherwise at random."""
        if self.most_changed is None or self.original is None:
            return Y
        ranks = np.where(self.original != Y, priority + 1e-6 * rng.random(Y.shape), -np.inf)
        kept = (-ranks).argsort(axis=-1).argsort(axis=-1) < self.most_changed
        return np.where(kept, Y, self.original)

    @cached_property
    def _span(self) -> np.ndarray | None:
        """A basis of the table's columns, if LDA is a rival and they leave room for other labellings."""
        if "lda" not in self.contest.classifiers[1:]:
            return None
        basis, sizes, _ = np.linalg.svd(np.column_stack([np.ones(self.n), self.X]), full_matrices=False)
        basis = basis[:, sizes > 1e-6 * sizes[0]]
        return basis if 2 * basis.shape[1] < self.n else None

    def _breaks_lda(self, Y: np.ndarray) -> np.ndarray:
        """Whether a class is, but for a row or two, an exact linear function of the columns.

        It then has no variance in the one direction that matters, and LDA's solver drops that
        direction. A gap from that would be a numerical failure, not a weakness.
        """
        if self._span is None:
            return np.zeros(len(Y), dtype=bool)
        members = np.array([c == Y for c in range(self.k)], dtype=float)
        sizes = members.sum(axis=2)
        return (sizes - ((members @ self._span) ** 2).sum(axis=2) < np.minimum(2.5, sizes / 10)).any(axis=0)
