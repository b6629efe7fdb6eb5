"""Fidelity error against queries."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from copykit._core.display import Result, percent
from copykit.copying.score import Score, fewer_mistakes, upper_bound

RISK = 0.05


@dataclass(frozen=True, repr=False, eq=False)
class Curve(Result):
    """The score of the copy made from each number of queries.

    Attributes
    ----------
    scores : dict of int and Score
        By the number of queries.
    enough : int or None
        The fewest queries that no later copy clearly beats.
    met : bool
        After `copy_until`, whether the error was shown to be under its target.
    """

    scores: dict[int, Score]
    settings: dict[str, Any]
    seed: int

    @property
    def last(self) -> Score:
        return self.scores[max(self.scores)]

    @property
    def bounds(self) -> list[float]:
        """Upper bounds on the errors. With 95% confidence all hold at once, however many were planned."""
        risk = RISK / self.settings.get("planned_checks", len(self.scores))
        return [upper_bound(score.disagrees.sum(), score.n_rows, risk) for score in self.scores.values()]

    @property
    def met(self) -> bool:
        """Whether the last bound is under the `max_error` that was asked for."""
        return self.bounds[-1] <= self.settings.get("max_error", -1)

    @property
    def enough(self) -> int | None:
        """The fewest queries that no later copy clearly beats, if at least twice as many were tried."""
        for n, score in self.scores.items():
            later = [other.disagrees[: score.n_rows] for m, other in self.scores.items() if m > n]
            if 2 * n <= max(self.scores) and all(
                fewer_mistakes(each, score.disagrees) > RISK for each in later
            ):
                return n
        return None

    def summary(self) -> list[str]:
        n = max(self.scores)
        rows = f"{self.last.n_rows:,} {'synthetic' if self.last.synthetic else 'real'} rows"
        if "max_error" in self.settings:
            return [
                f"The target of {percent(self.settings['max_error'])} was {'' if self.met else 'not '}met after "
                f"{n:,} training queries. On {rows} the fidelity error is {percent(self.last.fidelity_error)}, "
                f"and at most {percent(self.bounds[-1])} with 95% confidence, allowing for every check."
            ]
        first, last = (percent(self.scores[each].fidelity_error) for each in (min(self.scores), n))
        return [
            f"On {rows}, the fidelity error goes from {first} at {min(self.scores):,} queries to {last} at {n:,}.",
            "It has not levelled off, so more queries may help."
            if self.enough is None
            else f"Beyond {self.enough:,} queries, these rows show no clear gain.",
        ]

    def to_frame(self) -> pd.DataFrame:
        table = pd.DataFrame([score.counted for score in self.scores.values()])
        return table.set_axis(pd.Index(self.scores, name="queries")).assign(bound=self.bounds)


def stages(least: int, most: int) -> list[int]:
    """Counts that about double, from `least` to `most`.

    >>> stages(250, 2_000)
    [250, 500, 1000, 2000]
    """
    least = min(least, most)
    steps = max(round(np.log2(most / least)), least < most)
    return sorted({round(n) for n in np.geomspace(least, most, steps + 1).tolist()})
