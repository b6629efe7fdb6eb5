"""Running a sampler against a box, and the labelled rows that come of it."""

from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from copykit._core.display import Result, plural
from copykit._core.errors import BoxError, CopykitError, InputError
from copykit._core.progress import Cancelled, Progress, following
from copykit._core.seeds import RandomState, resolve_seed, rng_for
from copykit._core.validation import Rows, check_count
from copykit.blackbox import BlackBox, Model, Replayed
from copykit.io.writing import with_columns
from copykit.samplers.adaptive import Adaptive
from copykit.samplers.base import LostSampler, Sampler
from copykit.samplers.registry import DEFAULT, SamplerLike, as_sampler, name_of_sampler
from copykit.samplers.session import Session, SessionOver
from copykit.samplers.surrogates.population import Population, Teacher
from copykit.samplers.surrogates.reference import Reference, point_keys
from copykit.space import FeatureSpace, Points

MAX_QUERIES = 2_000_000
MAX_CELLS = 200_000_000


@dataclass(frozen=True, repr=False, eq=False)
class Queries(Result):
    """Every row that was asked, with its label.

    Attributes
    ----------
    X : DataFrame
        The rows. `points` are the same as numbers.
    y : Series
        The model's answers.
    kept : ndarray of bool
        The rows that balancing did not set aside.
    private : ndarray of bool
        Those that resemble a reference row. No table, plot, file or pickle holds them.
    """

    points: Points
    y: pd.Series
    kept: np.ndarray
    private: np.ndarray
    space: FeatureSpace
    settings: dict[str, Any]
    seed: int
    sampler: Sampler
    reference: Reference | None = None
    teachers: tuple[Teacher, ...] = ()
    replayed: Replayed = field(default_factory=Replayed)
    #: Private queries that were paid for, and are no longer here.
    n_withheld: int = 0

    @classmethod
    def during(cls, session: Session) -> Queries:
        """What a session has asked so far, to be looked at."""
        y = pd.Series(session.labels, name="label")
        kept, settings = np.ones(len(y), dtype=bool), {"n_queries": session.n_queries}
        return cls(
            session.points.copy(), y, kept, session.private.copy(), session.space, settings, 0, Sampler()
        )

    @classmethod
    def free(cls, space: FeatureSpace, points: Points, labels: np.ndarray, seed: int) -> Queries:
        """Rows that a copy labelled, for another to learn from."""
        everyone = np.ones(len(labels), dtype=bool)
        return cls(points, pd.Series(labels, name="label"), everyone, ~everyone, space, {}, seed, Sampler())

    @classmethod
    def begin(
        cls,
        space: FeatureSpace,
        sampler: SamplerLike,
        n_planned: int,
        reference: Rows,
        random_state: RandomState,
    ) -> Queries:
        """No queries yet, and settings that have been checked."""
        chosen, seed = as_sampler(sampler), resolve_seed(random_state)
        check_count("n_queries", n_planned, most=most_queries(space))
        settings = {"sampler": name_of_sampler(chosen) or repr(chosen)}
        if reference is not None and not isinstance(chosen, Adaptive):
            raise InputError(
                f"Only the adaptive sampler follows reference rows, and not {settings['sampler']}."
            )
        points, no_rows = np.empty((0, len(space))), np.empty(0, dtype=bool)
        begun = cls(points, pd.Series([]), no_rows, no_rows, space, settings, seed, chosen)
        return begun if reference is None else begun.with_reference(reference, n_planned)

    def with_reference(self, rows: Rows, n_planned: int) -> Queries:
        """These real `rows` will help to make the copy, so they must neither score it nor show in it."""
        reference = Reference(self.space, self.space.encode(rows), n_planned, rng_for(self.seed, "reference"))
        return replace(
            self, reference=reference, settings=self.settings | {"reference_rows": reference.n_rows}
        )

    @cached_property
    def X(self) -> pd.DataFrame:
        return self.space.decode(self.points.copy())

    def extended(self, box: BlackBox, n_more: int, progress: Progress | bool) -> Queries:
        """These queries and up to `n_more` others, chosen by the same sampler."""
        total = check_count("n_queries", self.n_queries + int(n_more), most=most_queries(self.space))
        with (
            box.run(self.seed),
            box.counting_replays() as replays,
            following(progress) as follower,
            suppress(SessionOver, Cancelled),
        ):
            box.require(n_more)
            session = Session(box, self.space, total - self.n_withheld, follower)
            session.reference, session.teachers = self.reference, list(self.teachers)
            if self.n_queries:
                session.recall(self.points, self.y.to_numpy(), self.private)
            self.sampler.run(session, rng_for(self.seed, f"queries{self.n_queries or ''}"))
        if not session.classes:
            raise CopykitError("The run ended before its first query.")
        return replace(
            self,
            points=self.space.as_typed(session.points),
            y=pd.Series(session.labels, name="label"),
            kept=self.sampler.keep(session),
            private=session.private,
            replayed=self.replayed.joined(replays.total),
            settings=self.settings | {"n_queries": total},
            teachers=tuple(session.teachers),
        )

    def with_more(self, points: Points, labels: np.ndarray, teacher: Teacher, *, private: bool) -> Queries:
        """These queries, and others that no sampler chose. The `teacher` has learnt from them all."""
        marks = np.ones(len(labels), dtype=bool)
        return replace(
            self,
            points=np.vstack([self.points, points]),
            y=pd.Series(np.r_[self.y.to_numpy(), labels], name="label").infer_objects(),
            kept=np.r_[self.kept, marks],
            private=np.r_[self.private, marks & private],
            settings=self.settings
            | {"n_queries": self.n_queries + len(labels), "audit_queries": len(labels)},
            teachers=(*self.teachers, teacher),
        )

    def first(self, n: int) -> Queries:
        """The queries as they stood after `n`."""
        teachers = tuple(teacher for teacher in self.teachers if teacher.n_queries < n)
        return self if n >= len(self.y) else self._taken(np.arange(n), teachers=teachers, n_withheld=0)

    def public(self) -> Queries:
        """The queries that may be written."""
        if not self.private.any():
            return self
        return self._taken(
            np.flatnonzero(~self.private), n_withheld=self.n_withheld + int(self.private.sum())
        )

    def _taken(self, rows: np.ndarray, **changes: Any) -> Queries:
        y = self.y.take(rows).reset_index(drop=True)
        return replace(
            self, points=self.points[rows], y=y, kept=self.kept[rows], private=self.private[rows], **changes
        )

    def __getstate__(self) -> dict[str, Any]:
        """A sampler of the user's own might hold real rows, or the original."""
        public = self.public()
        state = {each.name: getattr(public, each.name) for each in fields(self)}
        return state if name_of_sampler(self.sampler) else state | {"sampler": LostSampler()}

    def holds(self, points: Points) -> np.ndarray:
        """Which of `points` were asked."""
        return np.isin(point_keys(points), self._keys)

    _keys = cached_property(lambda self: point_keys(self.points))

    def one_of_each_class(self) -> tuple[Points, np.ndarray]:
        """The first query of each class, and its label."""
        labels, firsts = np.unique(self.y, return_index=True)
        return self.points[firsts], labels

    def steered_by(self, rows: pd.DataFrame) -> np.ndarray:
        """Which of `rows` were given as the reference."""
        return (
            self.reference.own(self.space.encode(rows)) if self.reference else np.zeros(len(rows), dtype=bool)
        )

    @property
    def population(self) -> Population:
        """The best guess at where real rows lie."""
        return self.teachers[-1].population if self.teachers else Population(self.space, self.reference)

    @property
    def n_queries(self) -> int:
        return len(self.y) + self.n_withheld

    @property
    def n_kept(self) -> int:
        return int(self.kept.sum()) + self.n_withheld

    def require_two_classes(self) -> None:
        if self.y.nunique() < 2:
            raise BoxError(f"There is no boundary to copy. {self.cautions[0]}")

    def class_counts(self) -> pd.DataFrame:
        """Rows asked and kept, for each class."""
        return pd.Series(self.kept).groupby(self.y.rename("class")).agg(asked="size", kept="sum")

    def to_frame(self) -> pd.DataFrame:
        """The rows that are not private, their label and whether they were kept."""
        public = self.public()
        return with_columns(public.X, {"label": public.y, "kept": public.kept})

    @property
    def cautions(self) -> list[str]:
        if self.y.nunique() != 1:
            return self.space.untested
        return [
            f"The black box answered {self.y.tolist()[0]!r} to all {self.n_queries:,} queries. The space may not "
            "match the model's inputs (other units or scaling, or too narrow a range), the other classes may "
            "be too rare for so few queries, or the model may be constant.",
            *self.space.untested,
        ]

    def summary(self) -> list[str]:
        kept = f", and balancing kept {self.n_kept:,} rows" if self.n_kept < self.n_queries else ""
        sampler = self.settings["sampler"]
        said = [
            f"The {sampler} sampler spent {self.n_queries:,} queries on {plural(self.y.nunique(), 'class')}{kept}."
        ]
        if n_others := self.settings.get("audit_queries"):
            said.append(f"An audit chose {n_others:,} of those in its place.")
        if n_private := self.n_withheld + self.private.sum():
            said.append(
                f"Tables, plots and files leave out the {n_private:,} that resemble a reference row, so a loaded copy "
                "is refitted without them."
            )
        return said + self.replayed.summary()

    def _shown_table(self) -> pd.DataFrame:
        return self.class_counts()


