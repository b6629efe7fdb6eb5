"""`evolve_dataset`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from copykit._core.errors import InputError
from copykit._core.progress import Progress
from copykit._core.seeds import RandomState, draw_seed, resolve_seed, rng_for
from copykit._core.threads import in_threads
from copykit._core.validation import check_count
from copykit.classifiers import Classifier
from copykit.evolve.contest import CHECK_SPLITS, CandidateScores, Contest
from copykit.evolve.genetic import generations, own_operators
from copykit.evolve.labels import common_settings
from copykit.evolve.mixture import Mixture
from copykit.evolve.report_recipe import Alternation, is_reports
from copykit.evolve.result import Evolved, checked_result
from copykit.evolve.run import Origin, Run, check_effort, conclude, search_stream
from copykit.evolve.tracker import Tracker, tracking
from copykit.portfolio import MAX_COLUMNS, MAX_ROWS, Folds, Scorer, cost, zscores

#: Microseconds that an effort of 1 buys.
_WORK = 10e6
_TEST_ROWS = 300
_CHECK_DRAWS = 3 * CHECK_SPLITS


def _named(X: np.ndarray, y: np.ndarray) -> tuple[pd.DataFrame, pd.Series]:
    return pd.DataFrame(X).add_prefix("x"), pd.Series(y.astype(int), name="label")


@dataclass(frozen=True, eq=False)
class _Distribution(Origin):
    """The default: a candidate is a distribution, and every judging draws new rows from it."""

    contest: Contest
    mixture: Mixture
    n: int
    settings: dict[str, Any]

    @property
    def _cost(self) -> float:
        """Microseconds to judge one candidate. Threads help when it is high, until memory is the worry."""
        n, players = self.n + _TEST_ROWS, self.contest.classifiers
        pairwise = sum(player in ("rbf_svm", "knn") for player in players)
        return (
            300
            + sum(100 + cost(player, n, self.mixture.d) / 3 for player in players)
            + pairwise * n * n / 700
            + self.contest.penalty_cost(self.n)
        )

    def judge(self, genes: np.ndarray, rng: np.random.Generator, repeats: int = 1) -> CandidateScores:
        """Train on as many rows as a fold would, and test on others. That tells as much as ten folds do."""
        n_train, n_test = self.n - self.n // 10, _TEST_ROWS
        folds, standings = Folds(np.arange(n_train + n_test), np.array([0, n_test])), []

        def accuracies(each: np.ndarray, seed: int) -> list[float]:
            X, y = self.mixture.draw(each, n_train + n_test, np.random.default_rng(seed))
            scorer, split = Scorer(zscores(X)), folds._replace(seed=seed)
            answers = [scorer.predict(player, y[None], split)[0][0] for player in self.contest.classifiers]
            # Weighting each class by its known share only takes out noise.
            weights = self.mixture.shares[y[:n_test]] / np.bincount(y[:n_test])[y[:n_test]]
            penalty = self.contest.penalty(*_named(X[: self.n], y[: self.n])) if self.contest.objective else 0
            return [*((answer[:n_test] == y[:n_test]) @ weights for answer in answers), penalty]

        for _ in range(repeats):
            # All draw with the same random numbers, which makes them easier to compare.
            job = partial(accuracies, seed=draw_seed(rng))
            table = in_threads(job, list(genes)) if 1_000 < self._cost < 500_000 else list(map(job, genes))
            scores = np.transpose(table)[:-1]
            penalties = np.transpose(table)[-1]
            chance = self.mixture.shares.max()
            scores[1:] = np.maximum(
                scores[1:], chance
            )  # a rival's bad draw does not make up for its good one
            standings.append(CandidateScores(scores, np.full(len(genes), chance), penalties))
        return CandidateScores.mean(standings)

    def search(self, effort: float, seed: int, earlier: Run | None, progress: Progress | bool) -> Run:
        rng = search_stream(seed, earlier)
        draws = max(int(_WORK * effort / self._cost), int(np.ceil(200 * effort)), 24)

        def finalists() -> tuple[np.ndarray, CandidateScores]:
            genes = np.unique(
                tracker.best if earlier is None else np.vstack([tracker.best, earlier.genes]), axis=0
            )
            return (
                (genes, self.judge(genes, rng)) if tracker.cancelled else self._race(genes, draws // 8, rng)
            )

        with tracking(progress) as tracker:
            tracker.best = None if earlier is None else earlier.genes
            self._evolve(draws, rng, tracker)
            genes, standing = finalists()
        if tracker.cancelled:
            genes, standing = finalists()
        return conclude(self, genes, standing, tracker, earlier, effort, seed)

    def _race(
        self, genes: np.ndarray, draws: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, CandidateScores]:
        """Three rounds, each judging fewer candidates on more draws."""
        for _ in range(3):
            standing = self.judge(genes, rng, int(np.clip(draws / 3 / len(genes), 1, 60)))
            best = np.argsort(-standing.merit)[: max(len(genes) // 3, 6)]
            genes, standing = genes[best], standing.take(best)
        return genes, standing

    def _evolve(self, draws: int, rng: np.random.Generator, tracker: Tracker) -> None:
        """Try random distributions, unless there are some to go on from, then breed from the best."""
        size = int(np.clip(0.35 * np.sqrt(draws), 4, self.settings["population"]))
        rounds = max(draws // 5 // size, 1) if tracker.best is None else 0
        count = max(draws // 3 // size, 1)
        tried = self.mixture.random(0, rng)
        gaps = np.empty(0)
        algorithm = self.settings["algorithm"]
        for done in range(1, rounds + 1):
            standing = self.judge(new := self.mixture.random(size, rng), rng)
            tried, gaps = np.vstack([tried, new]), np.r_[gaps, standing.merit]
            tracker.best = tried[np.argsort(-gaps)[:size]]
            tracker.record("random", standing, done / (rounds + count))
        start = tracker.best[np.arange(size) % len(tracker.best)]
        operators = own_operators(partial(self.mixture.mutate, rng=rng), crossing=0.5)
        breeding = generations(algorithm, start, operators, partial(self.judge, rng=rng), rng)
        for done, (genes, standing) in enumerate(islice(breeding, count), rounds + 1):
            tracker.best = genes
            tracker.record(algorithm, standing, done / (rounds + count))
            if standing.gap.mean() >= self.settings["target_gap"] and not standing.penalty.any():
                return

    def build(
        self, genes: np.ndarray, rng: np.random.Generator
    ) -> tuple[list[tuple[np.ndarray, np.ndarray]], list[tuple[np.ndarray, np.ndarray]]]:
        tables = [self.mixture.draw(genes, self.n, rng) for _ in range(_CHECK_DRAWS)]
        return [_named(*table) for table in tables], [(zscores(X), y) for X, y in tables]

    def draw(self, genes: np.ndarray, n: int, rng: np.random.Generator) -> tuple[pd.DataFrame, pd.Series]:
        return _named(*self.mixture.draw(genes, n, rng))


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

    def build(
        self, genes: np.ndarray, rng: np.random.Generator
    ) -> tuple[list[tuple[np.ndarray, np.ndarray]], list[tuple[np.ndarray, np.ndarray]]]:
        X, y = self.problem.table(genes)
        return [_named(X, y)], [(zscores(X), y)] * CHECK_SPLITS


def generator_of(contest: Contest, settings: dict[str, Any], seed: int) -> Origin:
    n, d = settings["n_samples"], settings["n_features"]
    if is_reports(settings):
        return _LabelledSample(contest, Alternation(contest, n, d, rng_for(seed, "sample")), settings)
    return _Distribution(contest, Mixture(d, contest.n_classes, settings.get("class_shares")), n, settings)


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
    favor: Classifier,
    against: Classifier | Sequence[Classifier],
    n_samples: int = 500,
    n_features: int = 5,
    n_classes: int = 2,
    class_shares: Sequence[float] | None = None,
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
    favor : str or estimator
        The classifier that should win: "nb", "lda", "qda", "cart", "knn", "linear_svm", "rbf_svm", or a
        scikit-learn classifier.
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
        Scales the work. An effort of 1 takes some seconds.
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
    n = check_count("n_samples", n_samples, most=MAX_ROWS)
    d = check_count("n_features", n_features, most=MAX_COLUMNS)
    contest.require_rows(n)
    settings = common_settings(contest, recipe, algorithm, population) | {"n_samples": n, "n_features": d}
    if class_shares is not None:
        settings["class_shares"] = _check_shares(class_shares, settings)
    if target_gap is None:
        largest = np.max(settings.get("class_shares", 1 / contest.n_classes))
        target_gap = 0.25 if is_reports(settings) else 0.997 - float(largest)
    if not isinstance(target_gap, int | float) or not 0 < target_gap <= 1:
        raise InputError(f"target_gap must be above 0 and at most 1, not {target_gap!r}.")
    settings["target_gap"] = target_gap
    return checked_result(
        generator_of(contest, settings, seed).search(effort, seed, None, progress), progress
    )
