"""A panel that copies a classifier."""

from dataclasses import replace
from typing import Any, NamedTuple, Self

import ipywidgets as w
import numpy as np
import pandas as pd

from copykit import plots
from copykit._core.display import html_block, percent
from copykit._core.errors import CopykitWarning, InputError
from copykit._core.muting import muted
from copykit._core.progress import Progress, Step
from copykit._core.validation import Labels, Rows, check_count
from copykit.auditing import Diagnosis, Explanation
from copykit.blackbox import BlackBox, Model
from copykit.classifiers import FAMILIES, ORIGINALS
from copykit.copying import Copy, Score
from copykit.copying.evaluation import Watch
from copykit.io.tables import column_list
from copykit.samplers import DEFAULT, SAMPLERS, Queries, Session
from copykit.space import FeatureSpace, as_frame
from copykit.widgets.panel import Panel
from copykit.widgets.parts import Canvas, Script, Variable, button, download, menu, number, row, show
from copykit.widgets.source import GAUSSIAN, OwnModel, Source

_SCORING_ROWS = 500
_MOST_COMPARED = 7
_OWN = "your own model"


class ScoredCopy(NamedTuple):
    """One copy, its score, and its error against queries."""

    name: str
    copy: Copy
    score: Score
    errors: pd.Series


