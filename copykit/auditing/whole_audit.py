"""A whole audit from one total of queries."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from copykit._core.display import Result
from copykit._core.errors import BudgetError
from copykit._core.progress import Progress
from copykit._core.seeds import RandomState
from copykit._core.validation import ColumnName, Label, Labels, Rows, check_count
from copykit.auditing.diagnosing import diagnose
from copykit.auditing.disagreement import find_disagreements
from copykit.auditing.real_rows import inputs_of
from copykit.auditing.result import Diagnosis
from copykit.blackbox import LOST, BlackBox, Model, Replayed
from copykit.classifiers import Classifier
from copykit.copying.copy import Copy
from copykit.copying.curve import Curve
from copykit.copying.families import check_family
from copykit.copying.score import Score
from copykit.copying.slices import BoundarySlice
from copykit.samplers import DEFAULT
from copykit.samplers.registry import SamplerLike
from copykit.space import FeatureSpace


@dataclass(frozen=True, repr=False, eq=False)
class Audit(Result):
    """A copy and its score, the diagnosis, and a slice through the boundary.

    Attributes
    ----------
    findings : DataFrame
        The diagnosis's verdicts.
    copy : Copy
        The copy of the kind that was asked for.
    score : Score
        Its fidelity.
    diagnosis : Diagnosis
        The findings on the original.
    boundaries : BoundarySlice or None
        Original and copy over two features. None if lost requests used up the queries for it.
    curve : Curve
        The copy's error against its queries.
    spent : dict of str and int
        Queries by purpose.
    settings : dict
        What it takes to repeat the run, with `seed`.
    """

    copy: Copy
    score: Score
    diagnosis: Diagnosis
    boundaries: BoundarySlice | None
    spent: dict[str, int]
    replayed: Replayed
    settings: dict[str, Any]
    seed: int

    @cached_property
    def curve(self) -> Curve:
        """The copy's error against its queries. It costs no further query."""
        return self.copy.learning_curve(self.score, progress=False)

    def __getstate__(self) -> dict[str, Any]:
        """The curve needs the real scoring rows, which a pickle does not hold."""
        return vars(self) | {"curve": self.curve}

    @property
    def cautions(self) -> list[str]:
        return self.diagnosis.cautions

    @property
    def findings(self) -> pd.DataFrame:
        return self.diagnosis.findings

    def showing(self, copy: Copy, score: Score) -> Audit:
        """This audit with another copy of the same original. The verdicts stay, and no query is sent.

        Parameters
        ----------
        copy : Copy
            The copy that the audit's figures of fidelity and its pictures are to be about.
        score : Score
            From that copy's `evaluate`.

        Returns
        -------
        Audit
            Its `copy` and `score` are those given.
        """
        boundaries = self.boundaries
        if boundaries is not None:
            labels = copy.predict(boundaries.rows).reshape(boundaries.copy_labels.shape)
            boundaries = replace(boundaries, copy_labels=labels)
        places = None if score.synthetic else find_disagreements(copy.space, score, self.seed % 2**32)
        return replace(
            self,
            copy=copy,
            score=score,
            diagnosis=replace(self.diagnosis, disagreements=places),
            boundaries=boundaries,
            settings=self.settings | {"into": copy.settings["into"], "kind of copy": copy.family},
        )

    def whole(self) -> Diagnosis:
        """The diagnosis, with this copy's score and with every query counted."""
        return replace(self.diagnosis, score=self.score, spent=self.spent, replayed=self.replayed)

    def summary(self) -> list[str]:
        return self.whole().summary()

    def disclosure(self) -> str:
        """What the model was shown."""
        total = f"This run sent the model {sum(self.spent.values()):,} queries."
        if lost := self.spent.get(LOST):
            total += f" {lost:,} of them were in requests that got no answer."
        if self.replayed.n_rows:
            total += f" The answers to {self.replayed.n_rows:,} others were replayed."
        if self.score.synthetic:
            return f"{total} Every one was an invented row."
        return f"{total} Some were real rows, as they are or with a feature changed, and the others were invented."

    def _repr_html_(self) -> str:
        return self.whole()._repr_html_()

    def to_frame(self) -> pd.DataFrame:
        """The figures of the copy and of the readable tree."""
        tree = {"small tree": self.diagnosis.complexity.score} if self.diagnosis.complexity else {}
        scores = {self.copy.family: self.score} | tree
        return pd.concat([each.to_frame() for each in scores.values()]).set_axis(
            pd.Index(scores, name="copy")
        )

    def spending(self) -> pd.DataFrame:
        """Queries sent, by purpose."""
        counts = {**self.spent, "total": sum(self.spent.values())}
        if self.replayed.n_rows:
            counts["replayed from the journal or the box, at no charge"] = self.replayed.n_rows
        return pd.DataFrame({"purpose": list(counts), "queries": list(counts.values())})


