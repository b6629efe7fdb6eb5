"""The steps of a diagnosis that make and describe its copy."""

from dataclasses import replace
from typing import Any

import numpy as np

from copykit._core.errors import BudgetError
from copykit._core.progress import Step
from copykit._core.seeds import draw_seed, rng_for
from copykit._core.validation import ColumnName
from copykit.auditing.challenge import challenge
from copykit.auditing.closest_copy import ClosestCopy
from copykit.auditing.complexity import find_complexity
from copykit.auditing.disagreement import find_disagreements
from copykit.auditing.hunting import Hunt
from copykit.auditing.inquiry import Inquiry
from copykit.auditing.kind import find_kind
from copykit.auditing.omission import leave_out
from copykit.auditing.plan import Plan
from copykit.auditing.real_rows import Table
from copykit.auditing.survey import Survey
from copykit.copying.copy import Copy, make_copy
from copykit.copying.evaluation import check_same_classes, warn_of
from copykit.copying.score import Score, affordable
from copykit.copying.teaching import finished_teacher
from copykit.samplers import DEFAULT, Adaptive, Queries, as_sampler
from copykit.samplers.registry import SamplerLike

#: So many scoring rows are asked first. They show labels that are coded unlike the answers, and score a cancelled run.
_FIRST_ROWS = 50
_MOST_OTHER_ROWS = 5_000
#: The sampler only begins the copy, so it takes fewer rounds than usual.
_ROUNDS = 6
_REFINING = "refining"


def first_queries(
    inquiry: Inquiry, table: Table, plan: Plan, sampler: SamplerLike, seed: int
) -> tuple[Queries, np.ndarray]:
    """The sampler's queries, and the answers to the first rows. Those will score the copy, and the others steer it."""
    box, progress = inquiry.box, inquiry.progress
    chosen = Adaptive(_ROUNDS) if sampler == DEFAULT else as_sampler(sampler)
    queries = Queries.begin(inquiry.space, chosen, plan.training, None, seed)
    if table.real:
        queries = queries.with_reference(table.rows.iloc[plan.scoring :], plan.training)
    first = table.rows.head(min(_FIRST_ROWS, plan.scoring))
    if table.truth is not None:
        answers = box.predict(first, purpose="evaluation")
        if not set(answers.tolist()) <= set(table.truth.tolist()):
            check_same_classes(table.truth[: len(answers)], answers)
    with box.limited(box.left - plan.scoring):  # a lost request must leave room for the score
        queries = queries.extended(box, plan.training, progress)
        more = inquiry.budget // 2 - plan.training
        if queries.y.nunique() < 2 and more > 0 and not progress.cancelled:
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


def search(survey: Survey, hunt: Hunt, plan: Plan) -> None:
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
    refining = plan.refining // 4
    # A model with one override may well have more. The search for those is paid for by the rates, so it needs a cause.
    if hunt.evidence and (hunt.cut_short or not plan.has_rates):
        hunt.look_further(plan.refining // 2)
        refining //= 2
    inquiry.progress.report(Step("Diagnosing", 2, 5, "refining the copy"))
    for _ in range(2):
        inquiry.refit()
        survey.settle_doubts(refining, _REFINING)


def final_copy(inquiry: Inquiry, first: Queries, table: Table, answers: np.ndarray) -> tuple[Copy, Score]:
    """The copy from all that was learnt, and its score on the `answers` to the first rows."""
    queries, rows = inquiry.queries_for_a_copy(first, table.real), table.rows.head(len(answers))
    copy = make_copy(queries, inquiry.box, "auto", inquiry.progress)
    inquiry.adopt(None if inquiry.progress.cancelled else finished_teacher(queries))
    score = Score.given(queries, rows, answers, copy.predict(rows), synthetic=not table.real)
    score = replace(score, true_labels=None if table.truth is None else table.truth[: len(answers)])
    warn_of(score, stacklevel=4)
    return copy, score


def describe_model(
    copy: Copy, score: Score, crowding: np.ndarray, table: Table, hidden: list[ColumnName], tolerance: float
) -> dict[str, Any]:
    """The parts of a diagnosis that cost no query. `crowding` are the copy's queries that crowd the boundary."""
    queries, rng = copy.queries, rng_for(copy.seed, "description")
    closest, others = ClosestCopy.of(copy, score, rng), slice(score.n_rows, score.n_rows + _MOST_OTHER_ROWS)
    parts: dict[str, Any] = {
        "boundary": find_kind(closest, queries.points[crowding], queries.y.to_numpy()[crowding], rng),
        "complexity": find_complexity(closest, tolerance, draw_seed(rng)),
    }
    if hidden:
        parts["omission"] = leave_out(copy, score, hidden)
    if table.real:
        parts["disagreements"] = find_disagreements(copy.space, score, draw_seed(rng))
    if table.truth is not None:
        parts["challenge"] = challenge(closest, table.points[others], table.truth[others], draw_seed(rng))
    return parts
