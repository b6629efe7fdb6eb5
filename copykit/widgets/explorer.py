"""A panel that shows the Gaussian problem as its settings change."""

import ipywidgets as w

from copykit import plots
from copykit._core.progress import Progress
from copykit.auditing import audit
from copykit.copying import train_original
from copykit.reports.handover import Work
from copykit.reports.inputs import described
from copykit.widgets.panel import Panel
from copykit.widgets.parts import Canvas, number, row
from copykit.widgets.script import Script


class ProblemExplorer(Panel):
    """Sliders for `make_gaussian_classes`. `result` is its X and y, and the report audits a forest trained on them."""

    def __init__(self) -> None:
        super().__init__(
            "Explore the Gaussian problem", "Each class is a round cloud. Wider clouds overlap more."
        )
        # The page holds back a drag's values while the kernel draws, so none pile up.
        self.n_classes = w.IntSlider(5, 2, 20, description="Classes")
        self.overlap = w.FloatSlider(1, min=0.2, max=4, step=0.1, description="Overlap")
        self.n_features = w.IntSlider(2, 2, 100, description="Features")
        self.seed, self._canvas = number("Seed", 0), Canvas()
        controls = self.n_classes, self.overlap, self.n_features, self.seed
        for control in controls:
            control.observe(self._redraw, "value")
            control.layout.width = "100px" if control is self.seed else "240px"
        self._starters += controls
        self._controls["random_state"] = self.seed
        self._redraw()
        self._arrange([row(*controls)], [], [self._canvas])

    def _redraw(self, change: object = None) -> None:
        script, scale = Script(), round(self.overlap.value, 1)
        shape = {"n_features": self.n_features.value, "n_classes": self.n_classes.value}
        try:
            problem = script.call(
                "X, y",
                "ck.make_gaussian_classes",
                2_000,
                **shape,
                scale_range=(scale, scale),
                random_state=self.seed.value,
            )
            self._canvas.draw(plots.plot_problem(*problem))
        except Exception as error:
            return self._tell(error)
        self._tell(None)
        name = f"a Gaussian problem of {self.n_classes.value} classes, with overlap {scale} and seed {self.seed.value}"
        _, _, script.description, script.columns = described(name, *problem)
        self._publish(problem, script)

    def _shown(self, progress: Progress) -> dict[str, Work]:
        script = self._script
        assert script is not None
        model, space, X, y = train_original(self.result[0], self.result[1], "forest", random_state=0)
        result = audit(model, space, X=X, y=y, random_state=0, progress=progress)
        said = "Model: a random forest, trained on half of the table. The audit uses the other half."
        return {"audit": Work(result, [said, *script.description], script.columns)}
