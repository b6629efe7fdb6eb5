"""A panel that evolves a dataset on which one classifier beats another."""

from typing import Any, Self

import ipywidgets as w

from copykit import plots
from copykit._core.display import html_block
from copykit._core.errors import InputError
from copykit._core.progress import Progress, Step
from copykit._core.validation import Rows
from copykit.classifiers import PORTFOLIO
from copykit.evolve import Evolved
from copykit.evolve.contest import CandidateScores
from copykit.evolve.genetic import ALGORITHMS, pareto_set
from copykit.io.writing import csv_text
from copykit.space import as_frame
from copykit.widgets.panel import Panel
from copykit.widgets.parts import Canvas, Script, Variable, button, download, menu, number, row, show
from copykit.widgets.source import Source

RELABEL, GENERATE = "relabel a table", "generate data"


class EvolvePanel(Panel):
    """Relabel a table, which may be your own `X`, or generate data. `result` is the dataset on show.

    Parameters
    ----------
    X : DataFrame or array-like of shape (n_rows, n_features), optional
        Your own table. None offers bundled ones and an upload.
    """

    def __init__(self, X: Rows | None = None) -> None:
        super().__init__("Evolve a dataset", "Search for data on which one classifier beats another.")
        self._given = {} if X is None else {"X": as_frame(X)}
        self._search: Script | None = None
        self._request: tuple[str, dict[str, Any]] = ("", {})

        self.mode = menu("Job", [RELABEL, GENERATE], RELABEL)
        self.source = Source("haberman", self._tell, labelled=False)
        self.n_samples, self.n_features = number("Rows", 500, 100), number("Columns", 2)
        self.favor = menu("Favour", PORTFOLIO, "knn")
        self.against = menu("Against", PORTFOLIO, "lda")
        self.algorithm = menu("Algorithm", ALGORITHMS, "nsga2")
        self.effort, self.seed = w.FloatText(1, step=0.5, description="Effort"), number("Seed", 0)
        self.point = w.Dropdown(description="Point on the front", layout={"width": "240px"})
        self._front = Canvas()
        self._regions = Canvas()
        self._summary = w.HTML()
        self._csv = w.HTML()
        self._shape = row(self.n_samples, self.n_features)
        self._picker = row(self.point, self._csv)
        self.mode.observe(self._reveal, "value")
        self.point.observe(lambda change: self.pick(change["new"]), "value")
        self._starters.append(self.point)
        self._arrange(
            [
                row(self.mode, self.favor, self.against, self.algorithm, self.effort, self.seed),
                self.source,
                self._shape,
            ],
            [button("Run", self.run, style="primary")],
            [self._summary, self._front, self._picker, self._regions],
        )
        self._reveal()
        show(self._picker, False)

    def run(self) -> Self:
        """Start a search with the panel's settings."""
        pair = {"favor": self.favor.value, "against": self.against.value}
        settings = pair | {"algorithm": self.algorithm.value, "effort": self.effort.value}
        seed = self.seed.value
        best: list[CandidateScores] = []

        def job(progress: Progress) -> None:
            script = Script(**self._given if self.mode.value == RELABEL else {})
            if self.mode.value == GENERATE:
                shape = {"n_samples": self.n_samples.value, "n_features": self.n_features.value}
                script.call(
                    "found", "ck.evolve_dataset", **settings, **shape, random_state=seed, progress=progress
                )
                self._request = "generate", settings | shape | {"seed": seed}
            else:
                if not self._given:
                    self.source.load(script, seed)
                script.call(
                    "found",
                    "ck.evolve_labels",
                    Variable("X"),
                    **settings,
                    random_state=seed,
                    progress=progress,
                )
                self._request = "relabel", settings | {"data": script.names["X"], "seed": seed}
            if progress.cancelled:
                script.note_stop()
            self._search = script
            self._show(script.names["found"], script)

        def watch(step: Step) -> None:
            if isinstance(standing := step.state, CandidateScores):
                joined = CandidateScores.join([*best, standing])
                best[:] = [joined.take(pareto_set(joined))]
                self._front.draw(plots.plot_search(standing, best[0], **pair))
                self._summary.value = ""
                self._regions.draw(None)
                show(self._picker, False)

        return self._start(job, watch)

    def pick(self, point: int) -> Self:
        """Start checking another point of the front, and show its dataset."""

        def job(progress: Progress) -> None:
            if self._search is None:
                raise InputError("Run a search first.")
            script = self._search.branch()
            self._show(script.call("found", "found.at", point), script)

        return self._start(job)

    def _show(self, found: Evolved, script: Script) -> None:
        self._publish(found, script)
        self._summary.value = html_block(found.summary(), cautions=found.cautions)
        # The job still holds the lock, so setting the menu starts no other.
        points = found.front.itertuples()
        self.point.options = [(f"{k}: {ours:.0%} against {theirs:.0%}", k) for k, ours, theirs, *_ in points]
        self.point.value = found.point
        self._csv.value = download(
            "evolved.csv", csv_text(found.to_frame()).encode(), "Download this dataset as CSV"
        )
        self._csv.value += (
            f" {download('evolved.copykit', found.saved().to_bytes(), 'or with its front, for ck.load')}"
        )
        show(self._picker, True)
        self._front.draw(plots.plot_front(found))
        self._regions.draw(plots.plot_regions(found))

    def _report_request(self) -> tuple[str, dict[str, Any]]:
        if self.result.run.cancelled:
            raise InputError(
                "A report repeats the search to its end, and this one was stopped. Let a run finish first."
            )
        return self._request[0], self._request[1] | {"point": self.result.point}

    def _reveal(self, change: object = None) -> None:
        show(self.source, self.mode.value == RELABEL and not self._given)
        show(self._shape, self.mode.value == GENERATE)
