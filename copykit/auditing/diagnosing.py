"""`diagnose`: one total of queries, divided before the first is sent."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from copykit._core.errors import BudgetError, InputError, listed
from copykit._core.progress import Progress, Step, following
from copykit._core.seeds import RandomState, draw_seed, rng_for
from copykit._core.threads import unless_cancelled
from copykit._core.validation import ColumnName, Labels, Rows, check_count, check_share, several
from copykit.auditing.bench import Bench
from copykit.auditing.challenge import challenge
from copykit.auditing.complexity import find_complexity
from copykit.auditing.disagreement import find_disagreements
from copykit.auditing.flipping import flip_groups
from copykit.auditing.groups import compare_groups
from copykit.auditing.kind import find_kind
from copykit.auditing.real_rows import split_rows
from copykit.auditing.reliance import find_reliance, leave_out
from copykit.auditing.result import Diagnosis
from copykit.auditing.steadiness import ask_twice
from copykit.blackbox import BlackBox, Model
from copykit.copying.copy import copy_classifier
from copykit.copying.evaluation import check_same_classes, score_rows, space_of, synthetic_rows
from copykit.copying.score import affordable
from copykit.samplers import DEFAULT, Adaptive, as_sampler
from copykit.samplers.registry import SamplerLike
from copykit.space import INERT, FeatureSpace, as_frame, true_labels

T = TypeVar("T")

#: A cancelled diagnosis finishes with this many queries for scoring, and as many for swapping features.
_AFTER_CANCELLING = 50
_MOST_REPEATS = 60


def diagnose(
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
    sampler: SamplerLike = DEFAULT,
    random_state: RandomState = None,
    progress: Progress | bool = True,
) -> Diagnosis:
    """Find what kind of model a black box is, what it relies on, and how it treats groups.

    Give a `space`, real rows `X`, or both.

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
    Diagnosis
        A result for each question, with the copy that they rest on.

    Examples
    --------
    >>> diagnose(lambda rows: rows["x0"] > rows["x1"], FeatureSpace(3), budget=1_000, random_state=0).kind
    'linear'
    """
    box, budget = BlackBox.of(box), check_count("budget", budget, least=80)
    tolerance = check_share("tolerance", tolerance)
    if X is None and y is not None:
        raise InputError("The true labels need their rows: pass X too.")
    if X is None and group is not None:
        raise InputError("Groups are compared on real rows only, since synthetic ones hide proxies. Pass X.")
    categorical = several(categorical)
    if space is not None and categorical:
        raise InputError(
            "A space says itself which features are categorical. Pass categorical or space, not both."
        )
    with (
        box.run(random_state, inputs_of(space, X)) as seed,
        box.counting_replays() as replays,
        box.limited(budget),
        following(progress) as follower,
    ):
        box.require(budget)
        n_scoring, scored, rest = min(budget // 4, 10_000), None, None
        if X is not None:
            n_scoring = min(n_scoring, len(as_frame(X)) // 2 if space is None else len(as_frame(X)) * 3 // 4)
            space = space_of(box, X, categorical) if space is None else space
            scored, rest = split_rows(space, X, y, group, n_scoring, rng_for(seed, "split"))
            n_scoring = len(scored.rows)
        assert space is not None
        named = [] if without is None else several(without)
        hidden = list(dict.fromkeys(space[name].name for name in named))
        if ignored := [name for name in hidden if space[name].kind in INERT]:
            raise InputError(f"Every copy ignores {listed(ignored)} already, so without need not name it.")
        if hidden and len(hidden) == np.sum(~space.inert):
            raise InputError("without must leave the copy at least one feature.")
        n_swapped = min(budget // 5, len(space) * min(n_scoring, 1_000))
        n_repeats = min(budget // 40, _MOST_REPEATS, n_scoring)
        is_input = isinstance(group, str | int) and group in [*space.names, *space.columns]
        n_flipped = min(budget // 12, n_scoring) if is_input else 0
        n_groups = scored.groups.cat.categories.size if scored and scored.groups is not None else 0
        steered = rest is not None and isinstance(as_sampler(sampler), Adaptive)

        before, rng = Counter(box.counts), rng_for(seed, "diagnosis")
        if scored and scored.truth is not None:  # these rows will be bought anyway
            answers = box.predict(scored.rows.head(_AFTER_CANCELLING), purpose="evaluation")
            if not set(answers.tolist()) <= set(true_labels(X, y).tolist()):
                check_same_classes(scored.truth[: len(answers)], answers)
        with box.limited(n_training := budget - n_scoring - n_swapped - n_repeats - n_flipped):
            copy = copy_classifier(
                box,
                space,
                sampler=sampler,
                n_queries=n_training,
                reference=rest.rows if rest and steered else None,
                random_state=seed,
                progress=follower,
            )
        follower.report(Step("Diagnosing", 0, 3, "scoring"))
        if follower.cancelled:
            n_scoring = min(n_scoring, _AFTER_CANCELLING)
            n_repeats = min(n_repeats, _AFTER_CANCELLING // 5)
            n_flipped = min(n_flipped, n_repeats)
        # Independent draws stay a fair sample even in a space so small that the queries have covered it.
        rows = scored.rows.head(n_scoring) if scored else synthetic_rows(space, n_scoring, seed)
        answered = affordable(box, rows, synthetic=not scored)
        if not len(answered):
            raise BudgetError("Lost requests have left no queries to score the copy. Raise the budget.")
        rows, scored = rows.take(answered), scored and scored.take(answered)
        groups = scored.groups if scored else None
        score = score_rows(copy.predict, box, copy.queries, rows, scored and scored.truth, not scored, seed)
        steadiness, bench = ask_twice(box, score, n_repeats), Bench.of(copy, score, rng)

        def find(part: Callable[..., T], *arguments: Any) -> T:
            return unless_cancelled(lambda: part(bench, *arguments), follower) or part(
                bench.in_haste(), *arguments
            )

        follower.report(Step("Diagnosing", 1, 3, "kind of boundary"))
        boundary = find(find_kind, rng)
        follower.report(Step("Diagnosing", 2, 3, "complexity and features"))
        complexity = find(find_complexity, tolerance, draw_seed(rng))
        n_swapped = min(n_swapped, _AFTER_CANCELLING) if follower.cancelled else n_swapped
        flips = flip_groups(box, score, groups, space[group], n_flipped, rng) if n_flipped else None
        reliance = find_reliance(bench.in_haste() if follower.cancelled else bench, n_swapped, hidden, rng)
        real, part_seed = space.encode(rest.rows.head(5_000)) if rest else None, draw_seed(rng)
        settings = {"budget": budget, "sampler": copy.settings["sampler"], "tolerance": tolerance}
        settings |= {"real rows that help to make the copy": len(rest.rows) if rest and steered else 0}
        return Diagnosis(
            copy,
            score,
            boundary,
            complexity,
            reliance,
            steadiness,
            omission=leave_out(bench, hidden, real, rng) if hidden else None,
            disagreements=find_disagreements(bench, part_seed) if scored else None,
            groups=None if groups is None else compare_groups(score, groups, n_groups),
            flips=flips,
            challenge=find(challenge, real, rest.truth, part_seed)
            if rest and rest.truth is not None
            else None,
            spent=dict(box.counts - before),
            replayed=replays.total,
            settings=settings | {"rows that score": score.n_rows},
            seed=seed,
        )


def inputs_of(space: Any, X: Rows) -> FeatureSpace | pd.DataFrame:
    """What describes the model's inputs: the space, or else the real rows."""
    if space is None and X is None:
        raise InputError("This needs real rows, a space or both.")
    if space is not None and not isinstance(space, FeatureSpace):
        raise InputError(f"space must be a FeatureSpace, not {type(space).__name__}. Pass real rows as X=.")
    return as_frame(X) if space is None else space
