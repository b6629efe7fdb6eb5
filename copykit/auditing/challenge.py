"""Whether a copy is right more often than the original that it learnt from."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from copykit._core.display import Result, percent
from copykit._core.threads import side_by_side, steady
from copykit.auditing.closest_copy import ClosestCopy
from copykit.auditing.estimation import RISK, Interval, difference
from copykit.auditing.findings import FOUND, INCONCLUSIVE, NONE, Finding
from copykit.classifiers import CHALLENGERS, build, seeded, spelt
from copykit.copying.score import counted, exact_interval, fewer_mistakes
from copykit.space import Points, embed

#: A lead in accuracy matters from here on.
THRESHOLD = 0.03
_TRAINING_ROWS = 3_000
_TITLES = {"rbf_svm": "RBF SVM", "tree": "small tree"}


@dataclass(frozen=True, repr=False, eq=False)
class Challenge(Result):
    """The accuracy of the original, of the copy that did best on other labelled rows, and of the commonest class.

    `p_value` is the greater of the two for the copy's beating each of the others.
    """

    challenger: str
    table: pd.DataFrame
    p_value: float
    #: The most by which the copy may be better than the original, with 95% confidence.
    greatest_lead: float

    @property
    def beaten(self) -> bool:
        return self.p_value < RISK

    def findings(self) -> list[Finding]:
        original, copy, constant = (percent(share) for share in self.table["accuracy"])
        facts = (
            f"the {spelt(self.challenger)} copy is right on {copy} of {self.table['rows'].iloc[0]:,} rows, "
            f"the original on {original}, and always giving the commonest class on {constant}."
        )
        if self.beaten and self.table["accuracy"].iloc[1] - self.table["accuracy"].iloc[0] >= THRESHOLD:
            verdict = FOUND
            text = f"A copy beats the original: {facts} Another kind of model may suit the data better."
        elif self.greatest_lead < THRESHOLD:
            verdict, text = NONE, f"No copy beats the original by {THRESHOLD:.0%}: {facts}"
        else:
            verdict = INCONCLUSIVE
            text = f"No copy is shown to beat a constant, and the original by {THRESHOLD:.0%}: {facts}"
            text += " More rows would settle it."
        return [Finding("better_copy", "accuracy", verdict, text)]

    def summary(self) -> list[str]:
        return [each.text for each in self.findings()]

    def to_frame(self) -> pd.DataFrame:
        return self.table


@steady()
def challenge(closest: ClosestCopy, points: Points, truth: np.ndarray, seed: int) -> Challenge:
    """A copy can only do better by smoothing the original, so the candidates are regularised as usual."""
    candidates = {_TITLES.get(name, name): seeded(build(name, CHALLENGERS), seed) for name in CHALLENGERS}
    vectors, labels = closest.free_vectors[:_TRAINING_ROWS], closest.free_labels[:_TRAINING_ROWS]
    side_by_side(lambda model: model.fit(vectors, labels), list(candidates.values()))
    candidates["closest"] = closest.copy.model[-1]
    choosing = embed(closest.copy.space, points[:5_000])
    name = max(
        candidates,
        key=lambda name: np.sum(candidates[name].predict(choosing).astype(object) == truth[:5_000]),
    )
    commonest = pd.Series(truth).value_counts().index[0]
    answers = closest.score.original_labels, candidates[name].predict(closest.vectors), np.array([commonest])
    original, copy, constant = (each.astype(object) == closest.score.true_labels for each in answers)
    rows = [counted(each, "right", "accuracy") for each in (original, copy, constant)]
    table = pd.DataFrame(rows, pd.Index(["original", f"{name} copy", "commonest class"], name="model"))
    gains, losses = (
        Interval(each.mean(), *exact_interval(each.sum(), len(each)))
        for each in (copy & ~original, original & ~copy)
    )
    p_value = max(fewer_mistakes(~copy, ~original), fewer_mistakes(~copy, ~constant))
    return Challenge(name, table, p_value, difference(gains, losses).high)
