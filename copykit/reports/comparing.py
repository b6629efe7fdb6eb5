"""The work behind the report that compares two models. It runs wherever they are."""

from pathlib import Path
from typing import Any

import pandas as pd

from copykit._core.errors import InputError
from copykit._core.progress import Progress
from copykit.auditing import compare_models
from copykit.blackbox import BlackBox, is_address
from copykit.io.tables import column_list
from copykit.reports.handover import Work
from copykit.reports.inputs import TableInput, table_input
from copykit.reports.models import (
    ENDPOINT,
    PLANTED,
    box_input,
    demonstration,
    source_name,
    space_input,
    table_for,
    typed_names,
)

_DEMO = {"group": "race,sex", "favorable": ">50K"}
_SIDES = ("old", "new")


def run_comparison(parameters: dict[str, Any], folder: Path, progress: Progress | bool) -> Work:
    """The comparison for a report in `folder`. Among the template's `parameters`, some may be objects."""
    table: TableInput | None
    journals: tuple[Path, ...]
    if all(parameters[name] is None for name in (*_SIDES, "data")):
        parameters = parameters | {name: parameters[name] or value for name, value in _DEMO.items()}
        demo = demonstration(parameters, "boosting")
        boxes, space, table, journals = [BlackBox(demo.model), BlackBox(demo.tampered)], None, demo.table, ()
        said = [
            "Models: a demonstration. The old one is a boosting model of income, trained on half of the table. The new "
            f"one has a rule planted on purpose: {PLANTED}. The comparison was not told, and uses the other half."
        ]
        n_read = 0
    else:
        boxes, journals = _boxes(parameters, folder)
        space, said = space_input(parameters)
        said = [f"{side.capitalize()} model: {source_name(parameters[side])}." for side in _SIDES] + said
        before, table = boxes[0].n_queries, None
        if parameters["data"] is not None:
            whole = table_input(*map(parameters.get, ["data", "target", "drop", "reading"])).X
            named = column_list(parameters["old_columns"], whole) or boxes[0].inputs_among(whole)
            table, _ = table_for(boxes[0], space, parameters, named)
        n_read = boxes[0].n_queries - before
    rows = table.X if table else pd.DataFrame(columns=space and space.columns)
    change = compare_models(
        boxes[0],
        boxes[1],
        space,
        X=table and table.X,
        y=table and table.y,
        group=typed_names(parameters["group"], rows.columns),
        favorable=parameters["favorable"],
        max_change=parameters["max_change"],
        old_columns=column_list(parameters["old_columns"], rows) or None,
        new_columns=column_list(parameters["new_columns"], rows) or None,
        categorical=column_list(parameters["categorical"], rows),
        budget=parameters["budget"] - n_read,
        random_state=parameters["seed"],
        progress=progress,
    )
    if n_read:
        change.spent["old"]["reading the file"] = n_read
    return Work(change, said + (table.description if table else []), table and table.columns, journals)


def _boxes(parameters: dict[str, Any], folder: Path) -> tuple[list[BlackBox], tuple[Path, ...]]:
    """Each has a token of its own, so that neither server is sent the other's."""
    boxes, journals = list[BlackBox](), tuple[Path, ...]()
    remote = [isinstance(parameters[side], str) and is_address(parameters[side]) for side in _SIDES]
    for side, is_remote in zip(_SIDES, remote, strict=True):
        own = parameters | (dict.fromkeys(ENDPOINT) if any(remote) and not is_remote else {})
        own |= {"token_env": parameters[f"{side}_token_env"], "journal": None}
        box, journal = box_input(parameters[side], own, folder / f"compare-{side}.journal")
        if box is None:
            raise InputError(f"Name the {side} model too, as a file, an address or module:attribute.")
        boxes, journals = [*boxes, box], journals + journal
    return boxes, journals
