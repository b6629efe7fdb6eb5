"""What counts as an answer: one hard label for each row."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from copykit._core.errors import BoxError, listed, unknown
from copykit._core.validation import ColumnName, Label

MAX_CLASSES = 200
#: Probabilities that a server has rounded add up to 1 within this.
_ROUNDING = 0.03
_LABEL_NAME = re.compile(
    r"(?i)((output|predicted|pred)[ _-]?)?(labels?|class(es)?)([ _-]?(ids?|names?))?"
    r"|predict(ions?|ed)?|(y_)?pred|decision|result|answer"
)
_PROBABILITY_NAME = re.compile(r"(?i)(.*[ _-])?prob(a|s|abilit(y|ies))?")
_SCORE_NAME = re.compile(r"(?i)(.*[ _-])?(prob(a|s|abilit(y|ies))?|scores?|confidence|certainty)")
_BOOKKEEPING_NAME = re.compile(r"(?i)(.*[ _-])?(id|index|version|model)")
_NUMBERED_NAME = re.compile(r"(?i)(|(p|prob\w*?|score|output|class)[ _-]?)(?P<number>-?\d+)")


def read_labels(
    answer: object, n_rows: int, probabilities: bool | Sequence[Label], output: str | None
) -> np.ndarray:
    """The labels in whatever a model gave for `n_rows` rows."""
    outputs = _named_outputs(answer)
    if outputs is None and output is not None:
        raise BoxError(f"output names {output!r}, but the model's answer has no named parts.")
    if outputs is not None:
        if output is not None and output not in outputs:
            raise unknown("output", output, outputs)
        name = _plain_answer(outputs, probabilities) if output is None else output
        answer = _side_by_side(outputs, probabilities) if name is None else outputs[name]
        if name is not None and probabilities is not False and _holds_labels(answer, probabilities):
            return check_answer(answer, n_rows)
    return check_answer(answer if probabilities is False else most_probable(answer, probabilities), n_rows)


def _named_outputs(answer: object) -> dict[ColumnName, ArrayLike] | None:
    """Servers, functions and ONNX may give a mapping of columns, or a mapping for each row."""
    if isinstance(answer, list) and answer and isinstance(answer[0], Mapping):
        answer = pd.DataFrame(answer)
    if isinstance(answer, pd.DataFrame) and not isinstance(answer.columns, pd.RangeIndex):
        return {
            name: pd.DataFrame(each.tolist(), each.index) if any(map(np.ndim, each.head(1))) else each
            for name, each in answer.items()
        }
    return dict(answer) if isinstance(answer, Mapping) and answer else None


def _content(values: ArrayLike) -> str:
    """pandas' name for the type of one value for each row, or "matrix"."""
    cells = np.asarray(values, dtype=object)
    return (
        "matrix" if cells.ndim > 1 and cells.size != len(cells) else pd.api.types.infer_dtype(cells.ravel())
    )


def _plain_answer(
    outputs: dict[ColumnName, ArrayLike], probabilities: bool | Sequence[Label]
) -> ColumnName | None:
    """The name of the output that is plainly the answer, or None."""
    contents = {
        name: _content(values)
        for name, values in outputs.items()
        if not _BOOKKEEPING_NAME.fullmatch(str(name))
    }
    if probabilities is not False and len(outputs) > 1 and _one_for_each_class(outputs):
        return None
    unscored = [name for name in contents if not _SCORE_NAME.fullmatch(str(name))]
    tests = [
        lambda name: len(contents) == 1,
        lambda name: _LABEL_NAME.fullmatch(str(name)),
        lambda name: probabilities is not False and contents[name] == "matrix",
        lambda name: unscored == [name] and contents[name] in ("string", "boolean", "integer"),
        lambda name: probabilities is not False and _PROBABILITY_NAME.fullmatch(str(name)),
    ]
    for test in tests:
        if len(found := list(filter(test, contents))) == 1:
            return found[0]
    return next(iter(outputs)) if len(outputs) == 1 else None


def _all_numbers(outputs: dict[ColumnName, ArrayLike]) -> bool:
    return all(_content(each) in ("floating", "integer", "mixed-integer-float") for each in outputs.values())


def _one_for_each_class(outputs: dict[ColumnName, ArrayLike]) -> bool:
    if not _all_numbers(outputs) or any(_LABEL_NAME.fullmatch(str(name)) for name in outputs):
        return False
    return np.allclose(sum(np.ravel(each).astype(float) for each in outputs.values()), 1, atol=_ROUNDING)


def _side_by_side(
    outputs: dict[ColumnName, ArrayLike], probabilities: bool | Sequence[Label]
) -> pd.DataFrame:
    """One output for each class, as a table. Names such as prob_yes or output-1 say which class each is."""
    numbers = _all_numbers(outputs)
    if probabilities is False or not numbers:
        hint = (
            "If they are the classes' probabilities, set probabilities to True. Otherwise name"
            if numbers
            else "Name"
        )
        raise BoxError(
            f"The black box gave {listed(outputs)} for each row. {hint} the one that is its answer as output."
        )
    table = pd.DataFrame(
        {name: each if isinstance(each, pd.Series) else np.ravel(each) for name, each in outputs.items()}
    )
    classes = [] if isinstance(probabilities, bool) else list(probabilities)
    ending_in = [
        [name for name in table if re.fullmatch(rf"(?i)(.*[\W_])?{re.escape(str(each))}\W?", str(name))]
        for each in classes
    ]
    if set(classes) == set(table):
        return table
    if len(classes) == len(outputs) and all(len(each) == 1 for each in ending_in):
        return table[[name for [name] in ending_in]]
    numbered = [int(found["number"]) for name in table if (found := _NUMBERED_NAME.fullmatch(str(name)))]
    return table.set_axis(numbered, axis=1).sort_index(axis=1) if len(numbered) == len(outputs) else table


