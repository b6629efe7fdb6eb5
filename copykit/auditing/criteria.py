"""What the user asks groups to be judged by."""

from collections.abc import Mapping
from typing import NamedTuple

import pandas as pd

from copykit._core.errors import InputError, listed, unknown
from copykit._core.validation import Label, Labels, several
from copykit.auditing.real_rows import Table


class Criteria(NamedTuple):
    """The favourable answer if there is one, each column's reference group if it has one, and the line for ratios."""

    favorable: Label | None
    references: dict[str, str]
    min_ratio: float


def reference_groups(table: Table, given: object) -> dict[str, str]:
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
        text = f"{group:.0f}" if isinstance(group, float) and group.is_integer() else str(group)
        if not (holding := [name for name in columns if text in groups[name]]):
            raise unknown("reference group", group, [each for name in columns for each in groups[name]])
        if twice := found.keys() & holding:
            raise InputError(
                f"reference_group names two groups of {listed(twice)}. Name one for each column."
            )
        found |= dict.fromkeys(holding, text)
    return found


def same_answer(answer: Label, named: Label) -> bool:
    """From a command line or a panel, an answer comes as text."""
    return answer == named or str(answer).lower().removesuffix(".0") == str(named).lower()


def known_answer(favorable: Label | None, seen: list[Labels], table: Table) -> Label | None:
    """The answer that `favorable` names."""
    labels = [*seen, *([] if table.truth is None else [table.truth])]
    answers = list(dict.fromkeys(label for each in labels for label in pd.unique(each).tolist()))
    if favorable is None:
        return None
    for answer in answers:
        if same_answer(answer, favorable):
            return answer
    raise unknown("favorable answer", favorable, answers)
