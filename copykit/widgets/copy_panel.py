"""A panel that copies a classifier, audits it and compares it with another."""

from contextlib import suppress
from html import escape
from pathlib import Path
from typing import Any, Self

import ipywidgets as w
import numpy as np
import pandas as pd

from copykit._core.display import html_block
from copykit._core.errors import CopykitError, CopykitWarning, InputError
from copykit._core.muting import muted
from copykit._core.progress import Progress, Step
from copykit._core.validation import Labels, Rows, check_count
from copykit.auditing import Audit, Change, Diagnosis, Explanation
from copykit.blackbox import BlackBox, Model
from copykit.classifiers import FAMILIES
from copykit.copying.evaluation import Watch
from copykit.io.tables import column_list
from copykit.reports.handover import Work
from copykit.reports.inputs import FROM_PYTHON, described
from copykit.reports.models import source_name
from copykit.samplers import DEFAULT, SAMPLERS, Queries, Session
from copykit.space import FeatureSpace, as_frame
from copykit.widgets.originals import OWN, ModelForm, load_problem
from copykit.widgets.panel import Panel
from copykit.widgets.parts import button, download, keep, menu, number, row, show
from copykit.widgets.questions import DEFAULT_BUDGET, Findings, Questions
from copykit.widgets.runs import Runs, ScoredCopy
from copykit.widgets.script import Script, Variable
from copykit.widgets.source import GAUSSIAN, Source

_SCORING_ROWS, _LEAST_BUDGET = 500, 100
_NO_OTHER = "(choose one)"
_BOX, _SPACE = Variable("box"), Variable("space")


