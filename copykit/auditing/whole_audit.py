"""A whole audit from one total of queries."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from copykit._core.display import Result, html_block, percent
from copykit._core.errors import BudgetError
from copykit._core.progress import Progress
from copykit._core.seeds import RandomState
from copykit._core.validation import ColumnName, Labels, Rows, check_count
from copykit.auditing.diagnosing import diagnose, inputs_of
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

    def sections(self) -> dict[str, list[str]]:
        """The findings under their headings, after a headline under none."""
        score, classes, found = self.score, self.score.per_class, self.diagnosis.findings()
        if score.interval[1] < score.baseline_error:
            verdict = f"The model can be copied to {percent(1 - score.fidelity_error)} agreement"
            if score.untested:
                verdict += " on invented rows that leave a part of its inputs untested"
        else:
            verdict = "The copy is not clearly better than always giving the commonest answer"
        trust = replace(score, replayed=Replayed()).summary()
        worst = classes["fidelity_error"].idxmax()
        if wrong := classes.loc[worst, "disagreements"]:
            rows = classes.loc[worst, "rows"]
            trust.append(
                f"The copy is weakest where the original answers “{worst}”: it differs on {wrong:,} of {rows:,} rows."
            )
        if self.copy is not self.diagnosis.copy:
            error = percent(self.diagnosis.score.fidelity_error)
            trust.append(
                f"The other findings rest on the closest copy found, whose fidelity error is {error}."
            )

        def said(*names: str) -> list[str]:
            return [sentence for name in names for sentence in found.get(name, [])]

        sections = {
            "": [f"{verdict}, from {self.copy.n_queries:,} of its answers.", *self.replayed.summary()],
            "How it treats groups": said("groups", "flips"),
            "What it relies on": said("reliance", "omission"),
            "What kind of model it is": said("kind", "complexity", "steadiness", "challenge"),
            "How far the copy can be trusted": trust + said("disagreements"),
        }
        return {title: sentences for title, sentences in sections.items() if sentences}

    def summary(self) -> list[str]:
        return [sentence for sentences in self.sections().values() for sentence in sentences]

    def disclosure(self) -> str:
        """What the model was shown."""
        total = f"This run sent the model {sum(self.spent.values()):,} queries."
        if lost := self.spent.get(LOST):
            total += f" {lost:,} of them were in requests that got no answer."
        if self.replayed.n_rows:
            total += f" The answers to {self.replayed.n_rows:,} others were replayed."
        if self.score.synthetic:
            return f"{total} Every one was an invented row."
        return f"{total} In all, {self.score.n_rows:,} were real rows, some of them sent again with a feature changed."

    def _repr_html_(self) -> str:
        (_, headline), *others = self.sections().items()
        return html_block(headline, cautions=self.cautions, sections=dict(others))

    def to_frame(self) -> pd.DataFrame:
        """The figures of the copy and of the readable tree."""
        names = pd.Index([self.copy.family, "small tree"], name="copy")
        return pd.concat([self.score.to_frame(), self.diagnosis.complexity.score.to_frame()]).set_axis(names)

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
    group: ColumnName | Labels | None = None,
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

    The picture takes up to a tenth of the budget.

    Parameters
    ----------
    box : BlackBox, estimator, callable, str or path
        The model, or anything that `BlackBox` takes.
    space : FeatureSpace, optional
        The rows that the model can receive. None takes it from `X`.
    X : DataFrame or array-like of shape (n_rows, n_features), optional
        Real rows. Some score the copy, and the others steer its queries.
    y : array-like of shape (n_rows,), optional
        The true labels of `X`, to test whether a copy beats the original.
    group : column name or array-like of shape (n_rows,), optional
        The groups to compare, such as sex. It need not be an input of the model.
    without : column name or list of them, optional
        Features to hide from a copy, to see what is lost.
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
    before, resolution = Counter(box.counts), min(int(np.sqrt(budget / 10)), 60)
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
            without=without,
            categorical=categorical,
            tolerance=tolerance,
            budget=budget - resolution**2,
            sampler=sampler,
            random_state=seed,
            progress=progress,
        )
        copy = diagnosis.copy if into == "auto" else diagnosis.copy.refit(into)
        score = replace(diagnosis.score, copy_labels=copy.predict(diagnosis.score.rows))
        try:
            boundaries = copy.boundary_slice(resolution=resolution)
        except BudgetError:
            boundaries = None
    settings = diagnosis.settings | {
        "budget": budget,
        "into": copy.settings["into"],
        "kind of copy": copy.family,
    }
    spent = dict(box.counts - before)
    return Audit(copy, score, diagnosis, boundaries, spent, replays.total, settings, seed)
