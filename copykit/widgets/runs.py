"""The copies of one original, side by side."""

from dataclasses import replace
from typing import NamedTuple

import ipywidgets as w
import pandas as pd

from copykit import plots
from copykit._core.display import html_block, percent
from copykit._core.progress import Progress
from copykit.copying import Copy, Score
from copykit.samplers import Queries
from copykit.widgets.parts import Canvas

_MOST_COMPARED = 7


class ScoredCopy(NamedTuple):
    """One copy, its score, and its error against queries."""

    name: str
    copy: Copy
    score: Score
    errors: pd.Series


class Runs(w.VBox):
    """A picture and a table of `scored`, of which the last is the latest."""

    def __init__(self) -> None:
        self.scored: list[ScoredCopy] = []
        self._canvas, self._summary = Canvas(), w.HTML()
        super().__init__([self._canvas, self._summary])

    def add(self, name: str, copy: Copy, score: Score, stopped: bool) -> None:
        number = int(self.scored[-1].name.partition(":")[0]) + 1 if self.scored else 1
        errors = pd.Series({copy.n_queries: score.fidelity_error})
        run = ScoredCopy(f"{number}: {name}{' (stopped)' if stopped else ''}", copy, score, errors)
        self.scored = [*self.scored[1 - _MOST_COMPARED :], run]
        self.refresh()

    def add_curve(self, progress: Progress) -> None:
        if not progress.cancelled:
            last = self.scored[-1]
            curve = last.copy.learning_curve(last.score, progress=progress)
            self.scored[-1] = last._replace(errors=curve.to_frame()["fidelity_error"])
            self.refresh()

    def contradicted_by(self, score: Score) -> bool:
        """Whether the original gave other answers to the same rows in the last run."""
        if not self.scored or not (last := self.scored[-1].score).rows.equals(score.rows):
            return False
        return last.original_labels.tolist() != score.original_labels.tolist()

    def draw(self, queries: Queries, more: dict[str, pd.Series]) -> None:
        errors = {run.name: run.errors for run in self.scored} | more
        self._canvas.draw(plots.plot_copying(queries, errors, queries.settings["n_queries"]))

    def refresh(self) -> None:
        if not self.scored:
            self._summary.value = ""
            return self._canvas.draw(None)
        rows = [
            {
                "run": run.name,
                "copy": run.copy.family,
                "queries": run.copy.n_queries,
                "fidelity error": percent(run.score.fidelity_error),
                "95% interval": " to ".join(map(percent, run.score.interval)),
            }
            for run in self.scored
        ]
        _, copy, score, _ = self.scored[-1]
        said = replace(score, replayed=copy.queries.replayed.joined(score.replayed)).summary()
        self._summary.value = html_block(
            said, pd.DataFrame(rows), dict.fromkeys([*copy.cautions, *score.cautions])
        )
        self.draw(copy.queries, {})
