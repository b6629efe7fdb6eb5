"""A search's history, its progress reports and its cancellation."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd

from copykit._core.progress import Cancelled, Progress, Step, following
from copykit._core.threads import steady
from copykit.evolve.contest import CandidateScores


class Tracker:
    """`best` holds the latest candidates worth keeping, so that a cancelled search has something to return."""

    def __init__(self, progress: Progress) -> None:
        self.progress = progress
        self._rows: list[tuple[str, float, float, float, float]] = []
        self.cancelled = False
        self.best: Any = None

    def record(self, stage: str, standing: CandidateScores, done: float, raw: bool = False) -> None:
        """Note one generation, `done` of the way through the search. It may end the search."""
        gaps = standing.favoured - standing.rival if raw else standing.gap
        leader = gaps.argmax()
        self._rows.append(
            (stage, gaps[leader], gaps.mean(), standing.favoured[leader], standing.rival[leader])
        )
        self.progress.report(
            Step("Evolving", round(1_000 * done), 1_000, f"gap {gaps[leader]:.2f}", standing)
        )
        self.progress.check()

    @property
    def history(self) -> pd.DataFrame:
        columns = ["stage", "best_gap", "mean_gap", "favored_accuracy", "rival_accuracy"]
        return pd.DataFrame(self._rows, columns=columns)


@contextmanager
def tracking(progress: Progress | bool) -> Iterator[Tracker]:
    """Run a search. Cancelling it, or interrupting it once it has a candidate, just ends it early."""
    with following(progress) as follower, steady():
        tracker = Tracker(follower)
        try:
            yield tracker
        except Cancelled, KeyboardInterrupt:
            if tracker.best is None:
                raise
            tracker.cancelled = True
