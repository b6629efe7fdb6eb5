"""`compare_models`: what changed from one model to the next."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from functools import partial

import numpy as np
import pandas as pd

from copykit._core.errors import CopykitError, unknown
from copykit._core.progress import Progress, Step, following
from copykit._core.seeds import RandomState, draw_seed, rng_for
from copykit._core.threads import unless_cancelled
from copykit._core.validation import ColumnName, Label, Labels, Rows, check_count, check_share, several
from copykit.auditing.change import Change
from copykit.auditing.change_rules import ChangeHunt
from copykit.auditing.criteria import known_answer
from copykit.auditing.effects import accuracy_effect, changed_rules, group_effects, moves, regions
from copykit.auditing.inquiry import Inquiry
from copykit.auditing.pairing import ask_both, check_shared_answers, common_copy, sample_table
from copykit.auditing.plan import part_of
from copykit.auditing.real_rows import Table, check_inputs, inputs_of
from copykit.auditing.shuffled import Shuffled
from copykit.auditing.steadiness import ask_twice
from copykit.blackbox import BlackBox, Model, explaining_invented_rows
from copykit.copying.evaluation import check_same_classes
from copykit.space import FeatureSpace, declared_categorical

#: Each part's share of a model's budget, and the most queries that are of use to it. The rest estimates the shares.
_FIRST, _REPEATS, _PILOT = (0.1, 100), (0.03, 60), (0.1, 2_000)
_SHUFFLED, _LEADS = (0.36, 30_000), (0.26, 6_000)


def compare_models(
    old: Model,
    new: Model,
    space: FeatureSpace | None = None,
    *,
    X: Rows | None = None,
    y: Labels | None = None,
    group: ColumnName | Sequence[ColumnName] | Labels | None = None,
    favorable: Label | None = None,
    max_change: float | None = None,
    old_columns: Sequence[ColumnName] | None = None,
    new_columns: Sequence[ColumnName] | None = None,
    categorical: Iterable[ColumnName] = (),
    budget: int = 5_000,
    random_state: RandomState = None,
    progress: Progress | bool = True,
) -> Change:
    """Find how many answers changed from one model to another, whose they are, and by which rules.

    Parameters
    ----------
    old : BlackBox, estimator, callable, str or path
        The earlier model, or anything that `BlackBox` takes.
    new : BlackBox, estimator, callable, str or path
        The later one.
    space : FeatureSpace, optional
        The rows that the models can receive, with the columns of both. None takes it from `X`.
    X : DataFrame or array-like of shape (n_rows, n_features), optional
        Real rows, with the columns of both. The figures describe this table, though only a sample of it is asked.
    y : array-like of shape (n_rows,), optional
        The true labels of `X`, to tell which model is right where they differ.
    group : column name, list of them, or array-like of shape (n_rows,), optional
        The groups whose effects to compare, as in `diagnose`.
    favorable : label, optional
        The answer that people hope for. None takes the rarer of two, or each of more.
    max_change : float, optional
        The share of rows whose answer may change before that is a finding. With None, any change is one.
    old_columns : list of column names, optional
        The columns that the old model takes, if it does not tell, as a function or an endpoint may not.
    new_columns : list of column names, optional
        Those of the new one.
    categorical : list of column names, optional
        Without a `space`, the columns of `X` whose values are all categories.
    budget : int, default=5_000
        The most queries to each model.
    random_state : int, Generator or RandomState, optional
        The seed. None draws a fresh one, which the result records.
    progress : bool or Progress, default=True
        Whether to draw a progress bar, or a `Progress` by which to follow or cancel the job.

    Returns
    -------
    Change
        Its `findings` have a verdict each, and its other attributes the evidence.

    Examples
    --------
    >>> def old(rows):
    ...     return rows["income"] > 2 * rows["debt"]
    >>> def new(rows):
    ...     return old(rows) & (rows["job"] != "cook")
    >>> space = FeatureSpace({"income": (0, 9), "debt": (0, 2), "job": ["clerk", "cook", "nurse"]})
    >>> compare_models(old, new, space, budget=1_000, random_state=0).rules[0]
    If job is “cook”, the answer is “False”.
    """
    boxes, budget = [BlackBox.of(old), BlackBox.of(new)], check_count("budget", budget, least=100)
    max_change = None if max_change is None else check_share("max_change", max_change)
    categorical = check_inputs(space, X, y, group, categorical)
    space, columns = _inputs(boxes, [old_columns, new_columns], inputs_of(space, X), X, categorical)
    with ExitStack() as stack:
        follower, seed = stack.enter_context(following(progress)), random_state
        for box in boxes:
            seed = stack.enter_context(box.run(seed, space))
            stack.enter_context(box.limited(budget))
            box.require(budget)
        assert isinstance(seed, int)
        replays = [stack.enter_context(box.counting_replays()) for box in boxes]
        before, rng = [Counter(box.counts) for box in boxes], rng_for(seed, "comparison")
        table = Table.of(space, X, y, group, categorical, seed)
        both = [
            Inquiry(box, space, budget, follower, rng, own) for box, own in zip(boxes, columns, strict=True)
        ]

        answers, n_first = _first_answers(both, table)
        favorable = known_answer(favorable, [answers[~pd.isna(answers)]], table)
        first = table.rows.head(n_first)
        steadiness = [
            ask_twice(each, first, own, part_of(_REPEATS, budget))
            for each, own in zip(both, answers, strict=True)
        ]
        for inquiry, repeats in zip(both, steadiness, strict=True):
            inquiry.random = bool(repeats.changed.any())
        hunts = _hunt(both, table, answers, n_first)
        follower.report(Step("Comparing", 3, 4, "counting the changes"))
        paired = sample_table(both[0], both[1], table, answers, n_first, bool(len(both[1].surprises)))

    dropped, added = (changed_rules(hunt, table, paired) for hunt in hunts)
    ruled = np.any(
        [np.zeros(len(table.rows)), *(rule.holds(table.points) for rule in [*added, *dropped])], axis=0
    )
    settings = {"budget": budget, "max_change": max_change, "favorable": favorable}
    return Change(
        paired.changed().estimate(),
        table.real,
        moves(paired),
        added,
        dropped,
        (paired.changed(ruled).estimate(), paired.changed(~ruled).estimate()),
        regions(space, table, paired, ruled, draw_seed(rng)),
        group_effects(table, paired, favorable),
        accuracy_effect(table, paired),
        dict(zip(["old", "new"], steadiness, strict=True)),
        {
            name: dict(box.counts - counts)
            for name, box, counts in zip(["old", "new"], boxes, before, strict=True)
        },
        replays[0].total.joined(replays[1].total),
        settings | {"group": ", ".join(each.name for each in table.columns) or None},
        seed,
        follower.cancelled,
    )


def _inputs(
    boxes: list[BlackBox],
    named: list[Sequence[ColumnName] | None],
    given: FeatureSpace | pd.DataFrame,
    X: Rows | None,
    categorical: list[ColumnName],
) -> tuple[FeatureSpace, list[list[ColumnName]]]:
    """The space of the columns that either model takes, and each model's own."""
    rows = given.sample(50, random_state=0) if isinstance(given, FeatureSpace) else given
    columns = [
        box.inputs_among(rows) if own is None else several(own) for box, own in zip(boxes, named, strict=True)
    ]
    for name in [*columns[0], *columns[1]]:
        if name not in rows.columns:
            raise unknown("column", name, rows.columns)
    if isinstance(given, FeatureSpace):
        return given, columns
    taken = [name for name in rows.columns if name in columns[0] or name in columns[1]]
    declared = [name for name in declared_categorical(rows, categorical) if name in taken]
    return FeatureSpace.from_data(rows[taken] if hasattr(X, "columns") else X, categorical=declared), columns


