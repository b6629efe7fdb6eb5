"""Whether the original gives a row the same answer twice."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from copykit._core.display import Result, percent
from copykit.auditing.estimation import RISK
from copykit.auditing.findings import FOUND, INCONCLUSIVE, NONE, Finding
from copykit.auditing.inquiry import Inquiry
from copykit.blackbox import row_keys
from copykit.copying.score import counted, upper_bound

#: Randomness matters if this share of answers differ on being asked again.
THRESHOLD = 0.05


@dataclass(frozen=True, repr=False, eq=False)
class Steadiness(Result):
    """Which of some scoring rows got another answer on being asked again.

    If two answers differ with probability d, the likeliest answer is wrong with a probability from d / 2 to d.
    """

    changed: np.ndarray

    @property
    def floor(self) -> float:
        """An estimate of the fidelity error that no copy can get under."""
        return float(self.changed.sum() / max(len(self.changed), 1) / 2)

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

    def findings(self) -> list[Finding]:
        n, n_changed = len(self.changed), int(self.changed.sum())
        asked = f"Asked {n} times about a row again"
        if n_changed:
            verdict = FOUND
            text = f"{asked}, the model changed {n_changed} of its answers."
        elif upper_bound(0, n, RISK) <= THRESHOLD:
            verdict = NONE
            text = f"{asked}, it gave the same answers, so under {THRESHOLD:.0%} would differ."
        else:
            verdict = INCONCLUSIVE
            text = f"{asked}, it gave the same answers. It takes a larger budget to be sure."
        return [Finding("randomness", "any", verdict, text)]

    def summary(self) -> list[str]:
        return [each.text for each in self.findings()]

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame([counted(self.changed, "changes", "share")])


def ask_twice(inquiry: Inquiry, rows: pd.DataFrame, first_answers: np.ndarray, n: int) -> Steadiness:
    """`n` times in all. If fewer of the `rows` are distinct, they are asked several times each."""
    distinct, changed = np.flatnonzero(~pd.Index(row_keys(rows)).duplicated()), np.empty(0, dtype=bool)
    for again in range(1, -(-n // len(distinct)) + 1):
        some = distinct[: n - len(changed)]
        answered, answers = inquiry.ask(rows.take(some), "repeats", again)
        changed = np.r_[changed, answers != first_answers[some[answered]]]
    return Steadiness(changed)
