"""Small pieces of a panel: controls, pictures, and the script that writes down each call that it makes."""

from base64 import b64encode
from collections.abc import Callable, Iterable
from functools import reduce
from html import escape
from importlib import import_module
from typing import Any

import ipywidgets as w

from copykit._core.progress import Progress
from copykit.plots.canvas import Picture


def row(*children: w.Widget) -> w.Box:
    """Controls side by side, wrapping where the page is narrow."""
    return w.Box(children).add_class("copykit-row")


def button(text: str, action: Callable[[], object], hint: str = "", style: str = "") -> w.Button:
    made = w.Button(description=text, tooltip=hint, button_style=style, layout={"width": "auto"})
    made.on_click(lambda _: action())
    return made


def menu(label: str, options: Iterable[object], value: object) -> w.Dropdown:
    return w.Dropdown(description=label, options=list(options), value=value)


def number(label: str, value: int, step: int = 1) -> w.IntText:
    """Unbounded: a value out of range gets the library's own message, and is not silently changed."""
    return w.IntText(description=label, value=value, step=step)


def show(widget: w.Widget, visible: bool) -> None:
    widget.layout.display = None if visible else "none"


def download(name: str, content: bytes, text: str) -> str:
    """A link that holds its file. A relative one would save JupyterLab's own page."""
    address = f"data:application/octet-stream;base64,{b64encode(content).decode()}"
    return f'<a class="copykit-link" download="{escape(name)}" href="{address}">{escape(text)}</a>'


class Canvas(w.Image):
    """A picture, hidden while it is empty."""

    def __init__(self) -> None:
        super().__init__(format="png", layout={"display": "none", "max_width": "100%"})

    def draw(self, figure: Picture | Any | None) -> None:
        if figure is not None:
            self.value, self.layout.width = figure.to_png(), f"{figure.get_figwidth() * 88:.0f}px"
        show(self, figure is not None)


class Variable(str):
    """An argument that names an earlier result."""

    def __repr__(self) -> str:
        return str(self)


class Script:
    """`names` holds the results so far, and starts with the objects that the user gave."""

    def __init__(self, **given: object) -> None:
        self.names: dict[str, Any] = {"ck": import_module("copykit"), **given}
        self.lines = ["import copykit as ck", ""]
        if given:
            self.lines.append(f"# {', '.join(given)}: as you gave them to the panel")

    def call(
        self, targets: str, function: str, *args: object, progress: Progress | None = None, **options: object
    ) -> Any:
        """Run `targets = function(*args, **options)`. `progress` changes no result, and is not written."""
        owner, *path = function.split(".")
        values = {key: self._value(each) for key, each in options.items()}
        followed = {} if progress is None else {"progress": progress}
        result = reduce(getattr, path, self.names[owner])(*map(self._value, args), **values, **followed)
        self.names.update(zip(targets.split(", "), result if "," in targets else [result], strict=True))
        written = [*map(repr, args), *(f"{key}={each!r}" for key, each in options.items())]
        self.lines.append(f"{targets} = {function}({', '.join(written)})")
        return result

    def note_stop(self) -> None:
        self.lines.append("# The panel's run was stopped early. The line above runs it to the end.")

    def branch(self) -> "Script":
        """A script that goes on from here, and leaves this one as it is."""
        other = Script()
        other.names, other.lines = dict(self.names), list(self.lines)
        return other

    def _value(self, argument: object) -> object:
        return self.names[argument] if isinstance(argument, Variable) else argument

    def __str__(self) -> str:
        return "\n".join(self.lines)
