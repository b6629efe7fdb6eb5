"""The feature space: the rows that a model could really receive."""

import json
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from copykit._core.display import html_block, number
from copykit._core.errors import InputError, listed, unknown
from copykit._core.files import write_whole
from copykit._core.seeds import RandomState, resolve_seed, rng_for
from copykit._core.validation import ColumnName, Rows, check_count
from copykit.space.dummies import dummy_features
from copykit.space.feature import INERT, UNITS, Feature
from copykit.space.personal import once_for_each_person
from copykit.space.settings import describe, edited
from copykit.space.summarise import declared_categorical, summarise

#: Rows as a float matrix: numbers as they are, categories by position, missing values as NaN.
type Points = np.ndarray

MAX_FEATURES = 5_000
FORMAT_VERSION = 2
#: Each far range is drawn at least this often, unless that would put far values in too many rows.
_LEAST_FAR_RATE, _MOST_ADDED_FAR_RATE = 0.005, 0.1


def as_frame(X: Rows) -> pd.DataFrame:
    """`X` as a DataFrame with at least one cell. The columns of an array are named x0, x1, ..."""
    if hasattr(X, "toarray"):
        raise InputError("The rows are a sparse matrix, and copykit takes dense tables. Pass X.toarray().")
    if not isinstance(X, pd.DataFrame):
        cells = X if isinstance(X, np.ndarray) else np.array(X, dtype=object)
        if cells.ndim != 2:
            raise InputError(
                f"Expected a table of rows and columns, not {type(X).__name__} of shape {cells.shape}."
            )
        X = pd.DataFrame(
            cells, columns=getattr(X, "columns", None) or [f"x{j}" for j in range(cells.shape[1])]
        )
        X = X.infer_objects()
    if X.empty:
        raise InputError(f"The table is empty: it has {X.shape[0]} rows and {X.shape[1]} columns.")
    if X.columns.has_duplicates:
        raise InputError(
            f"Column names must differ, but {listed(X.columns[X.columns.duplicated()])} repeats."
        )
    sparse = {name: each.subtype for name, each in X.dtypes.items() if isinstance(each, pd.SparseDtype)}
    return X.astype(sparse) if sparse else X


