"""Small pieces of a panel."""

from base64 import b64encode
from collections.abc import Callable, Iterable
from html import escape
from typing import Any

import ipywidgets as w

from copykit.plots.canvas import Picture


def row(*children: w.Widget) -> w.Box:
    """Controls side by side, wrapping where the page is narrow."""
    return w.Box(children).add_class("copykit-row")


def button(text: str, action: Callable[[], object], hint: str = "", style: str = "") -> w.Button:
    made = w.Button(description=text, tooltip=hint, button_style=style, layout={"width": "auto"})
    made.on_click(lambda _: action())
    return made


def menu(label: str, options: Iterable[Any], value: Any) -> w.Dropdown:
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
