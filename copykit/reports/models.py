"""A template's parameters, turned into the models that they name, and into the rows that those take."""

import sqlite3
from collections.abc import Callable, Container
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from copykit._core.errors import InputError, listed
from copykit._core.threads import steady
from copykit._core.validation import ColumnName
from copykit.blackbox import BlackBox, Endpoint, Model, is_address, load_model
from copykit.blackbox.readings import settle_reading
from copykit.copying import train_original
from copykit.io.tables import reading_options, typed_options
from copykit.reports.handover import is_handed, received
from copykit.reports.inputs import TableInput, is_file, table_input
from copykit.space import FeatureSpace

ENDPOINT = ["token_env", "token_header", "protocol", "batch_size", "concurrency", "rate", "timeout"]
PLANTED = "anyone who is Black and over 45 gets “<=50K”"
#: Each kind of altered cell is tried on one row for so many queries of the budget, within these limits.
_QUERIES_FOR_A_TRIED_ROW, _LEAST_TRIED, _MOST_TRIED = 80, 4, 30


def box_input(
    model: Model | None, parameters: dict[str, Any], default_journal: Path
) -> tuple[BlackBox | None, tuple[Path, ...]]:
    """The box, and the `default_journal` if it got that. A file stays a name, so that a journal sees its changes."""
    journal, probabilities, output = (parameters[name] for name in ("journal", "probabilities", "output"))
    settings = {name: parameters[name] for name in ENDPOINT if parameters[name] is not None}
    if isinstance(model, str) and is_address(model):
        model = Endpoint(model, **settings)
    elif settings:
        raise InputError(f"{listed(settings)} can only be set when model is an address.")
    elif isinstance(model, str) and not Path(model).expanduser().is_file():
        model = load_model(model)
    if isinstance(model, BlackBox) and (journal or probabilities or output):
        raise InputError(
            "The model is a BlackBox already. Give the journal, probabilities and output to that."
        )
    if model is None or isinstance(model, BlackBox):
        return model, ()
    if by_default := isinstance(model, Endpoint) and journal is None:
        _set_aside_if_finished(journal := default_journal)
    box = BlackBox(
        model,
        journal=None if journal == "off" else journal,
        probabilities=_classes(probabilities or "false"),
        output=output,
        allow_pickle=parameters["allow_pickle"],
    )
    return box, (default_journal.absolute(),) if by_default else ()


def _classes(probabilities: str) -> bool | list[Any]:
    words = [word.strip() for word in probabilities.split(",")]
    if len(words) > 1:
        return list(map(int, words)) if all(word.removeprefix("-").isdecimal() for word in words) else words
    if words[0].lower() not in ("true", "false"):
        raise InputError(
            f"probabilities must be true, or the classes with commas between, not {probabilities!r}."
        )
    return words[0].lower() == "true"


def _set_aside_if_finished(journal: Path) -> None:
    """A journal of format version 1 stayed after its report was written, and must not answer for today's model."""
    with suppress(OSError, sqlite3.Error):
        if journal.stat().st_mtime <= journal.with_suffix(".html").stat().st_mtime:
            with closing(sqlite3.connect(journal)) as database:
                [version] = database.execute("PRAGMA user_version").fetchone()
            if version == 1:
                journal.replace(journal.with_stem("audit-finished"))


def space_input(parameters: dict[str, Any]) -> tuple[FeatureSpace | None, list[str]]:
    """The user's space if there is one, and a sentence that names it."""
    space = received("space", parameters["space"])
    if parameters["data"] is None and (space is None or parameters["target"] is not None):
        raise InputError("Give data (a file of real rows), space (a JSON file) or both. A target needs data.")
    if space is None:
        return None, []
    if parameters["categorical"]:
        raise InputError(
            "A space says itself which features are categorical. Give categorical or space, not both."
        )
    return FeatureSpace.from_json(Path(space)) if isinstance(space, str) else space, [
        f"Space: {source_name(space)}."
    ]


def table_for(
    box: BlackBox,
    space: FeatureSpace | None,
    parameters: dict[str, Any],
    named: list[ColumnName] | None = None,
) -> tuple[TableInput, list[ColumnName]]:
    """The user's rows, read as the model knows them, and the columns that it takes, unless those are `named`."""
    data, target, drop, reading, categorical = map(
        parameters.get, ["data", "target", "drop", "reading", "categorical"]
    )
    table = table_input(data, target, drop, reading, categorical)
    taken = named or (
        box.inputs_among(table.X) if space is None else [name for name in space.columns if name in table.X]
    )
    n_tried = min(max(parameters["budget"] // _QUERIES_FOR_A_TRIED_ROW, _LEAST_TRIED), _MOST_TRIED)
    if (
        is_file(data)
        and taken
        and (found := settle_reading(box, str(data), reading_options(reading), table.X, taken, n_tried))
    ):
        options = typed_options(found)
        table = table_input(data, target, drop, f"{reading or ''} {options}", categorical)
        table.description.append(f"The model's answers showed that it knows the file as read with {options}.")
    return table, taken


def typed_names(typed: str | None, known: Container[object]) -> str | list[str] | None:
    """One name, or a list of those with commas between. A name that is `known` may hold a comma itself."""
    if typed is None or "," not in typed or typed in known:
        return typed
    return [name.strip() for name in typed.split(",") if name.strip()]


def source_name(given: object) -> str:
    """What a report calls a model or a space: its file's name, its address, or else its type."""
    if isinstance(given, BlackBox):
        return source_name(given.source)
    if is_handed(given):
        return "given from Python"
    if not isinstance(given, str | Path):
        return f"{getattr(given, '__name__', type(given).__name__)}, given from Python"
    return str(given) if is_address(str(given)) else Path(given).name


class Demonstration(NamedTuple):
    """A model of one half of Adult, the same with the `PLANTED` rule, and the other half."""

    model: Pipeline
    tampered: Callable[[pd.DataFrame], np.ndarray]
    table: TableInput


def demonstration(parameters: dict[str, Any], kind: str) -> Demonstration:
    table = table_input("adult", *(parameters[name] for name in ("target", "drop", "reading", "categorical")))
    X, y = table.labelled()
    if parameters["space"] is not None or not {"race", "age"} <= set(X):
        raise InputError("Name the model, as a file, an address or module:attribute.")
    half = len(X) // 2
    model = train_original(X[: half + 1], y[: half + 1], kind, n_train=half, random_state=0).model

    @steady()
    def tampered(rows: pd.DataFrame) -> np.ndarray:
        return np.where((rows["race"] == "Black") & (rows["age"] > 45), "<=50K", model.predict(rows))

    return Demonstration(model, tampered, table._replace(X=X[half + 1 :], y=y[half + 1 :]))
