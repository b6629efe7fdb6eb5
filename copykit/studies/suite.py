"""`evolve_suite`: datasets on which one classifier loses, each in another way."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import batched
from typing import Any

import numpy as np

from copykit._core.errors import CopykitError
from copykit._core.progress import Progress
from copykit._core.seeds import RandomState, draw_seed, resolve_seed, rng_for
from copykit._core.validation import check_count
from copykit.classifiers import Classifier, make_classifier, name_of
from copykit.evolve.contest import Contest
from copykit.evolve.dataset import draws_of, shape_settings
from copykit.evolve.reasons import SCALING
from copykit.evolve.run import check_effort
from copykit.studies.fingerprints import fingerprint
from copykit.studies.runner import Runner, Trial, running
from copykit.studies.suite_result import LEAST_DIFFERENCE, LEAST_GAP, Suite, reason_of
from copykit.studies.suite_trials import ISLANDS, check, explain_loss, players_of, search_island

#: A figure must pass its line by so many standard errors and by this much more, so that new draws agree.
_ERRORS, _MARGIN = 1.5, 0.015
#: By the stand-ins, a candidate must pass each line by this much, and differ this much from one that failed.
_SCREENING_MARGIN, _FROM_A_FAILURE = 0.04, 0.07
#: What a candidate loses for each dataset from its island.
_CROWDING = 0.15
#: At most this share of a suite is losses that scaling cures.
_SCALING_SHARE = 0.2
#: At most so many candidates are checked at once, and so many for each dataset that is wanted.
_AT_ONCE, _MOST_CHECKS = 6, 3
#: Islands are searched until there are enough datasets: at most so many for each, and so many in all.
_ISLANDS_FOR_A_DATASET, _MOST_ISLANDS = 4, 2 * len(ISLANDS)


@dataclass(eq=False)
class _Candidate:
    island: int
    genes: np.ndarray
    #: Each player's accuracy, by the stand-ins and then by the `checks`.
    accuracies: np.ndarray
    seed: int
    checks: np.ndarray | None = None


def evolve_suite(
    classifier: Classifier,
    n_datasets: int = 20,
    *,
    n_samples: int = 500,
    n_features: int = 5,
    n_classes: int = 2,
    class_shares: Sequence[float] | None = None,
    table_traits: str | Iterable[str] = (),
    effort: float = 1,
    random_state: RandomState = None,
    store: str | os.PathLike[str] | None = None,
    n_jobs: int | None = None,
    progress: Progress | bool = True,
) -> Suite:
    """Evolve datasets on which a classifier loses to the best named one, each in another way and with its reason.

    Parameters
    ----------
    classifier : str or estimator
        "nb", "lda", "qda", "cart", "knn", "linear_svm", "rbf_svm", "logistic", "forest", "boosting", "mlp", or a
        scikit-learn classifier.
    n_datasets : int, default=20
        How many to look for. Fewer are given if no more are found.
    n_samples : int, default=500
        The rows in a dataset, at which size the gap is measured.
    n_features : int, default=5
        The number of columns.
    n_classes : int, default=2
        The number of classes.
    class_shares : list of float, optional
        Each class's share. None makes them equal.
    table_traits : list of {"categorical", "skew", "missing", "label_noise"}, optional
        What the data must have, to look like a real table. By default they are complete numbers with true labels.
    effort : float, default=1
        Scales the search, but not the checks. With an effort of 1, twenty datasets take some minutes.
    random_state : int, Generator or RandomState, optional
        The seed. None draws a fresh one, which the result records.
    store : str or path, optional
        A file that keeps finished trials, so that a later call with the same seed runs only the new ones.
    n_jobs : int, optional
        Trials to run at once. None uses every core, or the joblib backend that is active.
    progress : bool or Progress, default=True
        Whether to draw a progress bar, or a `Progress` by which to follow or cancel the job.

    Returns
    -------
    Suite
        A sequence of `Evolved`. Each has a gap of at least 0.15, and any two differ by 0.1 in some accuracy.
    """
    classifier = classifier if isinstance(classifier, str) else make_classifier(classifier)
    contest = Contest.of(list(players_of(classifier))[1], classifier, n_classes)
    settings = {
        "classifier": name_of(classifier),
        "n_datasets": check_count("n_datasets", n_datasets, most=200),
    }
    settings |= {"n_classes": contest.n_classes, "recipe": "default", "effort": check_effort(effort)}
    settings = shape_settings(settings, n_samples, n_features, class_shares, table_traits)
    contest.require_rows(n_samples)
    seed = resolve_seed(random_state)
    with running(store, n_jobs, progress) as runner:
        builder = _Builder(runner, classifier, settings, seed)
        builder.build()
    return Suite(builder.members, settings, seed, runner.progress.cancelled, classifier)


class _Builder:
    """Islands propose, and the real classifiers confirm. `members` are as the manifest has them."""

    def __init__(self, runner: Runner, classifier: Classifier, settings: dict[str, Any], seed: int) -> None:
        self.runner, self.classifier, self.seed, self.n = runner, classifier, seed, settings["n_datasets"]
        self.settings = {key: value for key, value in settings.items() if key != "n_datasets"}
        self.players, self.mixture = players_of(classifier), draws_of(settings).mixture
        self.members: list[dict[str, Any]] = []
        self._waiting, self._kept, self._failed = (list[_Candidate]() for _ in range(3))

    def build(self) -> None:
        islands = range(min(_ISLANDS_FOR_A_DATASET * self.n, _MOST_ISLANDS))
        for wave in batched(islands, min(max(self.n, 2), len(ISLANDS)), strict=False):
            if len(self._kept) < self.n:
                self._search(wave)
            while not self.runner.progress.cancelled and (batch := self._choose()):
                self._explain(self._check(batch))
        self.members.sort(key=lambda member: -member["gap"])

    def _run(self, task: str, jobs: list[partial[Any]]) -> list[dict[str, Any] | None]:
        """Each job's row, or None after a cancel. A classifier's failure is an error, and never a loss."""
        trials = [Trial(fingerprint("suite", job), {"task": task}, {}, job) for job in jobs]
        rows = [
            each and each.row for each in self.runner.run(trials, f"{task}, with {len(self._kept)} found")
        ]
        if errors := [row["error"] for row in rows if row and row["error"]]:
            raise CopykitError(f"The suite could not be made. {errors[0]}")
        return rows

    def _search(self, islands: Sequence[int]) -> None:
        seeds = [draw_seed(rng_for(self.seed, f"island {k}")) for k in islands]
        jobs = [
            partial(search_island, self.classifier, self.settings, *pair)
            for pair in zip(islands, seeds, strict=True)
        ]
        for island, seed, row in zip(islands, seeds, self._run("Searching", jobs), strict=True):
            for k, elite in enumerate(row["elites"] if row else []):
                own = (
                    np.array(elite["genes"]),
                    np.array(elite["accuracies"]),
                    draw_seed(rng_for(seed, f"elite {k}")),
                )
                self._waiting.append(_Candidate(island % len(ISLANDS), *own))

    def _gap(self, accuracies: np.ndarray) -> float:
        return float(accuracies[1:].max() - max(accuracies[0], self.mixture.shares.max()))

    def _choose(self) -> list[_Candidate]:
        """The next candidates to check: wide in their gap, unlike all others, and from islands that have given few."""
        batch: list[_Candidate] = []

        def is_open(candidate: _Candidate) -> bool:
            lines = [(each, LEAST_DIFFERENCE + _SCREENING_MARGIN) for each in self._kept + batch]
            lines += [(each, _FROM_A_FAILURE) for each in self._failed]
            apart = all(
                np.abs(candidate.accuracies - each.accuracies)[1:].max() >= line for each, line in lines
            )
            return apart and self._gap(candidate.accuracies) >= LEAST_GAP + _SCREENING_MARGIN

        def worth(candidate: _Candidate) -> float:
            crowd = sum(each.island == candidate.island for each in self._kept + self._failed + batch)
            return self._gap(candidate.accuracies) - _CROWDING * crowd

        room = min(
            self.n - len(self._kept), _MOST_CHECKS * self.n - len(self._kept) - len(self._failed), _AT_ONCE
        )
        while len(batch) < room and (candidates := list(filter(is_open, self._waiting))):
            batch.append(max(candidates, key=worth))
            self._waiting.remove(batch[-1])
        return batch

    def _check(self, batch: list[_Candidate]) -> list[tuple[_Candidate, list[int]]]:
        """Those that pass, each with the positions of the players that did not converge."""
        jobs = [
            partial(check, list(self.players.values()), self.settings, each.genes, each.seed)
            for each in batch
        ]
        passed: list[tuple[_Candidate, list[int]]] = []
        for candidate, row in zip(batch, self._run("Checking", jobs), strict=True):
            if row is None:
                continue
            checks = candidate.checks = np.array(row["checks"])
            winner = 1 + checks[1:].mean(axis=1).argmax()
            others = [*self._kept, *(each for each, _ in passed)]
            wide = _surely(checks[[winner]] - np.maximum(checks[[0]], self.mixture.shares.max())) >= LEAST_GAP
            if (
                wide
                and self._gap(checks.mean(axis=1)) > 0
                and all(_surely((checks - each.checks)[1:]) >= LEAST_DIFFERENCE for each in others)
            ):
                candidate.accuracies = checks.mean(axis=1)
                passed.append((candidate, row["unconverged"]))
            else:
                self._failed.append(candidate)
        return passed

    def _explain(self, passed: list[tuple[_Candidate, list[int]]]) -> None:
        names = list(self.players)
        winners = [names[1 + each.accuracies[1:].argmax()] for each, _ in passed]
        jobs = [
            partial(explain_loss, winner, self.classifier, self.settings, each.genes, each.seed)
            for winner, (each, _) in zip(winners, passed, strict=True)
        ]
        for (candidate, unconverged), winner, row in zip(
            passed, winners, self._run("Explaining", jobs), strict=True
        ):
            if row is None:
                continue
            n_scaled = sum(SCALING in reason_of(each).cures for each in self.members)
            if SCALING in reason_of(row).cures and n_scaled >= max(int(_SCALING_SHARE * self.n), 1):
                self._failed.append(candidate)
                self._waiting = [
                    each for each in self._waiting if "far outliers" not in self.mixture.present(each.genes)
                ]
                continue
            assert candidate.checks is not None
            self._kept.append(candidate)
            self.members.append(
                {
                    "winner": winner,
                    "gap": round(self._gap(candidate.accuracies), 4),
                    "reason": row["reason"],
                    "accuracies": dict(zip(names, candidate.accuracies.round(4).tolist(), strict=True)),
                    "draws": candidate.checks[[names.index(winner), 0]].round(4).tolist(),
                    "unconverged": [names[k] for k in unconverged if names[k] in (winner, names[0])],
                    "parameters": self.mixture.parameters(candidate.genes),
                    "seed": candidate.seed,
                }
            )


def _surely(differences: np.ndarray) -> float:
    """The greatest size of a row's mean, less what chance may have added."""
    errors = differences.std(axis=1, ddof=1) / np.sqrt(differences.shape[1])
    return float(np.max(np.abs(differences.mean(axis=1)) - _ERRORS * errors) - _MARGIN)
