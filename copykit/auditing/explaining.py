"""`explain`: why one row got its answer, and what would alter that."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from copykit._core.display import Result, percent
from copykit._core.errors import CopykitError, InputError, listed
from copykit._core.progress import Progress, Step, following
from copykit._core.seeds import RandomState, rng_for
from copykit._core.validation import ColumnName, Label, Rows, check_count, several
from copykit.auditing.anchor import Anchor, find_anchor
from copykit.auditing.counterfactuals import Search
from copykit.auditing.criteria import same_answer
from copykit.auditing.findings import joined
from copykit.auditing.inquiry import Inquiry
from copykit.auditing.probing import Probe
from copykit.blackbox import BlackBox, Model
from copykit.copying.copy import Copy
from copykit.samplers.queries import check_space
from copykit.space import FeatureSpace
from copykit.space.groups import values_of

#: The share of the budget that goes to the rule, and the most queries that are of use to it.
_FOR_THE_RULE, _MOST_FOR_THE_RULE = 0.28, 2_000
#: A rule that holds on a smaller share of rows is not said to suffice.
_SUFFICIENT = 0.9


@dataclass(frozen=True, repr=False, eq=False)
class Explanation(Result):
    """Why one row got its `answer`. It holds that row, so share it as you would the row.

    Attributes
    ----------
    counterfactuals : DataFrame
        Whole rows that the original was seen to answer otherwise, the smallest change first. It may be empty.
    changes : DataFrame
        For each of those: the `change` in words, its `answer`, the `features` that it takes, and its `distance`.
    rule : Rule or None
        Up to three conditions that the row meets, with their `precision`, its `interval`, and their `coverage`.
    n_queries : int
        The rows that the original was asked about.
    settings : dict
        What it takes to repeat the run, with `seed`.
    """

    row: pd.DataFrame
    answer: Label
    counterfactuals: pd.DataFrame
    changes: pd.DataFrame
    rule: Anchor | None
    #: The answers that any query got.
    seen: list[Label]
    steady: bool
    n_queries: int
    settings: dict[str, Any]
    seed: int
    cancelled: bool

    @property
    def cautions(self) -> list[str]:
        said = (
            []
            if self.steady
            else ["Asked again, the model gave this row another answer. It answers at random."]
        )
        return said + (["The run was stopped early."] if self.cancelled else [])

    def summary(self) -> list[str]:
        target, fixed = self.settings["target"], self.settings["fixed"]
        said = [f"The model answers “{self.answer}”."]
        said += [f"It answers “{each.answer}” with {each.change}." for each in self.changes.itertuples()]
        if self.changes.empty:
            said.append(
                f"In {self.n_queries:,} queries, no change was found that "
                + ("alters that" if target is None else f"gets “{target}”")
                + (f" and keeps {joined(fixed)}." if fixed else ".")
                + " There may still be one."
            )
            if target is not None and target not in self.seen:
                said.append(f"No query got that answer. They got {listed(self.seen)}.")
        if (rule := self.rule) is not None:
            held = (
                f"{percent(rule.precision)} of {rule.n_rows:,} synthetic rows got “{rule.answer}” "
                f"(95% interval {' to '.join(map(percent, rule.interval))})"
            )
            if rule.precision >= _SUFFICIENT:
                said.append(f"It mostly suffices that {rule.premise}: under that rule, {held}.")
            else:
                said.append(f"No short rule was found that suffices. Under the best, {rule.premise}, {held}.")
        return said

    def to_frame(self) -> pd.DataFrame:
        return self.changes

    def _shown_table(self) -> None:
        return None


def explain(
    box: Model,
    row: Rows | Mapping[ColumnName, object] | pd.Series,
    space: FeatureSpace | None = None,
    *,
    fixed: ColumnName | Sequence[ColumnName] = (),
    target: Label | None = None,
    copy: Copy | None = None,
    n_counterfactuals: int = 4,
    budget: int = 300,
    random_state: RandomState = None,
    progress: Progress | bool = True,
) -> Explanation:
    """Find the smallest changes that alter one decision, and a short rule that suffices for it.

    Parameters
    ----------
    box : BlackBox, estimator, callable, str or path
        The model, or anything that `BlackBox` takes.
    row : DataFrame or array-like with one row, dict or Series
        The case to explain.
    space : FeatureSpace, optional
        The rows that the model can receive. None takes the space of the `copy`.
    fixed : column name or list of them, optional
        Features that must not change, such as age.
    target : label, optional
        The answer to aim at. None takes any other.
    copy : Copy, optional
        A copy of the model, which proposes what to ask. The original still confirms it.
    n_counterfactuals : int, default=4
        The most changes to give. None of them changes all the features that another does.
    budget : int, default=300
        The most queries.
    random_state : int, Generator or RandomState, optional
        The seed. None draws a fresh one, which the result records.
    progress : bool or Progress, default=True
        Whether to draw a progress bar, or a `Progress` by which to follow or cancel the job.

    Returns
    -------
    Explanation
        Its `counterfactuals` are whole rows, each confirmed by the original.

    Examples
    --------
    >>> space = FeatureSpace({"age": range(18, 91), "income": range(100)})
    >>> why = explain(lambda rows: rows["income"] > rows["age"], {"age": 40, "income": 25}, space, fixed="age")
    >>> why.changes["change"].tolist()
    ['income 41 in place of 25']
    """
    box, budget = BlackBox.of(box), check_count("budget", budget, least=30)
    n_wanted = min(check_count("n_counterfactuals", n_counterfactuals), budget // 10)
    if copy is not None and not isinstance(copy, Copy):
        raise InputError(f"copy must be a Copy, such as copy_classifier gives, not {type(copy).__name__}.")
    space = check_space(copy.queries.space if space is None and copy is not None else space)
    is_flat = (
        not isinstance(row, Mapping | pd.Series | pd.DataFrame) and np.asarray(row, dtype=object).ndim == 1
    )
    if len(row := space.conform([list(row)] if is_flat else row)) != 1:
        raise InputError(f"explain takes one row, and this has {len(row):,}. Pass X.iloc[[0]] for the first.")
    fixed = [space[name].name for name in several(fixed) if name is not None]
    free = np.flatnonzero(~space.inert & ~pd.Index(space.names).isin(fixed))
    with box.run(random_state, space) as seed, box.limited(budget), following(progress) as follower:
        box.require(budget)
        probe = Probe(Inquiry(box, space, budget, follower, rng_for(seed, "explanation")), row, copy)
        answer, again = (probe.ask(probe.origin[None], k)[0] for k in range(2))
        if answer is None:
            raise CopykitError("The run ended before its first query.")
        if target is not None and same_answer(answer, target):
            raise InputError(f"The row already gets the answer {answer!r}. Choose another target, or none.")
        follower.report(Step("Explaining", 0, 2, "looking for changes"))
        search = Search(probe, free, answer, target)
        n_for_rule = int(min(_FOR_THE_RULE * budget, _MOST_FOR_THE_RULE))
        points, answers = search.run(n_wanted, probe.inquiry.left - n_for_rule)
        follower.report(Step("Explaining", 1, 2, "looking for a rule"))
        rule = find_anchor(probe, answer, min(probe.inquiry.left, 2 * n_for_rule))
    rows = probe.rows(points)
    changes = [
        (_in_words(space, row, rows.iloc[[k]], probe.changed(point)), answers[k], *search.size(point))
        for k, point in enumerate(points)
    ]
    return Explanation(
        row,
        answer,
        rows,
        pd.DataFrame(changes, columns=["change", "answer", "features", "distance"]),
        rule,
        pd.unique(probe.labels).tolist(),
        again in (answer, None),
        probe.inquiry.spent,
        {"fixed": fixed, "target": target, "n_counterfactuals": n_counterfactuals, "budget": budget},
        seed,
        follower.cancelled,
    )


def _in_words(space: FeatureSpace, row: pd.DataFrame, other: pd.DataFrame, changed: np.ndarray) -> str:
    def text(j: int, rows: pd.DataFrame) -> str:
        value = values_of(space.features[j], rows).iloc[0]
        if pd.isna(value):
            return "missing"
        return f"{value:,.10g}" if space.features[j].kind in ("integer", "real") else f"“{value}”"

    return joined(
        (
            f"{space.names[j]} {text(j, other)} in place of {text(j, row)}"
            for j in np.flatnonzero(changed).tolist()
        ),
        most=8,
    )
