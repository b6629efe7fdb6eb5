"""A picture whose points can be clicked."""

from collections.abc import Callable

import ipywidgets as w
import numpy as np

from copykit.plots.canvas import Picture
from copykit.widgets.parts import Canvas

#: A click counts for the nearest point within this share of the picture's width.
_REACH = 0.016
_CORNERS = 24


def nearest_areas(places: np.ndarray) -> np.ndarray:
    """Around each place, the corners of its Voronoi cell as far as the reach, in units of the reach."""
    angles = np.linspace(0, 2 * np.pi, _CORNERS, endpoint=False)
    directions, areas = np.c_[np.cos(angles), np.sin(angles)], []
    for place in places:
        others = (places - place) / _REACH
        others = others[np.any(others != 0, axis=1)]
        # A ray meets the line halfway to a neighbour v at the distance |v|² / (2 v·ray).
        closeness = 2 * others @ directions.T / np.sum(others**2, axis=1, keepdims=True)
        areas.append(directions / closeness.max(axis=0, initial=1)[:, None])
    return np.array(areas)


class Spots(w.Box):
    """An image cannot tell where it was clicked, so a clear button lies over the area of each point."""

    def __init__(self, choose: Callable[[str], None]) -> None:
        super().__init__()
        self.canvas, self._shapes, self._ring = Canvas(), w.HTML(), w.Box().add_class("copykit-ring")
        self._choose, self._style = choose, w.ButtonStyle()
        self._spots: dict[str, w.Button] = {}
        self.add_class("copykit-map").add_class(f"copykit-{id(self)}")

    def draw(self, figure: Picture, names: list[str], points: np.ndarray) -> None:
        self.canvas.draw(figure)
        for spot in self._spots.values():
            spot.layout.close()
            spot.close()
        fractions, self._spots = figure.fractions(points), {}
        for name, (left, top) in zip(names, fractions, strict=True):
            layout = {"left": f"{left:.3%}", "top": f"{top:.3%}", "width": f"{2 * _REACH:.1%}"}
            spot = self._spots[name] = w.Button(tooltip=name, layout=layout, style=self._style)
            spot.add_class("copykit-spot").on_click(lambda spot: self._choose(spot.tooltip))
        rules = []
        for k, area in enumerate(
            nearest_areas(fractions * [1, figure.get_figheight() / figure.get_figwidth()])
        ):
            corners = ", ".join(f"{x:.1%} {y:.1%}" for x, y in (1 + area) / 2)
            rules.append(
                f".copykit-{id(self)} > button:nth-last-of-type({k + 1}) {{ clip-path: polygon({corners}) }}"
            )
        self._shapes.value = f"<style>{' '.join(rules)}</style>"
        self.children = [self.canvas, *reversed(self._spots.values()), self._ring, self._shapes]

    def mark(self, name: str) -> None:
        self._ring.layout.left = self._spots[name].layout.left
        self._ring.layout.top = self._spots[name].layout.top
