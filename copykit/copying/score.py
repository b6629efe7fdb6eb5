"""How faithful a copy is."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import beta, binom

from copykit._core.display import Result, percent
from copykit._core.errors import listed
from copykit._core.validation import Label
from copykit.blackbox import BlackBox, Replayed, explaining_invented_rows
from copykit.samplers import Queries

_FAR_BELOW_CHANCE = 0.8


def exact_interval(k: int, n: int) -> tuple[float, float]:
    """The Clopper-Pearson 95% interval for `k` events in `n` trials.

    >>> round(exact_interval(0, 100)[1], 4)
    0.0362
    """
    return 1 - upper_bound(n - k, n, 0.025), upper_bound(k, n, 0.025)


def upper_bound(k: int, n: int, risk: float) -> float:
    """The rate above which `k` or fewer events in `n` trials have a probability under `risk`."""
    return float(beta.ppf(1 - risk, k + 1, n - k)) if k < n else 1.0


def fewer_mistakes(wrong: np.ndarray, other_wrong: np.ndarray) -> float:
    """McNemar's exact one-sided p-value for the first making fewer mistakes on the same rows."""
    return float(binom.cdf(np.sum(wrong & ~other_wrong), np.sum(wrong != other_wrong), 0.5))


def counted(
    events: np.ndarray, count: str = "disagreements", share: str = "fidelity_error"
) -> dict[str, Any]:
    """Rows, events, their share and its interval: one row of a table."""
    k, n = int(np.sum(events)), len(events)
    low, high = exact_interval(k, n) if n else (0.0, 1.0)
    return {"rows": n, count: k, share: k / n if n else np.nan, "low": low, "high": high}


def affordable(box: BlackBox, rows: pd.DataFrame, *, synthetic: bool) -> np.ndarray:
    """Ask about `rows` for a score, and give their positions: all, unless lost requests use up the budget."""
    with explaining_invented_rows(synthetic):
        return np.flatnonzero(box.predict_some(rows, "evaluation")[0])


