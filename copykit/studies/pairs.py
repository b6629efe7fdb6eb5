"""Every ordered pair of classifiers, in one call."""

import math
import os
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import permutations
from typing import Any

import pandas as pd

from copykit._core.display import Result
from copykit._core.errors import InputError
from copykit._core.progress import Progress
from copykit._core.seeds import RandomState, draw_seed, resolve_seed, rng_for
from copykit._core.validation import Labels, Rows
from copykit.classifiers import PORTFOLIO, Classifier
from copykit.datasets import load_dataset
from copykit.evolve.contest import Contest
from copykit.evolve.dataset import evolve_dataset
from copykit.evolve.labels import common_settings, evolve_labels
from copykit.evolve.result import SCORES, Evolved
from copykit.evolve.run import check_effort
from copykit.evolve.saving import restore
from copykit.portfolio import convergence_cautions, standardise
from copykit.space import as_frame
from copykit.studies.fingerprints import fingerprint
from copykit.studies.runner import Trial, running, unfinished
from copykit.studies.store import Outcome

#: Figure 5 of Dharmakeerthi's report, on Haberman, as its search scored it. Here a row is the favoured classifier.
PUBLISHED = pd.DataFrame(
    [
        [None, 0.2878, 0.0334, 0.1037, 0.2323, 0.2307, 0.0751],
        [0.3261, None, 0.2710, 0.1248, 0.2687, 0.0574, 0.1151],
        [0.3304, 0.2975, None, 0.1639, 0.1954, 0.2453, 0.1366],
        [0.3756, 0.3347, 0.2490, None, 0.2226, 0.3534, 0.3953],
        [0.3029, 0.3498, 0.2510, 0.1818, None, 0.2843, 0.2558],
        [0.3041, 0.0977, 0.2810, 0.0795, 0.1990, None, 0.0953],
        [0.2820, 0.3584, 0.2987, 0.1308, 0.2019, 0.2972, None],
    ],
    pd.Index(PORTFOLIO, name="favor"),
    pd.Index(PORTFOLIO, name="against"),
)


@dataclass(frozen=True, repr=False, eq=False)
class PairTable(Result):
    """A search for each ordered pair of classifiers.

    Attributes
    ----------
    found : dict of (str, str) and Evolved
        `found["knn", "lda"]` favours k-NN over LDA.
    gaps : DataFrame
        The favoured classifier down, and the rival across.
    settings : dict
        What it takes to repeat the run, with `seed`.
    """

    found: dict[tuple[str, str], Evolved]
    trials: pd.DataFrame
    #: The report's figures, if the table is Haberman.
    published: pd.DataFrame | None
    settings: dict[str, Any]
    seed: int

    @property
    def gaps(self) -> pd.DataFrame:
        """Checked gaps, with the favoured classifier down and the rival across."""
        names = self.settings["classifiers"]
        table = self.to_frame().pivot(index="favor", columns="against", values="gap")
        return table.reindex(index=names, columns=names)

    def to_frame(self) -> pd.DataFrame:
        table = self.trials.drop(columns="seconds")
        if self.published is not None:
            table["published"] = (
                self.published.stack()
                .reindex(pd.MultiIndex.from_frame(table[["favor", "against"]]))
                .to_numpy()
            )
        return table

    @property
    def cautions(self) -> list[str]:
        unconverged = dict.fromkeys(name for each in self.found.values() for name in each.unconverged)
        n_planned = math.perm(len(self.settings["classifiers"]), 2)
        return unfinished(self.trials, n_planned) + convergence_cautions(list(unconverged))

    def summary(self) -> list[str]:
        table = self.to_frame().drop(columns="error").dropna(subset="gap")
        said = [
            f"The mean checked gap of {len(table)} ordered pairs is {table['gap'].mean():.3f}, "
            f"from {table['gap'].min():.3f} to {table['gap'].max():.3f}."
        ]
        if len(known := table.dropna()) and self.published is not None:
            said.append(
                f"The published mean is {known['published'].mean():.3f}, as scored by its own search. "
                f"The checked gap is at least the published one in {(known['gap'] >= known['published']).sum()} "
                f"of {len(known)} cells."
            )
        return said

    def _shown_table(self) -> pd.DataFrame:
        return self.gaps.round(3)


