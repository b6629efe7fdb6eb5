"""A template's text parameters, turned into the objects that they name."""

import os
import re
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from copykit.blackbox import BlackBox, Endpoint, is_address, load_model
from copykit.copying import train_original
from copykit.datasets import DATASETS, load_dataset, read_table, reading_options, split_target
from copykit.errors import InputError, listed, unknown
from copykit.reports.boxes import make_box
from copykit.reports.handover import received
from copykit.reports.templates import HANDED, OUTPUT_VARIABLE
from copykit.space import INERT, FeatureSpace, as_frame, column_kinds


class Table(NamedTuple):
    """Features and labels, sentences on what was read, and each column's kind and use."""

    X: pd.DataFrame
    y: pd.Series | None
    description: list[str]
    columns: pd.DataFrame

    def using(self, names: list[Any], otherwise: str) -> "Table":
        unused = self.columns.index.isin(self.X.columns.drop(names))
        return self._replace(columns=self.columns.assign(use=self.columns["use"].mask(unused, otherwise)))

    def labelled(self) -> tuple[pd.DataFrame, pd.Series]:
        if self.y is None:
            raise InputError("Name the column of labels as target.")
        return self.X, self.y


class AuditInputs(NamedTuple):
    model: Any
    space: FeatureSpace | None
    X: pd.DataFrame | None
    y: pd.Series | None
    description: list[str]
    columns: pd.DataFrame | None
    group: str | None
    without: str | None


def classifier_input(name: str) -> Any:
    """A name from the portfolio, or the classifier or class that `module:attribute` names."""
    found = load_model(name.strip()) if ":" in name else name.strip()
    return found() if isinstance(found, type) else found


def table_input(data: str, target: str | None, drop: str | None = None, reading: str | None = None) -> Table:
    """A bundled table, a file or a table given from Python, without the columns that `drop` lists."""
    if data in DATASETS:
        X, y = load_dataset(data)
        if target not in (None, y.name):
            raise InputError(f"The labels of {data} are its column {y.name!r}. Leave target out.")
        table, target, said = X.join(y), y.name, [f"Data: {DATASETS[data]}"]
    else:
        try:
            table = as_frame(
                received("data") if data == HANDED else read_table(data, **reading_options(reading))
            )
        except InputError as error:
            hint = " In a report, such options go into the parameter reading." * bool(
                re.search(r"\b\w+=", str(error))
            )
            raise InputError(f"{error}{hint}") from None
        X, y = (table, received("target")) if target == HANDED else split_target(table, target)
        said = [f"Data: {Path(data).name}.", *table.attrs.get("notes", [])]
    said[0] += f" It has {len(table):,} rows and {table.shape[1]:,} columns."
    dropped = (
        [drop] if drop in X.columns else [name.strip() for name in (drop or "").split(",") if name.strip()]
    )
    for name in set(dropped) - set(X.columns):
        raise unknown("column", name, X.columns)
    columns = column_kinds(table).assign(
        use=["true labels" if name == target else "feature" for name in table]
    )
    columns.loc[columns["kind"].isin(INERT) & (columns["use"] == "feature"), "use"] = "ignored"
    kept = [name for name in X.columns if name not in dropped]
    return Table(X, y, said, columns).using(kept, "dropped")._replace(X=X[kept])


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


def box_input(
    model: str | None,
    *,
    journal: str | None,
    probabilities: str | None,
    allow_pickle: bool,
    endpoint: dict[str, Any],
) -> BlackBox | None:
    """The box that `model` names. `endpoint` holds the settings that only an address takes, or None for each."""
    given = {name: value for name, value in endpoint.items() if value is not None}
    if given and not is_address(model or ""):
        raise InputError(f"{listed(given)} can only be set when model is an address.")
    if model is None or model == HANDED:
        return None if model is None else received("model")
    found = Endpoint(model, **given) if is_address(model) else model
    return make_box(found, Path(os.environ.get(OUTPUT_VARIABLE, ".")), journal, probabilities, allow_pickle)


def audit_inputs(
    box: BlackBox | None,
    model: str | None,
    original: str,
    *,
    data: str | None,
    target: str | None,
    drop: str | None,
    reading: str | None,
    space: str | None,
    group: str | None,
    without: str | None,
) -> AuditInputs:
    """The user's rows and space. With no box, an example of the kind `original`, trained on the data."""
    if box is None:
        if data is None:
            data, group, without = "german_credit", group or "status_and_sex", without or "status_and_sex"
        table = table_input(data, target, drop, reading)
        if table.y is None or space is not None:
            raise InputError(
                "Name the model to audit, as a file, an address or module:attribute. "
                "An example needs a target and no space."
            )
        example = train_original(table.X, table.y, original, random_state=0)
        said = [
            f"Model: an example of the kind {original}, trained on half of the table. The audit uses the other half."
        ]
        return AuditInputs(*example, said + table.description, table.columns, group, without)
    if data is None and (space is None or target is not None):
        raise InputError("Give data (a file of real rows), space (a JSON file) or both. A target needs data.")
    said, described = [f"Model: {model if is_address(str(model)) else Path(str(model)).name}."], None
    if space is not None:
        described = received("space") if space == HANDED else FeatureSpace.from_json(Path(space))
        said.append(f"Space: {Path(space).name}.")
    if data is None:
        return AuditInputs(box, described, None, None, said, None, group, without)
    table = table_input(data, target, drop, reading)
    taken = (
        box.inputs_among(table.X)
        if described is None
        else [each for each in described.names if each in table.X]
    )
    table = table.using(taken or list(table.X), "no input of the model")
    return AuditInputs(
        box, described, table.X, table.y, said + table.description, table.columns, group, without
    )
