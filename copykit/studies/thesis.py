"""The study in chapters 3 and 4 of Rovira-Esteva's thesis (2021), and the comparisons that it lacked."""

import os
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from copykit._core.display import Result
from copykit._core.errors import CopykitError
from copykit._core.progress import Progress
from copykit._core.seeds import RandomState, resolve_seed
from copykit._core.validation import choose
from copykit.copying import Copy, Score, train_original
from copykit.datasets import load_dataset, make_gaussian_classes
from copykit.portfolio import PairwiseSVM
from copykit.samplers import Balanced, Sphere, query
from copykit.studies.conclusions import check_conclusions
from copykit.studies.copies import TrialPlan
from copykit.studies.runner import running, unfinished

N_CLASSES = 20
_MODELS = {"svm": PairwiseSVM(), "tree": DecisionTreeClassifier()}
#: Each original, and the families that it is copied into.
_PAIRS = {"svm": ["svm", "tree"], "tree": ["svm"]}
_SHOWN = 1_000


class Preset(NamedTuple):
    """`sizes` are the normal sampler's rows, and `balanced` the balancer's, which may spend `most_queries` on them."""

    distances: list[float]
    dimensions: list[int]
    n_samples: int
    sizes: list[int]
    balanced: list[int]
    most_queries: int
    #: At equal queries: the budgets, which of each series' problems take part, and the real tables.
    budgets: list[int]
    compared: list[int]
    tables: list[str]


PRESETS = {
    "quick": Preset(
        [2, 6, 10], [5, 15, 25], 4_000, [200, 2_000, 20_000], [200, 400, 600], 5_000, [200], [0], ["wine"]
    ),
    "full": Preset(
        np.linspace(2, 10, 11).round(1).tolist(),
        list(range(5, 106, 10)),
        20_000,
        [1_000, 10_000, 100_000],
        [1_000, 2_000, 3_000],
        100_000,
        [1_000, 3_000],
        [0, 4, 8],
        ["german_credit", "breast_cancer", "digits", "wine", "iris"],
    ),
}


class Problem(NamedTuple):
    """`series` is "overlap" or "dimensions", and `level` the greatest distance of a class, or the features."""

    series: str
    level: float
    X: pd.DataFrame
    y: pd.Series
    centers: pd.DataFrame


