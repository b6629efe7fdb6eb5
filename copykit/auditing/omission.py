"""What a copy loses without some features."""

from dataclasses import dataclass, replace

import pandas as pd

from copykit._core.display import Result
from copykit._core.validation import ColumnName
from copykit.copying.copy import Copy
from copykit.copying.score import Score, counted, fewer_mistakes
from copykit.copying.without import ScoreWithout


@dataclass(frozen=True, repr=False, eq=False)
class Omission(Result):
    """A `copy` that does without the `features`, and its `score` beside that of the full copy."""

    features: list[ColumnName]
    copy: Copy
    score: ScoreWithout

    @property
    def table(self) -> pd.DataFrame:
        rows = [counted(self.score.full_disagrees), counted(self.score.disagrees)]
        return pd.DataFrame(rows, pd.Index(["all features", "without"], name="copy"))

    @property
    def p_value(self) -> float:
        return fewer_mistakes(self.score.full_disagrees, self.score.disagrees)

    def summary(self) -> list[str]:
        return [" ".join([self.score.loss(), self.score.cautions[0]])]

    def to_frame(self) -> pd.DataFrame:
        return self.table


def leave_out(full: Copy, score: Score, features: list[ColumnName]) -> Omission:
    copy = full.without(features)
    own = replace(score, copy_labels=copy.predict(score.rows))
    return Omission(features, copy, ScoreWithout.beside(own, score.copy_labels, copy.queries))
