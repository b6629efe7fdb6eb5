"""Naming a model of the user's: a file, an endpoint, or an object in a module."""

from typing import Any

import ipywidgets as w

from copykit.blackbox import BlackBox, is_address
from copykit.errors import InputError
from copykit.widgets.parts import row, show
from copykit.widgets.script import Script, Variable


class OwnModel(w.VBox):
    """Its controls are `model`, `token_env`, `journal`, `probabilities` and `allow_pickle`."""

    def __init__(self) -> None:
        wide = {"width": "340px"}
        self.model = w.Text(
            description="Model", placeholder="a file, an address or module:attribute", layout=wide
        )
        self.token_env = w.Text(description="Token's variable", placeholder="a name only")
        self.journal = w.Text(description="Journal", placeholder="a file, if any")
        self.probabilities = w.Checkbox(description="It gives probabilities", indent=False)
        self.allow_pickle = w.Checkbox(description="Run a pickle's code", indent=False)
        controls = self.model, self.token_env, self.journal, self.probabilities, self.allow_pickle
        super().__init__([row(*controls)])
        self._last: tuple[Any, BlackBox] | None = None
        show(self, False)

    def load(self, script: Script) -> None:
        """Give the script `box`, `space`, `X_test` and, if it has `y`, `y_test`."""
        if not (model := self.model.value.strip()):
            raise InputError("Name your model: an ONNX or skops file, an address, or module:attribute.")
        if remote := is_address(model):
            script.call("model", "ck.Endpoint", model, token_env=self.token_env.value.strip() or None)
        options = {name: getattr(self, name).value for name in ("journal", "probabilities", "allow_pickle")}
        given = {name: value for name, value in options.items() if value}
        script.call("box", "ck.BlackBox", Variable("model") if remote else model, **given)
        # What an endpoint was paid for serves the next run too. A file is read afresh, as it may have changed.
        if script.names["box"].endpoint:
            if self._last is None or self._last[0] != script.lines:
                self._last = list(script.lines), script.names["box"]
            script.names["box"] = self._last[1]
        labels = [Variable("y")] * ("y" in script.names)
        targets = "space, X_test, y_test" if labels else "space, X_test, _"
        script.call(targets, "ck.hold_out", Variable("box"), Variable("X"), *labels, random_state=0)
