"""`evolve_labels`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from copykit._core.errors import InputError
from copykit._core.progress import Progress
from copykit._core.seeds import RandomState, resolve_seed, rng_for
from copykit._core.validation import Labels, Rows, check_count, check_share, choose
from copykit.classifiers import Classifier, as_named, name_of
from copykit.evolve import report_recipe
from copykit.evolve.contest import CandidateScores, Contest
from copykit.evolve.genetic import ALGORITHMS
from copykit.evolve.relabelling import Relabelling
from copykit.evolve.report_recipe import is_reports
from copykit.evolve.result import Evolved, best_result
from copykit.evolve.run import Origin, Run, Samples, check_effort, conclude, search_stream
from copykit.evolve.search import Search
from copykit.evolve.tracker import tracking
from copykit.portfolio import code_labellings, is_compiled, standardise
from copykit.space import as_frame, true_labels

RECIPES = ("default", "report")
#: The compiled classifiers that are most like each of today's, and those that stand for an unknown one.
_ALIKE = {
    "logistic": ["linear_svm"],
    "forest": ["knn", "cart"],
    "boosting": ["cart"],
    "mlp": ["rbf_svm", "knn"],
}
_ANY_KIND, _MOST_HINTS, _HINT_EFFORT = ["cart", "rbf_svm", "lda"], 3, 0.2


@dataclass(frozen=True, eq=False)
class Relabelled(Origin):
    """A table to relabel. A candidate's genes are its class codes."""

    X: pd.DataFrame
    matrix: np.ndarray
    contest: Contest
    classes: np.ndarray
    original: np.ndarray | None
    most_changed: int | None
    settings: dict[str, Any]

    def search(self, effort: float, seed: int, earlier: Run | None, progress: Progress | bool) -> Run:
        penalty = (
            None
            if self.contest.objective is None
            else lambda genes: self.contest.penalty(self.X, self._labels(genes))
        )
        problem = Relabelling(self.matrix, self.contest, self.original, self.most_changed, penalty)
        rng = search_stream(seed, earlier)
        known = (
            None if earlier is None else earlier.genes[np.argsort(earlier.standing.penalty - earlier.gaps)]
        )
        raw = is_reports(self.settings)
        algorithm = self.settings["algorithm"]
        size = self.settings["population"]
        folds = problem.folds(rng_for(seed, "folds"))

        def finalists() -> tuple[np.ndarray, CandidateScores]:
            Y = np.unique(tracker.best if known is None else np.vstack([tracker.best, known]), axis=0)
            return (Y, problem.judge(Y, folds)) if raw else problem.finalists(Y, rng, tracker.cancelled)

        with tracking(progress) as tracker:
            if raw:
                start = rng.random((size, problem.n))
                if known is not None:
                    start[: len(known)] = report_recipe.centred(known[:size], problem.k)
                report_recipe.relabel(
                    problem, folds, start, algorithm, max(round(100 * effort), 1), rng, tracker
                )
            else:
                hints = self._hints(effort, seed, tracker.progress) if known is None else []
                Search(problem, algorithm, size, rng, tracker).run(effort, known, hints)
            Y, standing = finalists()
        if tracker.cancelled:
            Y, standing = finalists()
        if not standing.favoured.any():
            raise InputError(
                "No labelling was found in which every class keeps enough rows. Raise effort or max_change."
            )
        return conclude(self, Y, standing, tracker, earlier, effort, seed)

    def build(self, genes: np.ndarray, rng: np.random.Generator) -> Samples:
        return Samples.of_table(self.X, self._labels(genes), self.matrix, genes, rng)

    def _hints(self, effort: float, seed: int, progress: Progress) -> list[np.ndarray]:
        """For classifiers that are slow to fit, the labellings that part some compiled ones of like kinds."""
        classifiers = self.contest.classifiers
        if all(map(is_compiled, classifiers)):
            return []
        alike = [
            [each] if is_compiled(each) else _ALIKE.get(str(as_named(each)), _ANY_KIND)
            for each in classifiers
        ]
        contests = [(favoured, *rivals) for favoured, *rivals in product(*alike) if favoured not in rivals]
        runs = []
        for each in contests[:_MOST_HINTS]:
            if progress.cancelled:
                break
            quick = replace(self, contest=Contest(each, self.contest.n_classes))
            runs.append(quick.search(_HINT_EFFORT * effort, seed, None, False))
        return [run.genes[run.chosen] for run in runs]

    def _labels(self, genes: np.ndarray) -> pd.Series:
        return pd.Series(self.classes[genes], self.X.index, name="label")

    def extras(self) -> tuple[dict[str, Any], dict[str, Any]]:
        return {"classes": self.classes, "most_changed": self.most_changed}, {"original": self.original}


