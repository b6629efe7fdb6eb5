"""A template's text parameters, turned into the objects that they name."""

import os
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from copykit._core.display import plural
from copykit._core.errors import InputError
from copykit._core.validation import ColumnName, Labels
from copykit.blackbox import load_model
from copykit.classifiers import Classifier
from copykit.datasets import DATASETS, load_dataset
from copykit.io.tables import column_list, read_table, reading_options, split_target
from copykit.io.writing import with_columns
from copykit.reports.handover import received
from copykit.reports.templates import HANDED, OUTPUT_VARIABLE
from copykit.space import INERT, as_frame, column_kinds

FROM_PYTHON = "a table given from Python"


class TableInput(NamedTuple):
    """Features and labels, sentences on what was read, and each column's kind and use."""

    X: pd.DataFrame
    y: pd.Series | None
    description: list[str]
    columns: pd.DataFrame

    def using(self, names: list[ColumnName], otherwise: str) -> TableInput:
        unused = self.columns.index.isin(self.X.columns.drop(names))
        return self._replace(columns=self.columns.assign(use=self.columns["use"].mask(unused, otherwise)))

    def labelled(self) -> tuple[pd.DataFrame, pd.Series]:
        if self.y is None:
            raise InputError("Name the column of labels as target.")
        return self.X, self.y


def classifier_input(name: str) -> Classifier:
    """A name from the portfolio, or the classifier or class that `module:attribute` names."""
    found = load_model(name.strip()) if ":" in name else name.strip()
    return found() if isinstance(found, type) else found


def is_file(data: object) -> bool:
    return isinstance(data, str) and data not in (*DATASETS, HANDED)


def table_input(
    data: Any,
    target: ColumnName | Labels | None,
    drop: str | None = None,
    reading: str | None = None,
    categorical: str | None = None,
) -> TableInput:
    """A bundled table, a file or a table given from Python, without the columns that `drop` lists."""
    data, target = received("data", data), received("target", target)
    if isinstance(data, str) and data in DATASETS:
        X, y = load_dataset(data)
        if not isinstance(target, str | None) or target not in (None, y.name):
            raise InputError(f"The labels of {data} are its column {y.name!r}. Leave target out.")
        name = DATASETS[data]
    else:
        table = _read(data, reading) if is_file(data) else as_frame(data)
        X, y = split_target(table, target) if isinstance(target, str | None) else (table, target)
        name = Path(data).name if is_file(data) else FROM_PYTHON
    whole = described(name, X, y, column_list(categorical, X))
    kept = list(X.columns.drop(column_list(drop, X)))
    return whole.using(kept, "dropped")._replace(X=X[kept])


def described(
    name: str, X: pd.DataFrame, y: Labels | None, categorical: Collection[ColumnName] = ()
) -> TableInput:
    """The table that is called `name`. Labels that have a name of their own count as one of its columns."""
    label = getattr(y, "name", None)
    table = X if label is None or label in X else with_columns(X, {label: y})
    said = f"Data: {name.removesuffix('.')}. It has {plural(len(table), 'row')} and {plural(table.shape[1], 'column')}."
    if table is not X:
        said += f" The labels are its column “{label}”."
    columns = column_kinds(table, categorical=categorical)
    columns["use"] = ["feature" if each in X.columns else "true labels" for each in table]
    columns.loc[columns["kind"].isin(INERT) & (columns["use"] == "feature"), "use"] = (
        "held fixed, not learnt from"
    )
    return TableInput(X, y, [said, *X.attrs.get("notes", [])], columns)


def _read(path: str, reading: str | None) -> pd.DataFrame:
    try:
        return as_frame(read_table(path, **reading_options(reading)))
    except InputError as error:
        names_an_option = re.search(r"\b\w+=", str(error))
        hint = " In a report, such options go into the parameter reading." if names_an_option else ""
        raise InputError(f"{error}{hint}") from None


def folder_tables(folder: str, reading: str | None) -> dict[str, tuple[pd.DataFrame, pd.Series]]:
    """Every table in a folder, by its file's name. Each has its labels in its last column."""
    if not Path(folder).is_dir():
        raise InputError(f"tables must name a folder, and {folder} is none.")
    tables = {}
    for path in sorted(
        each for each in Path(folder).iterdir() if each.is_file() and each.name[0] not in ".~"
    ):
        whole = table_input(str(path), None, None, reading).X
        tables[path.name] = whole.iloc[:, :-1], whole.iloc[:, -1]
    return tables


def store_input(store: str | None, template: str) -> Path | str | None:
    """A study's store: the named file, none for "off", and by default one in the report's folder."""
    if store is None and OUTPUT_VARIABLE in os.environ:
        return Path(os.environ[OUTPUT_VARIABLE], f"{template}.store")
    return None if store == "off" else store
