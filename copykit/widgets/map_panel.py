"""A panel that shows an instance space, and the dataset at any of its points."""

from typing import Any, Self

import ipywidgets as w

from copykit import plots
from copykit._core.display import html_block, plural
from copykit._core.errors import InputError
from copykit._core.progress import Progress
from copykit.instance_space import Instance, InstanceSpace
from copykit.io.writing import csv_text
from copykit.reports.handover import Work
from copykit.reports.mapping import Mapped, Placed
from copykit.studies import Cohort
from copykit.widgets.panel import Panel
from copykit.widgets.parts import Canvas, button, download, number, row
from copykit.widgets.script import Script, Variable
from copykit.widgets.source import Source
from copykit.widgets.spots import Spots

_YOURS = "your table"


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
        script = Script() if space is None else Script(space=space)
        self.space = script.call("space", "ck.map_instances") if space is None else space
        self._known: dict[str, Instance] = {}
        self._placed: Placed | None = None
        self._cohort: Cohort | None = None

        self.source = Source("haberman", self._tell, labelled=True)
        self.n_datasets, self.seed = number("Datasets to evolve", 10), number("Seed", 0)
        self.dataset = w.Dropdown(description="Dataset", layout={"width": "260px"})
        self._map, self._detail = Spots(lambda name: setattr(self.dataset, "value", name)), Canvas()
        self._summary, self._facts = w.HTML(), w.HTML()
        self.dataset.observe(self._choose, "value")
        self._controls = {"n_datasets": self.n_datasets, "random_state": self.seed}
        self._controls |= {"n_features": self.source.n_features, "n_classes": self.source.n_classes}
        self._arrange(
            [self.source, row(self.n_datasets, self.seed)],
            [
                button("Place the table", self.place, style="primary"),
                button("Evolve a cohort", self.evolve, "One that was stopped goes on"),
            ],
            [self._map, row(self.dataset, self._facts), self._detail, self._summary],
        )
        self._show(script)
        self._set_busy(False)

    @property
    def chosen(self) -> Instance:
        return self._known[self.dataset.value]

    def place(self) -> Self:
        """Start placing the chosen table on the map, and recommend a classifier for it."""

        def job(progress: Progress) -> None:
            assert self._script is not None
            self.source.load(script := self._script.branch())
            if "y" not in script.names:
                raise InputError("To place a table, choose its column of labels.")
            table = Variable("X"), Variable("y")
            self._placed = Placed(
                script.call("advice", "space.recommend", *table),
                script.call("yours", "space.describe", *table, name=_YOURS),
                script.call("features", "space.explain", *table),
            )
            self._show(script, _YOURS)

        return self._start(job)

    def evolve(self) -> Self:
        """Start evolving a cohort, and add it to the map. With the same settings, one that was stopped goes on."""
        options = {"n_datasets": self.n_datasets.value, "random_state": self.seed.value}

        def job(progress: Progress) -> None:
            assert self._script is not None
            script, store = self._script.branch(), self._store(options)
            self._cohort = cohort = script.call(
                "cohort", "ck.evolve_cohort", Variable("space"), **options, store=store, progress=progress
            )
            self._show(script, next(iter(cohort.found), None))

        return self._start(job)

    def _show(self, script: Script, name: str | None = None) -> None:
        self._publish(self._cohort or self.space, script)
        yours = [self._placed.instance] if self._placed else []
        evolved = self._cohort.instances if self._cohort else []
        self._known = {each.name: each for each in [*yours, *evolved, *self.space.instances]}
        places = self.space.locate([each.features for each in self._known.values()]).set_axis(self._known)
        marks = {each.name: places.loc[each.name] for each in yours}
        figure: Any = (
            plots.plot_cohort(self._cohort, marks) if self._cohort else plots.plot_map(self.space, marks)
        )
        self._map.draw(figure, list(self._known), places.to_numpy())
        with self.dataset.hold_trait_notifications():
            self.dataset.options = list(self._known)
        self.dataset.value = name or next(iter(self._known))
        self._choose()

    def _choose(self, change: object = None) -> None:
        if (name := self.dataset.value) not in self._known:
            return
        self._map.mark(name)
        chosen = self.chosen
        facts = f"{plural(chosen.rows, 'row')}, {plural(chosen.columns, 'column')}, {plural(chosen.classes, 'class')}. "
        if self._cohort and (found := self._cohort.found.get(name)):
            facts += f"{found.settings['favor']} beats {found.settings['against']} by {found.gap:.2f}. "
            facts += download("evolved.csv", csv_text(found.to_frame()).encode(), "Download it as CSV")
        self._facts.value = facts
        self._detail.draw(plots.plot_instance(chosen))
        self._summary.value = html_block(self.result.summary(), cautions=self.result.cautions)
        if self._placed and self._script and chosen is self._placed.instance:
            self._summary.value = html_block(self._script.description) + self._placed.advice._repr_html_()

    def _shown(self, progress: Progress) -> dict[str, Work]:
        assert self._script is not None
        mapped = Mapped(self.space, self._placed, self._cohort)
        return {"instance_space": Work(mapped, self._script.description, self._script.columns)}
