"""Reading MATILDA's metadata.csv: a row for each instance, with its features and each algorithm's error."""

from pathlib import Path

import numpy as np
import pandas as pd

from copykit._core.errors import InputError, listed
from copykit.instance_space.features import FEATURES
from copykit.instance_space.instances import Instance
from copykit.io.tables import read_table


def read_metadata(path: Path) -> tuple[Instance, ...]:
    """A missing feature takes its column's median."""
    table = read_table(path)
    table = table.rename(
        columns=lambda name: str(name).lower() if str(name).lower() in ("instances", "source") else str(name)
    )
    features, errors = (_numbers(table, prefix, path) for prefix in ("feature_", "algo_"))
    known = {name.lower(): name for name in FEATURES}
    features = features.rename(columns=lambda name: known.get(name.lower(), name))
    if "instances" not in table or table["instances"].isna().any() or table["instances"].duplicated().any():
        raise InputError(f"{path} needs a column “instances” with a different name in each row.")
    if outside := [name for name, column in errors.items() if not column.between(0, 1).all()]:
        raise InputError(
            f"Each algo_ column must hold an error rate from 0 to 1 in every row, and {listed(outside)} does not."
        )
    names = table["instances"].astype(str)
    sources = table["source"].fillna(names).astype(str) if "source" in table else names
    rows = zip(
        names,
        sources,
        features.fillna(features.median()).fillna(0).to_dict("records"),
        (1 - errors).to_dict("records"),
        strict=True,
    )
    return tuple(
        Instance(name, source, 0, 0, 0, own, accuracies, "") for name, source, own, accuracies in rows
    )


def _numbers(table: pd.DataFrame, prefix: str, path: Path) -> pd.DataFrame:
    chosen = table[[name for name in table if name.lower().startswith(prefix)]]
    if chosen.shape[1] < 2:
        raise InputError(
            f"{path} needs at least two columns that begin with “{prefix}”. It has {listed(table.columns)}."
        )
    if odd := [
        name for name, column in chosen.items() if column.dtype.kind not in "iufb" or np.isinf(column).any()
    ]:
        raise InputError(f"{listed(odd)} of {path} must hold finite numbers.")
    return chosen.astype(float).rename(columns=lambda name: name[len(prefix) :])
