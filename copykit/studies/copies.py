"""`study_copies`: a grid of problems, originals, families, samplers, budgets and seeds."""

import math
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import pandas as pd

from copykit._core.display import Result, plural
from copykit._core.errors import InputError, listed
from copykit._core.progress import Progress
from copykit._core.validation import check_count, several
from copykit.blackbox import BlackBox
from copykit.classifiers import ORIGINALS, Classifier, Classifiers, build
from copykit.copying import Copy, Score, train_original
from copykit.copying.copy import make_copy
from copykit.copying.families import check_family
from copykit.copying.originals import Original
from copykit.copying.score import fewer_mistakes
from copykit.samplers import DEFAULT, Queries, as_sampler, query
from copykit.samplers.registry import SamplerLike
from copykit.studies.fingerprints import fingerprint
from copykit.studies.grids import MAX_TRIALS, named, named_tables
from copykit.studies.runner import Runner, Trial, running, unfinished
from copykit.studies.store import Outcome

AXES = ["problem", "original", "family", "sampler", "budget", "seed"]
FIGURES = ["queries", "kept", "rows", "fidelity_error", "low", "high", "balanced_error", "baseline_error"]
FIGURES += ["original_accuracy", "copy_accuracy", "replacement_capability", "p_beats_original"]

Measure = Callable[[Copy, Score], dict[str, Any]]


@dataclass(frozen=True, repr=False, eq=False)
class Study(Result):
    """The trials of `study_copies`.

    Attributes
    ----------
    trials : DataFrame
        A row for each. One that failed has its cause under `error`, and no figures.
    n_reused : int
        How many came from the store.
    """

    trials: pd.DataFrame
    n_planned: int
    #: Trials that came from the store.
    n_reused: int
    settings: dict[str, Any]

    def to_frame(self) -> pd.DataFrame:
        return self.trials

    def means(self) -> pd.DataFrame:
        """The mean error at each budget, for each sampler and family.

        A problem, original and seed counts only if none of its trials failed, or failing would pay.
        """
        cases = self.trials.pivot(
            index=["problem", "original", "seed"], columns=["budget", "sampler", "family"]
        )
        errors = cases["fidelity_error"].astype(float).dropna(axis=1, how="all").dropna()
        return errors.mean().unstack(["sampler", "family"])

    @property
    def cautions(self) -> list[str]:
        return unfinished(self.trials, self.n_planned)

    def summary(self) -> list[str]:
        return [f"{plural(len(self.trials), 'trial')}, of which {self.n_reused:,} came from the store."]

    def _shown_table(self) -> pd.DataFrame:
        return self.means().stack([0, 1]).to_frame("mean_fidelity_error")


def study_copies(
    problems: Any,
    *,
    originals: Classifiers = "forest",
    families: Classifiers = "auto",
    samplers: SamplerLike | Sequence[SamplerLike] | Mapping[str, SamplerLike] = DEFAULT,
    budgets: int | Sequence[int] = 2_000,
    seeds: int | Sequence[int] = 0,
    n_train: int | None = None,
    measure: Measure | None = None,
    store: str | os.PathLike[str] | None = None,
    n_jobs: int | None = None,
    progress: Progress | bool = True,
) -> Study:
    """Train each original on each problem, copy it in every way, and score each copy on held-out real rows.

    Each axis takes one value or a list. A dict may name originals, families and samplers.

    Parameters
    ----------
    problems : str, list of str, or dict of str and (X, y)
        The tables. Names are those of `load_dataset`.
    originals : str, estimator, list or dict, default="forest"
        "logistic", "linear_svm", "tree", "forest", "boosting", "rbf_svm", "qda", "knn", "mlp", or scikit-learn
        classifiers.
    families : str, estimator, list or dict, default="auto"
        "auto", "tree", "linear", "rbf_svm", "knn", "boosting", "mlp", or scikit-learn classifiers.
    samplers : str, Sampler, callable, list or dict, default="adaptive"
        As for the `sampler` of `copy_classifier`.
    budgets : int or list of int, default=2_000
        Each copy's `n_queries`. Its scoring rows come on top.
    seeds : int or list of int, default=0
        Each seed has its own split, original and queries.
    n_train : int, optional
        The rows that train an original, in place of half.
    measure : callable, optional
        A `function(copy, score)` that returns a dict of further columns.
    store : str or path, optional
        A file that keeps finished trials, so that a later call runs only the new ones.
    n_jobs : int, optional
        Trials to run at once. None uses every core, or the joblib backend that is active.
    progress : bool or Progress, default=True
        Whether to draw a progress bar, or a `Progress` by which to follow or cancel the job.

    Returns
    -------
    Study
        A row for each trial.

    Examples
    --------
    >>> study = study_copies("iris", families=["tree", "linear"], samplers="normal", budgets=200, n_jobs=1)
    >>> study.to_frame()[["family", "queries"]].to_numpy().tolist()
    [['tree', 200], ['linear', 200]]
    """
    grid = TrialPlan(named_tables("problems", problems), n_train, measure)
    grid.add(
        grid.problems,
        named("originals", originals),
        named("families", families),
        named("samplers", samplers),
        several(budgets),
        several(seeds),
    )
    with running(store, n_jobs, progress) as runner:
        trials = grid.run(runner)
    settings = {axis: list(dict.fromkeys(each.labels[axis] for each in grid.trials)) for axis in AXES}
    return Study(trials, len(grid.trials), runner.n_reused, settings | {"n_train": n_train})


