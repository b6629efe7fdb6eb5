"""An evolved dataset."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from copykit._core.display import Result, percent
from copykit._core.errors import InputError, resumable
from copykit._core.progress import Progress
from copykit._core.seeds import RandomState, resolve_seed, rng_for
from copykit._core.validation import check_count
from copykit.classifiers import introduced, name_of
from copykit.evolve.contest import CandidateScores
from copykit.evolve.distribution import Distribution
from copykit.evolve.reasons import Reason, find_reason
from copykit.evolve.regions import Regions, regions
from copykit.evolve.run import Origin, Run, check_effort
from copykit.io.estimators import estimator_bytes
from copykit.io.saved import Saved
from copykit.io.writing import with_columns, write_csv
from copykit.portfolio import convergence_cautions, cross_validate, preparation

SCORES = ["gap", "favored_accuracy", "rival_accuracy", "largest_class", "search_gap"]
_LEAST_CLEAR_GAP = 0.02


@dataclass(frozen=True, repr=False, eq=False)
class Evolved(Result):
    """A dataset, and the gap that scikit-learn found on splits that played no part in the search.

    Attributes
    ----------
    X : DataFrame
        The rows.
    y : Series
        Their evolved labels.
    gap : float
        The favoured accuracy, minus the best rival's or the largest class's share, whichever is higher.
    accuracies : Series
        Each classifier's checked accuracy.
    preparation : Pipeline
        From `X` to the columns on which the gap was measured.
    front, history : DataFrame
        The Pareto front and each generation, as the search scored them.
    settings : dict
        What it takes to repeat the run, with `seed`.
    """

    X: pd.DataFrame
    y: pd.Series
    #: Each classifier's accuracy (the favoured one first) on each checking split.
    checks: pd.DataFrame
    largest_class: float
    #: This dataset's row in `front`.
    point: int
    run: Run
    #: The classifiers that stopped at their limit on iterations in the check.
    unconverged: list[str]
    #: Whether the check let identical rows fall in different folds, as files of format version 1 did.
    twins_apart: bool = False

    @property
    def preparation(self) -> Pipeline:
        """The fitted transformer from `X` to the columns on which the gap was measured."""
        return preparation(self.X)

    @property
    def accuracies(self) -> pd.Series:
        return self.checks.mean(axis=1).rename("accuracy")

    @property
    def favored_accuracy(self) -> float:
        return float(self.accuracies.iloc[0])

    @property
    def rival_accuracy(self) -> float:
        """That of the strongest rival."""
        return float(self.accuracies.iloc[1:].max())

    @property
    def gap(self) -> float:
        """The favoured accuracy, minus the rival's or the largest class's share, whichever is higher."""
        return self.favored_accuracy - max(self.rival_accuracy, self.largest_class)

    @property
    def drawable(self) -> bool:
        """Whether this is a distribution, from which `draw` gives more rows."""
        return "n_features" in self.settings and not self.run.raw

    @property
    def _gaps(self) -> pd.Series:
        return self.checks.iloc[0] - self.checks.iloc[1:].max().clip(lower=self.largest_class)

    @property
    def search_gap(self) -> float:
        """The search's own score. It chose the winner, so it flatters."""
        return float(self.run.gaps[self.point])

    @property
    def class_balance(self) -> pd.Series:
        return self.y.value_counts(normalize=True).sort_index().rename("share")

    @property
    def front(self) -> pd.DataFrame:
        """The Pareto front, as the search scored it. `at` checks any of its points."""
        standing = self.run.standing
        columns = {"favored_accuracy": standing.favoured, "rival_accuracy": standing.rival}
        columns |= {"objective": standing.penalty} if "objective" in self.settings else {}
        return pd.DataFrame(
            columns | {"largest_class": standing.largest, "search_gap": self.run.gaps}
        ).rename_axis("point")

    @property
    def history(self) -> pd.DataFrame:
        """The search's own scores, generation by generation."""
        return self.run.history

    @property
    def settings(self) -> dict[str, Any]:
        return self.run.settings

    @property
    def seed(self) -> int:
        return self.run.seed

    def at(self, point: int) -> Evolved:
        """The dataset at another point of the front, with its own checked gap.

        Parameters
        ----------
        point : int
            A row of `front`.

        Returns
        -------
        Evolved
            The dataset there.
        """
        point = check_count("point", point, least=0, most=len(self.run.genes) - 1)
        return self if point == self.point else checked_result(self.run, False, point)

    def resume(self, *, effort: float = 1, progress: Progress | bool = True) -> Evolved:
        """Search on from this front, and check the winner on new splits.

        Parameters
        ----------
        effort : float, default=1
            Scales the work. An effort of 1 takes some seconds.
        progress : bool or Progress, default=True
            Whether to draw a progress bar, or a `Progress` by which to follow or cancel the job.

        Returns
        -------
        Evolved
            The result of the longer search.
        """
        if "objective" in self.settings and self.run.contest.objective is None:
            raise InputError(
                "This search had an objective, which is code and so was not saved. Start a new search."
            )
        return checked_result(
            self.run.origin.search(check_effort(effort), self.seed, self.run, progress), progress
        )

    def draw(self, n: int, *, random_state: RandomState = None) -> tuple[pd.DataFrame, pd.Series]:
        """`n` fresh labelled rows from an evolved distribution. The gap was measured at the size of `X`.

        Parameters
        ----------
        n : int
            The number of rows.
        random_state : int, Generator or RandomState, optional
            The seed. None draws a fresh one.

        Returns
        -------
        X : DataFrame
            The rows.
        y : Series
            Their classes.
        """
        rng = rng_for(resolve_seed(random_state), "draw")
        return self.run.origin.draw(self.run.genes[self.point], check_count("n", n, most=10**7), rng)

    def reason(self) -> Reason:
        """Why the strongest rival loses on an evolved distribution, and which remedies help it. It takes some seconds.

        Returns
        -------
        Reason
            The traits that the gap needs, and the gap after each remedy.
        """
        if not isinstance(origin := self.run.origin, Distribution):
            raise InputError("Only a distribution has traits. Use evolve_dataset with its default recipe.")
        winner, *rivals = self.run.contest.classifiers
        loser = rivals[int(self.accuracies.iloc[1:].argmax())]
        return find_reason(origin.draws, self.run.genes[self.point], winner, loser, self.seed)

    def regions(self) -> Regions:
        """Each classifier's decision regions on a telling plane through the rows."""
        return regions(self.X, self.y, self.run.contest, rng_for(self.seed, "regions"))

    def to_frame(self) -> pd.DataFrame:
        """The rows, and their evolved labels in the last column."""
        return with_columns(self.X, {"label": self.y})

    def to_csv(self, path: str | Path) -> Path:
        """Write `to_frame()`. The columns are as in `X`, and the gap holds after `preparation`.

        Parameters
        ----------
        path : str or path
            The file.

        Returns
        -------
        Path
            The file.
        """
        return write_csv(self.to_frame(), path)

    def saved(self) -> Saved:
        """Of a classifier that cannot be saved safely, only the name is kept."""
        run, (facts, parts) = self.run, self.run.origin.extras()
        players = run.contest.classifiers
        facts |= {name: getattr(run, name) for name in ("settings", "seed", "chosen", "cancelled")}
        facts |= {"classifiers": [each if isinstance(each, str) else None for each in players]}
        facts |= {"names": list(map(name_of, players)), "unconverged": self.unconverged}
        facts |= {"twins_apart": self.twins_apart}
        for k, player in enumerate(players):
            with suppress(InputError):
                parts[f"classifier{k}"] = None if isinstance(player, str) else estimator_bytes(player)
        parts |= {
            "X": self.X,
            "y": self.y.to_frame(),
            "checks": self.checks.to_numpy(),
            "history": run.history,
        }
        parts |= {"genes": run.genes, **run.standing._asdict()}
        return Saved("evolved", facts | {"point": self.point, "largest_class": self.largest_class}, parts)

    def save(self, path: str | Path) -> Path:
        """Write the dataset, its checks and the whole front to a file that `ck.load` opens.

        Parameters
        ----------
        path : str or path
            The file.

        Returns
        -------
        Path
            The file.
        """
        return self.saved().write(path)

    def scores(self) -> pd.DataFrame:
        """The headline figures, in one row."""
        favoured, *rivals = self.accuracies.index
        return pd.DataFrame(
            [
                {"favor": favoured, "against": ", ".join(rivals)}
                | {name: getattr(self, name) for name in SCORES}
            ]
        )

    @property
    def cautions(self) -> list[str]:
        said = convergence_cautions(self.unconverged)
        if self.twins_apart:
            said.append(
                "This table repeats rows, and its stored check tested on twins of training rows, so the gap may be "
                "far too wide. Its resume() searches on and checks it with identical rows in one fold."
            )
        if self.run.cancelled:
            said.append("The search was stopped early. This is the best that it had found.")
        if self.gap < _LEAST_CLEAR_GAP:
            said.append("No dataset was found on which the favoured classifier clearly wins.")
        return said

    def summary(self) -> list[str]:
        favoured, *rivals = map(introduced, self.accuracies.index)
        scores = ", ".join(f"{name} {percent(value)}" for name, value in self.accuracies.items())
        draws = self._gaps
        where = "fresh draws" if self.drawable else "shuffled splits that played no part in the search"
        twins = "" if self.drawable or self.twins_apart else " Identical rows share a fold."
        return [
            f"The checked gap of {favoured} over {' and '.join(rivals)} is {self.gap:.3f}, on {len(self.y):,} rows.",
            f"Accuracy on {self.checks.shape[1]} {where}: {scores}. Always guessing the largest class gives "
            f"{percent(self.largest_class)}; the gap counts from there when the rival does worse.{twins}",
            f"The search's own score was {self.search_gap:.3f}.",
            *(
                [f"Single draws gave gaps from {draws.min():.2f} to {draws.max():.2f}."]
                if self.drawable
                else []
            ),
            "The gap holds for the prepared table: columns standardised, categories one-hot, and missing numbers at "
            "their mean. The result's “preparation” is that scikit-learn transformer.",
        ]

    def _shown_table(self) -> None:
        return None


