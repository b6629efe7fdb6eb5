"""A column of text from a file, turned into numbers, booleans or categories."""

import re

import pandas as pd

from copykit.errors import InputError

#: Gaps in a column of numbers. Among words only "" and "?" are, since "NA" and "None" may be categories.
_GAPS = ["", "?", "-", "na", "n/a", "#n/a", "nan", "null", "none"]
_SPACES = " \u00a0\u202f'\u2019"


def _pattern(decimal: str) -> str:
    point, group = re.escape(decimal), f"[{'.' if decimal == ',' else ','}{_SPACES}]"
    whole = f"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+)"
    return f"[-+\u2212]?(?:{whole}(?:{point}[0-9]*)?|{point}[0-9]+)(?:[eE][-+]?[0-9]+)?"


_NUMBER = {decimal: re.compile(_pattern(decimal)) for decimal in ".,"}


def is_number(cell: str) -> bool:
    return any(pattern.fullmatch(cell) for pattern in _NUMBER.values())


def type_column(cells: pd.Series, decimal: str | None, sep: str) -> pd.Series:
    """Give `cells` the type that all of its values share."""
    if decimal not in (None, ".", ","):
        raise InputError(f"decimal must be '.' or ',', not {decimal!r}.")
    lowercase = cells.str.lower()
    gaps = lowercase.isin(_GAPS)
    values = cells[~gaps].drop_duplicates()
    if len(values) and values.str.lower().isin(["true", "false"]).all():
        return lowercase.map({"true": True, "false": False})
    fits = [mark for mark in decimal or ".," if values.str.fullmatch(_NUMBER[mark].pattern).all()]
    if not fits:
        _refuse_stray_text(cells.name, values)
        return cells.mask(cells.isin(["", "?"]))
    marked = values[values.str.contains("[.,]")]
    if len(fits) == 2 and len(marked) and (sep == ";" or marked.str.contains(",").any()):
        raise InputError(
            f"{marked.iloc[0]!r} in column {cells.name!r} may hold a decimal mark or a thousands mark. "
            "Pass decimal='.' or decimal=','."
        )
    plain = {ord(mark): None for mark in f".,{_SPACES}"} | {ord(fits[0]): ".", 0x2212: "-"}
    numbers = cells.mask(gaps).str.translate(plain)
    # to_numeric finds the type, but its fast parser can miss a float's last digit.
    typed = pd.to_numeric(numbers)
    return numbers.astype(float) if typed.dtype.kind == "f" else typed


def _refuse_stray_text(name: object, values: pd.Series) -> None:
    """Numbers with a few words among them, or dressed in units, would silently become categories."""
    numeric = values.map(is_number).astype(bool)
    if len(values) >= 10 and numeric.mean() >= 0.8:
        odd = values[~numeric] if not numeric.all() else values[values.str.contains(",")]
        odd = odd if len(odd) else values[values.str.contains(".", regex=False)]
        raise InputError(
            f"column {name!r} holds numbers, but data row {odd.index[0] + 1} holds {odd.iloc[0]!r}. "
            "Correct that cell or leave it empty."
        )
    dressed = values.str.strip(f"$€£%(){_SPACES}").map(is_number).astype(bool) & ~numeric
    if len(values) >= 10 and (dressed | numeric).all():
        raise InputError(
            f"column {name!r} holds formatted numbers such as {values[dressed].iloc[0]!r}. "
            "Save it with plain numbers."
        )