@dataclass(frozen=True, repr=False, eq=False)
class Score(Result):
    """The labels of original and copy on the same rows, and what follows from them.

    Attributes
    ----------
    fidelity_error : float
        The share of rows on which the copy contradicts the original.
    interval : (float, float)
        Its exact 95% interval.
    balanced_error, baseline_error : float
        The mean error over the original's classes, and the error of always giving its commonest answer.
    per_class, confusion : DataFrame
        The same rows, by the original's answer and by both answers.
    replacement_capability : float or None
        Given true labels, the copy's accuracy over the original's.
    synthetic : bool
        Whether the rows were invented.
    """

    rows: pd.DataFrame
    original_labels: np.ndarray
    copy_labels: np.ndarray
    true_labels: np.ndarray | None
    synthetic: bool
    #: Classes that the original gave here, but never to a query.
    unseen_classes: list[Label]
    settings: dict[str, Any]
    seed: int
    replayed: Replayed = field(default_factory=Replayed)
    #: Sentences on what these rows do not vary.
    untested: tuple[str, ...] = ()

    @classmethod
    def of(
        cls, box: BlackBox, queries: Queries, rows: pd.DataFrame, copied: np.ndarray, *, synthetic: bool
    ) -> Score:
        """Ask the box about `rows`, to which a copy made from `queries` answered `copied`."""
        with box.counting_replays() as replays, explaining_invented_rows(synthetic):
            original = box.predict(rows, purpose="evaluation")
        return replace(
            cls.given(queries, rows, original, copied, synthetic=synthetic), replayed=replays.total
        )

    @classmethod
    def given(
        cls,
        queries: Queries,
        rows: pd.DataFrame,
        original: np.ndarray,
        copied: np.ndarray,
        *,
        synthetic: bool,
    ) -> Score:
        """From the `original`'s answers, if they are at hand."""
        unseen = pd.Index(original).unique().difference(queries.y.unique()).tolist()
        untested = tuple(queries.space.untested if synthetic else ())
        return cls(
            rows, original, copied, None, synthetic, unseen, {"left_out": 0}, queries.seed, untested=untested
        )

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds no real row."""
        return vars(self) | {"rows": self.rows if self.synthetic else pd.DataFrame()}

    def __deepcopy__(self, memo: dict[int, object]) -> Score:
        return self

    @property
    def counted(self) -> dict[str, Any]:
        return counted(self.disagrees)

    @property
    def n_rows(self) -> int:
        return len(self.original_labels)

    @property
    def disagrees(self) -> np.ndarray:
        return self.original_labels != self.copy_labels

    @property
    def fidelity_error(self) -> float:
        """Share of rows on which the copy contradicts the original."""
        return float(self.disagrees.mean())

    @property
    def interval(self) -> tuple[float, float]:
        """The exact 95% interval of the fidelity error."""
        return exact_interval(self.disagrees.sum(), self.n_rows)

    @property
    def balanced_error(self) -> float:
        """The mean of the errors within each of the original's classes."""
        return float(self.per_class["fidelity_error"].mean())

    @property
    def baseline_error(self) -> float:
        """The error of always giving the original's commonest answer."""
        return 1 - float(pd.Series(self.original_labels).value_counts(normalize=True).max())

    @property
    def per_class(self) -> pd.DataFrame:
        """Rows, disagreements, error and its interval, for each of the original's classes."""
        classes = pd.Series(self.disagrees).groupby(self.original_labels)
        table = pd.DataFrame.from_dict({label: counted(each) for label, each in classes}, orient="index")
        return table.rename_axis("class")

    @property
    def confusion(self) -> pd.DataFrame:
        """Rows counted by the original's answer (down) and the copy's (across)."""
        table = pd.crosstab(self.original_labels, self.copy_labels)
        classes = table.index.union(table.columns)
        return (
            table.reindex(index=classes, columns=classes, fill_value=0)
            .rename_axis("original")
            .rename_axis("copy", axis=1)
        )

    @property
    def original_accuracy(self) -> float | None:
        return self._accuracy(self.original_labels)

    @property
    def copy_accuracy(self) -> float | None:
        return self._accuracy(self.copy_labels)

    @property
    def replacement_capability(self) -> float | None:
        """The copy's accuracy over the original's. None without true labels."""
        original, copy = self.original_accuracy, self.copy_accuracy
        return None if original is None or copy is None else copy / original if original else np.nan

    def _accuracy(self, labels: np.ndarray) -> float | None:
        return None if self.true_labels is None else float(np.mean(labels.astype(object) == self.true_labels))

    @property
    def cautions(self) -> list[str]:
        found = list(self.untested)
        if self.unseen_classes:
            rows = pd.Index(self.original_labels).isin(self.unseen_classes).sum()
            found.append(
                f"The original answered {listed(self.unseen_classes)} on {rows:,} of these rows, but never to "
                "a query, so the copy cannot give that answer. Use more queries or a wider space."
            )
        if self.baseline_error == 0 and self.n_rows > 1:
            found.append(
                f"The original gave one answer to all {self.n_rows:,} of these rows, so the figure says "
                "nothing of its other classes."
            )
        if self.true_labels is not None:
            right = np.sum(self.original_labels.astype(object) == self.true_labels)
            if exact_interval(right, self.n_rows)[1] < _FAR_BELOW_CHANCE / max(
                len(pd.unique(self.true_labels)), 2
            ):
                found.append(
                    "The original is right far less often than a guess would be. The true labels may be coded "
                    "unlike its answers, for one the other way round."
                )
        return found

    def summary(self) -> list[str]:
        low, high = self.interval
        kind = "synthetic" if self.synthetic else "real"
        said = [
            f"The copy disagrees with the original on {self.disagrees.sum():,} of {self.n_rows:,} {kind} rows: "
            f"a fidelity error of {percent(self.fidelity_error)} (95% interval {percent(low)} to {percent(high)}).",
            f"Always giving the commonest answer would be wrong on {percent(self.baseline_error)}. "
            f"With every class weighted equally, the copy's error is {percent(self.balanced_error)}.",
        ]
        if self.synthetic:
            said.append("This figure is synthetic: on real rows the error may be higher or lower.")
        if left_out := self.settings["left_out"]:
            said.append(f"Rows that helped to make the copy were left out: {left_out:,}.")
        if self.original_accuracy is not None and self.copy_accuracy is not None:
            said.append(
                f"Against the true labels, the original is right on {percent(self.original_accuracy)} and the copy "
                f"on {percent(self.copy_accuracy)}. The ratio, or replacement capability, is "
                f"{self.replacement_capability:.2f}."
            )
        return said + self.replayed.summary()

    def to_frame(self) -> pd.DataFrame:
        """The headline figures, in one row."""
        names = [
            "balanced_error",
            "baseline_error",
            "original_accuracy",
            "copy_accuracy",
            "replacement_capability",
        ]
        figures = {"rows": self.n_rows, "synthetic": self.synthetic, "fidelity_error": self.fidelity_error}
        figures |= dict(zip(["low", "high"], self.interval, strict=True))
        return pd.DataFrame([figures | {name: getattr(self, name) for name in names}])

    def _shown_table(self) -> pd.DataFrame:
        return self.per_class