class CopyPanel(Panel):
    """Train an original and copy it, or copy your own `box` over `space`, scored on real rows `X` if given.

    `result` is the latest Copy, and `runs` those made of the same original. `diagnosis` is its Diagnosis, and
    `change` its comparison with another model.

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
            "Copy and audit a classifier",
            "Run fits a copy to a model's answers about invented rows. Diagnose looks for the model's faults.",
        )
        given = {"box": box if box is None else BlackBox.of(box), "space": space, "X_test": X, "y_test": y}
        self._given: dict[str, Any] = {name: each for name, each in given.items() if each is not None}
        self.change: Change | None = None
        self.explanation: Explanation | None = None
        self.saved: Path | None = None
        self._audit: Audit | None = None
        self._compared: list[str] = []
        #: The choices behind the original on show, and what the names of its table end in.
        self._choices: list[object] = []
        self._suffix = "_test"
        self._watch: Watch
        self._lay_out()

    def _lay_out(self) -> None:
        self.own = ModelForm("Original", "rbf_svm", "model", self._tell)
        self.other = ModelForm("Compare with", _NO_OTHER, "new model", self._tell)
        self.source = Source(GAUSSIAN, self._tell, labelled=True, take_model=self.own.take)
        self.original, self.questions = self.own.kind, Questions(self.other.kind)
        self.group = self.questions.group
        self.favorable = self.questions.favorable
        self.budget = self.questions.budget
        self.sampler = menu("Sampler", SAMPLERS, DEFAULT)
        self.into = menu("Kind of copy", ["auto", *FAMILIES], "auto")
        self.n_queries, self.seed = number("Queries", 1_000, 500), number("Seed", 0)
        self.row = number("Row to explain", 0)
        self.fixed = w.Text(description="Keep fixed", placeholder="columns: a, b")
        self._runs, self._findings, self._changes = Runs(), Findings("Diagnosis"), Findings("What changed")
        self._note, self._file, self._why = w.HTML(), w.HTML(), w.HTML()
        self._asking = row(self.row, self.fixed, explain := button("Explain this row", self.explain))
        self._starters.append(explain)
        show(self._asking, False)
        own = "n_queries into group favorable budget fixed"
        self._controls = {name: getattr(self, name) for name in own.split()} | self.own.options
        self._controls |= {
            name: getattr(self.source, name) for name in ("n_features", "n_classes", "categorical")
        }
        self._controls |= {"random_state": self.seed, "token_env": self.own.token_env}
        settings = [self.sampler, self.into, self.n_queries, self.seed]
        choosing = [row(*settings)] if self._given else [self.source, row(self.original, *settings), self.own]
        self._arrange(
            [*choosing, self.questions, self.other],
            [
                button("Run", self.run, style="primary"),
                button("Diagnose the original", self.diagnose, "Spends at most the queries to audit"),
                button("Compare the models", self.compare, "Spends at most the queries to audit on each"),
            ],
            [self._note, self._runs, self._findings, self._changes, self._asking, self._why, self._file],
            button("Save the copy", self.save),
        )
        self._write.tooltip += ". A copy's original is diagnosed first, if it has not been"
        self.source.on_change = self._offer
        self._offer()

    @property
    def runs(self) -> list[ScoredCopy]:
        return self._runs.scored

    @property
    def diagnosis(self) -> Diagnosis | None:
        return None if self._audit is None else self._audit.whole()

    def run(self) -> Self:
        """Start a copy with the panel's settings."""
        settings = {"into": self.into.value, "sampler": self.sampler.value, "n_queries": self.n_queries.value}
        seed = self.seed.value

        def job(progress: Progress) -> None:
            choices, script = self._current_choices(), self._load()
            names = script.names
            self._watch = Watch(names["box"], names["space"], names.get("X_test"), _SCORING_ROWS, seed)
            self._turn_to(choices)
            try:
                with self._watch.planning(settings["n_queries"]):
                    script.call(
                        "copy",
                        "ck.copy_classifier",
                        _BOX,
                        _SPACE,
                        **settings,
                        random_state=seed,
                        progress=progress,
                    )
                    real = [Variable(name) for name in ("X_test", "y_test") if name in names]
                    count: dict[str, Any] = {} if real else {"n_rows": _SCORING_ROWS}
                    with muted(CopykitWarning):  # the summary shows them
                        score = script.call("score", "copy.evaluate", *real, **count)
            except Exception:
                self._runs.refresh()  # the picture was of the failed run's queries
                raise
            if self._runs.contradicted_by(score):
                self._clear("The original's answers have changed")
            self._show_copy(f"{settings['sampler']} into {settings['into']}", script, progress)
            self.questions.suggest(max(2 * self.result.n_queries, _LEAST_BUDGET))

        def watch(step: Step) -> None:
            if isinstance(session := step.state, Session):
                live = self._watch.errors(session)
                self._runs.draw(
                    Queries.during(session), {"the sampler's surrogates": live} if len(live) else {}
                )

        return self._start(job, watch)

    def diagnose(self) -> Self:
        """Start a diagnosis of the original. If there is no copy yet, it makes one."""
        return self._start(lambda progress: self._diagnose(self._problem(), progress))

    def compare(self) -> Self:
        """Start comparing the original with the model under "Compare with"."""

        def job(progress: Progress) -> None:
            if self.other.kind.value == _NO_OTHER:
                raise InputError("Choose the second model under “Compare with”.")
            script = self._problem()
            if self.other.kind.value == OWN:
                name = self.other.load(script, "new")
            else:
                name = self.other.train(script, "new", "_, _, _", self._declared(script))
            models = _BOX, Variable("new")
            # The new model may take columns that the original's space lacks.
            space = {"space": _SPACE} if self._given else self._declared(script)
            self.change = script.call(
                "change", "ck.compare_models", *models, **space, **self._asked(script, progress)
            )
            old, *table = script.description
            self._compared = [f"Old {old[0].lower()}{old[1:]}", f"New model: {name}.", *table]
            self._publish(self.result, script)
            self._changes.show(self.change)

        return self._start(job)

    def explain(self) -> Self:
        """Start explaining the original's answer to one of the rows that scored the copy."""
        position, typed = self.row.value, self.fixed.value

        def job(progress: Progress) -> None:
            self._why.value = ""
            script, rows = self._with_copy(), self.runs[-1].score.rows
            check_count("“Row to explain”", position, least=0, most=len(rows) - 1)
            script.call("row", "score.rows.take", [position])
            options = {
                "copy": Variable("copy"),
                "fixed": column_list(typed, rows),
                "random_state": self.result.seed,
            }
            why = script.call("why", "ck.explain", _BOX, Variable("row"), **options, progress=progress)
            self._publish(self.result, script)
            self.explanation, self._why.value = why, html_block(table=why.row) + why._repr_html_()

        return self._start(job, replaces=False)

    def save(self, output: str = "out") -> Self:
        """Start saving the latest copy into `output`, as the file `saved`, and offer its ONNX form too."""

        def job(progress: Progress) -> None:
            copy = self._with_copy().names["copy"]
            self.saved = keep(output, "copy.copykit", content := copy.saved().to_bytes())
            link = download(self.saved.name, content, "Download the copy")
            self._file.value = f"Wrote {escape(str(self.saved))}, for ck.load. {link}"
            try:
                self._file.value += f" · {download('copy.onnx', copy.to_onnx(), 'Download it as ONNX')}"
            except InputError as error:
                self._file.value += html_block([f"There is no ONNX file. {error}"])

        return self._start(job, replaces=False)

    def _offer(self) -> None:
        """Fill the menus of groups and of answers. A table that cannot be made is reported when a job needs it."""
        with suppress(CopykitError):
            X, y = map(self._given.get, ["X_test", "y_test"]) if self._given else self.source.preview()
            answers = self.result.classes_ if y is None and self.result is not None else y
            self.questions.offer(
                [] if X is None else list(as_frame(X) if self._given else X),
                None if answers is None else pd.Series(np.ravel(answers)),
            )

    def _current_choices(self) -> list[object]:
        return [] if self._given else [*self.source.choices(), *self.own.choices()]

    def _declared(self, script: Script) -> dict[str, Any]:
        return {} if self._given else self.source.declared(script)

    def _load(self) -> Script:
        if not self._given:
            return load_problem(self.own, self.source)
        script = Script(**self._given)
        script.description = [f"Model: {source_name(self._given['box'])}."]
        if "X_test" in self._given:
            table = described(FROM_PYTHON, as_frame(self._given["X_test"]), self._given.get("y_test"))
            script.description, script.columns = script.description + table.description, table.columns
        return script

    def _problem(self) -> Script:
        """The script so far if the controls still name its original, and else a new one."""
        if (choices := self._current_choices()) == self._choices and self._script is not None:
            return self._script.branch()
        script = self._load()
        self._turn_to(choices)
        return script

    def _turn_to(self, choices: list[object]) -> None:
        self._note.value = ""
        if choices != self._choices:
            self._clear("This is another original")
        # A model that was trained here is judged on rows that it has not seen.
        suffix = "" if not self._given and self.original.value == OWN else "_test"
        self._choices, self._suffix = choices, suffix

    def _clear(self, cause: str) -> None:
        if self._script is not None:
            self._note.value = html_block([f"{cause}, so the earlier results were cleared."])
        self.result = self._script = self._audit = self.change = self.explanation = None
        self._runs.scored = []
        self._runs.refresh()
        self._findings.show(None)
        self._changes.show(None)
        self._file.value = self._why.value = self._link.value = self._code.value = ""
        self.questions.suggest(DEFAULT_BUDGET)
        show(self._asking, False)

    def _with_copy(self) -> Script:
        if self._script is None or self.result is None:
            raise InputError("Run a copy first.")
        return self._script.branch()

    def _asked(self, script: Script, progress: Progress) -> dict[str, Any]:
        real = {name: Variable(name + self._suffix) for name in "Xy" if name + self._suffix in script.names}
        return real | self.questions.options() | {"random_state": self.seed.value, "progress": progress}

    def _diagnose(self, script: Script, progress: Progress) -> None:
        self._audit = script.call("audit", "ck.audit", _BOX, _SPACE, **self._asked(script, progress))
        if self.result is None:
            script.take("audit", "copy", "score")
            self._show_copy("the diagnosis's own", script, progress)
        else:
            self._show_audit(script)

    def _show_copy(self, name: str, script: Script, progress: Progress) -> None:
        copy, score = script.names["copy"], script.names["score"]
        self._publish(copy, script)
        self._runs.add(name, copy, score, progress.cancelled)
        self._file.value = self._why.value = ""
        show(self._asking, True)
        self._show_audit(script)
        self._offer()
        self._runs.add_curve(progress)

    def _show_audit(self, script: Script) -> None:
        """The verdicts are about the original, and stay. What the diagnosis says of the copy is about the latest."""
        if self._audit is not None and self._audit.copy is not self.result:
            self._audit = self._audit.showing(self.result, script.names["score"])
            if "audit" in script.names:
                script.call("audit", "audit.showing", Variable("copy"), Variable("score"))
        self._publish(self.result, script)
        self._findings.show(self.diagnosis)

    def _shown(self, progress: Progress) -> dict[str, Work]:
        assert self._script is not None
        if self._audit is None and self.change is None:
            self._diagnose(self._with_copy(), progress)
        script, shown = self._script, {}
        if self._audit is not None:
            if self._audit.diagnosis.cancelled:
                raise InputError(
                    "The diagnosis was stopped early. Let one finish, and then write its report."
                )
            said = [*script.description, *self._about_the_copy()]
            shown["audit"] = Work(self._audit, said, script.columns)
        if self.change is not None:
            shown["compare"] = Work(self.change, self._compared, script.columns)
        return shown

    def _about_the_copy(self) -> list[str]:
        assert self._audit is not None
        if (copy := self._audit.copy) is self._audit.diagnosis.copy:
            return []
        return [
            f"The copy that is scored here is the panel's run “{self.runs[-1].name}”, from {copy.n_queries:,} queries "
            "besides the audit's. The findings were proposed by a copy of the audit's own."
        ]