def best_result(origin: Origin, effort: float, seed: int, progress: Progress | bool) -> Evolved:
    """Search and check. Several favoured classifiers each get a short search, and the best of those goes on."""
    contests = origin.contest.champions()
    if len(contests) == 1:
        return checked_result(origin.search(effort, seed, None, progress), progress)
    runs: list[Run] = []
    while len(runs) < len(contests) and not any(run.cancelled for run in runs):
        runs.append(
            origin.among(contests[len(runs)]).search(effort / 2 / len(contests), seed, None, progress)
        )
    run = max(runs, key=lambda each: each.standing.merit.max())
    if not runs[-1].cancelled:
        run = run.origin.search(effort / 2, seed, run, progress)
    return checked_result(
        replace(
            run, cancelled=run.cancelled or runs[-1].cancelled, settings=run.settings | {"effort": effort}
        ),
        progress,
    )


def checked_result(run: Run, progress: Progress | bool, point: int | None = None) -> Evolved:
    """The dataset at `point` of the front, by default the chosen one, as scikit-learn scores it."""
    point, contest = run.chosen if point is None else point, run.contest
    tables, trials = run.origin.build(run.genes[point], rng_for(run.seed, f"check after {len(run.history)}"))
    try:
        accuracies, unconverged = cross_validate(
            [contest.classifiers[0], *contest.allies, *contest.classifiers[1:]], trials, progress
        )
    except KeyboardInterrupt as error:
        stop = resumable(error)
        stop.check = partial(checked_result, run, True, point)
        stop.add_note(
            "The search had ended. This exception's `check()` checks its winner and gives the result."
        )
        raise stop from stop.__cause__
    n_favoured = 1 + len(contest.allies)
    best = int(accuracies[:n_favoured].mean(axis=1).argmax())
    contest, kept = contest.champions()[best], [best, *range(n_favoured, len(accuracies))]
    run = replace(run, origin=run.origin.among(contest)) if best else run
    largest = np.mean([y.value_counts(normalize=True).max() for _, y in tables])
    # Of several draws, show the one that meets the objective best, and else that with the most typical gap.
    gaps = CandidateScores.of(accuracies[kept], np.full(len(trials), largest)).gap
    oddness = np.abs(gaps - gaps.mean())[: len(tables)]
    X, y = tables[np.lexsort([oddness, [contest.penalty(*each) for each in tables]])[0]]
    checks = pd.DataFrame(accuracies[kept], pd.Index(contest.names, name="classifier"))
    slow = [name for name, k in zip(contest.names, kept, strict=True) if k in unconverged]
    return Evolved(X, y, checks, float(largest), point, run, slow)
