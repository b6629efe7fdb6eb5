"""A sampler's line to the box. It keeps the budget and the record, so that no sampler has to."""

from collections.abc import Callable

import numpy as np

from copykit._core.display import plural
from copykit._core.progress import Progress, Step
from copykit._core.validation import Label
from copykit.blackbox import BlackBox, Ledger, row_keys
from copykit.samplers.surrogates.population import Teacher
from copykit.samplers.surrogates.reference import Reference
from copykit.space import FeatureSpace, Points

#: After this many calls in a row that hold nothing new, the space counts as exhausted.
_PATIENCE = 25


class SessionOver(Exception):
    """Ends a sampler's loop, wherever it stands. Everything answered so far is on the session."""


class Session:
    """A sampler's line to the box.

    Attributes
    ----------
    space : FeatureSpace
        It can `draw`, `encode` and `decode` points.
    points : ndarray
        The distinct points that were asked so far.
    codes : ndarray
        The class of each, as a number.
    left : int
        How many more may be asked.
    """

    def __init__(self, box: BlackBox, space: FeatureSpace, n_queries: int, progress: Progress) -> None:
        self.space, self.n_queries = space, n_queries
        #: Checked after every `batch_size` rows: True ends the session early.
        self.satisfied: Callable[[], bool] = lambda: False
        self.batch_size = box.batch_size
        #: Stand-ins for the user's real rows, if any were given.
        self.reference: Reference | None = None
        #: What an adaptive sampler had learnt by each round.
        self.teachers: list[Teacher] = []
        self._box, self._progress = box, progress
        self._ledger = Ledger()
        self._points = np.empty((n_queries, len(space)), order="F")
        self._codes = np.empty(n_queries, dtype=np.intp)
        self._private = np.empty(n_queries, dtype=bool)
        self._idle = 0

    @property
    def classes(self) -> dict[Label, int]:
        """Each label's code, in order of first appearance."""
        return self._ledger.classes

    @property
    def left(self) -> int:
        return self.n_queries - len(self._ledger)

    @property
    def points(self) -> Points:
        return self._points[: len(self._ledger)]

    @property
    def codes(self) -> np.ndarray:
        """The class of each of `points`."""
        return self._codes[: len(self._ledger)]

    @property
    def private(self) -> np.ndarray:
        """Which of `points` resemble a reference row."""
        return self._private[: len(self._ledger)]

    @property
    def labels(self) -> np.ndarray:
        """The box's own name for each of `codes`."""
        return np.array(list(self.classes))[self.codes]

    def unasked(self, points: Points) -> Points:
        """The distinct new ones among valid `points`, in their order."""
        return points[self._ledger.unseen(row_keys(self.space.decode(points)))]

    def recall(self, points: Points, labels: np.ndarray, private: np.ndarray) -> None:
        """Take in an earlier session's queries. They count toward `n_queries`."""
        self._record(points, row_keys(self.space.decode(points)), labels, private)

    def _record(self, points: Points, keys: np.ndarray, labels: np.ndarray, private: np.ndarray) -> None:
        place = slice(len(self._ledger), len(self._ledger) + len(keys))
        self._points[place] = points
        self._private[place] = private
        self._codes[place] = self._ledger.add(keys, labels)

    def ask(self, points: Points) -> np.ndarray:
        """The class code of the valid point nearest to each of `points`. Repeats cost nothing."""
        before = self.left
        starts = range(0, len(points), self.batch_size)
        codes = [self._ask(points[start : start + self.batch_size]) for start in starts]
        self._idle = self._idle + 1 if self.left == before else 0
        if self._idle >= _PATIENCE:
            raise SessionOver
        return np.concatenate([self._codes[:0], *codes])

    def _ask(self, points: Points) -> np.ndarray:
        if self._progress.cancelled or self.satisfied():
            raise SessionOver
        points = self.space.snap(points)
        rows = self.space.decode(points)
        keys = row_keys(rows)
        unseen = self._ledger.unseen(keys)
        new = unseen[: self.left]
        if len(new) < len(points):
            points, rows = points[new], rows.take(new)
        private = self.reference.resembles(points) if self.reference else np.zeros(len(points), dtype=bool)
        answered, labels = self._box.predict_some(
            rows, "training", keys=keys[new], private=private, progress=self._progress
        )
        if not answered.all():
            self._record(points[answered], keys[new[answered]], labels, private[answered])
            raise SessionOver
        self._record(points, keys[new], labels, private)
        found = plural(len(self.classes), "class")
        self._progress.report(Step("Asking", len(self._ledger), self.n_queries, found, self))
        if len(new) < len(unseen):
            raise SessionOver
        return self._ledger.codes(keys)
