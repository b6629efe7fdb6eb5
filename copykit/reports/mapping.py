"""The work behind the report on an instance space."""

from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from copykit._core.progress import Progress
from copykit.instance_space import Instance, InstanceSpace
from copykit.instance_space.mapping import Recommendation
from copykit.reports.handover import Work
from copykit.reports.inputs import folder_tables, store_input, table_input
from copykit.studies import Cohort, evolve_cohort, map_instances


class Placed(NamedTuple):
    """A table on a map: the advice for it, how the classifiers really fare, and its meta-features."""

    advice: Recommendation
    instance: Instance
    features: pd.DataFrame


class Mapped(NamedTuple):
    space: InstanceSpace
    table: Placed | None
    cohort: Cohort | None


def run_map(parameters: dict[str, Any], folder: Path, progress: Progress | bool) -> Work:
    table = table_input(*(parameters[name] for name in ("data", "target", "drop", "reading")))
    (X, y), store = table.labelled(), store_input(parameters["store"], "instance_space")
    tables = parameters["tables"] and folder_tables(parameters["tables"], parameters["reading"])
    space = map_instances(tables, tolerance=parameters["tolerance"], store=store, progress=progress)
    placed = Placed(space.recommend(X, y), space.describe(X, y, name="this table"), space.explain(X, y))
    cohort = None
    if parameters["n_datasets"] != 0:
        options = {name: parameters[name] for name in ("n_datasets", "effort")}
        cohort = evolve_cohort(
            space, **options, random_state=parameters["seed"], store=store, progress=progress
        )
    return Work(Mapped(space, placed, cohort), table.description, table.columns)
