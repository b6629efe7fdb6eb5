"""What an auditor asks of a model, and the verdicts that come back."""

from typing import Any

import ipywidgets as w
import pandas as pd

from copykit import plots
from copykit._core.errors import InputError
from copykit.auditing import Change, Diagnosis
from copykit.widgets.parts import Canvas, menu, offer, row

DEFAULT_BUDGET = 5_000
_EVERY = "(test every answer)"
_MOST_ANSWERS = 100


class Questions(w.VBox):
    """Its controls are `group`, `favorable` and `budget`. An empty budget stands for `usual_budget`."""

    def __init__(self, *more: w.Widget) -> None:
        self.group = w.SelectMultiple(
            description="Groups", rows=3, tooltip="Hold Ctrl or Cmd to choose several"
        )
        self.favorable = menu("Favourable answer", [_EVERY], _EVERY)
        self.budget = w.Text(description="Queries to audit")
        self.favorable.layout.width = "160px"
        self.suggest(DEFAULT_BUDGET)
        super().__init__([row(self.group, self.favorable, self.budget, *more)])

    def suggest(self, budget: int) -> None:
        self.usual_budget, self.budget.placeholder = budget, f"{budget:,}"

    def offer(self, columns: list[Any], answers: pd.Series | None) -> None:
        offer(self.group, columns, ())
        labels = [] if answers is None else sorted(answers.dropna().unique().tolist(), key=str)
        offer(self.favorable, [_EVERY, *labels[:_MOST_ANSWERS]], _EVERY)

    def options(self) -> dict[str, Any]:
        """The arguments of `audit` and of `compare_models`."""
        typed = self.budget.value.replace(",", "").strip()
        if typed and not typed.isdecimal():
            raise InputError(f"budget must be a whole number, not {self.budget.value!r}.")
        options: dict[str, Any] = {"group": list(self.group.value)} if self.group.value else {}
        options |= {} if self.favorable.value == _EVERY else {"favorable": self.favorable.value}
        return options | {"budget": int(typed) if typed else self.usual_budget}


class Findings(w.VBox):
    """The verdicts of a diagnosis or of a comparison, above their pictures."""

    def __init__(self, title: str) -> None:
        self._title, self.text, self._canvases = title, w.HTML(), [Canvas() for _ in range(3)]
        super().__init__([self.text, *self._canvases])

    def show(self, found: Diagnosis | Change | None) -> None:
        figures: list[Any] = []
        if isinstance(found, Diagnosis) and found.boundary:
            figures = [
                found.groups and plots.plot_groups(found),
                plots.plot_reliance(found),
                plots.plot_kinds(found),
            ]
        elif isinstance(found, Change) and found.groups:
            figures = [plots.plot_change(found)]
        self.text.value = "" if found is None else f"<h4>{self._title}</h4>{found._repr_html_()}"
        for canvas, figure in zip(self._canvases, [*figures, None, None, None], strict=False):
            canvas.draw(figure)
