"""`evolve_cohort`: many evolved datasets, placed among real ones."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd

from copykit._core.display import Result, plural
from copykit._core.errors import InputError
from copykit._core.progress import Progress
from copykit._core.seeds import RandomState, draw_seed, resolve_seed, rng_for
from copykit._core.validation import check_count, check_share
from copykit.classifiers import PORTFOLIO
from copykit.evolve import Evolved, evolve_dataset, evolve_labels
from copykit.evolve.contest import MAX_CLASSES
from copykit.evolve.run import check_effort
from copykit.evolve.saving import restore
from copykit.instance_space import Instance, InstanceSpace, describe
from copykit.studies.fingerprints import fingerprint
from copykit.studies.grids import named_tables
from copykit.studies.runner import Runner, Trial, running, unfinished
from copykit.studies.scouting import choose_aims, scout
from copykit.studies.store import Outcome
from copykit.studies.tables import map_instances

RELABELLED, GENERATED, AIMED = "relabelled", "generated", "aimed"
#: A dataset separates the classifiers if the best and the worst differ by more than this.
SEPARATION = 0.2
_SCOUTS = 20


@dataclass(frozen=True, repr=False, eq=False)
class Cohort(Result):
    """Evolved datasets on an instance space.

    Attributes
    ----------
    found : dict of str and Evolved
        Each dataset by name.
    origins : DataFrame
        The places of the tables that were relabelled.
    settings : dict
        What it takes to repeat the run, with `seed`.
    """

    space: InstanceSpace
    trials: pd.DataFrame
    found: dict[str, Evolved]
    origins: pd.DataFrame
    settings: dict[str, Any]
    seed: int

    @cached_property
    def instances(self) -> list[Instance]:
        rows = self.trials[self.trials["error"].isna()].to_dict("records")
        return [Instance._make(map(row.get, Instance._fields)) for row in rows]

    def to_frame(self) -> pd.DataFrame:
        """A row for each dataset.

        `moved` is how far relabelling took it, and `missed` how far an aim was off, in cells.
        """
        table = self.trials[self.trials["error"].isna()].set_index("name")
        places = self.space.locate(table["features"].tolist()).set_axis(table.index)
        accuracies = pd.DataFrame(table["accuracies"].tolist(), table.index)
        starts = {
            "moved": self.origins.reindex(table["source"]),
            "missed": table[["aim_z1", "aim_z2"]].astype(float),
        }
        apart = {
            name: np.linalg.norm((places.to_numpy() - each.to_numpy()) / self.space.cell_size, axis=1)
            for name, each in starts.items()
        }
        table = table[["kind", "source", "favor", "against", "rows", "columns", "classes", "gap"]].join(
            places
        )
        return table.assign(**apart, spread=accuracies.max(axis=1) - accuracies.min(axis=1)).join(
            accuracies.add_prefix("accuracy_")
        )

    def coverage(self) -> pd.DataFrame:
        """For the real tables and each kind of dataset: the cells that they occupy, and how many separate the
        classifiers.
        """
        accuracies, table = self.space.accuracies, self.to_frame()
        real = self.space.points.assign(spread=accuracies.max(axis=1) - accuracies.min(axis=1))
        groups = {"real": real, **dict(list(table.groupby("kind", sort=False))), "all evolved": table}
        groups["real and evolved"] = pd.concat([real, table])
        cells = {name: set(map(tuple, self.space.cells(each[["z1", "z2"]]))) for name, each in groups.items()}
        rows = [
            (
                len(each),
                len(cells[name]),
                len(cells[name] - cells["real"]),
                (each["spread"] > SEPARATION).sum(),
            )
            for name, each in groups.items()
        ]
        return pd.DataFrame(
            rows, pd.Index(groups, name="datasets"), ["count", "cells", "new_cells", "separating"]
        )

    @property
    def cautions(self) -> list[str]:
        return unfinished(self.trials, self.settings["n_datasets"])

    def summary(self) -> list[str]:
        coverage, table = self.coverage(), self.to_frame()
        real, ours = coverage.loc["real"], coverage.loc["all evolved"]
        said = [
            f"With {plural(ours['count'], 'evolved dataset')}, the cohort occupies "
            f"{plural(ours['cells'], 'cell')} of the map, {ours['new_cells']} of them new. "
            f"The {real['count']} real tables occupy {real['cells']}: a ratio of {ours['cells'] / real['cells']:.2f}.",
            f"The best and the worst classifier differ by more than {SEPARATION} on "
            f"{plural(real['separating'], 'real table')}, and on {plural(ours['separating'], 'evolved one')}.",
        ]
        sentences = {"moved": "Relabelling moved a table by", "missed": "Aimed searches missed their spot by"}
        return said + [
            f"{text} a median of {table[name].median():.1f} cells."
            for name, text in sentences.items()
            if table[name].notna().any()
        ]

    def _shown_table(self) -> pd.DataFrame:
        return self.coverage()


def evolve_cohort(
    space: InstanceSpace | None = None,
    tables: Any = ("haberman", "iris", "wine"),
    *,
    n_datasets: int | None = None,
    aimed: float = 0.7,
    effort: float = 0.3,
    random_state: RandomState = None,
    store: str | os.PathLike[str] | None = None,
    n_jobs: int | None = None,
    progress: Progress | bool = True,
) -> Cohort:
    """Evolve many datasets, and place them on an instance space.

    Parameters
    ----------
    space : InstanceSpace, optional
        The map. None is that of the shipped tables.
    tables : list of str, or dict of str and (X, y), default=("haberman", "iris", "wine")
        The tables to relabel. Names are those of `load_dataset`.
    n_datasets : int, optional
        How many to evolve. None is as many as `space` has tables.
    aimed : float, default=0.7
        The share that is drawn toward empty cells of the map. The others go through the ordered pairs of
        classifiers, and in turn relabel one of `tables` and start from scratch.
    effort : float, default=0.3
        Scales the work. An effort of 1 takes some seconds.
    random_state : int, Generator or RandomState, optional
        The seed. None draws a fresh one, which the result records.
    store : str or path, optional
        A file that keeps finished trials, so that a later call runs only the new ones.
    n_jobs : int, optional
        Trials to run at once. None uses every core, or the joblib backend that is active.
    progress : bool or Progress, default=True
        Whether to draw a progress bar, or a `Progress` by which to follow or cancel the job.

    Returns
    -------
    Cohort
        The datasets, and how much of the map they cover.
    """
    space = map_instances() if space is None else space
    seed = resolve_seed(random_state)
    effort = check_effort(effort)
    if not isinstance(space, InstanceSpace) or not set(space.accuracies) <= set(PORTFOLIO):
        raise InputError("space must come from map_instances, with classifiers from the portfolio.")
    n = check_count(
        "n_datasets", len(space.instances) if n_datasets is None else n_datasets, least=3, most=10_000
    )
    given = named_tables("tables", tables)
    names = list(space.accuracies)
    rng = rng_for(seed, "cohort")
    origins = pd.DataFrame({name: space.place(*table) for name, table in given.items()}).T
    pairs = rng.permutation(list(permutations(names, 2))).tolist()
    n_aimed = int(check_share("aimed", aimed) * n)

    def trial(kind: str, k: int, source: str, options: dict[str, Any], **labels: object) -> Trial:
        options = options | {"effort": effort, "random_state": draw_seed(rng_for(seed, f"{kind} {k}"))}
        search = partial(evolve_labels, given[source][0]) if kind == RELABELLED else evolve_dataset
        labels |= {"name": f"{kind} {k + 1}", "kind": kind, "source": source} | {
            key: options[key] for key in ("favor", "against")
        }
        return Trial(
            key := fingerprint("cohort", search, options, names),
            labels,
            {f"cohort {labels['name']}": key},
            partial(_evolved, search, options, names),
            restore=restore,
        )

    trials = []
    for k in range(n - n_aimed):
        # On the second time through the pairs, each is given to the other kind.
        options: dict[str, Any] = dict(zip(["favor", "against"], pairs[k % len(pairs)], strict=True))
        if (k + k // len(pairs)) % 2:
            shape = {"n_samples": 300, "n_features": int(rng.choice([2, 3, 5, 8, 16, 32]))}
            trials.append(trial(GENERATED, k, "scratch", options | shape))
        else:
            y = given[source := list(given)[k // 2 % len(given)]][1]
            classes = {"n_classes": max(min(y.nunique(), MAX_CLASSES, len(y) // 15), 2)}
            trials.append(trial(RELABELLED, k, source, options | classes))
    with running(store, n_jobs, progress) as runner:
        outcomes = [each for each in runner.run(trials, "Evolving") if each]
        sightings, spots = _scouted(runner, n_aimed, names, seed), list[np.ndarray]()
        # A search may land beside its aim, so the later ones are aimed in the light of the earlier.
        while (waiting := n_aimed - len(spots)) and not runner.progress.cancelled:
            taken = space.locate([row["features"] for row, _ in outcomes if not row["error"]])
            trials = []
            for spot, options in choose_aims(
                space, sightings, taken, spots, max(waiting // 3, min(waiting, 4))
            ):
                k, aim = n - n_aimed + len(spots), {"objective": space.aim(*spot)}
                trials.append(trial(AIMED, k, "scratch", options | aim, aim_z1=spot[0], aim_z2=spot[1]))
                spots.append(spot)
            outcomes += [each for each in runner.run(trials, "Aiming") if each]
    columns = [*Instance._fields, "kind", "favor", "against", "gap", "aim_z1", "aim_z2", "seconds", "error"]
    table = pd.DataFrame([row for row, _ in outcomes], columns=columns)
    settings = {"tables": list(given), "n_datasets": n, "aimed": aimed, "effort": effort}
    return Cohort(
        space, table, {row["name"]: found for row, found in outcomes if found}, origins, settings, seed
    )


def _evolved(search: Callable[..., Evolved], options: dict[str, Any], names: list[str]) -> Outcome:
    found = search(**options, progress=False)
    return Outcome({"gap": found.gap} | describe(found.X, found.y, {name: name for name in names}), found)


def _scouted(runner: Runner, n_aims: int, names: list[str], seed: int) -> list[dict[str, Any]]:
    seeds = [draw_seed(rng_for(seed, f"scout {k}")) for k in range(n_aims + (n_aims > 0))]
    trials = [
        Trial(fingerprint("scout", each, names), {}, {}, partial(scout, _SCOUTS, names, each))
        for each in seeds
    ]
    return [
        each
        for outcome in runner.run(trials, "Scouting")
        if outcome
        for each in outcome.row.get("sightings", [])
    ]