def evolve_pairs(
    X: Rows | None = None,
    classifiers: Sequence[Classifier] = tuple(PORTFOLIO),
    *,
    recipe: str = "default",
    algorithm: str = "nsga2",
    effort: float = 1,
    random_state: RandomState = None,
    store: str | os.PathLike[str] | None = None,
    n_jobs: int | None = None,
    progress: Progress | bool = True,
) -> PairTable:
    """Run a search for each ordered pair of classifiers, in parallel.

    A cancelled run returns the pairs that have finished.

    Parameters
    ----------
    X : DataFrame or array-like of shape (n_rows, n_features), optional
        A table to relabel with `evolve_labels`. None generates data with `evolve_dataset`.
    classifiers : list of str or estimator, default=all seven
        Names from "nb", "lda", "qda", "cart", "knn", "linear_svm", "rbf_svm",
        "logistic", "forest", "boosting", "mlp", or scikit-learn classifiers.
    recipe : {"default", "report"}, default="default"
        "report" is the published method, whose own score flatters.
    algorithm : {"nsga2", "moead"}, default="nsga2"
        The multi-objective genetic algorithm.
    effort : float, default=1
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
    PairTable
        Each pair's dataset and gap.
    """
    if isinstance(classifiers, str) or len(classifiers) < 2:
        raise InputError(f"classifiers must list at least two, not {classifiers!r}.")
    names = Contest.of(classifiers[0], list(classifiers[1:]), 2).names
    seed = resolve_seed(random_state)
    if X is not None:
        standardise(X)  # a bad table is refused here, not in each worker
    search, table = (evolve_dataset, []) if X is None else (evolve_labels, [as_frame(X)])
    options = {"recipe": recipe, "algorithm": algorithm, "effort": effort}
    common_settings(Contest.of(classifiers[0], classifiers[1], 2), recipe, algorithm, 100)
    data, trials = fingerprint(table, options, check_effort(effort)), []
    for key, (a, b) in zip(permutations(names, 2), permutations(classifiers, 2), strict=True):
        own = {"favor": a, "against": b, "random_state": draw_seed(rng_for(seed, repr(key)))}
        labels = dict(zip(["favor", "against"], key, strict=True))
        trials.append(
            Trial(
                fingerprint("pair", data, own),
                labels,
                {
                    "pairs": data,
                    f"classifier {key[0]}": fingerprint(a),
                    f"classifier {key[1]}": fingerprint(b),
                },
                partial(_searched, search, table, options | own),
                restore=partial(restore, classifiers=(a, b)),
            )
        )
    with running(store, n_jobs, progress) as runner:
        outcomes = [each for each in runner.run(trials, "Pairs") if each]
    found = {(row["favor"], row["against"]): result for row, result in outcomes if result}
    rows = pd.DataFrame(
        [row for row, _ in outcomes], columns=["favor", "against", *SCORES, "seconds", "error"]
    )
    published = PUBLISHED if X is not None and _is_haberman(as_frame(X)) else None
    return PairTable(found, rows, published, options | {"classifiers": names}, seed)


def _searched(search: Callable[..., Evolved], table: list[Rows | Labels], options: dict[str, Any]) -> Outcome:
    found = search(*table, **options, progress=False)
    return Outcome({name: getattr(found, name) for name in SCORES}, found)


def _is_haberman(X: pd.DataFrame) -> bool:
    return X.shape == (306, 3) and Counter(map(tuple, X.to_numpy())) == Counter(
        map(tuple, load_dataset("haberman")[0].to_numpy())
    )
