"""One audit's line to the original: its total of queries, and a working copy that learns from every answer."""

from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import softmax

from copykit._core.progress import Progress
from copykit._core.seeds import draw_seed
from copykit._core.threads import in_threads, unless_cancelled
from copykit._core.validation import ColumnName
from copykit.blackbox import LOST, BlackBox, Ledger, explaining_invented_rows, row_keys
from copykit.copying.rules import Rule
from copykit.samplers import Queries
from copykit.samplers.surrogates.committee import Committee
from copykit.samplers.surrogates.models import Task
from copykit.samplers.surrogates.population import Teacher, studied
from copykit.space import FeatureSpace, Points, embed, owners

_MOST_STUDIED = 8_000
#: As a share of its deviation, the most by which a number of a real row is rounded.
_ROUNDING = 0.01
#: A rule is learnt if the working copy gives its answer to this share of the rows that it covers.
_LEARNT = 0.93
_MOST_CELLS = 500_000


class Inquiry:
    """The working copy only proposes what to ask, and is not kept.

    Answers that the box already holds count as spent, so a run that resumes asks alike.
    """

    def __init__(
        self,
        box: BlackBox,
        space: FeatureSpace,
        budget: int,
        progress: Progress,
        rng: np.random.Generator,
        columns: list[ColumnName] | None = None,
    ) -> None:
        #: Those of the space's columns that the model takes.
        self.columns = space.columns if columns is None else columns
        self.box, self.space, self.budget, self.progress, self.rng = box, space, budget, progress, rng
        #: What the working copy learns from.
        self.points, self.labels = np.empty((0, len(space))), np.empty(0)
        #: How improbable it had found each of those answers, in nats. It is 0 for those that came before it.
        self.surprises = np.empty(0)
        #: The overrides that are confirmed, and those of them that it had not learnt, which take precedence over it.
        self.rules: list[Rule] = []
        self._unlearnt: list[Rule] = []
        #: Whether the original was seen to answer at random. One answer then says little of an identical row.
        self.random = False
        self._committee = Committee()
        self._asked = Ledger()
        self._n_repeats, self._lost_before = 0, box.counts[LOST]

    @property
    def spent(self) -> int:
        return len(self._asked) + self._n_repeats + self.box.counts[LOST] - self._lost_before

    @property
    def left(self) -> int:
        return 0 if self.progress.cancelled else int(max(min(self.budget - self.spent, self.box.left), 0))

    @property
    def classes(self) -> np.ndarray:
        """The answers that the working copy knows."""
        return self._committee.classes

    def ask(self, rows: pd.DataFrame, purpose: str, again: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """A mask of the rows that were answered, and their answers. All are, while the queries last."""
        if not len(rows):
            return np.zeros(0, dtype=bool), self.labels[:0]
        rows = rows if len(self.columns) == rows.shape[1] else rows[self.columns]
        keys = row_keys(rows)
        costs = np.zeros(len(rows), dtype=int)
        costs[np.flatnonzero(~pd.Index(keys).duplicated()) if again else self._asked.unseen(keys)] = 1
        affordable = (costs.cumsum() <= self.left) | (self._asked.holds(keys) & (not again))
        answered = np.zeros(len(rows), dtype=bool)
        answered[affordable], labels = self.box.predict_some(
            rows[affordable], purpose, keys=keys[affordable], again=again, progress=self.progress
        )
        if again:
            self._n_repeats += int(costs[answered].sum())
        else:
            self._record(keys[answered], labels)
        return answered, labels

    def ask_points(self, points: Points, purpose: str) -> tuple[np.ndarray, np.ndarray]:
        with explaining_invented_rows(True):
            return self.ask(self.space.decode(points), purpose)

    def count(self, rows: pd.DataFrame, labels: np.ndarray) -> None:
        """Take answers into the total."""
        self._record(row_keys(rows), labels)

    def _record(self, keys: np.ndarray, labels: np.ndarray) -> None:
        new = self._asked.unseen(keys)
        self._asked.add(keys[new], labels[new])

    def costs(self, rows: pd.DataFrame) -> np.ndarray:
        """1 for a row that has not been asked, and else 0."""
        return 1 - self._asked.holds(row_keys(rows))

    def start_from(self, queries: Queries) -> None:
        """Begin the working copy with a sampler's queries, and with its surrogates if it has some."""
        self.points, self.labels = queries.points, queries.y.to_numpy()
        self.surprises = np.zeros(len(self.labels))
        self.count(queries.X, self.labels)
        if queries.teachers:
            self._committee = queries.teachers[-1].committee
        else:
            self._committee = self._committee.refitted(self._task(studied(self.labels)))

    def queries_for_a_copy(self, first: Queries, real: bool) -> Queries:
        """The sampler's `first` queries, and the others that the working copy learnt from.

        Those that hold cells of `real` rows are private. They are rounded too, since a model may keep their values.
        """
        points, labels = self.points[len(first.y) :], self.labels[len(first.y) :]
        if real:
            steps = 10 ** np.floor(np.log10(self.space.scale * _ROUNDING))
            points = self.space.snap(np.where(self.space.numeric, np.round(points / steps) * steps, points))
        teacher = Teacher(self._committee, first.population, len(self.labels))
        return first.with_more(points, labels, teacher, private=real)

    def study(
        self, points: Points, labels: np.ndarray, *, judging: bool = False, surprising: bool = True
    ) -> None:
        """Keep answers for the next `refit`. If `judging`, they weigh the surrogates. Some cannot be `surprising`."""
        surprises = np.full(len(points), np.nan)
        if surprising:
            given = (self.probabilities(points) * (self.classes == labels[:, None])).sum(axis=1)
            surprises = -np.log(np.maximum(given, 1e-12))
        self.surprises = np.r_[self.surprises, surprises]
        self.points, self.labels = np.vstack([self.points, points]), np.r_[self.labels, labels]
        if judging and len(points):
            self._committee = self._committee.judged(self._vectors(points), labels)

    def refit(self) -> None:
        """Fit the working copy on all answers but those of the rules that take precedence."""
        unruled = np.flatnonzero(~self.explained(self._unlearnt))
        firsts = np.unique(self.labels, return_index=True)[1]
        rows = np.union1d(self.rng.permutation(unruled)[:_MOST_STUDIED], firsts)
        refitted = unless_cancelled(partial(self._committee.refitted, self._task(rows)), self.progress)
        self._committee = refitted or self._committee

    def adopt(self, teacher: Teacher | None) -> None:
        """End with a finished copy's surrogates."""
        self._committee = teacher.committee if teacher else self._committee

    def add_rule(self, rule: Rule, inside: Points) -> None:
        """`inside` are random points that it covers."""
        self.rules.append(rule)
        if np.mean(self.classes[self.scores(inside).argmax(axis=1)] == rule.answer) < _LEARNT:
            self._unlearnt.append(rule)

    def explained(self, rules: list[Rule] | None = None) -> np.ndarray:
        """Which of the `points` got their answer from one of these rules, or by default from any."""
        found = np.zeros(len(self.labels), dtype=bool)
        for rule in self.rules if rules is None else rules:
            found |= rule.holds(self.points) & (self.labels == rule.answer)
        return found

    def scores(self, points: Points) -> np.ndarray:
        """The working copy's log probabilities of its `classes`, up to a constant, as if there were no rule."""
        size = max(_MOST_CELLS // len(owners(self.space)), 100)
        batches = np.array_split(points, len(points) // size + 1)
        return np.vstack(in_threads(lambda batch: self._committee.scores(self._vectors(batch)), batches))

    def probabilities(self, points: Points) -> np.ndarray:
        if not len(points):
            return np.empty((0, len(self.classes)))
        chances = softmax(self.scores(points).astype(float), axis=1)
        for rule in self._unlearnt:
            if rule.answer in self.classes:
                chances[rule.holds(points)] = self.classes == rule.answer
        return chances

    def odds_of(self, answers: ArrayLike, points: Points) -> np.ndarray:
        """The log odds of each point's answer against the likeliest other. Within a known rule they are infinite."""
        scores, own = self.scores(points), self.classes == np.reshape(answers, (-1, 1))
        odds = np.where(own, scores, 0).sum(axis=1) - np.where(own, -np.inf, scores).max(axis=1)
        for rule in self.rules:
            odds[rule.holds(points)] = np.inf
        return odds

    def _task(self, rows: np.ndarray) -> Task:
        return Task(self._vectors(self.points[rows]), self.labels[rows], draw_seed(self.rng))

    def _vectors(self, points: Points) -> np.ndarray:
        return embed(self.space, points, np.float32)
