"""Which reading of a file a model was trained on.

`read_table` trims cells, takes ? for a missing value, and parses dates and amounts. pandas does none of that, and
a model that was trained through pandas may need the cells as they were.
"""

from itertools import chain, combinations
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from copykit._core.errors import BoxError, InputError, listed
from copykit._core.validation import ColumnName
from copykit.blackbox.box import BlackBox
from copykit.io.tables import read_table, typed_options

PURPOSE = "settling how to read the file"
#: What `pandas.read_csv` documents as its default marks of a missing value.
_PANDAS_MISSING = [
    "#N/A",
    "#N/A N/A",
    "#NA",
    "-1.#IND",
    "-1.#QNAN",
    "-NaN",
    "-nan",
    "1.#IND",
    "1.#QNAN",
    "<NA>",
]
_PANDAS_MISSING += ["N/A", "NA", "NULL", "NaN", "None", "n/a", "nan", "null"]
_NONSENSE = "a category that no model knows"


class _Alteration(NamedTuple):
    """One kind of change that reading makes, the option that undoes it, and the option that insists on it."""

    what: str
    undone: dict[str, Any]
    kept: str


def settle_reading(
    box: BlackBox,
    path: str | Path,
    options: dict[str, Any],
    table: pd.DataFrame,
    inputs: list[ColumnName],
    n_rows: int,
) -> dict[str, Any]:
    """The further options that make `read_table(path, **options)`, which is `table`, give what the model knows.

    Each kind of altered cell is tried both ways on up to `n_rows` rows. A reading is wrong if the model fails on it,
    or answers as it would to nonsense. Where both seem right and the answers differ, the user has to choose.
    """
    trial = _Trial(box, path, options, table, inputs, n_rows)
    alterations = [each for each in _alterations(path, options, table[inputs]) if trial.sample(each)]
    if not alterations:
        return {}
    subsets = chain(*(combinations(alterations, size) for size in range(len(alterations) + 1)))
    chosen = next((each for each in subsets if trial.answers(trial.rows(each)) is not None), ())
    for alteration in alterations:
        if alteration not in chosen and trial.favours_undoing(chosen, alteration):
            chosen = (*chosen, alteration)
    return _options(chosen)


def _alterations(path: str | Path, options: dict[str, Any], table: pd.DataFrame) -> list[_Alteration]:
    """Those that `options` leave open."""
    as_text: dict[str, Any] = options | {"text": list(table), "gaps": ""}
    try:
        cells = read_table(path, **as_text)[list(table)]
    except InputError:  # Parquet has its own types
        return []
    found = (
        [] if "trim" in options else [_Alteration("the spaces around cells", {"trim": False}, "trim=True")]
    )
    if "gaps" not in options:
        marks = [mark for mark in _PANDAS_MISSING if cells.isin([mark]).any(axis=None)]
        found.append(_Alteration("the marks of missing values", {"gaps": marks or [""]}, "gaps=?"))
    if "text" not in options:
        dates = list(table.select_dtypes(["datetime", "datetimetz"]))
        amounts = [name for name in table.select_dtypes("number") if not _plain_numbers(cells[name])]
        for what, names in {"dates": dates, "numbers with signs or marks in them": amounts}.items():
            found += [_Alteration(what, {"text": names}, "text=''")] if names else []
    return found


def _plain_numbers(cells: pd.Series) -> bool:
    distinct = cells.dropna().drop_duplicates()
    return bool(pd.to_numeric(distinct[~distinct.isin(_PANDAS_MISSING)], errors="coerce").notna().all())


def _options(undone: tuple[_Alteration, ...]) -> dict[str, Any]:
    options = {name: value for each in undone for name, value in each.undone.items()}
    texts = [name for each in undone for name in each.undone.get("text", [])]
    return options | {"text": texts} if texts else options


def _differ(a: pd.DataFrame, b: pd.DataFrame) -> pd.DataFrame:
    """Cell by cell. Columns of two types differ wherever either has a value."""
    unequal = {name: a[name] != b[name] if a[name].dtype == b[name].dtype else True for name in a}
    return pd.DataFrame(unequal, a.index) & ~(a.isna() & b.isna())


class _Trial:
    """The same few rows of a file, read in several ways and put to a model."""

    def __init__(
        self,
        box: BlackBox,
        path: str | Path,
        options: dict[str, Any],
        table: pd.DataFrame,
        inputs: list[ColumnName],
        n_rows: int,
    ) -> None:
        self._box, self._path, self._options, self._n_rows = box, path, options, n_rows
        self._table, self._places = table[inputs], np.empty(0, dtype=int)
        self._read = {"{}": self._table}

    def sample(self, alteration: _Alteration) -> bool:
        """Add rows that `alteration` changes, if it changes any."""
        if (other := self._whole((alteration,))) is None:
            return False
        changed = _differ(self._table, other)
        places = np.flatnonzero(changed.any(axis=1))
        self._places = np.union1d(self._places, np.random.default_rng(0).permutation(places)[: self._n_rows])
        return len(places) > 0

    def rows(self, undone: tuple[_Alteration, ...]) -> pd.DataFrame | None:
        table = self._whole(undone)
        return None if table is None else table.iloc[self._places]

    def answers(self, rows: pd.DataFrame | None) -> np.ndarray | None:
        """None if the model cannot take the rows."""
        try:
            return None if rows is None else self._box.predict(rows, purpose=PURPOSE)
        except (BoxError, InputError) as error:
            if isinstance(error, BoxError) and not error.about_rows:
                raise
            return None

    def favours_undoing(self, chosen: tuple[_Alteration, ...], alteration: _Alteration) -> bool:
        ours, theirs = self.rows(chosen), self.rows((*chosen, alteration))
        altered, verbatim = self.answers(ours), self.answers(theirs)
        if (
            ours is None
            or theirs is None
            or altered is None
            or verbatim is None
            or (altered == verbatim).all()
        ):
            return False
        changed = _differ(ours, theirs)
        columns = list(theirs.columns[changed.any()])
        nonsense = self.answers(theirs.astype(dict.fromkeys(columns, "str")).mask(changed, _NONSENSE))
        if nonsense is not None:
            # A missing value shows nothing either way: a model may fill it in, or know it from other cells.
            ours_filled, theirs_filled = (
                ~(changed & each.isna()).any(axis=1) & changed.any(axis=1) for each in (ours, theirs)
            )
            knows_ours = (altered != nonsense)[ours_filled].any()
            knows_theirs = (verbatim != nonsense)[theirs_filled].any()
            if knows_ours != knows_theirs:
                return bool(knows_theirs)
            if not knows_ours and ours_filled.any() != theirs_filled.any():
                return bool(ours_filled.any())
        raise InputError(
            f"Reading {Path(self._path).name} changed {alteration.what} in {listed(columns)}, and that changes the "
            f"model's answer on {np.sum(altered != verbatim)} of {len(altered)} rows. Give the reading option "
            f"{typed_options(alteration.undone)} if the model was trained on the file as pandas reads it, and else "
            f"{alteration.kept}."
        )

    def _whole(self, undone: tuple[_Alteration, ...]) -> pd.DataFrame | None:
        """None if the file cannot be read so."""
        if (key := repr(options := _options(undone))) not in self._read:
            try:
                self._read[key] = read_table(self._path, **self._options, **options)[list(self._table)]
            except InputError, KeyError:
                self._read[key] = None
        table = self._read[key]
        return table if table is not None and len(table) == len(self._table) else None
