"""Dividing the user's real rows between making the copy and scoring it."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from copykit.blackbox import BlackBox
from copykit.copying.diagnosis.groups import as_groups
from copykit.errors import InputError, check_count, unknown
from copykit.randomness import RandomState, resolve_seed, stream
from copykit.space import FeatureSpace, as_frame, true_labels


class Part(NamedTuple):
    rows: pd.DataFrame
    truth: np.ndarray | None
    groups: pd.Series | None

    def take(self, positions: np.ndarray) -> "Part":
        rows, truth, groups = (None if each is None else each.take(positions, axis=0) for each in self)
        return Part(rows, truth, groups)


def hold_out(
    box: Any, X: Any, y: Any = None, *, n_rows: int = 500, random_state: RandomState = None
) -> tuple[FeatureSpace, pd.DataFrame, np.ndarray | None]:
    """The space of the columns that `box` takes, and up to `n_rows` rows and labels that played no part in it."""
    rng = stream(resolve_seed(random_state), "split")
    space, held, _ = split_rows(BlackBox.of(box), None, X, y, None, check_count("n_rows", n_rows), rng)
    return space, held.rows, held.truth


def split_rows(
    box: BlackBox,
    space: FeatureSpace | None,
    X: Any,
    y: Any,
    group: Any,
    most_scored: int,
    rng: np.random.Generator,
) -> tuple[FeatureSpace, Part, Part]:
    """The space, the rows that score, and the rest, each in random order.

    The rest steer the queries, and describe the space if none is given. They are then half, and else a quarter.
    Columns that the model is known not to take are then left out of the space.
    """
    table, truth, groups = as_frame(X), None if y is None else true_labels(X, y), None
    if isinstance(group, str | int):
        if group not in table.columns:
            raise unknown("column", group, table.columns)
        groups = as_groups(table[group])
    elif group is not None:
        if np.shape(group) != (len(table),):
            raise InputError(
                f"group must name a column of X, or hold one value for each of its {len(table):,} rows."
            )
        if isinstance(group, pd.Series) and hasattr(X, "index") and not group.index.equals(table.index):
            raise InputError(
                "group and X have different indexes. Pass group.loc[X.index] or group.to_numpy()."
            )
        groups = as_groups(pd.Series(group, name=getattr(group, "name", None) or "group"))
    order = rng.permutation(check_count("The number of real rows", len(table), least=10))
    scored, rest = np.split(
        order, [min(most_scored, len(table) // 2 if space is None else len(table) * 3 // 4)]
    )
    if space is None:
        described = table.iloc[rest]
        space = FeatureSpace.from_data(
            described[box.inputs_among(table)] if hasattr(X, "columns") else described.to_numpy()
        )
    whole = Part(space.conform(X), truth, groups)
    return space, whole.take(scored), whole.take(rest)
