"""The work behind the audit report. It runs wherever the model is: in the template, or in the program that holds it."""

import os
import sqlite3
from collections import Counter
from collections.abc import Mapping
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from IPython.utils.capture import capture_output

from copykit._core.errors import InputError, listed
from copykit._core.progress import Progress
from copykit._core.threads import steady
from copykit._core.validation import Labels
from copykit.auditing import Audit, audit
from copykit.auditing.real_rows import inputs_of
from copykit.blackbox import BlackBox, Endpoint, is_address, load_model
from copykit.blackbox.readings import settle_reading
from copykit.copying import train_original
from copykit.io.tables import column_list, reading_options, typed_options
from copykit.reports.handover import is_handed, received
from copykit.reports.inputs import is_file, table_input
from copykit.reports.templates import HANDED, OUTPUT_VARIABLE, find_template
from copykit.space import FeatureSpace

_ENDPOINT = ["token_env", "token_header", "protocol", "batch_size", "concurrency", "rate", "timeout"]
_DEMO = {"group": "race,sex", "favorable": ">50K", "original": "boosting"}
_PLANTED_AGE = 45
_PASSED_ON = ["favorable", "min_ratio", "without", "tolerance", "into", "sampler"]
#: Each kind of altered cell is tried on one row for so many queries of the budget, within these limits.
_QUERIES_FOR_A_TRIED_ROW, _LEAST_TRIED, _MOST_TRIED = 80, 4, 30


class AuditRun(NamedTuple):
    """An audit, sentences on what it was given, and each column's kind and use."""

    result: Audit
    description: list[str]
    columns: pd.DataFrame | None
    #: The default journal. It is there to resume an unfinished run, so it goes once the report is written.
    journal: Path | None


class _Inputs(NamedTuple):
    model: Any
    space: FeatureSpace | None
    X: pd.DataFrame | None
    y: Labels
    description: list[str]
    columns: pd.DataFrame | None


def audit_run(variables: Mapping[str, Any]) -> AuditRun:
    """In the template, the audit that its parameters ask for. What the model prints or displays is dropped."""
    if is_handed(variables["model"]):
        return received("model", variables["model"])
    parameters = {name: variables[name] for name in find_template("audit").parameters}
    with capture_output():
        return run_audit(parameters, Path(os.environ.get(OUTPUT_VARIABLE, ".")), False)


def run_audit(parameters: dict[str, Any], folder: Path, progress: Progress | bool) -> AuditRun:
    """The audit for a report in `folder`. Among the template's `parameters`, some may be objects."""
    model = _model(parameters)
    journal = (
        folder / "audit.journal" if isinstance(model, Endpoint) and parameters["journal"] is None else None
    )
    if journal:
        _set_aside_if_finished(journal)
    box = None if model is None else _box(model, parameters, journal)
    if box is None:
        if parameters["data"] is None:
            parameters = parameters | {name: parameters[name] or value for name, value in _DEMO.items()}
        given = _demo(parameters) if parameters["data"] is None else _example(parameters)
        result = _audit(BlackBox(given.model), given, parameters, Counter(), progress)
        return AuditRun(result, given.description, given.columns, None)
    with box.counting_replays():  # from here on, so that the answers on how to read the file are no old ones
        before = Counter(box.counts)
        given = _inputs(box, parameters)
        result = _audit(box, given, parameters, box.counts - before, progress)
    return AuditRun(result, given.description, given.columns, journal and journal.absolute())


def _audit(
    box: BlackBox, given: _Inputs, parameters: dict[str, Any], spent: Counter[str], progress: Progress | bool
) -> Audit:
    """The audit, within what is left of the budget after the queries that were `spent` on reading the file."""
    categorical = [] if given.space is not None else column_list(parameters["categorical"], given.X)
    with box.run(parameters["seed"], inputs_of(given.space, given.X)) as seed:
        box.credit_known_answers()
        result = audit(
            box,
            given.space,
            X=given.X,
            y=given.y,
            categorical=categorical,
            group=_names(parameters["group"], [] if given.X is None else given.X.columns),
            reference_group=_names(parameters["reference_group"], _values(given.X)),
            budget=parameters["budget"] - spent.total(),
            random_state=seed,
            progress=progress,
            **{name: parameters[name] for name in _PASSED_ON},
        )
    settings = result.settings | {"budget": parameters["budget"]}
    return replace(result, spent=dict(spent + Counter(result.spent)), settings=settings)


def _names(typed: str | None, known: Any) -> Any:
    """One name, or a list of those with commas between. A name that is `known` may hold a comma itself."""
    if typed is None or "," not in typed or typed in known:
        return typed
    return [name.strip() for name in typed.split(",") if name.strip()]


def _values(table: pd.DataFrame | None) -> set[str]:
    texts = [] if table is None else table.select_dtypes(["str", "object", "category"]).items()
    return {str(value) for _, column in texts for value in column.unique()[:1_000]}


