"""A panel that shows an instance space, and the dataset at any of its points."""

from typing import Any, Self

import ipywidgets as w
import numpy as np

from copykit import plots
from copykit._core.display import html_block
from copykit._core.errors import InputError
from copykit._core.progress import Progress
from copykit.instance_space import Instance, InstanceSpace
from copykit.io.writing import csv_text
from copykit.studies import Cohort
from copykit.widgets.panel import Panel
from copykit.widgets.parts import Canvas, Script, Variable, button, download, number, row
from copykit.widgets.source import Source


class MapPanel(Panel):
    """The shipped instance space, or your own `space`. Click a point, or name it in `dataset`, to see it.

    `result` is the space, or the Cohort once one has been evolved. `chosen` is the Instance on show.

    Parameters
    ----------
    space : InstanceSpace, optional
        None is that of the shipped tables.
    """

    def __init__(self, space: InstanceSpace | None = None) -> None:
        super().__init__(
            "The instance space", "Each point is a dataset, and alike ones lie together. Click one."
        )
        self._base = Script() if space is None else Script(space=space)
        self.space = self._base.call("space", "ck.map_instances") if space is None else space
        self._own = space is not None
        self._known: dict[str, Instance] = {}
        self._yours: list[Instance] = []
        self._table: dict[str, Any] = {}

        self.source = Source("haberman", self._tell, labelled=True)
        self.n_datasets, self.seed = number("Datasets to evolve", 10), number("Seed", 0)
        self.dataset = w.Dropdown(description="Dataset", layout={"width": "260px"})
        self._canvas = Canvas()
        self._detail = Canvas()
        self._summary = w.HTML()
        self._facts = w.HTML()
        self._map = w.Box().add_class("copykit-map")
        self._spots: list[w.Widget] = []
        self.dataset.observe(self._choose, "value")
        self._arrange(
            [self.source, row(self.n_datasets, self.seed)],
            [button("Place the table", self.place, style="primary"), button("Evolve a cohort", self.evolve)],
            [self._map, row(self.dataset, self._facts), self._detail, self._summary],
        )
        self._show(self.space, self._base)
        self._set_busy(False)

    @property
    def chosen(self) -> Instance:
        return self._known[self.dataset.value]

    def place(self) -> Self:
        """Start placing the chosen table on the map, and recommend a classifier for it."""

        def job(progress: Progress) -> None:
            script = self._base.branch()
            self.source.load(script, self.seed.value)
            if "y" not in script.names:
                raise InputError("To place a table, choose its column of labels.")
            table = Variable("X"), Variable("y")
            advice = script.call("advice", "space.recommend", *table)
            self._yours = [script.call("yours", "space.describe", *table, name="your table")]
            self._table = {"data": script.names["X"], "target": script.names["y"]}
            self._show(self.space, script, "your table")
            self._summary.value = advice._repr_html_()

        return self._start(job)

    def evolve(self) -> Self:
        """Start evolving a cohort, and add it to the map."""
        options = {"n_datasets": self.n_datasets.value, "random_state": self.seed.value}

        def job(progress: Progress) -> None:
            script = self._base.branch()
            cohort = script.call(
                "cohort", "ck.evolve_cohort", Variable("space"), **options, progress=progress
            )
            if progress.cancelled:
                script.note_stop()
            self._show(cohort, script, next(iter(cohort.found), None))

        return self._start(job)

    def _show(self, result: InstanceSpace | Cohort, script: Script, name: str | None = None) -> None:
        self._publish(result, script)
        evolved = result.instances if isinstance(result, Cohort) else []
        self._known = {each.name: each for each in [*self._yours, *evolved, *self.space.instances]}
        self._places = self.space.locate([each.features for each in self._known.values()]).set_axis(
            self._known
        )
        marks = {each.name: self._places.loc[each.name] for each in self._yours}
        figure: Any = (
            plots.plot_cohort(result, marks) if isinstance(result, Cohort) else plots.plot_map(result, marks)
        )
        self._canvas.draw(figure)
        self._lay_spots(figure.fractions(self._places.to_numpy()))
        self._summary.value = html_block(result.summary(), cautions=result.cautions)
        with self.dataset.hold_trait_notifications():
            self.dataset.options = list(self._known)
        self.dataset.value = name or next(iter(self._known))
        self._choose()

    def _lay_spots(self, fractions: np.ndarray) -> None:
        """A picture cannot tell where it was clicked, so a clear button lies over each point."""
        for spot in self._spots:
            spot.layout.close()
            spot.close()
        self._spots = []
        for name, (left, top) in zip(self._known, fractions, strict=True):
            spot = w.Button(
                tooltip=name, layout={"left": f"{left:.2%}", "top": f"{top:.2%}"}, style=self._cancel.style
            )
            spot.on_click(lambda spot: setattr(self.dataset, "value", spot.tooltip))
            self._spots.append(spot.add_class("copykit-spot"))
        self._map.children = [self._canvas, *reversed(self._spots)]

    def _choose(self, change: object = None) -> None:
        if self.dataset.value not in self._known:
            return
        for spot in self._spots:
            (spot.add_class if spot.tooltip == self.dataset.value else spot.remove_class)("copykit-chosen")
        chosen, found = self.chosen, getattr(self.result, "found", {}).get(self.dataset.value)
        self._facts.value = f"{chosen.rows:,} rows, {chosen.columns} columns, {chosen.classes} classes. "
        if found is not None:
            self._facts.value += (
                f"{found.settings['favor']} beats {found.settings['against']} by {found.gap:.2f}. "
            )
            self._facts.value += download(
                "evolved.csv", csv_text(found.to_frame()).encode(), "Download it as CSV"
            )
        self._detail.draw(plots.plot_instance(chosen))

    def _report_request(self) -> tuple[str, dict[str, Any]]:
        if self._own:
            raise InputError(
                "The report shows the shipped tables, or a folder of yours: run it with tables=FOLDER."
            )
        if isinstance(cohort := self.result, Cohort):
            return "instance_space", self._table | {
                "n_datasets": cohort.settings["n_datasets"],
                "seed": cohort.seed,
            }
        return "instance_space", self._table | {"n_datasets": 0}