class FeatureSpace:
    """Names, types, ranges and categories of a model's inputs. It holds no rows.

    Parameters
    ----------
    features : int or dict
        A number of standard normal features, or for each name a `(low, high)` pair, a `range`, `bool`, a list
        of categories, or a dict of settings such as `mean`, `std` and `missing`.
    named : bool, default=True
        False if the model takes its columns by position.
    columns : list of column names, optional
        The order in which the model takes its columns, if dummy columns make it differ from the features'.

    Examples
    --------
    >>> space = FeatureSpace({"age": range(18, 91), "income": {"mean": 30, "std": 8, "low": 0},
    ...                       "ratio": (0, 1), "owner": bool, "job": ["clerk", "nurse"]})
    >>> [feature.kind for feature in space]
    ['integer', 'real', 'real', 'boolean', 'categorical']
    >>> FeatureSpace(3).names  # three standard normal features
    ['x0', 'x1', 'x2']
    """

    def __init__(
        self,
        features: int | Mapping[Any, object],
        *,
        named: bool = True,
        columns: Iterable[ColumnName] | None = None,
    ) -> None:
        if not isinstance(features, Mapping):
            count = check_count("A number of features", features, most=MAX_FEATURES)
            features, named = {f"x{j}": {"mean": 0, "std": 1} for j in range(count)}, False
        check_count("The number of features", len(features), most=MAX_FEATURES)
        self.features = tuple(describe(name, spec) for name, spec in features.items())
        self.names = [feature.name for feature in self.features]
        own = [column for feature in self.features for column in feature.columns or [feature.name]]
        #: What the model takes, in its order. These are the `names`, unless dummy columns stand for a feature.
        self.columns = own if columns is None else list(columns)
        if not len(own) == len(set(own)) == len(self.columns) or set(own) != set(self.columns):
            raise InputError(f"Each column must belong to one feature, but they have {listed(own)}.")
        #: False when columns go by position, as in an array.
        self.named = named and all(isinstance(name, str) for name in self.columns)

    @classmethod
    def from_data(cls, X: Rows, *, categorical: Iterable[ColumnName] = ()) -> Self:
        """Summarise each column of a table.

        A set of dummy columns is one feature. Identifiers and free text are not sampled, and values that might
        point to a person are rounded or left out.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_features)
            The rows.
        categorical : list of column names, optional
            Columns whose values are all kept as categories, such as numeric codes.

        Returns
        -------
        FeatureSpace
            It holds no rows.
        """
        table = as_frame(X)
        check_count("The number of features", table.shape[1], most=MAX_FEATURES)
        declared = declared_categorical(table, categorical)
        dummies = dummy_features(table)
        feature_of = {column: name for name, settings in dummies.items() for column in settings["columns"]}
        columns = table.columns.tolist()
        sources = dict(table.items()) | once_for_each_person(table)
        specs = {
            name: dummies.get(name) or summarise(sources[name], categorical=name in declared)
            for name in dict.fromkeys(feature_of.get(column, column) for column in columns)
        }
        return cls(specs, named=hasattr(X, "columns"), columns=columns)

    def edit(self, name: ColumnName, **settings: object) -> Self:
        """A space in which one feature has other settings. A new range keeps the shape of the column within it.

        Parameters
        ----------
        name : column name
            The feature.
        **settings : dict
            Such as `low`, `high`, `categories` or `missing`.

        Returns
        -------
        FeatureSpace
            A new space.

        Examples
        --------
        >>> FeatureSpace({"age": (0, 120)}).edit("age", low=18)["age"].low
        18.0
        """
        specs = {feature.name: feature.to_dict() for feature in self}
        specs[self[name].name] = edited(self[name], settings)
        return type(self)(specs, named=self.named, columns=self.columns)

    def without(self, names: Iterable[ColumnName]) -> Self:
        """The space of the other features."""
        dropped = {self[name].name for name in names}
        specs = {feature.name: feature.to_dict() for feature in self if feature.name not in dropped}
        columns = [column for column in self.columns if self[column].name not in dropped]
        return type(self)(specs, named=self.named, columns=columns) if dropped else self

    @property
    def untested(self) -> list[str]:
        """Sentences on what no synthetic row varies."""
        said = []
        if held := [feature.name for feature in self if feature.kind in INERT]:
            said.append(
                f"Untested by the queries: {listed(held)}. Identifiers, free text and personal values are "
                "held at one invented value, so the copy ignores them, though the original may not."
            )
        if cut := [feature.name for feature in self if feature.withheld]:
            said.append(f"Untested by the queries: the rare values of {listed(cut)}, which may be personal.")
        if said:
            said[-1] += " To ask about a column's real values, and store them, list it as categorical."
        return said

    def sample(self, n: int, *, random_state: RandomState = None) -> pd.DataFrame:
        """`n` synthetic rows. Each column follows its own summary, independently of the others.

        Parameters
        ----------
        n : int
            The number of rows.
        random_state : int, Generator or RandomState, optional
            The seed. None draws a fresh one.

        Returns
        -------
        DataFrame
            The rows.
        """
        return self.decode(self.draw(check_count("n", n), rng_for(resolve_seed(random_state), "sample")))

    def conform(self, X: Rows) -> pd.DataFrame:
        """The space's columns of `X`, in the space's order. Values are left as they are."""
        if isinstance(X, Mapping | pd.Series):
            X = pd.DataFrame({name: _as_column(value) for name, value in X.items()})
        table = as_frame(X)
        absent = [name for name in self.columns if name not in table.columns]
        if not absent:
            return table[self.columns].reset_index(drop=True)
        by_position = not hasattr(X, "columns") or isinstance(X.columns, pd.RangeIndex) or not self.named
        if not by_position:
            raise InputError(
                f"The rows lack the columns {listed(absent)}. They have {listed(table.columns)}."
            )
        if table.shape[1] != len(self.columns):
            raise InputError(
                f"The rows have {table.shape[1]} columns, but the space has {len(self.columns)}."
            )
        return table.set_axis(self.columns, axis=1).reset_index(drop=True)

    # Points: the numeric form in which samplers work.

    def draw(self, n: int, rng: np.random.Generator) -> Points:
        """The points behind `sample`."""
        return self.snap(self.add_rare(np.array([feature.draw(n, rng) for feature in self]).T, rng))

    def add_rare(self, points: Points, rng: np.random.Generator) -> Points:
        """Put far and missing values into `points`, in place, at each feature's rate."""
        for j, ranges in self._far.items():
            lows, highs, rates = ranges.T
            which = np.searchsorted(rates.cumsum(), rng.random(len(points)))
            far = which < len(rates)
            points[far, j] = rng.uniform(lows[which[far]], highs[which[far]])
        for j in np.flatnonzero(self.missing).tolist():
            points[rng.random(len(points)) < self.missing[j], j] = np.nan
        return points

    def snap(self, points: Points) -> Points:
        """The nearest valid points: within range, and whole where they must be."""
        points = np.clip(points, self.low, self.high)
        for j, feature in enumerate(self):
            if feature.far or feature.values:
                points[:, j] = feature.nearest(points[:, j])
        if self.discrete.any():
            points[:, self.discrete] = np.rint(points[:, self.discrete]) + 0.0  # -0.0 would be another row
        return points

    def continuous(self, points: Points) -> np.ndarray:
        """Which points have a fractional value off its ends and peaks, so that no other row equals them by chance."""
        free = ~self.discrete & (self.low < points) & (points < self.high)
        for j in np.flatnonzero(~self.discrete):
            free[:, j] &= ~np.isin(points[:, j], list(self.features[j].peaks))
        return free.any(axis=1)

    def decode(self, points: Points) -> pd.DataFrame:
        """Valid points as rows of the right names and types."""
        if self._all_floats:
            return pd.DataFrame(points, columns=self.names, copy=False)
        columns: dict[ColumnName, pd.Series] = {}
        for j, feature in enumerate(self):
            columns |= feature.decode_columns(points[:, j])
        return pd.DataFrame({name: columns[name] for name in self.columns})

    def encode(self, X: Rows) -> Points:
        """Rows as points. A category that the space lacks becomes a missing value."""
        table = self.conform(X)
        return np.array([feature.encode(table[feature.source]) for feature in self]).T

    def as_typed(self, points: Points) -> Points:
        """Valid points as a model is shown them: a column's type may round its values."""
        return points if self._all_floats else self.encode(self.decode(points))

    @cached_property
    def _all_floats(self) -> bool:
        return self.columns == self.names and all(each.numeric and each.dtype == "float64" for each in self)

    @cached_property
    def _far(self) -> dict[int, np.ndarray]:
        """For each feature that has far ranges, their ends and how often each is drawn."""
        found = {j: np.array(feature.far) for j, feature in enumerate(self) if feature.far}
        least = min(_LEAST_FAR_RATE, _MOST_ADDED_FAR_RATE / max(sum(map(len, found.values())), 1))
        for ranges in found.values():
            ranges[:, 2] = np.maximum(ranges[:, 2], least)
        return found

    def _each(self, field: str) -> np.ndarray:
        return np.array([getattr(feature, field) for feature in self])

    low = cached_property(lambda self: self._each("low"))
    high = cached_property(lambda self: self._each("high"))
    core_low = cached_property(lambda self: self._each("core")[:, 0])
    core_high = cached_property(lambda self: self._each("core")[:, 1])
    mean = cached_property(lambda self: self._each("mean"))
    std = cached_property(lambda self: self._each("std"))
    scale = cached_property(lambda self: np.where(self.std > 0, self.std, 1))
    missing = cached_property(lambda self: self._each("missing"))
    numeric = cached_property(lambda self: self._each("numeric"))
    inert = cached_property(lambda self: np.isin(self._each("kind"), INERT))
    discrete = cached_property(lambda self: self._each("kind") != "real")

    # Showing and storing.

    def to_frame(self) -> pd.DataFrame:
        """One row for each feature."""
        return pd.DataFrame([_row(feature) for feature in self], index=pd.Index(self.names, name="feature"))

    def to_json(self, path: str | Path | None = None) -> str:
        """The space as JSON.

        Parameters
        ----------
        path : str or path, optional
            A file to write it to as well.

        Returns
        -------
        str
            The text.
        """
        features = [{"name": feature.name} | feature.to_dict() for feature in self]
        lines = ",\n".join(f"  {json.dumps(feature, ensure_ascii=False)}" for feature in features)
        head: dict[str, Any] = {"version": FORMAT_VERSION, "named": self.named}
        if self.columns != self.names:
            head["columns"] = self.columns
        text = f'{json.dumps(head, ensure_ascii=False)[:-1]}, "features": [\n{lines}\n]}}\n'
        if path is not None:
            write_whole(path, text.encode())
        return text

    @classmethod
    def from_json(cls, source: str | Path) -> Self:
        """A space that `to_json` wrote.

        Parameters
        ----------
        source : str or path
            The text, or a file that holds it.

        Returns
        -------
        FeatureSpace
            The space.
        """
        is_text = isinstance(source, str) and source.lstrip().startswith("{")
        what = "the space" if is_text else source
        try:
            stored = json.loads(str(source) if is_text else Path(source).read_bytes())
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot read {what} as JSON: {error}.") from None
        features = stored.get("features") if isinstance(stored, dict) else None
        if not isinstance(features, list) or not all(isinstance(f, dict) and "name" in f for f in features):
            raise InputError(
                f'Cannot read {what}: it needs "features", a list of objects that each have a "name".'
            )
        if stored.get("version", FORMAT_VERSION) not in range(1, FORMAT_VERSION + 1):
            raise InputError(
                f"Cannot read {what}: its format version is {stored['version']!r}. Upgrade copykit."
            )
        specs = {feature.pop("name"): feature for feature in features}
        if len(specs) < len(features):
            raise InputError(f"Cannot read {what}: two of its features have the same name.")
        return cls(specs, named=stored.get("named", True), columns=stored.get("columns"))

    def __getitem__(self, name: ColumnName) -> Feature:
        """The feature of this name, or the one that a dummy column of this name belongs to."""
        for feature in self:
            if name == feature.name or name in feature.columns:
                return feature
        raise unknown("feature", name, self.names)

    def __iter__(self) -> Iterator[Feature]:
        return iter(self.features)

    def __len__(self) -> int:
        return len(self.features)

    def __eq__(self, other: object) -> bool:
        parts = ("features", "named", "columns")
        return isinstance(other, FeatureSpace) and all(
            getattr(self, each) == getattr(other, each) for each in parts
        )

    def __hash__(self) -> int:
        return hash(self.features)

    def __repr__(self) -> str:
        return f"FeatureSpace of {len(self)} features\n{self.to_frame().to_string(na_rep='', float_format=number)}"

    def _repr_html_(self) -> str:
        return html_block(table=self.to_frame())


