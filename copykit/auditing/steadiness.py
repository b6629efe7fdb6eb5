"""Whether the original gives a row the same answer twice."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from copykit._core.display import Result, percent
from copykit.blackbox import BlackBox
from copykit.copying.score import Score, counted


@dataclass(frozen=True, repr=False, eq=False)
class Steadiness(Result):
    """Which of some scoring rows got another answer on being asked again.

    If two answers differ with probability d, the likeliest answer is wrong with a probability from d / 2 to d.
    """

    changed: np.ndarray

    @property
    def floor(self) -> float:
        """An estimate of the fidelity error that no copy can get under."""
        return float(counted(self.changed, share="share")["share"] / 2)

    @property
    def cautions(self) -> list[str]:
        if not self.changed.any():
            return []
        row = counted(self.changed)
        return [
            f"The original answers the same row differently: asked twice, it changed {self.changed.sum()} of "
            f"{row['rows']} answers. So the best reachable fidelity is at most about {percent(1 - self.floor)}: even a "
            f"perfect copy would show an error of {percent(row['low'] / 2)} to {percent(row['high'])} (95% interval). "
            "That noise is part of every error below, and of the changes that are put down to a feature."
        ]

    def summary(self) -> list[str]:
        steady = f"Asked twice about {len(self.changed)} rows, the original gave the same answers."
        return [steady] if len(self.changed) and not self.changed.any() else []

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame([counted(self.changed, "changes", "share")])


def ask_twice(box: BlackBox, score: Score, n: int) -> Steadiness:
    answered, answers = box.predict_some(score.rows.head(n), "repeats", again=True)
    return Steadiness(answers != score.original_labels[:n][answered])
