"""A table reduced to what a map needs: its features, the classifiers' accuracies, and a thumbnail."""

from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from copykit._core.validation import Labels, Rows
from copykit.instance_space.features import features_of, labelled_sample
from copykit.portfolio import compare_classifiers, standardise

_SKETCHED = 150


class Instance(NamedTuple):
    """`source` names the table that this one is a variant of. `sketch` is read by `unpack_sketch`."""

    name: str
    source: str
    rows: int
    columns: int
    classes: int
    features: dict[str, float]
    accuracies: dict[str, float]
    sketch: str


def describe(X: Rows, y: Labels, classifiers: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of an Instance but for its names. Features and accuracies rest on the same rows."""
    table, codes = labelled_sample(X, y)
    compared = compare_classifiers(
        table, codes, list(classifiers.values()), n_splits=2, random_state=0, progress=False
    )
    return {
        "rows": len(y),
        "columns": table.shape[1],
        "classes": int(codes.max()) + 1,
        "features": features_of(table, codes).to_dict(),
        "accuracies": dict(zip(classifiers, compared.to_frame()["accuracy"], strict=True)),
        "sketch": _sketch(standardise(table), codes),
    }


def _sketch(X: np.ndarray, y: np.ndarray) -> str:
    """Some rows on the first two principal components, as three bytes each: across, up and class."""
    shown = np.union1d(
        np.arange(min(len(y), _SKETCHED)), np.flatnonzero(pd.Series(y).groupby(y).cumcount() < 3)
    )
    axes = np.linalg.eigh(X.T @ X)[1][:, :-3:-1]
    plane = np.pad(X[shown] @ axes, ((0, 0), (0, 2 - axes.shape[1])))
    plane = 255 * (plane - plane.min(axis=0)) / np.maximum(np.ptp(plane, axis=0), 1e-9)
    return np.c_[plane.round(), y[shown]].astype(np.uint8).tobytes().hex()


def unpack_sketch(sketch: str) -> np.ndarray:
    return np.frombuffer(bytes.fromhex(sketch), np.uint8).reshape(-1, 3)


def instances_frame(instances: Sequence[Instance]) -> pd.DataFrame:
    """A row for each, with the columns feature_NAME and accuracy_NAME."""
    rows = [
        {field: getattr(each, field) for field in Instance._fields[:5]}
        | {f"feature_{name}": value for name, value in each.features.items()}
        | {f"accuracy_{name}": value for name, value in each.accuracies.items()}
        | {"sketch": each.sketch}
        for each in instances
    ]
    return pd.DataFrame(rows).set_index("name")


@cache
def reference_instances() -> tuple[Instance, ...]:
    """The real tables that ship with copykit, as `make reference` described them."""

    def group(row: dict[str, Any], prefix: str) -> dict[str, float]:
        return {name.removeprefix(prefix): value for name, value in row.items() if name.startswith(prefix)}

    with (files(__package__) / "data" / "reference.csv").open("rb") as file:
        rows = pd.read_csv(file, dtype={"sketch": str}).to_dict("records")
    return tuple(
        Instance._make(
            [
                *map(row.get, Instance._fields[:5]),
                group(row, "feature_"),
                group(row, "accuracy_"),
                row["sketch"],
            ]
        )
        for row in rows
    )