class CopyPanel(Panel):
    """Train an original and copy it, or copy your own `box` over `space`, scored on real rows `X` if given.

    `result` is the latest Copy, `runs` those made of the same original, and `diagnosis` its Diagnosis.

    Parameters
    ----------
    box : BlackBox, estimator, callable, str or path, optional
        Your own model. None offers tables and originals to choose from.
    space : FeatureSpace, optional
        The rows that the model can receive.
    X : DataFrame or array-like of shape (n_rows, n_features), optional
        Real rows that played no part in the copy. None uses synthetic ones.
    y : array-like of shape (n_rows,), optional
        The true labels of `X`.
    """

    def __init__(
        self,
        box: Model | None = None,
        space: FeatureSpace | None = None,
        *,
        X: Rows | None = None,
        y: Labels | None = None,
    ) -> None:
        if (
            (box is None) != (space is None)
            or (box is None and X is not None)
            or (X is None and y is not None)
        ):
            raise InputError("Give a box and its space together, or neither. X needs them, and y needs X.")
        super().__init__(
            "Copy a classifier", "Ask a model about invented rows, and fit a copy to its answers."
        )
        given = {"box": box if box is None else BlackBox.of(box), "space": space, "X_test": X, "y_test": y}
        self._given = {name: each for name, each in given.items() if each is not None}
        self.runs: list[ScoredCopy] = []
        self.diagnosis: Diagnosis | None = None
        self.explanation: Explanation | None = None
        self._problem: list[str] = []
        self._watch: Watch

        self.source = Source(GAUSSIAN, self._tell, labelled=True, copying=True)
        self.original = menu("Original", [*ORIGINALS, _OWN], "rbf_svm")
        self.own, self._file = OwnModel(), w.HTML()
        self.original.observe(lambda change: show(self.own, change["new"] == _OWN), "value")
        self.sampler = menu("Sampler", SAMPLERS, DEFAULT)
        self.into = menu("Kind of copy", ["auto", *FAMILIES], "auto")
        self.n_queries, self.seed = number("Queries", 1_000, 500), number("Seed", 0)
        self._canvas, self._summary = Canvas(), w.HTML()
        self._findings, self._evidence = w.HTML(), [Canvas() for _ in range(2)]
        self.row, self._why = number("Row to explain", 0), w.HTML()
        self.fixed = w.Text(description="Keep fixed", placeholder="columns: a, b")
        self._asking = row(self.row, self.fixed, explain := button("Explain this row", self.explain))
        self._starters.append(explain)
        show(self._asking, False)
        settings = [self.sampler, self.into, self.n_queries, self.seed]
        self._arrange(
            [row(*settings)] if self._given else [self.source, row(self.original, *settings), self.own],
            [button("Run", self.run, style="primary")],
            [
                self._canvas,
                self._summary,
                self._file,
                self._findings,
                *self._evidence,
                self._asking,
                self._why,
            ],
            button("Diagnose the original", self.diagnose, "Spends up to twice the queries of the copy"),
            button("Save the copy", self.save),
        )

    def run(self) -> Self:
        """Start a copy with the panel's settings."""
        settings = {"into": self.into.value, "sampler": self.sampler.value, "n_queries": self.n_queries.value}
        seed, script = self.seed.value, Script(**self._given)
        names = script.names

        def job(progress: Progress) -> None:
            if not self._given and self.original.value == _OWN:
                self.own.load(script, self.source, seed)
            elif not self._given:
                self.source.load(script, seed)
                if "y" not in names:
                    raise InputError("To train an original, choose the column of labels.")
                original = Variable("X"), Variable("y"), self.original.value
                script.call(
                    "model, space, X_test, y_test",
                    "ck.train_original",
                    *original,
                    **self.source.declared(script),
                    random_state=seed,
                )
                script.call("box", "ck.BlackBox", Variable("model"))
            if script.lines != self._problem:
                self.runs, self._problem = [], list(script.lines)
                self._show_diagnosis(None)
            inputs = Variable("box"), Variable("space")
            self._watch = Watch(names["box"], names["space"], names.get("X_test"), _SCORING_ROWS, seed)
            with self._watch.planning(settings["n_queries"]):
                copy = script.call(
                    "copy", "ck.copy_classifier", *inputs, **settings, random_state=seed, progress=progress
                )
                if progress.cancelled:
                    script.note_stop()
                real = [Variable(name) for name in ("X_test", "y_test") if name in names]
                count: dict[str, Any] = {} if real else {"n_rows": _SCORING_ROWS}
                with muted(CopykitWarning):  # the summary shows them
                    score = script.call("score", "copy.evaluate", *real, **count)
            name = f"{self._next_number()}: {settings['sampler']} into {settings['into']}"
            self._publish(copy, script)
            self.runs = [
                *self.runs[1 - _MOST_COMPARED :],
                ScoredCopy(name, copy, score, pd.Series({copy.n_queries: score.fidelity_error})),
            ]
            self._show_runs()
            self._file.value = self._why.value = ""
            show(self._asking, True)
            if not progress.cancelled:
                curve = copy.learning_curve(score, progress=progress)
                self.runs[-1] = self.runs[-1]._replace(errors=curve.to_frame()["fidelity_error"])
                self._show_runs()

        def watch(step: Step) -> None:
            if isinstance(session := step.state, Session):
                live = self._watch.errors(session)
                self._draw(
                    Queries.during(session),
                    {"the sampler's surrogates": live} if len(live) else {},
                )

        return self._start(job, watch)

    def save(self) -> Self:
        """Start saving the latest copy, and offer the file, and its ONNX form if that can be had."""

        def job(progress: Progress) -> None:
            if self.result is None:
                raise InputError("Run a copy first.")
            self._file.value = download(
                "copy.copykit", self.result.saved().to_bytes(), "Download it, for ck.load"
            )
            try:
                self._file.value += (
                    f" · {download('copy.onnx', self.result.to_onnx(), 'Download it as ONNX')}"
                )
            except InputError as error:
                self._file.value += html_block([f"There is no ONNX file. {error}"])

        return self._start(job)

    def diagnose(self) -> Self:
        """Start a diagnosis of the latest run's original."""

        def job(progress: Progress) -> None:
            if self._script is None:
                raise InputError("Run a copy first.")
            script, parameters = self._script.branch(), self._report_request()[1]
            real = {name[0]: Variable(name) for name in ("X_test", "y_test") if name in script.names}
            options = {"budget": parameters["budget"], "random_state": parameters["seed"]}
            found = script.call(
                "audit", "ck.audit", Variable("box"), Variable("space"), **real, **options, progress=progress
            )
            self._publish(self.result, script)
            self._show_diagnosis(found.diagnosis)

        return self._start(job)

    def explain(self) -> Self:
        """Start explaining the original's answer to one of the rows that scored the copy."""
        position, typed = self.row.value, self.fixed.value

        def job(progress: Progress) -> None:
            if self._script is None:
                raise InputError("Run a copy first.")
            script, rows = self._script.branch(), self.runs[-1].score.rows
            check_count("Row to explain", position, least=0, most=len(rows) - 1)
            script.call("row", "score.rows.take", [position])
            given = Variable("box"), Variable("row")
            options = {
                "copy": Variable("copy"),
                "fixed": column_list(typed, rows),
                "random_state": self.result.seed,
            }
            self.explanation = why = script.call("why", "ck.explain", *given, **options, progress=progress)
            self._publish(self.result, script)
            self._why.value = html_block(table=why.row) + why._repr_html_()

        return self._start(job)

    def _report_request(self) -> tuple[str, dict[str, Any]]:
        assert self._script is not None
        names, copy = self._script.names, self.result
        objects = {"model": names["box"], "space": names["space"]}
        objects |= {"data": as_frame(names["X_test"])} if "X_test" in names else {}
        objects |= {"target": pd.Series(np.asarray(names["y_test"]))} if "y_test" in names else {}
        budget = max(2 * copy.settings["n_queries"], 100)
        return "audit", objects | {"budget": budget, "into": copy.settings["into"], "seed": copy.seed}

    def _next_number(self) -> int:
        return int(self.runs[-1].name.partition(":")[0]) + 1 if self.runs else 1

    def _draw(self, queries: Queries, more: dict[str, pd.Series]) -> None:
        errors = {run.name: run.errors for run in self.runs} | more
        self._canvas.draw(plots.plot_copying(queries, errors, queries.settings["n_queries"]))

    def _show_runs(self) -> None:
        last = self.runs[-1]
        rows = [
            (
                run.name,
                run.copy.family,
                f"{run.copy.n_queries:,}",
                percent(run.score.fidelity_error),
                " to ".join(map(percent, run.score.interval)),
            )
            for run in self.runs
        ]
        table = pd.DataFrame(rows, columns=["run", "copy", "queries", "fidelity error", "95% interval"])
        replayed = last.copy.queries.replayed.joined(last.score.replayed)
        said = replace(last.score, replayed=replayed).summary()
        self._summary.value = html_block(
            said, table, dict.fromkeys([*last.copy.cautions, *last.score.cautions])
        )
        self._draw(last.copy.queries, {})

    def _show_diagnosis(self, found: Diagnosis | None) -> None:
        self.diagnosis = found
        title = '<h4>Diagnosis</h4><p class="copykit-hint">It makes a copy of its own.</p>'
        self._findings.value = "" if found is None else title + found._repr_html_()
        for canvas, plot in zip(self._evidence, [plots.plot_reliance, plots.plot_kinds], strict=True):
            canvas.draw(plot(found) if found and found.boundary else None)
