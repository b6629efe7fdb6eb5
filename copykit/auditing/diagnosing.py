"""`diagnose`: the copy proposes, and the original confirms."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from copykit._core.errors import InputError
from copykit._core.progress import Progress, Step, following
from copykit._core.seeds import RandomState, rng_for
from copykit._core.threads import in_background, unless_cancelled
from copykit._core.validation import ColumnName, Label, Labels, Rows, check_count, check_share
from copykit.auditing.criteria import Criteria, known_answer, reference_groups
from copykit.auditing.fairness import compare_groups
from copykit.auditing.flipping import flip_groups
from copykit.auditing.hunting import Hunt
from copykit.auditing.inquiry import Inquiry
from copykit.auditing.overrides import describe_overrides
from copykit.auditing.plan import Plan
from copykit.auditing.proxies import find_proxies
from copykit.auditing.real_rows import Table, check_inputs, inputs_of
from copykit.auditing.reliance import find_reliance
from copykit.auditing.result import Diagnosis
from copykit.auditing.shuffled import Shuffled
from copykit.auditing.steadiness import ask_twice
from copykit.auditing.steps import describe_model, final_copy, first_queries, search
from copykit.auditing.survey import Survey
from copykit.blackbox import BlackBox, Model
from copykit.copying.evaluation import space_of
from copykit.copying.without import hidden_features
from copykit.samplers import DEFAULT
from copykit.samplers.registry import SamplerLike
from copykit.space import FeatureSpace


def diagnose(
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
        Features that a second copy, `omission.copy`, must do without.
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
    categorical = check_inputs(space, X, y, group, categorical)
    if group is None and reference_group is not None:
        raise InputError("reference_group needs the column that it is a group of. Pass group too.")
    with (
        box.run(random_state, inputs_of(space, X)) as seed,
        box.counting_replays() as replays,
        box.limited(budget),
        following(progress) as follower,
    ):
        box.require(budget)
        before = Counter(box.counts)
        space = space_of(box, X, categorical) if space is None else space
        table = Table.of(space, X, y, group, categorical, seed)
        hidden, references = hidden_features(space, without), reference_groups(table, reference_group)
        plan, rng = Plan.of(budget, table, sampler != DEFAULT), rng_for(seed, "diagnosis")
        inquiry = Inquiry(box, space, budget, follower, rng)

        queries, scored = first_queries(inquiry, table, plan, sampler, seed)
        criteria = Criteria(known_answer(favorable, [queries.y, scored], table), references, min_ratio)
        steadiness = ask_twice(inquiry, table.rows.head(len(scored)), scored, plan.repeats)
        inquiry.random = bool(steadiness.changed.any())
        survey = Survey(inquiry, table, len(scored))
        hunt = Hunt(inquiry, Shuffled(space, table.points if table.real else None, rng))
        with box.counting_replays() as searched:
            search(survey, hunt, plan)
        queries = replace(queries, replayed=queries.replayed.joined(searched.total))

        follower.report(Step("Diagnosing", 3, 5, "groups and features"))
        copy, score = final_copy(inquiry, queries, table, scored)
        describe = partial(describe_model, copy, score, hunt.crowding(), table, hidden, tolerance)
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
