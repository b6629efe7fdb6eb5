"""A sampler's line to the box. It keeps the budget and the record, so that no sampler has to."""

from collections.abc import Callable
from typing import Any

import numpy as np

from copykit.blackbox import BlackBox, row_keys
from copykit.progress import Progress, Step
from copykit.space import FeatureSpace, Points

#: After this many calls in a row that hold nothing new, the space counts as exhausted.
_PATIENCE = 25


class SessionOver(Exception):
    """Ends a sampler's loop, wherever it stands. Everything answered so far is on the session."""


class Session:
    """The distinct points asked so far, their classes, and how many more may be asked."""

    def __init__(self, box: BlackBox, space: FeatureSpace, n_queries: int, progress: Progress) -> None:
        self.space, self.n_queries = space, n_queries
        #: Each label's code, in order of first appearance.
        self.classes: dict[Any, int] = {}
        #: Checked after every `batch_size` rows: True ends the session early.
        self.satisfied: Callable[[], bool] = lambda: False
        self.batch_size = box.batch_size
        self._box, self._progress = box, progress
        self._code_of: dict[int, int] = {}
        self._blocks: list[Points] = [np.empty((0, len(space)), order="F")]
        self._idle = 0

    @property
    def left(self) -> int:
        return self.n_queries - len(self._code_of)

    @property
    def points(self) -> Points:
        if len(self._blocks) > 1:
            self._blocks = [np.concatenate([block.T for block in self._blocks], axis=1).T]
        return self._blocks[0]

    @property
    def codes(self) -> np.ndarray:
        """The class of each of `points`."""
        return np.fromiter(self._code_of.values(), dtype=np.intp)

    def ask(self, points: Points) -> np.ndarray:
        """The class code of the valid point nearest to each of `points`. Repeats cost nothing."""
        before = self.left
        starts = range(0, len(points), self.batch_size)
        codes = [code for start in starts for code in self._ask(points[start : start + self.batch_size])]
        self._idle = self._idle + 1 if self.left == before else 0
        if self._idle >= _PATIENCE:
            raise SessionOver
        return np.array(codes, dtype=np.intp)

    def _ask(self, points: Points) -> list[int]:
        if self._progress.cancelled or self.satisfied():
            raise SessionOver
        points = self.space.snap(points)
        rows = self.space.decode(points)
        keys = row_keys(rows)
        unseen = {key: row for row, key in enumerate(keys) if key not in self._code_of}
        new_keys, new = list(unseen)[: self.left], list(unseen.values())[: self.left]
        if len(new) < len(points):
            points, rows = points[new], rows.take(new)
        for key, label in zip(new_keys, self._box.answer(rows, new_keys, "training"), strict=True):
            self._code_of[key] = self.classes.setdefault(label, len(self.classes))
        self._blocks.append(points)
        found = f"{len(self.classes)} classes"
        self._progress.report(Step("Asking", len(self._code_of), self.n_queries, found, self))
        if len(new) < len(unseen):
            raise SessionOver
        return [self._code_of[key] for key in keys]
