"""Asking the original about variants of one row, with a local model that proposes which."""

from functools import cached_property

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression

from copykit._core.seeds import draw_seed
from copykit._core.threads import steady
from copykit._core.validation import Label
from copykit.auditing.inquiry import Inquiry
from copykit.blackbox import explaining_invented_rows
from copykit.copying.copy import Copy
from copykit.space import Points, embed

PURPOSE = "explaining"
#: What a copy's word counts for, beside that of the models that learn from these few queries.
_TRUST_IN_A_COPY = 0.7


class Probe:
    """`points` and `labels` are the variants that were asked. `origin` is the point of the `row` itself."""

    def __init__(self, inquiry: Inquiry, row: pd.DataFrame, copy: Copy | None) -> None:
        self.inquiry = inquiry
        self.space = inquiry.space
        self.rng = inquiry.rng
        self.row = row
        self.copy = copy
        self.origin = self.space.encode(row)[0]
        self.points, self.labels = np.empty((0, len(self.space))), np.empty(0, dtype=object)

    def changed(self, points: Points) -> np.ndarray:
        """Which cells differ from the row's."""
        return (points != self.origin) & ~(np.isnan(points) & np.isnan(self.origin))

    @cached_property
    def _own_cells(self) -> np.ndarray:
        """The features whose value in the row the space cannot write, such as a name or an unknown category."""
        unknown = np.isnan(self.origin) & ((self.space.missing == 0) | ~self.space.numeric)
        return self.space.inert | unknown | (self.space.discrete & (self.origin % 1 > 0))

    def rows(self, points: Points) -> pd.DataFrame:
        """Points as rows. A cell that was not changed is exactly the row's own."""
        kept = ~self.changed(points) & self._own_cells
        rows = self.space.decode(np.where(kept, self.space.low, points))
        for j in np.flatnonzero(self._own_cells):
            feature = self.space.features[j]
            for name in feature.columns or [feature.name]:
                cells = rows[name].astype(object).mask(kept[:, j], self.row[name].iloc[0])
                rows[name] = cells.astype(self.row[name].dtype) if kept[:, j].all() else cells.infer_objects()
        return rows

    def ask(self, points: Points, again: int = 0) -> np.ndarray:
        """The answers, with None for those that the queries did not reach."""
        labels = np.full(len(points), None, dtype=object)
        if len(points):
            with explaining_invented_rows(bool(self.changed(points).any())):
                answered, labels[answered] = self.inquiry.ask(self.rows(points), PURPOSE, again)
            self.points = np.vstack([self.points, points[answered]])
            self.labels = np.r_[self.labels, labels[answered]]
        return labels

    @steady()
    def chances(self, points: Points, answer: Label) -> np.ndarray:
        """A guess at each point's probability of getting this answer."""
        gets = self.labels == answer
        guess = np.full(len(points), gets.mean())
        if 0 < gets.sum() < len(gets):
            asked, vectors = embed(self.space, self.points), embed(self.space, points)
            models = [
                LogisticRegression(),
                ExtraTreesClassifier(20, max_features=0.5, random_state=draw_seed(self.rng)),
            ]
            guess = np.mean([each.fit(asked, gets).predict_proba(vectors)[:, 1] for each in models], axis=0)
        if self.copy is None:
            return guess
        theirs = self.copy.predict(self.rows(points)).astype(object) == answer
        return _TRUST_IN_A_COPY * theirs + (1 - _TRUST_IN_A_COPY) * guess
