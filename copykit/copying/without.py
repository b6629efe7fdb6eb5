"""A copy that does without some features, and what that does and does not achieve.

It gives each row the answer that the full copy gives most often as the hidden features take everyone's values.
So it does not learn to guess them from the other features, as a model that is merely trained without them would.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.stats.contingency import relative_risk
from sklearn.pipeline import Pipeline

from copykit._core.display import percent
from copykit._core.errors import InputError, listed
from copykit._core.threads import side_by_side
from copykit._core.validation import ColumnName, several
from copykit.copying.score import Score, fewer_mistakes
from copykit.samplers import Queries
from copykit.space import INERT, FeatureSpace, Points, embed, owners
from copykit.space.groups import LEAST_ROWS, as_groups, values_of

_FREE_ROWS, _MOST_CELLS = 30_000, 4_000_000
#: So many values of the hidden features vote. It is odd, so that two classes cannot tie.
_VOTES = 15
_FOUR_FIFTHS = 0.8
NOT_FAIRNESS = "Leaving out {} does not make the copy fair, since other columns may stand in for it."


def hidden_features(
    space: FeatureSpace, without: ColumnName | Sequence[ColumnName] | None
) -> list[ColumnName]:
    hidden = list(dict.fromkeys(space[name].name for name in ([] if without is None else several(without))))
    if ignored := [name for name in hidden if space[name].kind in INERT]:
        raise InputError(f"Every copy ignores {listed(ignored)} already, so without need not name it.")
    if hidden and len(hidden) == np.sum(~space.inert):
        raise InputError("without must leave the copy at least one feature.")
    return hidden


def voted_rows(
    full: Pipeline, queries: Queries, public: bool, rng: np.random.Generator
) -> tuple[Points, np.ndarray]:
    """Typical points that lack the hidden features, with the `full` copy's vote on each.

    If they must be `public`, none resembles a reference row.
    """
    space, classes = queries.space, full.classes_
    hidden = [space.names.index(name) for name in queries.settings["without"]]
    points = queries.population.draw(int(np.clip(_MOST_CELLS // len(owners(space)), 2_000, _FREE_ROWS)), rng)
    if public and queries.reference:
        points = points[~queries.reference.resembles(points)]
    # Even steps through the sorted values stand for the columns more truly than chance would.
    pool = space.draw(100 * _VOTES, rng)[:, hidden]
    voters = pool[np.lexsort(pool.T)][50::100]
    values, counts = np.unique(voters, axis=0, return_counts=True)

    def votes(k: int) -> np.ndarray:
        changed = points.copy()
        changed[:, hidden] = values[k]
        return counts[k] * (full[-1].predict(embed(space, changed))[:, None] == classes)

    labels = classes[np.sum(side_by_side(votes, range(len(values))), axis=0).argmax(axis=1)]
    return np.delete(points, hidden, axis=1), labels


@dataclass(frozen=True, repr=False, eq=False)
class ScoreWithout(Score):
    """The score of a copy that does without some features. It has all that a `Score` has.

    Attributes
    ----------
    fidelity_lost, accuracy_lost : float or None
        Beside a copy from the same queries that has every feature. The second needs true labels.
    groups : DataFrame or None
        On real rows, by hidden column, group and answer: the rate of that answer from the `original` and the `copy`.
    disparity : DataFrame or None
        By hidden column: the answer and the two groups between which the copy's rates are most surely unequal,
        with their `ratio` from `low` to `high`, and the `original_ratio`.
    """

    hidden: list[ColumnName] = field(default_factory=list)
    #: The answers of the copy that has every feature.
    full_labels: np.ndarray = field(default_factory=lambda: np.empty(0))
    groups: pd.DataFrame | None = None

    @classmethod
    def beside(cls, score: Score, full_labels: np.ndarray, queries: Queries) -> ScoreWithout:
        hidden = queries.settings["without"]
        rates = {name: _rates(score, queries.space, name) for name in hidden if not score.synthetic}
        groups = pd.concat(rates, names=["column"]) if rates else None
        return cls(**vars(score), hidden=hidden, full_labels=full_labels, groups=groups)

    @property
    def full_disagrees(self) -> np.ndarray:
        return self.original_labels != self.full_labels

    @property
    def fidelity_lost(self) -> float:
        return self.fidelity_error - float(self.full_disagrees.mean())

    @property
    def accuracy_lost(self) -> float | None:
        full, own = self._accuracy(self.full_labels), self.copy_accuracy
        return None if full is None or own is None else full - own

    @property
    def disparity(self) -> pd.DataFrame | None:
        if self.groups is None:
            return None
        columns = self.groups.groupby("column", sort=False)
        rows = {name: row for name, rates in columns if (row := _widest_gap(rates.droplevel("column")))}
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("column")

    @property
    def cautions(self) -> list[str]:
        said = [NOT_FAIRNESS.format(" and ".join(map(str, self.hidden)))]
        if self.disparity is None:
            said.append("Only real rows show what disparity remains. Pass them as X.")
        elif untested := [name for name in self.hidden if name not in self.disparity.index]:
            said.append(
                f"These rows have too few groups of {listed(untested)} to show what disparity remains."
            )
        return [" ".join(said), *super().cautions]

    def loss(self) -> str:
        """What is lost, in words."""
        clear = fewer_mistakes(self.full_disagrees, self.disagrees) < 0.05
        lost = (
            f"Without {' and '.join(map(str, self.hidden))}, the copy's error goes from "
            f"{percent(self.full_disagrees.mean())} to {percent(self.fidelity_error)}: "
            f"{'a clear loss' if clear else 'no clear loss'}."
        )
        if self.accuracy_lost is not None and self.copy_accuracy is not None:
            before = percent(self.copy_accuracy + self.accuracy_lost)
            lost += f" Its accuracy goes from {before} to {percent(self.copy_accuracy)}."
        return lost

    def summary(self) -> list[str]:
        remaining = []
        for gap in [] if self.disparity is None else self.disparity.itertuples():
            gives = "still gives" if gap.high < 1 else "gives"
            remaining.append(
                f"By {gap.Index}, the copy {gives} “{gap.answer}” to {percent(gap.rate)} of "
                f"“{gap.group}” and {percent(gap.reference_rate)} of “{gap.reference}”: a ratio of {gap.ratio:.2f} "
                f"({gap.low:.2f} to {gap.high:.2f}), where the original has {gap.original_ratio:.2f}."
            )
            if gap.high < _FOUR_FIFTHS:
                remaining[-1] += " That fails the four-fifths rule, through other columns."
        first, *rest = super().summary()
        return [first, self.loss(), *remaining, *rest]

    def to_frame(self) -> pd.DataFrame:
        return super().to_frame().assign(fidelity_lost=self.fidelity_lost, accuracy_lost=self.accuracy_lost)

    def _shown_table(self) -> pd.DataFrame:
        return self.per_class if self.groups is None else self.groups


def _rates(score: Score, space: FeatureSpace, name: ColumnName) -> pd.DataFrame:
    groups = as_groups(values_of(space[name], score.rows), declared=not space[name].numeric)
    answers = np.unique(np.r_[score.original_labels, score.copy_labels]).tolist()
    rows = [
        (
            group,
            answer,
            len(own),
            np.mean(score.original_labels[own] == answer),
            np.mean(score.copy_labels[own] == answer),
        )
        for group, own in groups.groupby(groups, observed=True).indices.items()
        for answer in answers
        if len(own) >= LEAST_ROWS
    ]
    return pd.DataFrame(rows, columns=["group", "answer", "rows", "original", "copy"]).set_index(
        ["group", "answer"]
    )


def _widest_gap(rates: pd.DataFrame) -> dict[str, object] | None:
    """Each group is set beside the one whose rate is surely highest. For the interval, none counts as one."""
    gaps = []
    for answer, own in rates.groupby("answer"):
        own = own.droplevel("answer").assign(count=(own["copy"] * own["rows"]).round().to_numpy(int))
        reference = ((own["count"] - 2 * np.sqrt(own["count"])) / own["rows"]).idxmax()
        theirs = own.loc[reference]
        for group, row in own.drop(index=reference).iterrows() if theirs["count"] else []:
            sizes = [max(row["count"], 1), row["rows"], theirs["count"], theirs["rows"]]
            low, high = relative_risk(*map(int, sizes)).confidence_interval()
            gaps.append(
                {"answer": answer, "group": group, "reference": reference}
                | {
                    "rate": row["copy"],
                    "reference_rate": theirs["copy"],
                    "ratio": row["copy"] / theirs["copy"],
                }
                | {"low": low if row["count"] else 0.0, "high": high}
                | {"original_ratio": row["original"] / theirs["original"] if theirs["original"] else np.nan}
            )
    return min(gaps, key=lambda gap: gap["high"], default=None)