def _first_answers(both: list[Inquiry], table: Table) -> tuple[np.ndarray, int]:
    """A place for both models' answers to every row, and how many of the first rows have theirs."""
    old, new = both
    rows = table.rows.head(min(part_of(_FIRST, old.budget), len(table.rows) // 2))
    answers = np.full((2, len(table.rows)), None, dtype=object)
    with explaining_invented_rows(not table.real):
        answers[:, : len(rows)] = ask_both(old, new, rows, "changes")
    if pd.isna(first := answers[:, : len(rows)]).any():
        raise CopykitError("The run ended before both models had answered their first rows.")
    check_shared_answers(first)
    if table.truth is not None and not set(first[0].tolist()) <= set(table.truth.tolist()):
        check_same_classes(table.truth[: len(rows)], first[0], first[1])
    return answers, len(rows)


def _hunt(both: list[Inquiry], table: Table, answers: np.ndarray, n_first: int) -> list[ChangeHunt]:
    """Follow the changes among shuffled rows and a pilot of the table's last rows, which goes into `answers`."""
    old, new = both
    space, budget, progress = old.space, old.budget, old.progress
    progress.report(Step("Comparing", 0, 4, "asking both models"))
    pilot = np.arange(n_first, len(table.rows))[::-1][: part_of(_PILOT, budget)]
    answers[:, pilot] = ask_both(old, new, table.rows.take(pilot), "changes")
    shuffled = Shuffled(space, table.points if table.real else None, old.rng)
    n_shuffled = part_of(_SHUFFLED, budget)
    points = shuffled.spread(n_shuffled)[:n_shuffled]
    with explaining_invented_rows(True):
        found = np.hstack([ask_both(old, new, space.decode(points), "overrides"), answers[:, pilot]])
    answered = ~pd.isna(found[1])
    points, found = np.vstack([points, table.points[pilot]])[answered], found[:, answered]
    hunts = [ChangeHunt(*pair, shuffled, found[0] != found[1]) for pair in [(old, new), (new, old)]]
    for hunt in hunts:
        hunt.sure = np.arange(answered[:n_shuffled].sum())
    progress.report(Step("Comparing", 1, 4, "copying what they share"))
    if len(set(found.ravel().tolist())) < 2:
        return hunts
    if teacher := unless_cancelled(partial(common_copy, old, points, found), progress):
        for inquiry, labels in zip(both, found, strict=True):
            inquiry.adopt(teacher)
            inquiry.labels = teacher.committee.classes[:0]
            inquiry.study(points, labels.astype(teacher.committee.classes.dtype))
        progress.report(Step("Comparing", 2, 4, "looking for rules"))
        for hunt in reversed(hunts):
            hunt.examine(part_of(_LEADS, budget))
    return hunts