def _holds_labels(values: ArrayLike, probabilities: bool | Sequence[Label]) -> bool:
    """Whether an output gives the classes themselves, though the model was said to give their probabilities."""
    if (content := _content(values)) in ("string", "matrix"):
        return content == "string"
    cells = np.ravel(values)
    if isinstance(probabilities, bool):
        return content in ("integer", "boolean") or bool(pd.Series(cells).isin(range(MAX_CLASSES)).all())
    return content == "integer" and set(cells) <= set(probabilities)


def check_answer(answer: object, n_rows: int) -> np.ndarray:
    """The labels in `answer`."""
    if isinstance(answer, pd.Series | pd.DataFrame) and set(answer.index) == set(range(n_rows)):
        answer = answer.sort_index()  # a function that sorts or groups its rows still answers them by index
    labels = answer if isinstance(answer, np.ndarray) else np.array(answer, dtype=object)
    if labels.ndim == 0:
        raise BoxError(
            f"The black box returned {answer!r:.80} for {n_rows:,} rows. It must give a label for each."
        )
    if len(labels) != n_rows:
        raise BoxError(
            f"The black box gave {len(labels):,} answers for {n_rows:,} rows. The length must match."
        )
    if labels.size != n_rows:
        raise BoxError(
            f"The black box gave {labels.size // n_rows} values for each row, which look like probabilities "
            "or scores. If they are, set probabilities to True. Otherwise it must give one class label."
        )
    labels = np.asarray(labels).ravel()
    if (missing := pd.isna(labels)).any():
        raise BoxError(
            f"The black box gave a missing value, not a label, for {missing.sum():,} of {n_rows:,} rows."
        )
    content = pd.api.types.infer_dtype(labels)
    if content in ("floating", "mixed-integer-float"):
        values = labels.astype(float)
        if (fractions := ~np.isfinite(values) | (values != np.round(values))).any():
            raise BoxError(
                f"The black box gave {values[fractions][0]:.6g}, which looks like a probability or a regression "
                "value. If it is a probability, set probabilities to True. Labels are text, whole numbers or booleans."
            )
    elif content not in ("string", "integer", "boolean"):
        raise BoxError(
            f"Labels must be all text, all whole numbers or all booleans, not {listed(labels[:5])}."
        )
    return np.array(labels.tolist()) if labels.dtype == object else labels


def most_probable(answer: Any, classes: bool | Sequence[Label]) -> pd.Series:
    """The class with the highest probability. A lone number is the probability of the second class.

    >>> most_probable([0.2, 0.9], ["no", "yes"]).tolist(), most_probable([[0.1, 0.2, 0.7]], True).tolist()
    (['no', 'yes'], [2])
    """
    try:
        table = pd.DataFrame(answer).astype(float)
    except ValueError, TypeError:
        raise BoxError(f"The black box was said to give probabilities, but gave {answer!r:.80}.") from None
    if table.shape[1] == 1:
        if not table.iloc[:, 0].between(0, 1).all():
            raise BoxError("The black box gave one number for each row, but not always one from 0 to 1.")
        table = pd.DataFrame(np.c_[1 - table, table], table.index)
    if table.empty or table.isna().any(axis=None):
        raise BoxError("The black box gave a missing value among its probabilities.")
    if (table < -_ROUNDING).any(axis=None) or (table.sum(axis=1) - 1).abs().max() > _ROUNDING:
        raise BoxError(
            "The black box was said to give probabilities, but a row's are not all from 0 to 1 with a sum of 1. If "
            "one of them is the answer, name it as output. If they are scores, have a function pick the label."
        )
    names = table.columns if isinstance(classes, bool) else pd.Index(list(classes))
    if len(names) != table.shape[1]:
        raise BoxError(
            f"The black box gave {table.shape[1]} probabilities for the {len(names)} classes {listed(names)}."
        )
    if set(names) == set(table.columns) and not isinstance(table.columns, pd.RangeIndex):
        names = table.columns
    return pd.Series(names[table.to_numpy().argmax(axis=1)], table.index)


def check_classes(classes: Collection[Label]) -> None:
    """Refuse answers that are sound batch by batch, but not as a whole."""
    if len({isinstance(label, str) for label in classes}) > 1:
        raise BoxError(
            f"The black box answers sometimes in text and sometimes in numbers: {listed(classes)}."
        )
    if len(classes) > MAX_CLASSES:
        raise BoxError(
            f"The black box gave {len(classes):,} different answers, which look like regression values. "
            f"The limit is {MAX_CLASSES} classes."
        )
