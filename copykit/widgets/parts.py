"""Small pieces of a panel: controls, pictures and files."""

from base64 import b64encode
from collections.abc import Callable, Iterable
from html import escape
from itertools import count
from pathlib import Path
from typing import Any

import ipywidgets as w
from traitlets import Unicode

from copykit._core.errors import InputError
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


def keep(folder: str, name: str, content: bytes) -> Path:
    """Write a file into `folder`. If another has its name, it gets a number."""
    first = Path(folder, Path(name).name)
    places = (first.with_stem(f"{first.stem}-{k}") if k > 1 else first for k in count(1))
    try:
        place = next(each for each in places if not each.exists() or each.read_bytes() == content)
        place.parent.mkdir(parents=True, exist_ok=True)
        place.write_bytes(content)
    except OSError as error:
        raise InputError(f"Cannot write into the folder {folder}: {error.strerror}.") from None
    return place


def uploader(text: str, take: Callable[[str], None], fail: Callable[[Exception], None]) -> w.FileUpload:
    """A button that keeps an upload on disk, so that the code can name it, and gives `take` its path."""
    hint = "Up to 10 MB, or 100 MB in copykit lab. For a larger file, type its path."
    made = w.FileUpload(description=text, tooltip=hint, layout={"width": "auto"})

    def receive(change: Any) -> None:
        made.value = ()  # or the same file, sent again, would be no change
        try:
            for item in change["new"]:
                take(keep("uploads", item["name"], bytes(item["content"])).as_posix())
        except InputError as error:
            fail(error)

    made.observe(receive, "value")
    return made


def offer(control: w.Dropdown | w.SelectMultiple, options: list[Any], default: object) -> None:
    """Give a menu other options. The user's choice stays if it is among them."""
    chosen = control.value
    control.options = options
    if isinstance(control, w.SelectMultiple):
        control.value = [each for each in chosen if each in options]
    else:
        control.value = chosen if chosen in options else default


class Canvas(w.Image):
    """A picture, hidden while it is empty."""

    #: The browser sets a tooltip only if this is empty, and an Image has none.
    description = Unicode().tag(sync=True)

    def __init__(self) -> None:
        super().__init__(format="png", layout={"display": "none", "max_width": "100%"})

    def draw(self, figure: Picture | Any | None) -> None:
        if figure is not None:
            self.value, self.layout.width = figure.to_png(), f"{figure.get_figwidth() * 88:.0f}px"
            # An Image has no alt text, but a screen reader falls back on the tooltip.
            self.tooltip = figure.in_words()
        show(self, figure is not None)
