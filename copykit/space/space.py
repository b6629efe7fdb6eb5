"""The feature space: the rows that a model could really receive."""

import json
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd

from copykit.display import html_block, number
from copykit.errors import InputError, check_count, listed, several, unknown
from copykit.export import write_whole
from copykit.randomness import RandomState, resolve_seed, stream
from copykit.space.feature import INERT, UNITS, Feature, describe
from copykit.space.summarise import summarise

#: Rows as a float matrix: numbers as they are, categories by position, gaps as NaN.
Points: TypeAlias = np.ndarray

MAX_FEATURES = 5_000
FORMAT_VERSION = 1


def as_frame(X: Any) -> pd.DataFrame:
    """`X` as a DataFrame with at least one cell. The columns of an array are named x0, x1, ..."""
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
    return X


class FeatureSpace:
    """Names, types, ranges and categories of a model's inputs. It holds no rows.

    >>> space = FeatureSpace({"age": range(18, 91), "income": {"mean": 30, "std": 8, "low": 0},
    ...                       "ratio": (0, 1), "owner": bool, "job": ["clerk", "nurse"]})
    >>> [feature.kind for feature in space]
    ['integer', 'real', 'real', 'boolean', 'categorical']
    >>> FeatureSpace(3).names  # three standard normal features
    ['x0', 'x1', 'x2']
    """

    def __init__(self, features: int | Mapping[Any, Any], *, named: bool = True) -> None:
        if not isinstance(features, Mapping):
            count = check_count("A number of features", features, most=MAX_FEATURES)
            features, named = {f"x{j}": {"mean": 0, "std": 1} for j in range(count)}, False
        check_count("The number of features", len(features), most=MAX_FEATURES)
        self.features = tuple(describe(name, spec) for name, spec in features.items())
        self.names = [feature.name for feature in self.features]
        #: False when columns go by position, as in an array.
        self.named = named and all(isinstance(name, str) for name in self.names)

    @classmethod
    def from_data(cls, X: Any, *, categorical: Iterable[Any] = ()) -> Self:
        """Summarise each column of `X`. List under `categorical` any numbers that are really codes.

        Dates are sampled within their range. Identifiers and free text are not sampled.
        """
        table = as_frame(X)
        check_count("The number of features", table.shape[1], most=MAX_FEATURES)
        codes = several(categorical)
        for name in set(codes) - set(table.columns):
            raise unknown("column", name, table.columns)
        codes += table.attrs.get("categorical", [])
        specs = {name: summarise(table[name], categorical=name in codes) for name in table.columns.tolist()}
        return cls(specs, named=hasattr(X, "columns"))

    def edit(self, name: Any, **settings: Any) -> Self:
        """A space in which one feature has other settings. A new range keeps the shape of the column within it.

        >>> FeatureSpace({"age": (0, 120)}).edit("age", low=18)["age"].low
        18.0
        """
        old = self[name].to_dict()
        if "categories" in settings or settings.get("kind") in ("boolean", "categorical"):
            old = {key: old[key] for key in ("missing", "categories", "frequencies") if key in old}
        if "categories" in settings:
            old.pop("frequencies", None)
        if settings.keys() & {"low", "high", "mean", "std"} and self[name].numeric:
            old.pop("quantiles", None)
            low, high = settings.get("low", -np.inf), settings.get("high", np.inf)
            if old["kind"] in UNITS or not low <= old.get("mean", 0) <= high:
                del old["mean"], old["std"]
            if not settings.keys() & {"mean", "std"}:
                new = describe(name, old | settings)
                old["quantiles"] = self[name].quantiles_within(new.low, new.high)
        specs = {feature.name: feature.to_dict() for feature in self}
        return type(self)(specs | {name: old | settings}, named=self.named)

    def sample(self, n: int, *, random_state: RandomState = None) -> pd.DataFrame:
        """`n` synthetic rows. Each column follows its own summary, independently of the others."""
        return self.decode(self.draw(check_count("n", n), stream(resolve_seed(random_state), "sample")))

    def conform(self, X: Any) -> pd.DataFrame:
        """The space's columns of `X`, in the space's order. Values are left as they are."""
        table = as_frame(X)
        absent = [name for name in self.names if name not in table.columns]
        if not absent:
            return table[self.names].reset_index(drop=True)
        by_position = not hasattr(X, "columns") or isinstance(X.columns, pd.RangeIndex) or not self.named
        if not by_position:
            raise InputError(
                f"The rows lack the columns {listed(absent)}. They have {listed(table.columns)}."
            )
        if table.shape[1] != len(self):
            raise InputError(f"The rows have {table.shape[1]} columns, but the space has {len(self)}.")
        return table.set_axis(self.names, axis=1).reset_index(drop=True)

    # Points: the numeric form in which samplers work.

    def draw(self, n: int, rng: np.random.Generator) -> Points:
        """The points behind `sample`."""
        return self.snap(self.add_gaps(np.array([feature.draw(n, rng) for feature in self]).T, rng))

    def add_gaps(self, points: Points, rng: np.random.Generator) -> Points:
        """Blank out cells of `points`, in place, at each feature's rate."""
        for j in np.flatnonzero(self.missing):
            points[rng.random(len(points)) < self.missing[j], j] = np.nan
        return points

    def snap(self, points: Points) -> Points:
        """The nearest valid points: within range, and whole where they must be."""
        points = np.clip(points, self.low, self.high)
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
        if all(feature.numeric and feature.dtype == "float64" for feature in self):
            return pd.DataFrame(points, columns=self.names, copy=False)
        return pd.DataFrame({feature.name: feature.decode(points[:, j]) for j, feature in enumerate(self)})

    def encode(self, X: Any) -> Points:
        """Rows as points. A category that the space lacks becomes a gap."""
        table = self.conform(X)
        return np.array([feature.encode(table[feature.name]) for feature in self]).T

    def _each(self, field: str) -> np.ndarray:
        return np.array([getattr(feature, field) for feature in self])

    low = cached_property(lambda self: self._each("low"))
    high = cached_property(lambda self: self._each("high"))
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
        """The space as JSON text, also written to `path` if one is given."""
        features = [{"name": feature.name} | feature.to_dict() for feature in self]
        lines = ",\n".join(f"  {json.dumps(feature, ensure_ascii=False)}" for feature in features)
        text = (
            f'{{"version": {FORMAT_VERSION}, "named": {json.dumps(self.named)}, "features": [\n{lines}\n]}}\n'
        )
        if path is not None:
            write_whole(path, text.encode())
        return text

    @classmethod
    def from_json(cls, source: str | Path) -> Self:
        """A space from the text of `to_json`, or from a file that holds it."""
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
        if stored.get("version", FORMAT_VERSION) != FORMAT_VERSION:
            raise InputError(
                f"Cannot read {what}: its format version is {stored['version']!r}. Upgrade copykit."
            )
        specs = {feature.pop("name"): feature for feature in features}
        if len(specs) < len(features):
            raise InputError(f"Cannot read {what}: two of its features have the same name.")
        return cls(specs, named=stored.get("named", True))

    def __getitem__(self, name: Any) -> Feature:
        if name not in self.names:
            raise unknown("feature", name, self.names)
        return self.features[self.names.index(name)]

    def __iter__(self) -> Iterator[Feature]:
        return iter(self.features)

    def __len__(self) -> int:
        return len(self.features)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, FeatureSpace) and (self.features, self.named) == (
            other.features,
            other.named,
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
    shares = sorted(zip(feature.frequencies, feature.categories, strict=True), key=lambda pair: -pair[0])
    shown = [f"{category} ({share:.0%})" for share, category in shares[:10]]
    rest = f" and {len(shares) - 10} more" if len(shares) > 10 else ""
    return {"kind": feature.kind, **spread, "missing": feature.missing, "values": ", ".join(shown) + rest}
