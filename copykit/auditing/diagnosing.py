"""`diagnose`: the copy proposes, and the original confirms."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from copykit._core.errors import BudgetError, InputError, listed, unknown
from copykit._core.progress import Progress, Step, following
from copykit._core.seeds import RandomState, draw_seed, rng_for
from copykit._core.threads import in_background, unless_cancelled
from copykit._core.validation import ColumnName, Labels, Rows, check_count, check_share, several
from copykit.auditing.bench import Bench
from copykit.auditing.challenge import challenge
from copykit.auditing.complexity import find_complexity
from copykit.auditing.disagreement import find_disagreements
from copykit.auditing.fairness import Criteria, compare_groups
from copykit.auditing.flipping import flip_groups
from copykit.auditing.hunting import Hunt
from copykit.auditing.inquiry import Inquiry
from copykit.auditing.kind import find_kind
from copykit.auditing.omission import leave_out
from copykit.auditing.overrides import describe_overrides
from copykit.auditing.plan import Plan
from copykit.auditing.proxies import find_proxies
from copykit.auditing.real_rows import Table
from copykit.auditing.reliance import find_reliance
from copykit.auditing.result import Diagnosis
from copykit.auditing.shuffled import Shuffled
from copykit.auditing.steadiness import ask_twice
from copykit.auditing.survey import Survey
from copykit.blackbox import BlackBox, Model
from copykit.copying.copy import Copy, make_copy
from copykit.copying.evaluation import check_same_classes, space_of, warn_of
from copykit.copying.score import Score, affordable
from copykit.copying.teaching import finished_teacher
from copykit.samplers import DEFAULT, Adaptive, Queries, as_sampler
from copykit.samplers.registry import SamplerLike
from copykit.space import INERT, FeatureSpace, as_frame

#: So many scoring rows are asked first. They show labels that are coded unlike the answers, and score a cancelled run.
_FIRST_ROWS = 50
_SYNTHETIC_ROWS = 12_000
_MOST_OTHER_ROWS = 5_000
#: The sampler only begins the copy, so it takes fewer rounds than usual.
_ROUNDS = 6
_REFINING = "refining"


def diagnose(
    box: Model,
    space: FeatureSpace | None = None,
    *,
    X: Rows | None = None,
    y: Labels | None = None,
    group: ColumnName | Sequence[ColumnName] | Labels | None = None,
    favorable: Any = None,
    reference_group: Any = None,
    min_ratio: float = 0.8,
    without: ColumnName | Sequence[ColumnName] | None = None,
    categorical: Iterable[ColumnName] = (),
    tolerance: float = 0.05,
    budget: int = 5_000,
    sampler: SamplerLike = DEFAULT,
    random_state: RandomState = None,
    progress: Progress | bool = True,
) -> Diagnosis:
    """Find what is wrong with a black box: rules that force its answer, and groups that it treats unequally.

    Give a `space`, real rows `X`, or both. It also finds what the model relies on, and what kind of model it is.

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
        Its `findings` have a verdict each, and its other attributes the evidence.

    Examples
    --------
    >>> def lender(rows):
    ...     return (rows["income"] > 2 * rows["debt"]) & ~((rows["age"] > 70) & (rows["job"] == "cook"))
    >>> space = FeatureSpace({"income": (0, 9), "debt": (0, 2), "age": range(18, 91), "job": ["clerk", "cook"]})
    >>> diagnose(lender, space, budget=1_500, random_state=0).overrides[0]
    If age >= 71 and job is “cook”, the answer is “False”.
    """
    box, budget = BlackBox.of(box), check_count("budget", budget, least=80)
    tolerance = check_share("tolerance", tolerance)
    min_ratio = check_share("min_ratio", min_ratio, ends=False)
    if X is None and y is not None:
        raise InputError("The true labels need their rows: pass X too.")
    if X is None and group is not None:
        raise InputError("Groups are compared on real rows only, since synthetic ones hide proxies. Pass X.")
    if group is None and reference_group is not None:
        raise InputError("reference_group needs the column that it is a group of. Pass group too.")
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
        before = Counter(box.counts)
        space = space_of(box, X, categorical) if space is None else space
        if X is None:
            table = Table.synthetic(space, _SYNTHETIC_ROWS, seed)
        else:
            table = Table.of(space, X, y, group, categorical, rng_for(seed, "split"))
        hidden, references = _hidden_features(space, without), _references(table, reference_group)
        plan, rng = Plan.of(budget, table), rng_for(seed, "diagnosis")
        inquiry = Inquiry(box, space, budget, follower, rng)

        queries, scored = _first_queries(inquiry, table, plan, sampler, seed)
        criteria = Criteria(_known_answer(favorable, queries, scored, table), references, min_ratio)
        steadiness = ask_twice(inquiry, table.rows.head(min(plan.repeats, len(scored))), scored)
        survey = Survey(inquiry, table, len(scored))
        hunt = Hunt(inquiry, Shuffled(space, table.points if table.real else None, rng))
        with box.counting_replays() as searched:
            _search(survey, hunt, plan)
        queries = replace(queries, replayed=queries.replayed.joined(searched.total))

        follower.report(Step("Diagnosing", 3, 5, "groups and features"))
        copy, score = _copy(inquiry, queries, table, scored)
        describe = partial(_describe, copy, score, hunt.crowding(), table, hidden, tolerance)
        description = in_background(partial(unless_cancelled, describe, follower))
        overrides = describe_overrides(hunt, table)
        survey.freeze()
        flips = flip_groups(survey, table.columns, plan.flips)
        reliance = find_reliance(survey, plan.reliance(inquiry.left), hidden)
        answers = survey.answers("groups") if table.groupings else None
        follower.report(Step("Diagnosing", 4, 5, "kind of model"))
        groups = compare_groups(table, answers, score, criteria) if answers else None
        proxies = find_proxies(space, table, reliance, 2 * steadiness.floor) if answers else None
        settings = {"budget": budget, "sampler": copy.settings["sampler"], "tolerance": tolerance}
        if table.groupings:
            settings |= {
                "group": ", ".join(each.name for each in table.columns),
                "favorable": criteria.favorable,
            }
            settings |= {"reference_group": references or None, "min_ratio": min_ratio}
        settings |= {"real rows that help to make the copy": copy.settings.get("reference_rows", 0)}
        return Diagnosis(
            copy,
            score,
            overrides,
            reliance,
            steadiness,
            groups,
            flips,
            proxies,
            {each.name: each.features for each in table.columns},
            dict(box.counts - before),
            replays.total,
            settings | {"rows that score": score.n_rows},
            seed,
            follower.cancelled,
            **(description.result() or {}),
        )


def _first_queries(
    inquiry: Inquiry, table: Table, plan: Plan, sampler: SamplerLike, seed: int
) -> tuple[Queries, np.ndarray]:
    """The sampler's queries, and the answers to the first rows. Those will score the copy, and the others steer it."""
    box, progress = inquiry.box, inquiry.progress
    chosen = Adaptive(_ROUNDS) if sampler == DEFAULT else as_sampler(sampler)
    reference = table.rows.iloc[plan.scoring :] if table.real and isinstance(chosen, Adaptive) else None
    queries = Queries.begin(inquiry.space, chosen, plan.training, reference, seed)
    first = table.rows.head(min(_FIRST_ROWS, plan.scoring))
    if table.truth is not None:
        answers = box.predict(first, purpose="evaluation")
        if not set(answers.tolist()) <= set(table.truth.tolist()):
            check_same_classes(table.truth[: len(answers)], answers)
    with box.limited(box.left - plan.scoring):  # a lost request must leave room for the score
        queries = queries.extended(box, plan.training, progress)
        if (
            queries.y.nunique() < 2
            and not progress.cancelled
            and (more := inquiry.budget // 2 - plan.training) > 0
        ):
            queries = queries.extended(box, more, progress)
    queries.require_two_classes()
    rows = first if progress.cancelled else table.rows.head(plan.scoring)
    affordable(box, rows, synthetic=not table.real)
    if not len(rows := rows[np.logical_and.accumulate(box.knows(rows))]):
        raise BudgetError("Lost requests have left no queries to score the copy. Raise the budget.")
    answers = box.predict(rows, purpose="evaluation")
    if table.truth is not None:
        check_same_classes(table.truth[: len(rows)], answers, queries.y.unique())
    inquiry.start_from(queries)
    inquiry.count(rows, answers)
    return queries, answers


def _search(survey: Survey, hunt: Hunt, plan: Plan) -> None:
    """Teach the working copy where it is in doubt, and look for overrides where it is sure."""
    inquiry = survey.inquiry
    inquiry.progress.report(Step("Diagnosing", 0, 5, "refining the copy"))
    if plan.whole_table:
        survey.study(np.arange(len(survey.table.rows)), "groups")
    survey.settle_doubts(plan.refining // 4, _REFINING)
    inquiry.refit()
    inquiry.progress.report(Step("Diagnosing", 1, 5, "looking for overrides"))
    hunt.ask_sure_rows(plan.sure // 4)
    survey.settle_doubts(plan.refining // 4, _REFINING)
    inquiry.refit()
    hunt.ask_sure_rows(plan.sure - plan.sure // 4)
    hunt.examine(plan.leads)
    inquiry.progress.report(Step("Diagnosing", 2, 5, "refining the copy"))
    for _ in range(2):
        inquiry.refit()
        survey.settle_doubts(plan.refining // 4, _REFINING)


def _copy(inquiry: Inquiry, first: Queries, table: Table, answers: np.ndarray) -> tuple[Copy, Score]:
    """The copy from all that was learnt, and its score on the `answers` to the first rows."""
    queries, rows = inquiry.queries_for_a_copy(first, table.real), table.rows.head(len(answers))
    copy = make_copy(queries, inquiry.box, "auto", inquiry.progress)
    inquiry.adopt(None if inquiry.progress.cancelled else finished_teacher(queries))
    score = Score.given(queries, rows, answers, copy.predict(rows), synthetic=not table.real)
    score = replace(score, true_labels=None if table.truth is None else table.truth[: len(answers)])
    warn_of(score, stacklevel=4)
    return copy, score


def _describe(
    copy: Copy, score: Score, crowding: np.ndarray, table: Table, hidden: list[Any], tolerance: float
) -> dict[str, Any]:
    """The parts of a diagnosis that cost no query. `crowding` are the copy's queries that crowd the boundary."""
    queries, rng = copy.queries, rng_for(copy.seed, "description")
    bench, others = Bench.of(copy, score, rng), slice(score.n_rows, score.n_rows + _MOST_OTHER_ROWS)
    parts: dict[str, Any] = {
        "boundary": find_kind(bench, queries.points[crowding], queries.y.to_numpy()[crowding], rng),
        "complexity": find_complexity(bench, tolerance, draw_seed(rng)),
    }
    if hidden:
        parts["omission"] = leave_out(bench, hidden, table.points[others] if table.real else None, rng)
    if table.real:
        parts["disagreements"] = find_disagreements(bench, draw_seed(rng))
    if table.truth is not None:
        parts["challenge"] = challenge(bench, table.points[others], table.truth[others], draw_seed(rng))
    return parts


def _hidden_features(space: FeatureSpace, without: Any) -> list[Any]:
    hidden = list(dict.fromkeys(space[name].name for name in ([] if without is None else several(without))))
    if ignored := [name for name in hidden if space[name].kind in INERT]:
        raise InputError(f"Every copy ignores {listed(ignored)} already, so without need not name it.")
    if hidden and len(hidden) == np.sum(~space.inert):
        raise InputError("without must leave the copy at least one feature.")
    return hidden


def _references(table: Table, given: Any) -> dict[str, str]:
    """Each column's reference group. One that is given without its column goes to each column that has it."""
    groups = {each.name: list(each.members()) for each in table.columns}
    pairs = (
        given.items()
        if isinstance(given, Mapping)
        else [(None, each) for each in several(given) if each is not None]
    )
    found: dict[str, str] = {}
    for column, group in pairs:
        if column is not None and str(column) not in groups:
            raise unknown("group column", column, groups)
        columns = list(groups) if column is None else [str(column)]
        if not (holding := [name for name in columns if str(group) in groups[name]]):
            raise unknown("reference group", group, [each for name in columns for each in groups[name]])
        found |= dict.fromkeys(holding, str(group))
    return found


def _known_answer(favorable: Any, queries: Queries, scored: np.ndarray, table: Table) -> Any:
    """The answer that `favorable` names. From a command line it comes as text."""
    labels = [queries.y, scored, *([] if table.truth is None else [table.truth])]
    answers = list(dict.fromkeys(label for each in labels for label in pd.unique(each).tolist()))
    if favorable is None:
        return None
    for answer in answers:
        if answer == favorable or str(answer).lower().removesuffix(".0") == str(favorable).lower():
            return answer
    raise unknown("favorable answer", favorable, answers)


def inputs_of(space: Any, X: Rows) -> FeatureSpace | pd.DataFrame:
    """What describes the model's inputs: the space, or else the real rows."""
    if space is None and X is None:
        raise InputError("This needs real rows, a space or both.")
    if space is not None and not isinstance(space, FeatureSpace):
        raise InputError(f"space must be a FeatureSpace, not {type(space).__name__}. Pass real rows as X=.")
    return as_frame(X) if space is None else space
