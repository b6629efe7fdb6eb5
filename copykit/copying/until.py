"""Asking for a fidelity in place of a count."""

from dataclasses import replace

import numpy as np

from copykit._core.errors import InputError
from copykit._core.progress import Progress, following
from copykit._core.seeds import RandomState, draw_seed, rng_for
from copykit._core.validation import Rows, check_count, check_share
from copykit.blackbox import BlackBox, Model
from copykit.classifiers import Classifier
from copykit.copying.copy import Copy, make_copy
from copykit.copying.curve import RISK, Curve, stages
from copykit.copying.evaluation import synthetic_rows
from copykit.copying.families import check_family
from copykit.copying.score import Score, affordable
from copykit.samplers import DEFAULT, Queries
from copykit.samplers.queries import most_queries
from copykit.samplers.registry import SamplerLike
from copykit.space import FeatureSpace

_FIRST_STAGE = 250


def copy_until(
    box: Model,
    space: FeatureSpace,
    *,
    max_error: float,
    X: Rows | None = None,
    budget: int = 20_000,
    into: Classifier = "auto",
    sampler: SamplerLike = DEFAULT,
    reference: Rows | None = None,
    random_state: RandomState = None,
    progress: Progress | bool = True,
) -> Copy:
    """Query until the fidelity error is at most `max_error` with 95% confidence, or `budget` is spent.

    The checks are planned before the first query and share the 5% risk, so stopping early is safe.

    Parameters
    ----------
    box : BlackBox, estimator, callable, str or path
        The model, or anything that `BlackBox` takes.
    space : FeatureSpace
        The rows that the model can receive.
    max_error : float
        The share of rows on which the copy may contradict the original.
    X : DataFrame or array-like of shape (n_rows, n_features), optional
        Real rows to check the error on. None uses synthetic ones.
    budget : int, default=20_000
        The most queries, those for checking included.
    into : str or estimator, default="auto"
        The kind of copy: "auto", "tree", "linear", "rbf_svm", "knn", "boosting", "mlp", or a scikit-learn
        classifier, which is cloned.
    sampler : str, Sampler or callable, default="adaptive"
        How the queries are chosen: "adaptive", "grid", "uniform", "normal", "marginal", "spherical", "seeded",
        "boundary", "bayesian", "bayesian_reoptimised", "jacobian", a `Sampler`, or a `function(space, n, rng)`
        that returns rows.
    reference : DataFrame or array-like, optional
        Unlabelled real rows, 100 or so, that steer the adaptive sampler. They are never sent or saved.
    random_state : int, Generator or RandomState, optional
        The seed. None draws a fresh one, which the result records.
    progress : bool or Progress, default=True
        Whether to draw a progress bar, or a `Progress` by which to follow or cancel the job.

    Returns
    -------
    Copy
        Its `curve` holds the checks, and `curve.met` says how they ended.

    Examples
    --------
    >>> copy_until(lambda rows: rows["x0"] > rows["x1"], FeatureSpace(2), max_error=0.05).curve.met
    True
    """
    box = BlackBox.of(box)
    max_error = check_share("max_error", max_error, ends=False)
    budget = check_count("budget", budget, least=100, most=most_queries(space))
    with box.run(random_state, space) as seed, box.limited(budget), following(progress) as follower:
        box.require(100)
        check_family(into, budget := int(min(budget, box.room)))
        queries = Queries.begin(space, sampler, min(_FIRST_STAGE, budget // 2), reference, seed)
        return _grow(box, queries, into, max_error, X, budget, follower)


def _grow(
    box: BlackBox,
    queries: Queries,
    into: Classifier,
    max_error: float,
    X: Rows,
    budget: int,
    follower: Progress,
) -> Copy:
    space = queries.space
    # Rows are set aside once. Their labels decide when to stop, and nothing else.
    rng, n_rows = rng_for(queries.seed, "checks"), min(int(30 / max_error), budget // 3)
    if X is None:
        # Their seed is their own, so that `evaluate` draws others.
        rows = synthetic_rows(space, n_rows, draw_seed(rng))
    else:
        rows = space.conform(X)
        rows = rows[~queries.steered_by(rows)]
        rows = rows.iloc[rng.permutation(len(rows))[:n_rows]]
    plan = stages(_FIRST_STAGE, budget - len(rows))
    needed = _rows_needed(max_error, len(plan))
    if len(rows) < needed:
        enough = 3 * _rows_needed(max_error, len(stages(_FIRST_STAGE, 6 * needed)))
        way_out = f"Raise budget to {enough:,} or more" if len(rows) == n_rows else "Give more rows in X"
        raise InputError(
            f"Even a perfect copy needs {needed:,} untouched rows to show an error under {max_error:g}, and "
            f"there is room for {len(rows):,}. {way_out}, or raise max_error."
        )

    settings = {"max_error": max_error, "budget": budget, "planned_checks": len(plan)}
    scores: dict[int, Score] = {}
    n_checked = 0
    for n in plan:
        before = queries.n_queries
        with box.limited(box.left - (len(rows) - n_checked)):  # a lost request must leave room for the checks
            queries = queries.extended(box, n - before, follower)
        ending = follower.cancelled or queries.n_queries == before or n == plan[-1]
        if queries.y.nunique() < 2 and not ending:
            continue
        copy = make_copy(queries, box, into, follower)
        if not follower.cancelled:  # after that, only rows that are paid for already
            n_checked = len(rows) if ending else max(2 * needed, n // 2)
        part = rows.take(affordable(box, rows.head(n_checked), synthetic=X is None))
        if len(part):
            scores[queries.n_queries] = Score.of(box, queries, part, copy.predict(part), synthetic=X is None)
        curve = Curve(dict(scores), settings, queries.seed) if scores else None
        if ending or (curve and curve.met):
            break
    return replace(copy, curve=curve, settings=copy.settings | settings)


def _rows_needed(max_error: float, n_checks: int) -> int:
    return int(np.ceil(np.log(RISK / n_checks) / np.log1p(-max_error)))