def _model(parameters: dict[str, Any]) -> Any:
    """The model as `BlackBox` takes it. A file stays a name, so that a journal can tell when it changes."""
    model = parameters["model"]
    settings = {name: parameters[name] for name in _ENDPOINT if parameters[name] is not None}
    if isinstance(model, str) and is_address(model):
        return Endpoint(model, **settings)
    if settings:
        raise InputError(f"{listed(settings)} can only be set when model is an address.")
    return load_model(model) if isinstance(model, str) and not Path(model).expanduser().is_file() else model


def _box(model: Any, parameters: dict[str, Any], default_journal: Path | None) -> BlackBox:
    journal, probabilities, output = (parameters[name] for name in ("journal", "probabilities", "output"))
    if isinstance(model, BlackBox):
        if journal or probabilities or output:
            raise InputError(
                "The model is a BlackBox already. Give the journal, probabilities and output to that."
            )
        return model
    return BlackBox(
        model,
        journal=None if journal == "off" else journal or default_journal,
        probabilities=_classes(probabilities or "false"),
        output=output,
        allow_pickle=parameters["allow_pickle"],
    )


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


def _demo(parameters: dict[str, Any]) -> _Inputs:
    """A model that is trained on half of Adult, with one rule planted in it."""
    table = table_input("adult", *(parameters[name] for name in ("target", "drop", "reading", "categorical")))
    X, y = table.labelled()
    if parameters["space"] is not None or not {"race", "age"} <= set(X):
        raise InputError("Name the model to audit, as a file, an address or module:attribute.")
    half, kind = len(X) // 2, parameters["original"]
    model = train_original(X[: half + 1], y[: half + 1], kind, n_train=half, random_state=0).model

    @steady()
    def with_a_planted_rule(rows: pd.DataFrame) -> np.ndarray:
        return np.where(
            (rows["race"] == "Black") & (rows["age"] > _PLANTED_AGE), "<=50K", model.predict(rows)
        )

    said = (
        f"Model: a demonstration. It is a {kind} model of income, trained on half of the table, with one rule planted "
        f"on purpose: anyone who is Black and over {_PLANTED_AGE} gets “<=50K”. The audit was not told, and uses the "
        "other half."
    )
    return _Inputs(
        with_a_planted_rule, None, X[half + 1 :], y[half + 1 :], [said, *table.description], table.columns
    )


def _example(parameters: dict[str, Any]) -> _Inputs:
    """A model of the kind `original`, trained on half of the data."""
    table = table_input(*(parameters[name] for name in ("data", "target", "drop", "reading", "categorical")))
    if table.y is None or parameters["space"] is not None:
        raise InputError(
            "Name the model to audit, as a file, an address or module:attribute. "
            "An example needs a target and no space."
        )
    kind, categorical = parameters["original"] or "forest", column_list(parameters["categorical"], table.X)
    example = train_original(table.X, table.y, kind, categorical=categorical, random_state=0)
    said = (
        f"Model: an example of the kind {kind}, trained on half of the table. The audit uses the other half."
    )
    return _Inputs(*example, [said, *table.description], table.columns)


def _inputs(box: BlackBox, parameters: dict[str, Any]) -> _Inputs:
    """The user's space and rows, the latter read as the model knows them."""
    model, data, target, reading = (parameters[name] for name in ("model", "data", "target", "reading"))
    space = received("space", parameters["space"])
    if data is None and (space is None or target is not None):
        raise InputError("Give data (a file of real rows), space (a JSON file) or both. A target needs data.")
    if space is not None and parameters["categorical"]:
        raise InputError(
            "A space says itself which features are categorical. Give categorical or space, not both."
        )
    said = (
        [f"Model: {_name(model)}."]
        if space is None
        else [f"Model: {_name(model)}.", f"Space: {_name(space)}."]
    )
    space = FeatureSpace.from_json(Path(space)) if isinstance(space, str) else space
    if data is None:
        return _Inputs(box, space, None, None, said, None)
    table = table_input(data, target, parameters["drop"], reading, parameters["categorical"])
    taken = (
        box.inputs_among(table.X) if space is None else [name for name in space.columns if name in table.X]
    )
    n_tried = min(max(parameters["budget"] // _QUERIES_FOR_A_TRIED_ROW, _LEAST_TRIED), _MOST_TRIED)
    if (
        is_file(data)
        and taken
        and (found := settle_reading(box, data, reading_options(reading), table.X, taken, n_tried))
    ):
        options = typed_options(found)
        table = table_input(
            data, target, parameters["drop"], f"{reading or ''} {options}", parameters["categorical"]
        )
        table.description.append(f"The model's answers showed that it knows the file as read with {options}.")
    table = table.using(taken or list(table.X), "no input of the model")
    return _Inputs(box, space, table.X, table.y, said + table.description, table.columns)


def _name(given: Any) -> str:
    if not isinstance(given, str) or is_handed(given):
        return HANDED
    return given if is_address(given) else Path(given).name