def audit(
    box: Model,
    space: FeatureSpace | None = None,
    *,
    X: Rows | None = None,
    y: Labels | None = None,
    group: ColumnName | Sequence[ColumnName] | Labels | None = None,
    favorable: Label | None = None,
    reference_group: Label | Sequence[Label] | Mapping[ColumnName, Label] | None = None,
    min_ratio: float = 0.8,
    without: ColumnName | Sequence[ColumnName] | None = None,
    categorical: Iterable[ColumnName] = (),
    tolerance: float = 0.05,
    budget: int = 5_000,
    into: Classifier = "auto",
    sampler: SamplerLike = DEFAULT,
    random_state: RandomState = None,
    progress: Progress | bool = True,
) -> Audit:
    """`diagnose`, with a copy of the kind `into` and a picture of the boundary.

    The picture takes up to a fiftieth of the budget.

    Parameters
    ----------
    box : BlackBox, estimator, callable, str or path
        The model, or anything that `BlackBox` takes.
    space : FeatureSpace, optional
        The rows that the model can receive. None takes it from `X`.
    X : DataFrame or array-like of shape (n_rows, n_features), optional
        Real rows. The figures describe this table, though only a sample of it is asked.
    y : array-like of shape (n_rows,), optional
        The true labels of `X`, to compare the groups' error rates and to test whether a copy beats the original.
    group : column name, list of them, or array-like of shape (n_rows,), optional
        The groups to compare, such as sex. Several columns are also compared in pairs. They need not be inputs.
    favorable : label, optional
        The answer that people hope for. None tests every answer.
    reference_group : group, list of groups, or dict of column name and group, optional
        The group that the others in its column are compared with. None takes the one with the highest rate.
    min_ratio : float, default=0.8
        A ratio of two groups' rates under this is a disparity. The default is the four-fifths rule.
    without : column name or list of them, optional
        Features that a second copy, `diagnosis.omission.copy`, must do without.
    categorical : list of column names, optional
        Without a `space`, the columns of `X` whose values are all categories.
    tolerance : float, default=0.05
        The share of rows on which a readable tree may differ from the closest copy.
    budget : int, default=5_000
        The most queries, for all purposes together.
    into : str or estimator, default="auto"
        The kind of copy: "auto", "tree", "linear", "rbf_svm", "knn", "boosting", "mlp", or a scikit-learn
        classifier, which is cloned.
    sampler : str, Sampler or callable, default="adaptive"
        How the queries are chosen: "adaptive", "grid", "uniform", "normal", "marginal", "spherical", "seeded",
        "boundary", "bayesian", "bayesian_reoptimised", "jacobian", a `Sampler`, or a `function(space, n, rng)`
        that returns rows.
    random_state : int, Generator or RandomState, optional
        The seed. None draws a fresh one, which the result records.
    progress : bool or Progress, default=True
        Whether to draw a progress bar, or a `Progress` by which to follow or cancel the job.

    Returns
    -------
    Audit
        The copy, its score and the diagnosis.
    """
    box = BlackBox.of(box)
    check_family(into, budget := check_count("budget", budget, least=100))
    before, resolution = Counter(box.counts), int(np.clip(np.sqrt(budget / 50), 2, 60))
    with (
        box.run(random_state, inputs_of(space, X)) as seed,
        box.counting_replays() as replays,
        box.limited(budget),
    ):
        box.require(budget)
        diagnosis = diagnose(
            box,
            space,
            X=X,
            y=y,
            group=group,
            favorable=favorable,
            reference_group=reference_group,
            min_ratio=min_ratio,
            without=without,
            categorical=categorical,
            tolerance=tolerance,
            budget=budget - resolution**2,
            sampler=sampler,
            random_state=seed,
            progress=progress,
        )
        copy = diagnosis.copy if into == "auto" else diagnosis.copy.refit(into)
        try:
            boundaries = copy.boundary_slice(resolution=resolution)
        except BudgetError:
            boundaries = None
    settings, spent = diagnosis.settings | {"budget": budget}, dict(box.counts - before)
    score = replace(diagnosis.score, copy_labels=copy.predict(diagnosis.score.rows))
    return Audit(copy, score, diagnosis, boundaries, spent, replays.total, settings, seed).showing(
        copy, score
    )
