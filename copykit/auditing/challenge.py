"""Whether a copy is right more often than the original that it learnt from."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from copykit._core.display import Result, percent
from copykit._core.threads import side_by_side, steady
from copykit.auditing.bench import Bench
from copykit.classifiers import CHALLENGERS, build, seeded
from copykit.copying.score import counted, fewer_mistakes
from copykit.space import Points, embed

_TRAINING_ROWS = 3_000
_TITLES = {"rbf_svm": "RBF SVM", "tree": "small tree"}


@dataclass(frozen=True, repr=False, eq=False)
class Challenge(Result):
    """The accuracy of the original, and of the copy that did best on other labelled rows."""

    challenger: str
    table: pd.DataFrame
    p_value: float

    @property
    def beaten(self) -> bool:
        return self.p_value < 0.05

    def summary(self) -> list[str]:
        original, copy = (percent(share) for share in self.table["accuracy"])
        facts = f"the {self.challenger} copy is right on {copy} and the original on {original} (p = {self.p_value:.2g})"
        if self.beaten:
            return [
                f"A copy beats the original: {facts}. Another kind of model, or other settings, may suit "
                "the data better."
            ]
        return [f"No copy beats the original by more than chance: {facts}."]

    def to_frame(self) -> pd.DataFrame:
        return self.table


@steady()
def challenge(bench: Bench, points: Points, truth: np.ndarray, seed: int) -> Challenge:
    """A copy can only do better by smoothing the original, so the candidates are regularised as usual."""
    candidates = {_TITLES.get(name, name): seeded(build(name, CHALLENGERS), seed) for name in CHALLENGERS}
    vectors, labels = bench.free_vectors[:_TRAINING_ROWS], bench.free_labels[:_TRAINING_ROWS]
    side_by_side(lambda model: model.fit(vectors, labels), list(candidates.values()))
    candidates["closest"] = bench.copy.model[-1]
    choosing = embed(bench.copy.space, points[:5_000])
    name = max(
        candidates,
        key=lambda name: np.sum(candidates[name].predict(choosing).astype(object) == truth[:5_000]),
    )
    answers = bench.score.original_labels, candidates[name].predict(bench.vectors)
    original, copy = (each.astype(object) == bench.score.true_labels for each in answers)
    rows = [counted(each, "right", "accuracy") for each in (original, copy)]
    table = pd.DataFrame(rows, pd.Index(["original", f"{name} copy"], name="model"))
    return Challenge(name, table, fewer_mistakes(~copy, ~original))
