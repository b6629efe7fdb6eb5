"""The findings of a diagnosis, together."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from copykit._core.display import Result
from copykit.auditing.challenge import Challenge
from copykit.auditing.complexity import Complexity
from copykit.auditing.disagreement import Disagreements
from copykit.auditing.flipping import Flips
from copykit.auditing.groups import Groups
from copykit.auditing.kind import Kind
from copykit.auditing.reliance import Omission, Reliance
from copykit.auditing.steadiness import Steadiness
from copykit.blackbox import LOST, Replayed
from copykit.copying.copy import Copy
from copykit.copying.score import Score


@dataclass(frozen=True, repr=False, eq=False)
class Diagnosis(Result):
    """The closest copy, its score, and a result for each question. A part that lacked its input is None.

    Attributes
    ----------
    copy : Copy
        The closest copy.
    score : Score
        Its fidelity.
    kind : str or None
        "linear", "axis-aligned", "smooth" or "local".
    boundary, complexity, reliance, steadiness : result
        Each has sentences and `to_frame()`.
    omission, disagreements, groups, flips, challenge : result or None
        The same, if their input was given.
    spent : dict of str and int
        Queries by purpose.
    settings : dict
        What it takes to repeat the run, with `seed`.
    """

    copy: Copy
    score: Score
    boundary: Kind
    complexity: Complexity
    reliance: Reliance
    steadiness: Steadiness
    omission: Omission | None
    disagreements: Disagreements | None
    groups: Groups | None
    flips: Flips | None
    challenge: Challenge | None
    spent: dict[str, int]
    replayed: Replayed
    settings: dict[str, Any]
    seed: int

    @property
    def kind(self) -> str | None:
        """ "linear", "axis-aligned", "smooth" or "local", or None when the evidence does not say."""
        return self.boundary.name

    @property
    def cautions(self) -> list[str]:
        parts = [self.steadiness, self.copy, self.score, self.groups]
        said = list(dict.fromkeys(caution for part in parts if part for caution in part.cautions))
        if lost := self.spent.get(LOST):
            said.append(
                f"Requests for {lost:,} rows got no answer and count against the budget, so the findings rest on "
                "fewer answers than planned."
            )
        return said

    def findings(self) -> dict[str, list[str]]:
        """The sentences on each question."""
        names = [
            "complexity",
            "reliance",
            "steadiness",
            "omission",
            "disagreements",
            "groups",
            "flips",
            "challenge",
        ]
        parts = {name: getattr(self, name).summary() for name in names if getattr(self, name)}
        return {"kind": self.boundary.summary()[:1], **parts}

    def summary(self) -> list[str]:
        return [
            *(sentence for each in self.findings().values() for sentence in each),
            self.score.summary()[0],
            *self.replayed.summary(),
        ]

    def to_frame(self) -> pd.DataFrame:
        findings = {name: " ".join(each) for name, each in self.findings().items()}
        return pd.Series(findings, name="finding").rename_axis("question").to_frame()

    def _shown_table(self) -> None:
        return None
