"""The work behind the audit report. It runs wherever the model is: in the template, or in the program that holds it."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from copykit._core.errors import InputError
from copykit._core.progress import Progress
from copykit._core.validation import Labels
from copykit.auditing import Audit, audit
from copykit.auditing.real_rows import inputs_of
from copykit.blackbox import BlackBox
from copykit.classifiers import spelt
from copykit.copying import train_original
from copykit.io.tables import column_list
from copykit.reports.handover import Work
from copykit.reports.inputs import table_input
from copykit.reports.models import (
    PLANTED,
    box_input,
    demonstration,
    source_name,
    space_input,
    table_for,
    typed_names,
)
from copykit.space import FeatureSpace

_DEMO = {"group": "race,sex", "favorable": ">50K", "original": "boosting"}
_PASSED_ON = ["favorable", "min_ratio", "without", "tolerance", "into", "sampler"]


class _Inputs(NamedTuple):
    model: Any
    space: FeatureSpace | None
    X: pd.DataFrame | None
    y: Labels
    description: list[str]
    columns: pd.DataFrame | None


def run_audit(parameters: dict[str, Any], folder: Path, progress: Progress | bool) -> Work:
    """The audit for a report in `folder`. Among the template's `parameters`, some may be objects."""
    box, journal = box_input(parameters["model"], parameters, folder / "audit.journal")
    if box is None:
        if parameters["data"] is None:
            parameters = parameters | {name: parameters[name] or value for name, value in _DEMO.items()}
        given = _demo(parameters) if parameters["data"] is None else _example(parameters)
        result = _audit(BlackBox(given.model), given, parameters, Counter(), progress)
        return Work(result, given.description, given.columns)
    with box.counting_replays():  # from here on, so that the answers on how to read the file are no old ones
        before = Counter(box.counts)
        given = _inputs(box, parameters)
        result = _audit(box, given, parameters, box.counts - before, progress)
    return Work(result, given.description, given.columns, journal)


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
            group=typed_names(parameters["group"], [] if given.X is None else given.X.columns),
            reference_group=typed_names(parameters["reference_group"], _values(given.X)),
            budget=parameters["budget"] - spent.total(),
            random_state=seed,
            progress=progress,
            **{name: parameters[name] for name in _PASSED_ON},
        )
    settings = result.settings | {"budget": parameters["budget"]}
    return replace(result, spent=dict(spent + Counter(result.spent)), settings=settings)


def _values(table: pd.DataFrame | None) -> set[str]:
    texts = [] if table is None else table.select_dtypes(["str", "object", "category"]).items()
    return {str(value) for _, column in texts for value in column.unique()[:1_000]}


def _demo(parameters: dict[str, Any]) -> _Inputs:
    demo = demonstration(parameters, parameters["original"])
    said = (
        f"Model: a demonstration. It is a {spelt(parameters['original'])} model of income, trained on half of the "
        f"table, with one rule planted on purpose: {PLANTED}. The audit was not told, and uses the other half."
    )
    table = demo.table
    return _Inputs(demo.tampered, None, table.X, table.y, [said, *table.description], table.columns)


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
    said = f"Model: an example ({spelt(kind)}), trained on half of the table. The audit uses the other half."
    return _Inputs(*example, [said, *table.description], table.columns)


def _inputs(box: BlackBox, parameters: dict[str, Any]) -> _Inputs:
    """The user's space and rows, the latter read as the model knows them."""
    space, said = space_input(parameters)
    said = [f"Model: {source_name(parameters['model'])}.", *said]
    if parameters["data"] is None:
        return _Inputs(box, space, None, None, said, None)
    table, taken = table_for(box, space, parameters)
    table = table.using(taken or list(table.X), "no input of the model")
    return _Inputs(box, space, table.X, table.y, said + table.description, table.columns)