@dataclass(frozen=True, repr=False, eq=False)
class ThesisStudy(Result):
    """The trials of `thesis_study`.

    Attributes
    ----------
    trials : DataFrame
        Its column `part` is "thesis", "unbalanced", "equal queries" or "real tables".
    conclusions : DataFrame
        Each conclusion of the thesis, with a verdict and its evidence.
    settings : dict
        What it takes to repeat the run, with `seed`.
    """

    trials: pd.DataFrame
    problems: dict[str, Problem]
    n_planned: int
    settings: dict[str, Any]
    seed: int

    def part(self, name: str) -> pd.DataFrame:
        return self.trials[(self.trials["part"] == name) & self.trials["error"].isna()]

    def to_frame(self) -> pd.DataFrame:
        return self.trials.drop(columns=["precision", "points"])

    @cached_property
    def conclusions(self) -> pd.DataFrame:
        """Each of the thesis's six conclusions, the test that it was put to, the figures and the verdict."""
        if stopped := unfinished(self.trials, self.n_planned):
            raise CopykitError(f"The conclusions need every trial. {' '.join(stopped)}")
        return check_conclusions(self.part("thesis"), self.part("unbalanced"), self.part("equal queries"))

    def at_equal_queries(self) -> pd.DataFrame:
        """Each sampler's mean fidelity error, when every row that a balancer discards counts."""
        return (
            self.part("equal queries")
            .pivot_table("fidelity_error", ["pair", "budget"], "sampler", sort=False)
            .rename_axis(columns=None)
        )

    def on_real_tables(self) -> pd.DataFrame:
        """Each sampler's fidelity error on each real table, for equal queries."""
        errors = self.part("real tables").pivot_table(
            "fidelity_error", ["problem", "pair", "budget"], "sampler", sort=False
        )
        return errors.sort_index().rename_axis(columns=None)

    def discards(self) -> pd.DataFrame:
        """What the balancer spent for the rows that it kept: medians over each series' originals."""
        balanced = self.part("thesis").query("sampler == 'balancer' and family == 'svm'")
        table = balanced.groupby(["series", "size"])[["kept", "queries"]].median().round().astype(int)
        return table.rename(int, level="size").rename_axis(["series", "rows asked for"])

    def precisions(self) -> pd.DataFrame:
        """Each class's distance from the origin, and the linear SVM's precision on it, in the overlap series."""
        firsts = (
            self.part("thesis").query("series == 'overlap' and original == 'svm'").drop_duplicates("problem")
        )
        return pd.concat(
            pd.DataFrame(
                {
                    "level": row.level,
                    "distance": np.linalg.norm(self.problems[row.problem].centers, axis=1),
                    "precision": row.precision,
                }
            )
            for row in firsts.itertuples()
        ).reset_index(drop=True)

    def solver_check(self) -> pd.DataFrame:
        """How often the substitute solver and libsvm disagree, as copies from the same queries."""
        problem = list(self.problems.values())[-1 - len(PRESETS[self.settings["preset"]].dimensions) // 2]
        rows = []
        model, space, X, _ = train_original(problem.X, problem.y, _MODELS["svm"], random_state=self.seed)
        for size in PRESETS[self.settings["preset"]].sizes[:2]:
            asked = query(
                model, space, sampler="normal", n_queries=size, random_state=self.seed, progress=False
            )
            ours, theirs = (
                each.fit(asked.X, asked.y).predict(X) for each in (PairwiseSVM(), SVC(kernel="linear"))
            )
            rows.append((X.shape[1], size, len(X), int((ours != theirs).sum())))
        return pd.DataFrame(rows, columns=["features", "queries", "rows compared", "disagreements"])

    @property
    def cautions(self) -> list[str]:
        quick = "This quick preset has fewer and smaller problems than the thesis, so its verdicts are rough."
        return unfinished(self.trials, self.n_planned) + (
            [quick] if self.settings["preset"] == "quick" else []
        )

    def summary(self) -> list[str]:
        thesis = self.part("thesis")
        originals = len(thesis.groupby(["problem", "original"]))
        said = [
            f"{len(self.problems)} problems, {originals} originals and {len(thesis)} copies follow the thesis. "
            f"Another {len(self.trials) - len(thesis)} copies go beyond it."
        ]
        if not unfinished(self.trials, self.n_planned):
            said += [
                f"{k}. {row.conclusion} Verdict: {row.verdict}."
                for k, row in enumerate(self.conclusions.itertuples(), 1)
            ]
        return said

    def _shown_table(self) -> None:
        return None


def thesis_study(
    preset: str = "quick",
    *,
    random_state: RandomState = None,
    store: str | os.PathLike[str] | None = None,
    n_jobs: int | None = None,
    progress: Progress | bool = True,
) -> ThesisStudy:
    """Copy linear SVMs and trees on Gaussian problems of rising overlap and width, as the thesis did.

    Parameters
    ----------
    preset : {"quick", "full"}, default="quick"
        "full" is the thesis's own size.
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
    ThesisStudy
        The trials, and a verdict on each of the six conclusions.
    """
    plan, seed = choose("preset", preset, PRESETS), resolve_seed(random_state)
    shapes = [("overlap", each, 5, each) for each in plan.distances] + [
        ("dimensions", d, d, 10) for d in plan.dimensions
    ]
    problems = {
        f"{series} {level:g}": Problem(
            series,
            level,
            *make_gaussian_classes(
                plan.n_samples,
                d,
                N_CLASSES,
                center_range=(2, far),
                return_centers=True,
                random_state=seed + k,
            ),
        )
        for k, (series, level, d, far) in enumerate(shapes)
    }
    gaussian = TrialPlan(
        {name: (each.X, each.y) for name, each in problems.items()}, plan.n_samples * 4 // 5, _details
    )
    real = TrialPlan({name: load_dataset(name) for name in plan.tables}, None, None)
    compared = [name for k, name in enumerate(problems) if k % len(plan.distances) in plan.compared]
    rivals = {"normal": "normal", "balancer": "spherical", "adaptive": "adaptive"}
    for original, families in _PAIRS.items():
        pair = {original: _MODELS[original]}, {name: _MODELS[name] for name in families}
        for size in plan.sizes:
            gaussian.add(problems, *pair, {"normal": "normal"}, [size], [seed], part="thesis", size=size)
        for size in plan.balanced:
            balancer = {"balancer": Balanced(Sphere(), size, N_CLASSES)}
            gaussian.add(problems, *pair, balancer, [plan.most_queries], [seed], part="thesis", size=size)
        gaussian.add(
            problems,
            *pair,
            {"sphere": Sphere()},
            plan.balanced[:1],
            [seed],
            part="unbalanced",
            size=plan.balanced[0],
        )
        gaussian.add(compared, *pair, rivals, plan.budgets, [seed], part="equal queries")
        real.add(real.problems, *pair, rivals, plan.budgets[:1], [seed], part="real tables")
    with running(store, n_jobs, progress) as runner:
        trials = pd.concat([gaussian.run(runner), real.run(runner)], ignore_index=True)
    shape = pd.DataFrame([each[:2] for each in problems.values()], list(problems), ["series", "level"])
    trials = trials.join(shape, on="problem").assign(pair=trials["original"] + " to " + trials["family"])
    return ThesisStudy(trials, problems, len(gaussian.trials) + len(real.trials), {"preset": preset}, seed)


def _details(copy: Copy, score: Score) -> dict[str, Any]:
    """The original's precision on each class, and a small run's kept rows on the first two features."""
    answers, queries = score.original_labels, copy.queries
    precision = pd.Series(answers == score.true_labels).groupby(answers).mean().reindex(range(N_CLASSES))
    shown = (
        np.c_[queries.X.iloc[:, :2], queries.y][queries.kept].round(2) if queries.n_kept <= _SHOWN else None
    )
    return {"precision": precision.tolist(), "points": shown}