def _row(feature: Feature) -> dict[str, Any]:
    spread = {
        key: getattr(feature, key) if feature.numeric else np.nan for key in ("low", "high", "mean", "std")
    }
    if feature.kind in UNITS:
        span = f"{feature.written(feature.low)} to {feature.written(feature.high)}"
        return {
            "kind": feature.kind,
            **dict.fromkeys(spread, np.nan),
            "missing": feature.missing,
            "values": span,
        }
    if feature.kind in INERT:
        return {
            "kind": feature.kind,
            **spread,
            "missing": 0.0,
            "values": f"held at “{feature.categories[0]}”",
        }
    if feature.numeric:
        usual = " to ".join(map(number, feature.core))
        far = f"{sum(each.share for each in feature.far):.2%}"
        values = f"{usual}, and {far} of rows farther out" if feature.far else ""
        return {"kind": feature.kind, **spread, "missing": feature.missing, "values": values}
    shares = sorted(zip(feature.frequencies, feature.categories, strict=True), key=lambda pair: -pair[0])
    shown = [f"{category} ({share:.0%})" for share, category in shares[:10]]
    rest = f" and {len(shares) - 10} more" if len(shares) > 10 else ""
    return {"kind": feature.kind, **spread, "missing": feature.missing, "values": ", ".join(shown) + rest}


def _as_column(value: Any) -> object:
    """A column as it is, or one row's value as a column."""
    return value if np.ndim(value) else [np.nan if pd.isna(value) else value]
