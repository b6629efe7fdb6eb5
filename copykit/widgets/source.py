"""Choosing a table, which may be a file, and naming a model of the user's."""

from collections.abc import Callable
from html import escape
from itertools import count
from pathlib import Path
from typing import Any

import ipywidgets as w

from copykit._core.display import html_block
from copykit._core.errors import InputError
from copykit.blackbox import BlackBox, is_address
from copykit.blackbox.readings import settle_reading
from copykit.datasets import DATASETS
from copykit.io.tables import column_list, read_table, reading_options
from copykit.space import column_kinds
from copykit.widgets.parts import Script, Variable, menu, number, row, show

GAUSSIAN, FILE = "Gaussian problem", "your file"
_NO_LABELS = "(none)"
_ROWS_TRIED = 30


class Source(w.VBox):
    """Its controls are `table`, `n_features`, `n_classes`, `upload`, `path`, `target`, `categorical` and `reading`."""

    def __init__(
        self, first: str, fail: Callable[[Exception | None], None], *, labelled: bool, copying: bool = False
    ) -> None:
        self._fail, self._labelled, self._copying = fail, labelled, copying
        self.table = menu("Table", [GAUSSIAN, *DATASETS, FILE], first)
        self.n_features, self.n_classes = number("Features", 2), number("Classes", 5)
        self.upload = w.FileUpload(
            description="Upload",
            tooltip="Up to 10 MB, or 100 MB in copykit lab. For a larger file, type its path.",
        )
        self.path = w.Text(description="or its path", continuous_update=False)
        self.target = menu("Column of labels", [], None)
        self.reading = w.Text(
            description="Reading options", placeholder="if an error asks", continuous_update=False
        )
        self.categorical = w.Text(description="Categorical", placeholder="columns: a, b")
        self._read = w.HTML()
        controls = (
            self.table,
            self.n_features,
            self.n_classes,
            self.upload,
            self.path,
            self.target,
            self.reading,
            self.categorical,
        )
        super().__init__([row(*controls), self._read])
        self.table.observe(self._reveal, "value")
        self.upload.observe(self._save, "value")
        self.path.observe(self._peek, "value")
        self.reading.observe(self._peek, "value")
        self._reveal()

    def load(self, script: Script, seed: int, box: BlackBox | None = None) -> None:
        """Give the script `X`, and `y` if the table has labels. A file is read as the model in `box` knows it."""
        if self.table.value == GAUSSIAN:
            shape = {"n_features": self.n_features.value, "n_classes": self.n_classes.value}
            size = 4_000 if self._labelled else 400
            script.call(
                "X, y", "ck.make_gaussian_classes", size, **shape, center_range=(2, 6), random_state=seed
            )
        elif self.table.value != FILE:
            script.call("X, y", "ck.load_dataset", self.table.value)
        elif not self.path.value:
            raise InputError("Upload a file, or type its path.")
        else:
            options = reading_options(self.reading.value)
            if box is not None:
                table = read_table(self.path.value, **options).drop(
                    columns=self.target.value, errors="ignore"
                )
                options |= settle_reading(
                    box, self.path.value, options, table, box.inputs_among(table), _ROWS_TRIED
                )
            script.call("X", "ck.read_table", self.path.value, **options)
            if self.target.value not in (None, _NO_LABELS):
                script.call("y", "X.pop", self.target.value)

    def declared(self, script: Script) -> dict[str, Any]:
        """The option `categorical` for the script's `X`, if the user named columns for it."""
        named = column_list(self.categorical.value, script.names["X"]) if self.table.value == FILE else []
        return {"categorical": named} if named else {}

    def _reveal(self, change: object = None) -> None:
        for control in (self.n_features, self.n_classes):
            show(control, self.table.value == GAUSSIAN)
        for control in (self.upload, self.path, self.target, self.reading, self._read):
            show(control, self.table.value == FILE)
        show(self.categorical, self.table.value == FILE and self._copying)

    def _save(self, change: Any) -> None:
        """An upload is kept on disk, so that the code can name it. It never replaces another file."""
        for item in self.upload.value:
            name, content = Path(Path(item["name"]).name), bytes(item["content"])
            places = (
                Path("uploads", name.with_stem(f"{name.stem}-{k}") if k > 1 else name) for k in count(1)
            )
            try:
                place = next(each for each in places if not each.exists() or each.read_bytes() == content)
                place.parent.mkdir(exist_ok=True)
                place.write_bytes(content)
            except OSError as error:
                return self._fail(
                    InputError(f"Cannot keep the upload in the folder uploads: {error.strerror}.")
                )
            self.path.value = place.as_posix()

    def _peek(self, change: Any) -> None:
        self.target.options, self._read.value = [], ""
        try:
            table = read_table(self.path.value, **reading_options(self.reading.value))
            kinds = column_kinds(table)
        except Exception as error:
            return self._fail(error)
        self._fail(None)
        self.target.options = [*table.columns, _NO_LABELS]
        self.target.value = table.columns[-1]
        said = f"Read {len(table):,} rows and {table.shape[1]} columns from {self.path.value}."
        counts = ", ".join(f"{count} {kind}" for kind, count in kinds["kind"].value_counts().items())
        self._read.value = (
            '<details class="tex2jax_ignore mathjax_ignore"><summary class="copykit-hint">'
            f"{escape(said)} Kinds: {counts}."
            f"</summary>{html_block(table=kinds)}</details>{html_block(table.attrs.get('notes', []))}"
        )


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
        self._last: tuple[object, BlackBox] | None = None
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
