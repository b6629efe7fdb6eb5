"""A whole audit from one total of queries."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from copykit.blackbox import BlackBox
from copykit.copying.copy import Copy
from copykit.copying.curve import Curve
from copykit.copying.diagnosis import Diagnosis, diagnose, inputs_of
from copykit.copying.families import check_family
from copykit.copying.score import Score
from copykit.copying.slices import BoundarySlice
from copykit.display import Result, percent
from copykit.errors import check_count
from copykit.progress import Progress
from copykit.randomness import RandomState
from copykit.samplers import DEFAULT
from copykit.space import FeatureSpace


@dataclass(frozen=True, repr=False, eq=False)
class Audit(Result):
    """A copy and its score, the diagnosis, and a slice through the boundary."""

    copy: Copy
    score: Score
    diagnosis: Diagnosis
    boundaries: BoundarySlice
    spent: dict[str, int]
    n_replayed: int
    settings: dict[str, Any]
    seed: int

    @cached_property
    def curve(self) -> Curve:
        """The copy's error against its queries. It costs no further query."""
        return self.copy.curve_on(self.score)

    @property
    def cautions(self) -> list[str]:
        return [*self.diagnosis.steadiness.cautions, *self.score.cautions]

    def summary(self) -> list[str]:
        score, classes = self.score, self.score.per_class
        worst = classes["fidelity_error"].idxmax()
        rows, wrong = classes.loc[worst, "rows"], classes.loc[worst, "disagreements"]
        if score.interval[1] < score.baseline_error:
            verdict = f"The model can be copied to {percent(1 - score.fidelity_error)} agreement"
        else:
            verdict = "The copy is not clearly better than always giving the commonest answer"
        said = [f"{verdict}, using {self.copy.n_queries:,} queries.", *score.summary()]
        if wrong:
            said.append(
                f"The copy is weakest where the original answers “{worst}”: it differs on {wrong:,} of {rows:,} rows."
            )
        if self.copy is not self.diagnosis.copy:
            error = percent(self.diagnosis.score.fidelity_error)
            said.append(
                f"From here on, “the copy” is the closest one found, whose fidelity error is {error}."
            )
        return [*said, *(sentence for each in self.diagnosis.findings().values() for sentence in each)]

    def to_frame(self) -> pd.DataFrame:
        """The figures of the copy and of the readable tree."""
        names = pd.Index([self.copy.family, "small tree"], name="copy")
        return pd.concat([self.score.to_frame(), self.diagnosis.complexity.score.to_frame()]).set_axis(names)

    def spending(self) -> pd.DataFrame:
        """Queries sent, by purpose."""
        counts = {**self.spent, "total": sum(self.spent.values())}
        counts |= {"replayed from the journal, at no charge": self.n_replayed} if self.n_replayed else {}
        return pd.DataFrame({"purpose": list(counts), "queries": list(counts.values())})

    def _shown_table(self) -> None:
        return None


def audit(
    box: Any,
    space: FeatureSpace | None = None,
    *,
    X: Any = None,
    y: Any = None,
    group: Any = None,
    without: Any = None,
    tolerance: float = 0.05,
    budget: int = 5_000,
    into: Any = "auto",
    sampler: Any = DEFAULT,
    random_state: RandomState = None,
    progress: Progress | bool = True,
) -> Audit:
    """`diagnose`, with a copy of the kind `into` and a picture of the boundary, in at most `budget` queries.

    The picture takes up to a tenth of them.
    """
    box = BlackBox.of(box)
    check_family(into, budget := check_count("budget", budget, least=100))
    before, replayed, resolution = Counter(box.counts), box.n_replayed, min(int(np.sqrt(budget / 10)), 60)
    with box.run(random_state, inputs_of(space, X)) as seed:
        box.require(budget)
        diagnosis = diagnose(
            box,
            space,
            X=X,
            y=y,
            group=group,
            without=without,
            tolerance=tolerance,
            budget=budget - resolution**2,
            sampler=sampler,
            random_state=seed,
            progress=progress,
        )
        copy = diagnosis.copy if into == "auto" else diagnosis.copy.refit(into)
        score = replace(diagnosis.score, copy_labels=copy.predict(diagnosis.score.rows))
        boundaries = copy.boundary_slice(resolution=resolution)
    settings = diagnosis.settings | {
        "budget": budget,
        "into": copy.settings["into"],
        "kind of copy": copy.family,
    }
    spent = dict(box.counts - before)
    return Audit(copy, score, diagnosis, boundaries, spent, box.n_replayed - replayed, settings, seed)
