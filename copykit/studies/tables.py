"""`map_instances`: describing many tables, and fitting their instance space."""

import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from copykit._core.errors import CopykitError, InputError, unknown
from copykit._core.progress import Progress
from copykit._core.validation import Labels, Rows
from copykit.classifiers import PORTFOLIO, Classifiers, make_classifier
from copykit.instance_space import Instance, InstanceSpace, describe, reference_instances
from copykit.instance_space.matilda import read_metadata
from copykit.studies.fingerprints import fingerprint
from copykit.studies.grids import named, named_tables
from copykit.studies.runner import Trial, running
from copykit.studies.store import Outcome


def map_instances(
    tables: Any = None,
    classifiers: Classifiers = tuple(PORTFOLIO),
    *,
    sources: Mapping[str, str] | None = None,
    tolerance: float = 0.01,
    store: str | os.PathLike[str] | None = None,
    n_jobs: int | None = None,
    progress: Progress | bool = True,
) -> InstanceSpace:
    """Fit an instance space: a plane on which alike tables lie together.

    Parameters
    ----------
    tables : dict of str and (X, y), str or path, optional
        At least 8 tables, or MATILDA's metadata.csv with its own features and error rates.
        None takes the real ones that ship with copykit.
    classifiers : list of str or estimator, default=all seven
        Names from "nb", "lda", "qda", "cart", "knn", "linear_svm", "rbf_svm",
        "logistic", "forest", "boosting", "mlp", or scikit-learn classifiers.
    sources : dict of str and str, optional
        For each variant, the table that it came from, so that validation keeps them together.
    tolerance : float, default=0.01
        A classifier is good on a table if its accuracy is within this of the best.
    store : str or path, optional
        A file that keeps finished trials, so that a later call runs only the new ones.
    n_jobs : int, optional
        Trials to run at once. None uses every core, or the joblib backend that is active.
    progress : bool or Progress, default=True
        Whether to draw a progress bar, or a `Progress` by which to follow or cancel the job.

    Returns
    -------
    InstanceSpace
        The map.

    Examples
    --------
    >>> space = map_instances()
    >>> len(space.points) > 100, list(space.footprints)
    (True, ['good', 'area', 'purity', 'tables'])
    """
    if isinstance(tables, str | os.PathLike):
        return InstanceSpace(read_metadata(Path(tables)), tolerance)
    players = named("classifiers", classifiers)
    if len([make_classifier(each) for each in players.values()]) < 2:
        raise InputError("classifiers must list at least two.")
    if tables is None:
        if any(each != name or name not in PORTFOLIO for name, each in players.items()):
            raise InputError(
                "The shipped tables have only the portfolio's accuracies. Give tables of your own."
            )
        instances = [
            each._replace(accuracies={name: each.accuracies[name] for name in players})
            for each in reference_instances()
        ]
        return InstanceSpace(tuple(instances), tolerance)
    given, sources = named_tables("tables", tables), sources or {}
    for name in sources.keys() - given.keys():
        raise unknown("table", name, given)
    if len(given) < 8:
        raise InputError(
            f"A map needs at least 8 tables, not {len(given)}. To place a few, use map_instances().place."
        )
    trials = [
        Trial(
            key := fingerprint("instance", table, players),
            {"name": name, "source": _root(name, sources)},
            {f"table {name}": key},
            partial(_described, *table, players),
        )
        for name, table in given.items()
    ]
    with running(store, n_jobs, progress) as runner:
        rows = [each.row for each in runner.run(trials, "Describing") if each]
    if len(rows) < len(trials):
        raise CopykitError(
            f"The run was stopped after {len(rows):,} of {len(trials):,} tables. A store keeps those."
        )
    for row in rows:
        if row["error"]:
            raise CopykitError(f"The table {row['name']!r} could not be described. {row['error']}")
    return InstanceSpace(
        tuple(Instance._make(map(row.get, Instance._fields)) for row in rows), tolerance, players
    )


def _root(name: str, sources: Mapping[str, str]) -> str:
    """A variant of a variant has the same source."""
    chain = [name]
    while (parent := sources.get(chain[-1], chain[-1])) not in chain:
        chain.append(parent)
    return min(chain[chain.index(parent) :])


def _described(X: Rows, y: Labels, players: dict[str, Any]) -> Outcome:
    return Outcome(describe(X, y, players))