def query(
    box: Model,
    space: FeatureSpace,
    *,
    sampler: SamplerLike = DEFAULT,
    n_queries: int = 2_000,
    reference: Rows | None = None,
    random_state: RandomState = None,
    progress: Progress | bool = True,
) -> Queries:
    """Draw rows and have the box label them, without making a copy.

    Parameters
    ----------
    box : BlackBox, estimator, callable, str or path
        The model, or anything that `BlackBox` takes.
    space : FeatureSpace
        The rows that the model can receive.
    sampler : str, Sampler or callable, default="adaptive"
        How the queries are chosen: "adaptive", "grid", "uniform", "normal", "marginal", "spherical", "seeded",
        "boundary", "bayesian", "bayesian_reoptimised", "jacobian", a `Sampler`, or a `function(space, n, rng)`
        that returns rows.
    n_queries : int, default=2_000
        The most rows to ask the model about.
    reference : DataFrame or array-like, optional
        Unlabelled real rows, 100 or so, that steer the adaptive sampler. They are never sent or saved.
    random_state : int, Generator or RandomState, optional
        The seed. None draws a fresh one, which the result records.
    progress : bool or Progress, default=True
        Whether to draw a progress bar, or a `Progress` by which to follow or cancel the job.

    Returns
    -------
    Queries
        The rows and their labels.

    Examples
    --------
    >>> query(lambda rows: rows["x0"] > 0, FeatureSpace(3), sampler="grid", n_queries=1_000)
    The grid sampler spent 1,000 queries on 2 classes.
    """
    box = BlackBox.of(box)
    with box.run(random_state, check_space(space)) as seed:
        return Queries.begin(space, sampler, n_queries, reference, seed).extended(box, n_queries, progress)


def most_queries(space: FeatureSpace) -> int:
    return min(MAX_QUERIES, MAX_CELLS // len(check_space(space)))


def check_space(space: object) -> FeatureSpace:
    if not isinstance(space, FeatureSpace):
        raise InputError(
            f"space must be a FeatureSpace, not {type(space).__name__}. Use FeatureSpace.from_data(X)."
        )
    if space.inert.all():
        raise InputError(
            "Every column of the space is an identifier or free text, so there is nothing to sample."
        )
    return space