def common_settings(contest: Contest, recipe: str, algorithm: str, population: int) -> dict[str, Any]:
    choose("recipe", recipe, dict.fromkeys(RECIPES))
    choose("algorithm", algorithm, ALGORITHMS)
    favoured, *rivals = contest.names
    players = {
        "favor": ", ".join([favoured, *map(name_of, contest.allies)]),
        "against": ", ".join(rivals),
        "n_classes": contest.n_classes,
    }
    size = check_count("population", population, least=4, most=2_000)
    method = {"recipe": recipe, "algorithm": algorithm, "population": size}
    if contest.allies and is_reports(method):
        raise InputError("The report's recipe favours one classifier. Use the default recipe.")
    if contest.objective is not None:
        if is_reports(method):
            raise InputError("The report's recipe takes no objective. Use the default recipe.")
        players["objective"] = getattr(contest.objective, "__name__", None) or f"{contest.objective!r:.60}"
    return players | method


def evolve_labels(
    X: Rows,
    y: Labels | None = None,
    *,
    favor: Classifier | Sequence[Classifier],
    against: Classifier | Sequence[Classifier],
    n_classes: int | None = None,
    max_change: float | None = None,
    objective: Callable[[pd.DataFrame, pd.Series], float] | None = None,
    recipe: str = "default",
    algorithm: str = "nsga2",
    population: int = 100,
    effort: float = 1,
    random_state: RandomState = None,
    progress: Progress | bool = True,
) -> Evolved:
    """Find labels for the rows of a table on which one classifier beats others.

    Parameters
    ----------
    X : DataFrame or array-like of shape (n_rows, n_features)
        The rows.
    y : array-like of shape (n_rows,), optional
        The original labels. The result then uses their classes.
    favor : str, estimator or list of them
        The classifier that should win: "nb", "lda", "qda", "cart", "knn", "linear_svm", "rbf_svm",
        "logistic", "forest", "boosting", "mlp", or a scikit-learn classifier. A list means the best of them.
    against : str, estimator or list of them
        Its rivals, named as `favor` is.
    n_classes : int, optional
        The number of classes, if there is no `y`. None is two.
    max_change : float, optional
        The greatest share of `y` that may change.
    objective : callable, optional
        A `function(X, y)` whose number should be small. The search seeks the gap less that number.
    recipe : {"default", "report"}, default="default"
        "report" is the published method, whose own score flatters.
    algorithm : {"nsga2", "moead"}, default="nsga2"
        The multi-objective genetic algorithm.
    population : int, default=100
        The most candidates in a generation.
    effort : float, default=1
        Scales the work. An effort of 1 takes some seconds, or half a minute with classifiers that are slow to fit.
    random_state : int, Generator or RandomState, optional
        The seed. None draws a fresh one, which the result records.
    progress : bool or Progress, default=True
        Whether to draw a progress bar, or a `Progress` by which to follow or cancel the job.

    Returns
    -------
    Evolved
        The relabelled table, and its checked `gap`.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(200, 2))
    >>> evolve_labels(X, favor="knn", against="lda", effort=0.1, random_state=0).gap > 0.4
    True
    """
    table = as_frame(X).copy()
    seed = resolve_seed(random_state)
    effort = check_effort(effort)
    matrix, original, most_changed = standardise(table), None, None
    if y is None:
        contest = Contest.of(favor, against, 2 if n_classes is None else n_classes, objective)
        classes = np.arange(contest.n_classes)
    else:
        classes, [original] = code_labellings(true_labels(X, y), len(table))
        if n_classes not in (None, len(classes)):
            raise InputError(
                f"y has {len(classes)} classes, but n_classes is {n_classes}. Leave one of them out."
            )
        contest = Contest.of(favor, against, len(classes), objective)
    contest.require_rows(len(table))
    settings = common_settings(contest, recipe, algorithm, population) | {"n_samples": len(table)}
    if max_change is not None:
        if y is None or is_reports(settings):
            raise InputError("max_change needs the original labels y, and the default recipe.")
        max_change = check_share("max_change", max_change)
        most_changed = int(max_change * len(table) + 1e-9)
    settings["max_change"] = max_change
    origin = Relabelled(table, matrix, contest, classes, original, most_changed, settings)
    return best_result(origin, effort, seed, progress)
