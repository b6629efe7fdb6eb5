"""`copy_classifier` and its result."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.metrics import accuracy_score
from sklearn.pipeline import Pipeline
from sklearn.utils import ClassifierTags, Tags, TargetTags
from sklearn.utils.metaestimators import available_if

from copykit._core.display import Result
from copykit._core.errors import InputError, resumable
from copykit._core.files import write_whole
from copykit._core.progress import Progress, Step, following
from copykit._core.seeds import RandomState, resolve_seed, rng_for
from copykit._core.threads import in_threads, unless_cancelled
from copykit._core.validation import ColumnName, Labels, Rows, check_count
from copykit.blackbox import BlackBox, Model
from copykit.classifiers import Classifier
from copykit.copying import saving
from copykit.copying.curve import Curve, stages
from copykit.copying.evaluation import score_copy
from copykit.copying.families import check_family
from copykit.copying.rules import Node, read_tree, rules_frame
from copykit.copying.score import Score
from copykit.copying.slices import BoundarySlice, slice_boundaries
from copykit.copying.teaching import hiding, stream_into
from copykit.copying.training import predict_rows, train, train_quickly
from copykit.copying.without import NOT_FAIRNESS, ScoreWithout, hidden_features
from copykit.io.saved import Saved
from copykit.samplers import DEFAULT, Queries
from copykit.samplers.queries import check_space
from copykit.samplers.registry import SamplerLike
from copykit.space import FeatureSpace


@dataclass(frozen=True, repr=False, eq=False)
class Copy(Result):
    """A copy of a black box. It works where a fitted scikit-learn classifier would.

    Attributes
    ----------
    model : Pipeline
        Plain scikit-learn, encoding included. It holds nothing of the original.
    family : str
        The kind of copy. After `into="auto"` and the adaptive sampler, it is the name of the leading surrogate,
        or "blend".
    candidates : Series or None
        What `into="auto"` chose from: each surrogate's share of the weight, or with another sampler each
        family's error on held-out queries. That is no measure of the copy: `evaluate` is.
    queries : Queries
        The rows that were asked, and their labels.
    box : BlackBox
        The original, with its counter.
    curve : Curve or None
        The checks of `copy_until`.
    settings : dict
        What it takes to repeat the run, with `seed`.
    """

    model: Pipeline
    family: str
    candidates: pd.Series | None
    queries: Queries
    box: BlackBox
    into: Classifier
    settings: dict[str, Any]
    #: The checks of `copy_until`.
    curve: Curve | None = None
    n_streamed: int = 0

    @property
    def hidden(self) -> list[ColumnName]:
        """The original's features that this copy does without."""
        return self.queries.settings.get("without", [])

    @cached_property
    def space(self) -> FeatureSpace:
        """The rows that the copy takes."""
        return self.queries.space.without(self.hidden)

    @cached_property
    def _full(self) -> Copy:
        return self.without(None)

    @property
    def seed(self) -> int:
        return self.queries.seed

    @property
    def n_queries(self) -> int:
        return self.queries.n_queries + self.n_streamed

    @property
    def classes_(self) -> np.ndarray:
        return self.model.classes_

    @property
    def n_features_in_(self) -> int:
        return len(self.space.columns)

    @property
    def feature_names_in_(self) -> np.ndarray:
        if not self.space.named:
            raise AttributeError("This copy takes its columns by position.")
        return np.array(self.space.columns, dtype=object)

    def predict(self, X: Rows) -> np.ndarray:
        """The copy's label for each row. It costs no query.

        Parameters
        ----------
        X : DataFrame, array-like, dict or Series
            Rows, or one row as a dict or a Series.

        Returns
        -------
        ndarray of shape (n_rows,)
            The labels.
        """
        return self._apply("predict", X)

    @available_if(lambda self: hasattr(self.model, "predict_proba"))
    def predict_proba(self, X: Rows) -> np.ndarray:
        """How sure the copy is of each class. That is its doubt about the original's answer, and no risk.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            In the order of `classes_`.
        """
        return self._apply("predict_proba", X)

    @available_if(lambda self: hasattr(self.model, "decision_function"))
    def decision_function(self, X: Rows) -> np.ndarray:
        """The copy's score for each class, or for the second of two.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_features)
            The rows.

        Returns
        -------
        ndarray
            As the copy's estimator gives it.
        """
        return self._apply("decision_function", X)

    def score(self, X: Rows, y: Labels, sample_weight: ArrayLike | None = None) -> float:
        """The copy's accuracy on true labels. `evaluate` compares it with the original.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_features)
            The rows.
        y : array-like of shape (n_rows,)
            The true labels of `X`.
        sample_weight : array-like of shape (n_rows,), optional
            Each row's weight.

        Returns
        -------
        float
            The accuracy.
        """
        return float(accuracy_score(y, self.predict(X), sample_weight=sample_weight))

    def fit(self, X: Rows, y: Labels) -> NoReturn:
        """Refuse, since a copy learns only from its original. scikit-learn's tools look for this method."""
        raise InputError(
            "A copy learns from its original, and cannot be fitted on labels. Use copy.refit for another kind of "
            "copy, or FrozenEstimator(copy) where scikit-learn would fit it."
        )

    def _apply(self, method: str, X: Rows) -> np.ndarray:
        if (
            self.hidden
            and not self.space.named
            and np.asarray(X).shape[1:] == (len(self.queries.space.columns),)
        ):
            X = self.queries.space.conform(X)  # an array that still has the hidden columns
        rows = self.space.conform(X)
        try:
            return predict_rows(self.model, self.space, rows, method)
        except (ValueError, TypeError) as error:
            self.space.encode(rows)  # names the column at fault, if there is one
            raise InputError(f"The copy cannot take these rows. {error}") from error

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_tags__(self) -> Tags:
        tags = Tags("classifier", TargetTags(required=True), classifier_tags=ClassifierTags())
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def evaluate(
        self,
        X: Rows | None = None,
        y: Labels | None = None,
        *,
        n_rows: int | None = None,
        random_state: RandomState = None,
    ) -> Score:
        """Compare the copy with the original, and both with any true labels. Each row is a query.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_features), optional
            Real rows that played no part in the copy. None uses synthetic ones.
        y : array-like of shape (n_rows,), optional
            The true labels of `X`.
        n_rows : int, optional
            The number of synthetic rows, if there is no `X`. None is 2,000, or what the box's budget has left.
        random_state : int, Generator or RandomState, optional
            The seed of the synthetic rows. None takes the copy's.

        Returns
        -------
        Score
            The fidelity error, with its exact interval. If the copy does without some features, `X` must still have
            them, and the score also gives what is lost and the disparity that remains.
        """
        seed = self.seed if random_state is None else resolve_seed(random_state)
        score = score_copy(self.predict, self.box, self.queries, X, y, n_rows, seed)
        return (
            ScoreWithout.beside(score, self._full.predict(score.rows), self.queries) if self.hidden else score
        )

    def without(self, features: ColumnName | Sequence[ColumnName] | None) -> Copy:
        """A copy from the same queries that neither takes nor uses these features, at no further cost.

        Parameters
        ----------
        features : column name or list of them
            They replace any that this copy does without. None gives a copy with every feature.

        Returns
        -------
        Copy
            A new copy.
        """
        return make_copy(
            hiding(self.queries, hidden_features(self.queries.space, features)), self.box, self.into
        )

    def refit(self, into: Classifier) -> Copy:
        """A copy of another kind from the same queries, at no further cost. Streamed rows are not among them.

        Parameters
        ----------
        into : str or estimator
            The kind of copy: "auto", "tree", "linear", "rbf_svm", "knn", "boosting", "mlp", or a scikit-learn
            classifier, which is cloned.

        Returns
        -------
        Copy
            A new copy.
        """
        return make_copy(self.queries, self.box, into)

    def extend(self, n_queries: int, *, progress: Progress | bool = True) -> Copy:
        """A copy from these queries and up to `n_queries` more, chosen in the light of them.

        Parameters
        ----------
        n_queries : int
            The most further queries.
        progress : bool or Progress, default=True
            Whether to draw a progress bar, or a `Progress` by which to follow or cancel the job.

        Returns
        -------
        Copy
            A new copy.
        """
        if self.n_streamed:
            raise InputError(
                "Extending refits the copy, which would lose the streamed rows. Use stream again."
            )
        check_family(self.into, self.n_queries + check_count("n_queries", n_queries))
        with following(progress) as follower:
            return make_copy(
                self.queries.extended(self.box, n_queries, follower), self.box, self.into, follower
            )

    def stream(self, n_queries: int, *, progress: Progress | bool = True) -> Copy:
        """A copy trained further on `n_queries` typical rows, through `partial_fit`, in constant memory.

        The rows are not kept. If the run fails or is interrupted, the exception's `copy` has what was learnt.

        Parameters
        ----------
        n_queries : int
            The number of further queries.
        progress : bool or Progress, default=True
            Whether to draw a progress bar, or a `Progress` by which to follow or cancel the job.

        Returns
        -------
        Copy
            A new copy.
        """
        if self.hidden:
            raise InputError("Streamed rows would teach the copy what it must do without. Use extend.")
        if len(self.model) < 2 or not hasattr(self.model[-1], "partial_fit"):
            raise InputError(
                f"Streaming needs an estimator with partial_fit, and this copy is of the kind {self.family}. "
                "Use refit(SGDClassifier()) or refit(MLPClassifier()) first."
            )
        self.box.require(check_count("n_queries", n_queries))
        settings = {key: value for key, value in self.settings.items() if key != "max_error"}
        copy = replace(self, model=deepcopy(self.model), curve=None, settings=settings)
        rng = rng_for(self.seed, f"stream after {self.n_queries}")
        try:
            with following(progress) as follower:
                for n in stream_into(copy.model, self.box, self.queries, n_queries, rng, follower):
                    copy = replace(copy, n_streamed=copy.n_streamed + n)
        except (Exception, KeyboardInterrupt) as error:
            stop = resumable(error)
            stop.copy = copy
            stop.add_note(f"This exception's `copy` has learnt from {copy.n_streamed:,} streamed rows.")
            raise stop from stop.__cause__
        return copy

    def learning_curve(
        self, X: Rows | None = None, *, n_rows: int | None = None, progress: Progress | bool = True
    ) -> Curve:
        """The error of copies refitted on ever more of the queries.

        Parameters
        ----------
        X : DataFrame, array-like or Score, optional
            What to score on, at the price of one `evaluate`. A Score that is at hand costs nothing.
        n_rows : int, optional
            The number of synthetic rows, if there is no `X`. None is 2,000, or what the box's budget has left.
        progress : bool or Progress, default=True
            Whether to draw a progress bar, or a `Progress` by which to follow or cancel the job.

        Returns
        -------
        Curve
            A score for each number of queries.
        """
        score = X if isinstance(X, Score) else self.evaluate(X, n_rows=n_rows)
        total = len(self.queries.y)
        counts = stages(max(total // 16, min(total // 2, 50)), total)[:-1]
        parts = [part for part in map(self.queries.first, counts) if part.y[part.kept].nunique() > 1]
        with following(progress) as follower:
            follower.report(Step("Refitting for the curve", 0, 1))
            refit = partial(make_copy, box=self.box, into=self.into)
            copies = unless_cancelled(partial(in_threads, refit, parts[::-1]), follower) or []
        scores = {
            each.n_queries: replace(score, copy_labels=each.predict(score.rows))
            for each in [*copies[::-1], self]
        }
        return Curve(scores, {}, self.seed)

    def generate(self, n: int, *, random_state: RandomState = None) -> tuple[pd.DataFrame, pd.Series]:
        """`n` synthetic rows and the copy's labels for them. It costs no query.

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
            The copy's labels.
        """
        rows = self.space.sample(n, random_state=random_state)
        return rows, pd.Series(self.predict(rows), name="label")

    def tree(self) -> Node:
        """The root of a tree copy, with its questions in the original's units and category names."""
        return read_tree(self.model, self.space)

    def rules(self) -> pd.DataFrame:
        """One rule for each leaf of a tree copy, the one that covers most first."""
        return rules_frame(self.tree())

    def boundary_slice(
        self, features: Sequence[ColumnName] | None = None, *, resolution: int = 40
    ) -> BoundarySlice:
        """Both classifiers on a grid over two features. It costs up to `resolution` squared queries.

        Parameters
        ----------
        features : pair of column names, optional
            None takes the two that matter most to the copy.
        resolution : int, default=40
            The most values on each axis.

        Returns
        -------
        BoundarySlice
            For `plots.plot_boundaries`.
        """
        return slice_boundaries(self.predict, self.box, self.queries.space, features, resolution, self.seed)

    def saved(self) -> Saved:
        return saving.pack(self)

    def save(self, path: str | Path) -> Path:
        """Write the copy and its queries to a file that `ck.load` opens. It holds nothing of the original.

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

    @classmethod
    def restore(cls, saved: Saved, box: Model) -> Copy:
        return cls(**saving.unpack(saved, box))

    def to_onnx(self, path: str | Path | None = None) -> bytes:
        """The copy in ONNX. Each named column is an input of its own.

        Parameters
        ----------
        path : str or path, optional
            A file to write it to as well.

        Returns
        -------
        bytes
            The model.
        """
        content = saving.checked_onnx(self.model, self.space)
        if path is not None:
            write_whole(path, content)
        return content

    def summary(self) -> list[str]:
        said = f"A copy of the kind {self.family}"
        if self.hidden:
            said += f", which does without {' and '.join(map(str, self.hidden))}"
        elif self.candidates is not None:
            parts = ", ".join(f"{name} {share:.0%}" for name, share in self.candidates.items())
            if self.family == "blend":
                said += f" ({parts})"
            elif self.queries.teachers:
                said = f"A copy that is the sampler's own {self.family} surrogate"
            said += ", chosen on queries that it had not yet seen"
        streamed = [f"Another {self.n_streamed:,} rows were streamed into it."] if self.n_streamed else []
        return [f"{said}.", *self.queries.summary(), *streamed, *(self.curve.summary() if self.curve else [])]

    @property
    def cautions(self) -> list[str]:
        missed = "max_error" in self.settings and not (self.curve and self.curve.met)
        said = ["The run ended before the error was shown to be under its target."] if missed else []
        if self.hidden:
            unfair = NOT_FAIRNESS.format(" and ".join(map(str, self.hidden)))
            said.append(f"{unfair} evaluate(X) shows the disparity that remains.")
        if len(self.classes_) < 2:
            said.append(f"Without that, the copy answers “{self.classes_[0]}” to every row.")
        return said + self.space.untested

    def to_frame(self) -> pd.DataFrame:
        """The labelled queries, but for those that resemble a reference row."""
        return self.queries.to_frame()

    def _shown_table(self) -> pd.DataFrame:
        return self.queries.class_counts()

    def __getstate__(self) -> dict[str, Any]:
        """A pickle, like a saved file, holds nothing of the original."""
        state = {each.name: getattr(self, each.name) for each in fields(self)}
        return state | {"box": BlackBox(saving.absent_original)}

    def __copy__(self) -> Copy:
        return replace(self)

    def __deepcopy__(self, memo: dict[int, object]) -> Copy:
        """It stays in this process, so it keeps the box."""
        return replace(self, model=deepcopy(self.model, memo))


def make_copy(queries: Queries, box: BlackBox, into: Classifier, progress: Progress | None = None) -> Copy:
    """Train a copy, or if `progress` is cancelled take what there is."""
    if progress is None:
        trained = train(queries, into)
    else:
        progress.report(Step("Training the copy", 1, 1))
        trained = unless_cancelled(partial(train, queries, into), progress) or train_quickly(queries, into)
    settings = {"into": into if isinstance(into, str) else repr(into), **queries.settings}
    return Copy(*trained, queries, box, into if isinstance(into, str) else clone(into), settings)


def copy_classifier(
    box: Model,
    space: FeatureSpace,
    *,
    into: Classifier = "auto",
    sampler: SamplerLike = DEFAULT,
    n_queries: int = 2_000,
    reference: Rows | None = None,
    without: ColumnName | Sequence[ColumnName] | None = None,
    random_state: RandomState = None,
    progress: Progress | bool = True,
) -> Copy:
    """Ask a black box for labels, and fit a classifier that answers alike.

    Parameters
    ----------
    box : BlackBox, estimator, callable, str or path
        The model, or anything that `BlackBox` takes.
    space : FeatureSpace
        The rows that the model can receive.
    into : str or estimator, default="auto"
        The kind of copy: "auto", "tree", "linear", "rbf_svm", "knn", "boosting", "mlp", or a scikit-learn
        classifier, which is cloned.
    sampler : str, Sampler or callable, default="adaptive"
        How the queries are chosen: "adaptive", "grid", "uniform", "normal", "marginal", "spherical", "seeded",
        "boundary", "bayesian", "bayesian_reoptimised", "jacobian", a `Sampler`, or a `function(space, n, rng)`
        that returns rows.
    n_queries : int, default=2_000
        The most rows to ask the model about.
    reference : DataFrame or array-like, optional
        Unlabelled real rows, 100 or so, that steer the adaptive sampler. They are never sent or saved.
    without : column name or list of them, optional
        Features that the copy must neither take nor use. The original is still asked about whole rows.
    random_state : int, Generator or RandomState, optional
        The seed. None draws a fresh one, which the result records.
    progress : bool or Progress, default=True
        Whether to draw a progress bar, or a `Progress` by which to follow or cancel the job.

    Returns
    -------
    Copy
        A fitted classifier. Its `evaluate` says how faithful it is.

    Examples
    --------
    >>> space = FeatureSpace({"age": range(18, 91), "job": ["clerk", "nurse"]})
    >>> copy = copy_classifier(lambda rows: rows["age"] > 64, space, into="tree", sampler="grid")
    >>> copy.rules()[["rule", "answer"]].to_numpy().tolist()
    [['age <= 64', False], ['age >= 65', True]]
    """
    box = BlackBox.of(box)
    check_family(into, check_count("n_queries", n_queries, least=2))
    with box.run(random_state, check_space(space)) as seed, following(progress) as follower:
        queries = hiding(
            Queries.begin(space, sampler, n_queries, reference, seed), hidden_features(space, without)
        )
        return make_copy(queries.extended(box, n_queries, follower), box, into, follower)
