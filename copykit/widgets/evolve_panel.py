"""A panel that evolves data on which one classifier beats another."""

from collections.abc import Callable
from typing import Any, Self

import ipywidgets as w

from copykit import plots
from copykit._core.display import html_block
from copykit._core.errors import InputError
from copykit._core.progress import Progress, Step
from copykit._core.validation import Rows
from copykit.classifiers import NAMED
from copykit.evolve import Evolved
from copykit.evolve.contest import CandidateScores
from copykit.evolve.genetic import ALGORITHMS, pareto_set
from copykit.io.writing import csv_text
from copykit.reports.handover import Work
from copykit.reports.inputs import FROM_PYTHON, described
from copykit.space import as_frame
from copykit.studies import Suite
from copykit.widgets.panel import Panel
from copykit.widgets.parts import Canvas, button, download, menu, number, row, show
from copykit.widgets.script import Script, Variable
from copykit.widgets.source import Source

RELABEL, GENERATE, SUITE = "relabel a table", "generate data", "evolve a suite"


class EvolvePanel(Panel):
    """Relabel a table, which may be your own `X`, generate data, or evolve a suite of one classifier's losses.

    `result` is the dataset or the suite on show.

    Parameters
    ----------
    X : DataFrame or array-like of shape (n_rows, n_features), optional
        Your own table. None offers bundled ones and an upload.
    """

    def __init__(self, X: Rows | None = None) -> None:
        super().__init__("Evolve a dataset", "Search for data on which one classifier beats another.")
        self._given = {} if X is None else {"X": as_frame(X)}
        self._search: Script | None = None
        #: The arguments of the suite on show.
        self._suite: dict[str, Any] = {}

        self.mode = menu("Job", [RELABEL, GENERATE, SUITE], RELABEL)
        self.source = Source("haberman", self._tell, labelled=False)
        self.n_samples, self.n_features = number("Rows", 500, 100), number("Columns", 2)
        self.n_datasets = number("Datasets", 4)
        self.favor, self.against = menu("Favour", NAMED, "knn"), menu("Against", NAMED, "lda")
        self.algorithm = menu("Algorithm", ALGORITHMS, "nsga2")
        self.effort, self.seed = w.FloatText(1, step=0.5, description="Effort"), number("Seed", 0)
        self.point = w.Dropdown(layout={"width": "240px"})
        self._front, self._regions = Canvas(), Canvas()
        self._summary, self._csv, self._reason = w.HTML(), w.HTML(), w.HTML()
        self._shape = row(self.n_samples, self.n_features, self.n_datasets)
        self._picker = row(self.point, self._csv)
        self._resume = button("Resume", self.resume, "Search on from what was found")
        self._ask_why = button("Why does it lose?", self.explain)
        self.mode.observe(self._reveal, "value")
        self.point.observe(lambda change: self.pick(change["new"]), "value")
        self._starters.append(self.point)
        own = "favor against effort n_samples n_features n_datasets"
        self._controls = {name: getattr(self, name) for name in own.split()} | {"random_state": self.seed}
        self._arrange(
            [
                row(self.mode, self.favor, self.against, self.algorithm, self.effort, self.seed),
                self.source,
                self._shape,
            ],
            [button("Run", self.run, style="primary")],
            [self._summary, self._front, self._picker, self._regions, self._reason],
            self._resume,
            self._ask_why,
        )
        self._reveal()
        show(self._picker, False)
        show(self._ask_why, False)

    def run(self) -> Self:
        """Start a search with the panel's settings."""
        mode, effort = self.mode.value, {"effort": self.effort.value, "random_state": self.seed.value}
        pair = {"favor": self.favor.value, "against": self.against.value}
        settings = pair | {"algorithm": self.algorithm.value} | effort
        shape = {"n_samples": self.n_samples.value, "n_features": self.n_features.value}
        if mode == SUITE:
            return self._start_suite(
                {"classifier": pair["against"], "n_datasets": self.n_datasets.value} | shape | effort
            )

        def job(progress: Progress) -> None:
            if mode == GENERATE:
                script = Script()
                script.call("found", "ck.evolve_dataset", **settings, **shape, progress=progress)
            else:
                script = self._table()
                script.call("found", "ck.evolve_labels", Variable("X"), **settings, progress=progress)
            self._search = script
            self._show(script)

        return self._start(job, self._watcher(pair))

    def resume(self) -> Self:
        """Start searching on from what is on show. A suite that was stopped is finished."""
        if isinstance(self.result, Suite):
            return self._start_suite(self._suite)
        effort, names = self.effort.value, getattr(self.result, "settings", {})

        def job(progress: Progress) -> None:
            script = self._searched()
            script.call("found", "found.resume", effort=effort, progress=progress)
            self._search = script
            self._show(script)

        return self._start(job, self._watcher({side: names.get(side) for side in ("favor", "against")}))

    def pick(self, point: int) -> Self:
        """Start checking another point of the front and show its dataset, or show another dataset of the suite."""

        def job(progress: Progress) -> None:
            if isinstance(self.result, Suite):
                return self._show_member(point)
            script = self._searched()
            script.call("found", "found.at", point)
            self._show(script)

        return self._start(job, replaces=False)

    def explain(self) -> Self:
        """Start finding why the rival loses on the generated data."""

        def job(progress: Progress) -> None:
            if self._script is None or not isinstance(self.result, Evolved):
                raise InputError("Generate data first.")
            script = self._script.branch()
            reason = script.call("reason", "found.reason")
            self._publish(self.result, script)
            self._reason.value = html_block(reason.summary(), reason.to_frame().dropna().round(2))

        return self._start(job, replaces=False)

    def _table(self) -> Script:
        script = Script(**self._given)
        if self._given:
            _, _, script.description, script.columns = described(FROM_PYTHON, self._given["X"], None)
        else:
            self.source.load(script)
        return script

    def _searched(self) -> Script:
        if self._search is None:
            raise InputError("Run a search first.")
        return self._search.branch()

    def _watcher(self, pair: dict[str, Any]) -> Callable[[Step], None]:
        best: list[CandidateScores] = []

        def watch(step: Step) -> None:
            if isinstance(standing := step.state, CandidateScores):
                joined = CandidateScores.join([*best, standing])
                best[:] = [joined.take(pareto_set(joined))]
                self._front.draw(plots.plot_search(standing, best[0], **pair))
                self._summary.value = self._reason.value = ""
                self._regions.draw(None)
                show(self._picker, False)

        return watch

    def _show(self, script: Script) -> None:
        self._publish(found := script.names["found"], script)
        self._summary.value, self._reason.value = html_block(found.summary(), cautions=found.cautions), ""
        points = found.front.itertuples()
        self._offer(
            "Point on the front", [f"{k}: {ours:.0%} against {theirs:.0%}" for k, ours, theirs, *_ in points]
        )
        self.point.value = found.point
        whole = download("evolved.copykit", found.saved().to_bytes(), "or with its front, for ck.load")
        self._csv.value = f"{_as_csv(found)} {whole}"
        show(self._resume, True)
        show(self._ask_why, found.drawable)
        self._front.draw(plots.plot_front(found))
        self._regions.draw(plots.plot_regions(found))

    def _start_suite(self, options: dict[str, Any]) -> Self:
        def job(progress: Progress) -> None:
            script = Script()
            suite = script.call(
                "suite", "ck.evolve_suite", **options, store=self._store(options), progress=progress
            )
            self._suite = options
            self._publish(suite, script)
            self._summary.value, self._reason.value = html_block(suite.summary(), cautions=suite.cautions), ""
            self._offer("Dataset", [f"{k}: {reason.winner} wins" for k, reason in enumerate(suite.reasons)])
            show(self._resume, suite.cancelled)
            show(self._ask_why, False)
            self._front.draw(plots.plot_suite(suite) if len(suite) else None)
            self._regions.draw(None)
            if len(suite):
                self._show_member(0)

        return self._start(job)

    def _show_member(self, k: int) -> None:
        self._regions.draw(plots.plot_loss(self.result, k))
        self.point.value, self._csv.value = k, _as_csv(self.result[k])
        self._reason.value = html_block(self.result.reasons[k].summary())

    def _offer(self, label: str, choices: list[str]) -> None:
        """A job calls this while it holds the lock, so setting the menu starts no other."""
        self.point.description, self.point.options = label, [(text, k) for k, text in enumerate(choices)]
        show(self._picker, bool(choices))

    def _shown(self, progress: Progress) -> dict[str, Work]:
        assert self._script is not None
        if isinstance(self.result, Suite):
            return {"suite": Work(self.result, [])}
        if "X" not in (names := self._script.names):
            return {"generate": Work(self.result, [])}
        labels = None if "y" not in names or names["y"].hasnans else names["y"]
        return {
            "relabel": Work(
                self.result, self._script.description, self._script.columns, more={"labels": labels}
            )
        }

    def _reveal(self, change: object = None) -> None:
        show(self.source, self.mode.value == RELABEL and not self._given)
        show(self._shape, self.mode.value != RELABEL)
        show(self.n_datasets, self.mode.value == SUITE)
        for control in (self.favor, self.algorithm):
            show(control, self.mode.value != SUITE)


def _as_csv(found: Evolved) -> str:
    return download("evolved.csv", csv_text(found.to_frame()).encode(), "Download this dataset as CSV")
