"""Naming a model of the user's: a file, an endpoint, or an object in a module."""

from typing import Any

import ipywidgets as w

from copykit._core.errors import InputError
from copykit.blackbox import BlackBox, is_address
from copykit.widgets.parts import row, show
from copykit.widgets.script import Script, Variable
from copykit.widgets.source import Source


class OwnModel(w.VBox):
    """Its controls are `model`, `token_env`, `journal`, `probabilities`, `output` and `allow_pickle`."""

    def __init__(self) -> None:
        wide = {"width": "340px"}
        self.model = w.Text(
            description="Model", placeholder="a file, an address or module:attribute", layout=wide
        )
        self.token_env = w.Text(description="Token's variable", placeholder="a name only")
        self.journal = w.Text(description="Journal", placeholder="a file, if any")
        self.probabilities = w.Checkbox(description="It gives probabilities", indent=False)
        self.output = w.Text(description="Output", placeholder="if it gives several")
        self.allow_pickle = w.Checkbox(description="Run a pickle's code", indent=False)
        controls = (
            self.model,
            self.token_env,
            self.journal,
            self.output,
            self.probabilities,
            self.allow_pickle,
        )
        super().__init__([row(*controls)])
        self._last: tuple[Any, BlackBox] | None = None
        show(self, False)

    def load(self, script: Script, source: Source, seed: int) -> None:
        """Give the script `box`, `space`, `X_test` and, if `source` has labels, `y_test`."""
        if not (model := self.model.value.strip()):
            raise InputError("Name your model: its file, an address, or module:attribute.")
        if remote := is_address(model):
            script.call("model", "ck.Endpoint", model, token_env=self.token_env.value.strip() or None)
        options = {
            name: getattr(self, name).value for name in ("journal", "probabilities", "output", "allow_pickle")
        }
        given = {name: value for name, value in options.items() if value}
        script.call("box", "ck.BlackBox", Variable("model") if remote else model, **given)
        # After a failure, what an endpoint was paid for serves the next try. Otherwise it may have changed.
        if self._last and self._last[0] == script.lines and self._last[1].unfinished:
            script.names["box"] = self._last[1]
        self._last = (list(script.lines), script.names["box"]) if script.names["box"].endpoint else None
        source.load(script, seed, script.names["box"])
        labels = [Variable("y")] * ("y" in script.names)
        targets = "space, X_test, y_test" if labels else "space, X_test, _"
        script.call(
            targets,
            "ck.hold_out",
            Variable("box"),
            Variable("X"),
            *labels,
            **source.declared(script),
            random_state=0,
        )