class TrialPlan:
    """Trials to come. Those that agree on the original share it, and those that agree on the queries share them."""

    def __init__(self, problems: dict[str, Any], n_train: int | None, measure: Measure | None) -> None:
        self.problems, self.n_train, self.measure = problems, n_train, measure
        self.trials: list[Trial] = []
        self._data = {name: fingerprint(table, n_train) for name, table in problems.items()}
        self._steps: dict[tuple[Any, ...], Any] = {}

    def add(
        self, problems: Any, originals: dict[str, Any], families: dict[str, Any], samplers: dict[str, Any],
        budgets: list[int], seeds: list[int], **labels: object,
    ) -> None:  # fmt: skip
        """Every combination. A setting that could never work is refused here, before any trial."""
        for each in originals.values():
            build(each, ORIGINALS, "original")
        for each in families.values():
            check_family(each, 0)
        budgets = list(dict.fromkeys(check_count("A budget", each, least=2) for each in budgets))
        seeds = list(dict.fromkeys(check_count("A seed", each, least=0) for each in seeds))
        axes: list[Any] = [problems, seeds, originals, samplers, budgets, families]
        check_count("The number of trials", math.prod(map(len, axes)), most=MAX_TRIALS)
        of_original = {name: fingerprint(each) for name, each in originals.items()}
        of_sampler = {name: fingerprint(as_sampler(each)) for name, each in samplers.items()}
        of_family = {name: fingerprint(each, self.measure) for name, each in families.items()}
        for problem, seed, original, sampler, budget, family in product(*axes):
            first = self._data[problem], of_original[original], seed
            second = *first, of_sampler[sampler], budget
            X, y = self.problems[problem]
            train = partial(
                train_original, X, y, originals[original], n_train=self.n_train, random_state=seed
            )
            ask = partial(_ask, samplers[sampler], budget, seed)
            shared = self._steps.setdefault(first, train), self._steps.setdefault(second, ask)
            row = labels | dict(zip(AXES, [problem, original, family, sampler, budget, seed], strict=True))
            finish = partial(_copy, families[family], self.measure)
            inputs = {
                f"problem {problem}": self._data[problem],
                f"original {original}": of_original[original],
                f"sampler {sampler}": of_sampler[sampler],
                f"family {family}": of_family[family],
            }
            self.trials.append(
                Trial(fingerprint("copy", second, of_family[family]), row, inputs, finish, shared)
            )

    def run(self, runner: Runner) -> pd.DataFrame:
        table = pd.DataFrame(each.row for each in runner.run(self.trials, "Copying") if each)
        last = ["seconds", "error"]
        first = dict.fromkeys([*self.trials[0].labels, *FIGURES, *table.columns.drop(last, errors="ignore")])
        return table.reindex(columns=[*first, *last]).astype(dict.fromkeys(["error", *AXES[:4]], "str"))


def _ask(sampler: SamplerLike, budget: int, seed: int, original: Original) -> tuple[Queries, BlackBox]:
    box = BlackBox(original.model)
    return query(
        box, original.space, sampler=sampler, n_queries=budget, random_state=seed, progress=False
    ), box


def _copy(
    family: Classifier, measure: Measure | None, original: Original, asked: tuple[Queries, BlackBox]
) -> Outcome:
    copy = make_copy(*asked, family)
    score = copy.evaluate(original.X_test, original.y_test)
    wrong = (
        labels.astype(object) != score.true_labels for labels in (score.copy_labels, score.original_labels)
    )
    row = {"queries": copy.n_queries, "kept": copy.queries.n_kept, "p_beats_original": fewer_mistakes(*wrong)}
    row |= score.to_frame().drop(columns="synthetic").to_dict("records")[0]
    extra = {str(name): value for name, value in (measure(copy, score) if measure else {}).items()}
    if taken := extra.keys() & {*AXES, *FIGURES, "seconds", "error"}:
        raise InputError(f"measure gives {listed(taken)}, which the study has already. Use other names.")
    return Outcome(row | extra)
