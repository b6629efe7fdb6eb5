"""`evolve_dataset`."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from copykit._core.errors import InputError
from copykit._core.progress import Progress
from copykit._core.seeds import RandomState, resolve_seed, rng_for
from copykit._core.validation import check_count, several
from copykit.classifiers import Classifier
from copykit.evolve.contest import Contest
from copykit.evolve.distribution import Distribution
from copykit.evolve.draws import Draws
from copykit.evolve.labels import common_settings
from copykit.evolve.mixture import Mixture
from copykit.evolve.report_recipe import Alternation, is_reports
from copykit.evolve.result import Evolved, best_result
from copykit.evolve.run import Origin, Run, Samples, check_effort, conclude, search_stream
from copykit.evolve.table_traits import TableMixture
from copykit.evolve.tracker import tracking
from copykit.portfolio import MAX_COLUMNS, MAX_ROWS, zscores


@dataclass(frozen=True, eq=False)
class _LabelledSample(Origin):
    """The report's recipe: a candidate is one sample from a mixture, with a label for each row."""

    contest: Contest
    problem: Alternation
    settings: dict[str, Any]

    def search(self, effort: float, seed: int, earlier: Run | None, progress: Progress | bool) -> Run:
        rng, problem = search_stream(seed, earlier), self.problem
        best = rng.random(problem.split + problem.n) if earlier is None else earlier.genes[earlier.chosen]
        algorithm, size, target = (self.settings[key] for key in ("algorithm", "population", "target_gap"))
        with tracking(progress) as tracker:
            problem.run(best, algorithm, size, effort, target, rng, tracker)
        standing = problem.judge(tracker.best)
        return conclude(self, tracker.best, standing, tracker, earlier, effort, seed)

    def build(self, genes: np.ndarray, rng: np.random.Generator) -> Samples:
        X, y = self.problem.table(genes)
        return Samples.of_table(
            pd.DataFrame(X).add_prefix("x"), pd.Series(y.astype(int), name="label"), zscores(X), y, rng
        )


def generator_of(contest: Contest, settings: dict[str, Any], seed: int) -> Origin:
    n, d = settings["n_samples"], settings["n_features"]
    if is_reports(settings):
        return _LabelledSample(contest, Alternation(contest, n, d, rng_for(seed, "sample")), settings)
    return Distribution(contest, draws_of(settings), settings)


def draws_of(settings: dict[str, Any]) -> Draws:
    shape = settings["n_features"], settings["n_classes"], settings.get("class_shares")
    asked = settings.get("table_traits")
    return Draws(TableMixture(*shape, asked) if asked else Mixture(*shape), settings["n_samples"])


def shape_settings(
    settings: dict[str, Any],
    n_samples: int,
    n_features: int,
    class_shares: Sequence[float] | None,
    table_traits: str | Iterable[str],
) -> dict[str, Any]:
    """`settings`, which have the number of classes and the recipe, with the checked shape of a table."""
    settings = settings | {
        "n_samples": check_count("n_samples", n_samples, most=MAX_ROWS),
        "n_features": check_count("n_features", n_features, most=MAX_COLUMNS),
    }
    if class_shares is not None:
        settings["class_shares"] = _check_shares(class_shares, settings)
    if asked := several(table_traits):
        if is_reports(settings):
            raise InputError("table_traits needs the default recipe.")
        settings["table_traits"] = asked
        draws_of(settings)
    return settings


def _check_shares(given: Any, settings: dict[str, Any]) -> list[float]:
    n, k = settings["n_samples"], settings["n_classes"]
    shares = np.array(given if all(isinstance(each, Real) for each in np.ravel(given)) else [])
    if is_reports(settings) or not (
        shares.shape == (k,) and np.isclose(shares.sum(), 1) and n * shares.min() >= 4
    ):
        raise InputError(
            f"class_shares needs the default recipe, and {k} shares that add up to 1 and give each class 4 rows "
            f"or more, not {given!r}."
        )
    return shares.tolist()


def evolve_dataset(
    *,
    favor: Classifier | Sequence[Classifier],
    against: Classifier | Sequence[Classifier],
    n_samples: int = 500,
    n_features: int = 5,
    n_classes: int = 2,
    class_shares: Sequence[float] | None = None,
    table_traits: str | Iterable[str] = (),
    target_gap: float | None = None,
    objective: Callable[[pd.DataFrame, pd.Series], float] | None = None,
    recipe: str = "default",
    algorithm: str = "nsga2",
    population: int = 100,
    effort: float = 1,
    random_state: RandomState = None,
    progress: Progress | bool = True,
) -> Evolved:
    """Evolve a labelled distribution on which one classifier beats others.

    Parameters
    ----------
    favor : str, estimator or list of them
        The classifier that should win: "nb", "lda", "qda", "cart", "knn", "linear_svm", "rbf_svm",
        "logistic", "forest", "boosting", "mlp", or a scikit-learn classifier. A list means the best of them.
    against : str, estimator or list of them
        Its rivals, named as `favor` is.
    n_samples : int, default=500
        The rows in a draw, at which size the gap is measured.
    n_features : int, default=5
        The number of columns.
    n_classes : int, default=2
        The number of classes.
    class_shares : list of float, optional
        Each class's share. None makes them equal.
    table_traits : list of {"categorical", "skew", "missing", "label_noise"}, optional
        What the data must have, to look like a real table. By default they are complete numbers with true labels.
    target_gap : float, optional
        The search stops once its own score reaches this. None is nearly the widest gap possible, or 0.25 for
        the recipe "report".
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
        One draw, and the `gap` on fresh ones. Its `draw` gives more.
    """
    contest = Contest.of(favor, against, n_classes, objective)
    seed = resolve_seed(random_state)
    effort = check_effort(effort)
    settings = common_settings(contest, recipe, algorithm, population)
    settings = shape_settings(settings, n_samples, n_features, class_shares, table_traits)
    contest.require_rows(settings["n_samples"])
    if target_gap is None:
        largest = np.max(settings.get("class_shares", 1 / contest.n_classes))
        target_gap = 0.25 if is_reports(settings) else 0.997 - float(largest)
    if not isinstance(target_gap, int | float) or not 0 < target_gap <= 1:
        raise InputError(f"target_gap must be above 0 and at most 1, not {target_gap!r}.")
    settings["target_gap"] = target_gap
    return best_result(generator_of(contest, settings, seed), effort, seed, progress)
