"""A template's text parameters, turned into the objects that they name."""

from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from copykit.blackbox import load_model
from copykit.copying import train_original
from copykit.datasets import DATASETS, load_dataset, read_table, split_target
from copykit.errors import InputError
from copykit.reports.handover import HANDED, received
from copykit.space import FeatureSpace, as_frame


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
    """A bundled table, a file or a table given from Python, and a sentence on what was read."""
    if data in DATASETS:
        X, y = load_dataset(data)
        if target not in (None, y.name):
            raise InputError(f"The labels of {data} are its column {y.name!r}. Leave target out.")
        return Table(X, y, f"Data: {DATASETS[data]}")
    table = as_frame(received("data")) if data == HANDED else read_table(data)
    X, y = (table, received("target")) if target == HANDED else split_target(table, target)
    labels = "" if y is None else ", and true labels" + f" in “{target}”" * (target != HANDED)
    return Table(X, y, f"Data: {Path(data).name}, with {len(X):,} rows, {X.shape[1]} features{labels}.")


def audit_inputs(
    model: str | None,
    data: str | None,
    target: str | None,
    space: str | None,
    group: str | None,
    without: str | None,
    original: str,
) -> AuditInputs:
    """The user's model, rows and space. With no model, an example of the kind `original`, trained on the data."""
    if model is None:
        if data is None:
            data, group, without = "german_credit", group or "status_and_sex", without or "status_and_sex"
        X, y, description = table_input(data, target)
        if y is None or space is not None:
            raise InputError(
                "Name the model to audit, as module:attribute. An example needs a target and no space."
            )
        example = train_original(X, y, original, random_state=0)
        said = [
            f"Model: an example of the kind {original}, trained on half of the table. The audit uses the other half."
        ]
        return AuditInputs(*example, [*said, description], group, without)
    if data is None and (space is None or target is not None):
        raise InputError(
            "Give data (a CSV file of real rows), space (a JSON file) or both. A target needs data."
        )
    said, X, y, described = [f"Model: {model}."], None, None, None
    if data is not None:
        X, y, description = table_input(data, target)
        said.append(description)
    if space is not None:
        described = received("space") if space == HANDED else FeatureSpace.from_json(Path(space))
        said.append(f"Space: {Path(space).name}.")
    box = received("model") if model == HANDED else load_model(model)
    return AuditInputs(box, described, X, y, said, group, without)
