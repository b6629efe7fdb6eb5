"""Choosing a table, which may be a file."""

from collections.abc import Callable
from html import escape
from pathlib import Path
from typing import Any

import ipywidgets as w
import pandas as pd

from copykit._core.display import html_block, plural
from copykit._core.errors import InputError
from copykit.blackbox import BlackBox
from copykit.blackbox.loading import MODEL_SUFFIXES, file_digest
from copykit.blackbox.readings import settle_reading
from copykit.datasets import DATASETS, load_dataset, make_gaussian_classes
from copykit.io.tables import column_list, read_table, reading_options
from copykit.reports.inputs import described
from copykit.space import column_kinds
from copykit.widgets.parts import menu, number, offer, row, show, uploader
from copykit.widgets.script import Script

GAUSSIAN, FILE = "Gaussian problem", "your file"
_NO_LABELS = "(none)"
_ROWS_TRIED = 30
#: The panel's seed is that of its job, and must not change the problem.
_GAUSSIAN = {"center_range": (2, 6), "random_state": 0}


class Source(w.VBox):
    """Its controls are `table`, `n_features`, `n_classes`, `upload`, `path`, `target`, `drop_unlabelled`,
    `categorical` and `reading`. `on_change` hears of another table or column of labels.
    """

    def __init__(
        self,
        first: str,
        fail: Callable[[Exception | None], None],
        *,
        labelled: bool,
        take_model: Callable[[str], None] | None = None,
    ) -> None:
        self._fail, self._labelled, self._take_model = fail, labelled, take_model
        self._file = pd.DataFrame()
        self.on_change: Callable[[], None] = lambda: None
        self.table = menu("Table", [GAUSSIAN, *DATASETS, FILE], first)
        self.table.layout.width = "170px"
        self.n_features, self.n_classes = number("Features", 2), number("Classes", 5)
        self.upload = uploader("Upload a table", self._take, fail)
        self.path = w.Text(description="or its path", continuous_update=False)
        self.target = menu("Column of labels", [], None)
        self.reading = w.Text(
            description="Reading options", placeholder="if an error asks", continuous_update=False
        )
        self.categorical = w.Text(description="Categorical", placeholder="columns: a, b")
        self.drop_unlabelled = w.Checkbox(description="Drop rows without a label", indent=False)
        self._read = w.HTML()
        self._of_gaussian = [self.n_features, self.n_classes]
        self._of_file = [
            self.upload,
            self.path,
            self.target,
            self.reading,
            self.categorical,
            self.drop_unlabelled,
        ]
        super().__init__([row(self.table, *self._of_gaussian, *self._of_file), self._read])
        for control in (self.table, self.target, *self._of_gaussian):
            control.observe(self._reveal, "value")
        for control in (self.path, self.reading):
            control.observe(self._peek, "value")
        self._reveal()

    def choices(self) -> list[object]:
        """All that decides the table. A file counts by its content."""
        controls = [self.table, *self._of_gaussian, *self._of_file[1:]]
        return [*(each.value for each in controls), self.table.value == FILE and file_digest(self.path.value)]

    def preview(self) -> tuple[pd.DataFrame, pd.Series | None]:
        """The features and the labels, for menus to offer."""
        if self.table.value == GAUSSIAN:
            return make_gaussian_classes(400, **self._shape())
        if self.table.value != FILE:
            return load_dataset(self.table.value)
        return self._file.drop(columns=self.target.value or [], errors="ignore"), self._file.get(
            self.target.value
        )

    def load(self, script: Script, box: BlackBox | None = None) -> None:
        """Give the script `X`, and `y` if the table has labels. A file is read as the model in `box` knows it."""
        script.names.pop("y", None)
        if self.table.value == GAUSSIAN:
            script.call("X, y", "ck.make_gaussian_classes", 4_000 if self._labelled else 400, **self._shape())
            said = [f"a Gaussian problem of {plural(self.n_classes.value, 'class')}"]
        elif self.table.value != FILE:
            script.call("X, y", "ck.load_dataset", self.table.value)
            said = [DATASETS[self.table.value]]
        else:
            said = [Path(self.path.value).name, *self._read_into(script, box)]
        table = described(said[0], script.names["X"], script.names.get("y"), *self.declared(script).values())
        script.description, script.columns = [*table.description, *said[1:]], table.columns

    def declared(self, script: Script) -> dict[str, Any]:
        """The option `categorical` for the script's `X`, if the user named columns for it."""
        named = column_list(self.categorical.value, script.names["X"]) if self.table.value == FILE else []
        return {"categorical": named} if named else {}

    def _shape(self) -> dict[str, Any]:
        return {"n_features": self.n_features.value, "n_classes": self.n_classes.value, **_GAUSSIAN}

    def _read_into(self, script: Script, box: BlackBox | None) -> list[str]:
        """Returns a sentence on the rows that were dropped, if any were."""
        path, target, options = self.path.value, self.target.value, reading_options(self.reading.value)
        if not path:
            raise InputError("Upload a file, or type its path.")
        if box is not None:
            table = read_table(path, **options).drop(columns=target, errors="ignore")
            options |= settle_reading(box, path, options, table, box.inputs_among(table), _ROWS_TRIED)
        table = script.call("X", "ck.read_table", path, **options)
        if target in (None, _NO_LABELS):
            return []
        if target not in table:
            self._peek()
            raise InputError(
                f"The file no longer has the column {target!r}. Choose the column of labels again."
            )
        unlabelled = plural(n := int(table[target].isna().sum()), "row")
        if dropping := bool(n and self.drop_unlabelled.value):
            script.call("X", "X.dropna", subset=[target], ignore_index=True)
        elif n and self._labelled:
            show(self.drop_unlabelled, True)
            raise InputError(
                f"The label is missing in {unlabelled}. Tick “{self.drop_unlabelled.description}”."
            )
        script.call("y", "X.pop", target)
        return [f"That is after dropping {unlabelled} without a label."] if dropping else []

    def _reveal(self, change: object = None) -> None:
        for control in self._of_gaussian:
            show(control, self.table.value == GAUSSIAN)
        for control in (*self._of_file, self._read):
            show(control, self.table.value == FILE)
        labels = self._file.get(self.target.value)
        show(self.drop_unlabelled, self.table.value == FILE and labels is not None and labels.hasnans)
        show(self.categorical, self.table.value == FILE and self._take_model is not None)
        self.on_change()

    def _take(self, path: str) -> None:
        if self._take_model and Path(path).suffix.lower() in MODEL_SUFFIXES:
            self._take_model(path)
        elif path == self.path.value:
            self._peek()
        else:
            self.path.value = path

    def _peek(self, change: object = None) -> None:
        """The column of labels stays as it is, unless the file is read and lacks it."""
        self._read.value = ""
        try:
            table = read_table(self.path.value, **reading_options(self.reading.value))
            kinds = column_kinds(table)
        except Exception as error:
            return self._fail(error)
        self._fail(None)
        self._file = table
        offer(self.target, [*table.columns, _NO_LABELS], table.columns[-1])
        self._reveal()
        said = (
            f"Read {plural(len(table), 'row')} and {plural(table.shape[1], 'column')} from {self.path.value}."
        )
        counts = ", ".join(f"{count} {kind}" for kind, count in kinds["kind"].value_counts().items())
        self._read.value = (
            '<details class="tex2jax_ignore mathjax_ignore"><summary class="copykit-hint">'
            f"{escape(said)} Kinds: {counts}."
            f"</summary>{html_block(table=kinds)}</details>{html_block(table.attrs.get('notes', []))}"
        )
