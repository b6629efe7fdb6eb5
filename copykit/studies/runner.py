"""The one way in which many trials are run."""

import json
import os
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import pandas as pd
from joblib import Parallel, delayed
from joblib.parallel import get_active_backend

from copykit._core.errors import CopykitError, CopykitWarning
from copykit._core.muting import muted
from copykit._core.progress import Progress, Step, following
from copykit._core.threads import one_core
from copykit._core.validation import check_count
from copykit.io.saved import Saved
from copykit.studies.fingerprints import fingerprint
from copykit.studies.store import Outcome, Store

#: So many shared objects are in memory at once.
_WAVE = 64


class Trial(NamedTuple):
    """`finish` makes the outcome from what the steps in `shared` made, each from the one before.

    Trials with the very same step share its work. `labels` begin the trial's row. `inputs` has a name and a
    fingerprint for each table or piece of code that the user may change under the same label.
    """

    key: str
    labels: dict[str, Any]
    inputs: dict[str, str]
    finish: Callable[..., Outcome]
    shared: tuple[Callable[..., Any], ...] = ()
    #: Turns a stored result back into the object.
    restore: Callable[[Saved], Any] | None = None


class Failure(NamedTuple):
    cause: str


class Runner:
    """Runs trials on joblib's backend, each on one core, so that their number changes no result."""

    def __init__(self, store: str | os.PathLike[str] | None, n_jobs: int | None, progress: Progress) -> None:
        self.store, self.progress, self.n_reused = Store(store), progress, 0
        self.n_jobs = (
            get_active_backend()[1] or -1 if n_jobs is None else check_count("n_jobs", n_jobs, least=-1) or 1
        )

    def run(self, trials: Sequence[Trial], task: str) -> list[Outcome | None]:
        """An outcome for each trial. After a cancel, those that did not finish have None."""
        done = self.store.get([trial.key for trial in trials])
        distinct = {trial.key: trial for trial in trials}
        self.n_reused += len(done)
        inputs = {key: trial.inputs | {"copykit": fingerprint()} for key, trial in distinct.items()}
        self.store.declare({name: mark for each in inputs.values() for name, mark in each.items()})
        for key, (row, saved) in done.items():
            done[key] = Outcome(row, saved and (restore := distinct[key].restore) and restore(saved))

        def report() -> None:
            self.progress.report(Step(task, len(done), len(distinct), f"{len(done):,} of {len(distinct):,}"))

        # A first step is made once and sent to every job that needs it. A job is the trials that share all steps.
        groups: dict[Any, dict[Any, list[Trial]]] = {}
        for trial in (trial for key, trial in distinct.items() if key not in done):
            groups.setdefault(trial.shared[:1], {}).setdefault(trial.shared[1:] or trial.key, []).append(
                trial
            )
        for start in range(0, len(groups), _WAVE):
            wave, made = list(groups)[start : start + _WAVE], {}
            for steps, given in self._each({steps: (_make, steps, ()) for steps in wave if steps}):
                made[steps] = given
                report()
            for new in self._outcomes([job for steps in wave for job in groups[steps].values()], made):
                self.store.put(new, inputs)
                done |= new
                report()
        return [
            done[each.key]._replace(row=done[each.key].row | each.labels) if each.key in done else None
            for each in trials
        ]

    def _outcomes(self, jobs: list[list[Trial]], made: dict[Any, Any]) -> Iterator[dict[str, Outcome]]:
        """Each job's outcomes. If one kills its worker, its trials are tried singly, as one may be at fault."""
        singles = []
        for k, results in self._each(
            {k: (_finish, job, made.get(job[0].shared[:1], ())) for k, job in enumerate(jobs)}
        ):
            if isinstance(results, Failure) and len(jobs[k]) > 1:
                singles += [[trial] for trial in jobs[k]]
            else:
                paired = zip(jobs[k], [results] if isinstance(results, Failure) else results, strict=True)
                yield {trial.key: _outcome(trial, each) for trial, each in paired}
        if singles:
            yield from self._outcomes(singles, made)

    def _each(self, calls: dict[Any, tuple[Any, ...]]) -> Iterator[tuple[Any, Any]]:
        """Each call's result as it comes. If a worker dies, the next call is run alone, to find the one at fault."""
        waiting, alone = dict(enumerate(calls.items())), False
        while waiting and not self.progress.cancelled:
            batch = list(waiting)[: 1 if alone else None]
            parallel = Parallel(self.n_jobs, return_as="generator_unordered", batch_size=1, max_nbytes=None)
            try:
                results = parallel(delayed(_numbered)(k, *waiting[k][1]) for k in batch)
                try:
                    for k, result in results:
                        yield waiting.pop(k)[0], result
                        if self.progress.cancelled:
                            break
                finally:
                    with muted(UserWarning):  # joblib tells of the tasks that it drops
                        results.close()
                alone = False
            except Exception as error:
                if not isinstance(error, BrokenExecutor) and type(error).__name__ != "KilledWorker":  # Dask's
                    raise
                if alone:
                    yield waiting.pop(batch[0])[0], Failure("Its worker died, perhaps for lack of memory.")
                alone = not alone


@contextmanager
def running(
    store: str | os.PathLike[str] | None, n_jobs: int | None, progress: Progress | bool
) -> Iterator[Runner]:
    with following(progress) as follower:
        yield Runner(store, n_jobs, follower)


def unfinished(trials: pd.DataFrame, n_planned: int) -> list[str]:
    """Cautions on trials that failed or were never run."""
    causes = trials["error"].dropna()
    said = []
    if len(causes):
        said.append(f"{len(causes):,} of {len(trials):,} trials failed. The first: {causes.iloc[0]}")
    if len(trials) < n_planned:
        said.append(f"The run was stopped after {len(trials):,} of {n_planned:,} trials.")
    return said


def _numbered(k: int, function: Callable[..., Any], *arguments: Any) -> tuple[int, Any]:
    with one_core(), muted(CopykitWarning):
        return k, function(*arguments)


def _attempt(function: Callable[..., Any], given: Any) -> Any:
    if isinstance(given, Failure):
        return given
    try:
        return function(*given)
    except Exception as error:
        return Failure(str(error) if isinstance(error, CopykitError) else f"{type(error).__name__}: {error}")


def _make(steps: tuple[Callable[..., Any], ...], given: Any) -> Any:
    """`given` and what each step adds to it, or the first failure."""
    for step in steps:
        made = _attempt(step, given)
        given = made if isinstance(made, Failure) else (*given, made)
    return given


def _finish(job: list[Trial], given: Any) -> list[Outcome | Failure]:
    start, given = time.perf_counter(), _make(job[0].shared[1:], given)
    shared, outcomes = time.perf_counter() - start, []
    for trial in job:
        start, outcome = time.perf_counter(), _attempt(partial(_as_stored, trial.finish), given)
        if isinstance(outcome, Outcome):
            outcome.row["seconds"] = shared + time.perf_counter() - start
        outcomes.append(outcome)
    return outcomes


def _as_stored(finish: Callable[..., Outcome], *given: Any) -> Outcome:
    """The row passes through JSON, so that a new one and a stored one are alike."""
    row, made = finish(*given)
    text = json.dumps(row, default=lambda value: value.tolist() if hasattr(value, "tolist") else str(value))
    return Outcome(json.loads(text), made)


def _outcome(trial: Trial, result: Outcome | Failure) -> Outcome:
    row, made = ({"error": result.cause}, None) if isinstance(result, Failure) else result
    return Outcome(trial.labels | row | {"error": row.get("error")}, made)
