"""Choosing the model to copy or to audit: one to train on a table, or one of the user's."""

from collections.abc import Callable
from typing import Any

import ipywidgets as w

from copykit._core.errors import InputError
from copykit.blackbox import BlackBox, is_address
from copykit.blackbox.loading import file_digest
from copykit.classifiers import ORIGINALS, spelt
from copykit.reports.models import source_name
from copykit.widgets.parts import menu, row, show, uploader
from copykit.widgets.script import Script, Variable
from copykit.widgets.source import Source

OWN = "your own model"


class ModelForm(w.VBox):
    """The menu `kind` names a classifier to train. For a model of the user's, the form itself is shown.

    Its controls are `upload`, `model`, `token_env`, `journal`, `output`, `probabilities` and `allow_pickle`.
    """

    def __init__(self, label: str, first: str, noun: str, fail: Callable[[Exception], None]) -> None:
        self.kind = menu(label, dict.fromkeys([*ORIGINALS, OWN, first]), first)
        self.upload = uploader(f"Upload the {noun}", self.take, fail)
        self.model = w.Text(
            description=noun.capitalize(),
            placeholder="a file, an address or module:attribute",
            layout={"width": "280px"},
        )
        self.token_env = w.Text(description="Token's variable", placeholder="a name only")
        self.journal = w.Text(description="Journal", placeholder="a file, if any")
        self.output = w.Text(description="Output", placeholder="if it gives several")
        self.probabilities = w.Checkbox(description="It gives probabilities", indent=False)
        self.allow_pickle = w.Checkbox(description="Run a pickle's code", indent=False)
        self.options = {
            name: getattr(self, name) for name in ("journal", "output", "probabilities", "allow_pickle")
        }
        super().__init__([row(self.upload, self.model, self.token_env, *self.options.values())])
        self._last: tuple[object, BlackBox] | None = None
        self.kind.observe(lambda change: show(self, change["new"] == OWN), "value")
        show(self, False)

    def take(self, path: str) -> None:
        self.kind.value, self.model.value = OWN, path

    def choices(self) -> list[object]:
        """All that decides the model. A file counts by its content."""
        if self.kind.value != OWN:
            return [self.kind.value]
        controls = [self.model, self.token_env, *self.options.values()]
        return [*(each.value for each in controls), file_digest(self.model.value.strip())]

    def load(self, script: Script, name: str) -> str:
        """Give the script the user's model as a box called `name`. Returns what a report calls it."""
        if not (model := self.model.value.strip()):
            raise InputError(
                f"Upload the model, or give its file, address or module:attribute as “{self.model.description}”."
            )
        if remote := is_address(model):
            script.call("model", "ck.Endpoint", model, token_env=self.token_env.value.strip() or None)
        given = {option: control.value for option, control in self.options.items() if control.value}
        box = script.call(name, "ck.BlackBox", Variable("model") if remote else model, **given)
        # After a failure, what an endpoint was paid for serves the next try. Otherwise it may have changed.
        if self._last and self._last[0] == self.choices() and self._last[1].unfinished:
            box = script.names[name] = self._last[1]
        self._last = (self.choices(), box) if remote else None
        return source_name(model)

    def train(self, script: Script, name: str, parts: str, declared: dict[str, Any]) -> str:
        """Give the script a box called `name`, and the `parts` that go with it. Returns what a report calls it."""
        if "y" not in script.names:
            raise InputError("To train a model, choose the column of labels.")
        table = Variable("X"), Variable("y")
        script.call(
            f"model, {parts}", "ck.train_original", *table, self.kind.value, **declared, random_state=0
        )
        script.call(name, "ck.BlackBox", Variable("model"))
        return f"{spelt(self.kind.value)}, trained in the panel on half of the table"


def load_problem(form: ModelForm, source: Source) -> Script:
    """A script with `box`, `space`, and `X_test` to score a copy on, with `y_test` if there are labels."""
    script = Script()
    if form.kind.value == OWN:
        name = form.load(script, "box")
        source.load(script, script.names["box"])
        table = [Variable(each) for each in ("X", "y") if each in script.names]
        targets = "space, X_test, y_test" if "y" in table else "space, X_test, _"
        script.call(
            targets, "ck.hold_out", Variable("box"), *table, **source.declared(script), random_state=0
        )
    else:
        source.load(script)
        name = form.train(script, "box", "space, X_test, y_test", source.declared(script))
        script.description.append("The figures are of rows that the model was not trained on.")
    script.description.insert(0, f"Model: {name}.")
    return script
