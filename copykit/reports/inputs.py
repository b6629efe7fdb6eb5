"""A template's text parameters, turned into the objects that they name."""

from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

from copykit.blackbox import load_model
from copykit.datasets import DATASETS, load_dataset, read_table, split_target
from copykit.errors import InputError
from copykit.space import FeatureSpace, make_encoder


class Table(NamedTuple):
    X: pd.DataFrame
    y: pd.Series | None
    description: str


class AuditInputs(NamedTuple):
    model: Any
    space: FeatureSpace | None
    X: pd.DataFrame | None
    y: pd.Series | None
    description: list[str]
    group: str | None
    without: str | None


def listed_names(text: str) -> list[str]:
    return text.replace(",", " ").split()


def table_input(data: str, target: str | None) -> Table:
    """A bundled table or a file, and a sentence on what was read."""
    if data in DATASETS:
        X, y = load_dataset(data)
        if target not in (None, y.name):
            raise InputError(f"The labels of {data} are its column {y.name!r}. Leave target out.")
        return Table(X, y, f"Data: {DATASETS[data]}")
    X, y = split_target(read_table(data), target)
    labels = "" if y is None else f", and true labels in “{target}”"
    return Table(X, y, f"Data: {Path(data).name}, with {len(X):,} rows, {X.shape[1]} features{labels}.")


def audit_inputs(
    model: str | None,
    data: str | None,
    target: str | None,
    space: str | None,
    group: str | None,
    without: str | None,
) -> AuditInputs:
    """The user's model, rows and space. With no model, an example trained on a bundled table."""
    if model is None:
        if space is not None or data not in (None, *DATASETS):
            raise InputError(
                f"Name the model to audit, as module:attribute. Without one, data is one of {', '.join(DATASETS)}."
            )
        if data is None:
            data, group, without = "german_credit", group or "status_and_sex", without or "status_and_sex"
        return AuditInputs(*_example(table_input(data, target)), group, without)
    if data is None and (space is None or target is not None):
        raise InputError(
            "Give data (a CSV file of real rows), space (a JSON file) or both. A target needs data."
        )
    said = [f"Model: {model}."]
    X, y = None, None
    if data is not None:
        X, y, description = table_input(data, target)
        said.append(description)
    if space is not None:
        said.append(f"Space: {Path(space).name}.")
    return AuditInputs(
        load_model(model),
        None if space is None else FeatureSpace.from_json(Path(space)),
        X,
        y,
        said,
        group,
        without,
    )


def _example(table: Table) -> tuple[Any, FeatureSpace, pd.DataFrame, pd.Series, list[str]]:
    X_train, X_rest, y_train, y_rest = train_test_split(
        table.X, table.y, test_size=0.5, stratify=table.y, random_state=0
    )
    space = FeatureSpace.from_data(X_train)
    forest = make_pipeline(make_encoder(space), RandomForestClassifier(random_state=0)).fit(X_train, y_train)
    said = "Model: an example. It is a random forest, trained on half of the table. The audit uses the other half."
    return forest, space, X_rest, y_rest, [said, table.description]
