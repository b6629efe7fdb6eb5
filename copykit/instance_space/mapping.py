"""A fitted instance space."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from copykit._core.display import Result, percent, plural
from copykit._core.errors import InputError, listed
from copykit._core.validation import Labels, Rows, check_count, check_share
from copykit.classifiers import introduced
from copykit.instance_space.features import FEATURES, meta_features
from copykit.instance_space.instances import Instance, describe, instances_frame
from copykit.instance_space.projection import Footprint, Projection, expected_shortfall, footprint
from copykit.io.writing import write_csv

MAX_TABLES = 5_000
_MOST_FOLDS = 100


@dataclass(frozen=True, repr=False, eq=False)
class InstanceSpace(Result):
    """Tables on a plane. A classifier is good on one if its accuracy is within `tolerance` of the best there.

    Attributes
    ----------
    points, features, accuracies : DataFrame
        Each table's place, meta-features and classifiers' accuracies.
    footprints : DataFrame
        The area in which each classifier is good.
    validation : DataFrame or None
        How the recommendations fare on sources that the fit left out.
    """

    instances: tuple[Instance, ...]
    tolerance: float = 0.01
    #: Each classifier by name, unless all are the portfolio's.
    classifiers: dict[str, Any] | None = None

    def __post_init__(self) -> None:
        check_count("The number of tables", len(self.instances), least=8, most=MAX_TABLES)
        check_share("tolerance", self.tolerance)

    features = cached_property(lambda self: self._table("features"))
    accuracies = cached_property(lambda self: self._table("accuracies"))
    projection = cached_property(lambda self: Projection.fit(self.features, self.accuracies))
    #: Each table's place, z1 and z2.
    points = cached_property(lambda self: self.projection(self.features))
    good = cached_property(
        lambda self: self.accuracies.ge(self.accuracies.max(axis=1) - self.tolerance - 1e-12, axis=0)
    )

    @property
    def best(self) -> pd.Series:
        """Each table's best classifier, or "a tie"."""
        tied = self.accuracies.eq(self.accuracies.max(axis=1), axis=0).sum(axis=1) > 1
        return self.accuracies.idxmax(axis=1).mask(tied, "a tie")

    @property
    def cautions(self) -> list[str]:
        few = "With under 40 tables, a plane explains much of the variance even by chance. Go by the validation."
        said = [few] if len(self.instances) < 40 else []
        if self.accuracies.max(axis=1).median() < 0.5:
            said.append(
                "Even the best classifier is mostly wrong. A MATILDA file must hold errors, and not accuracies."
            )
        return said

    def _table(self, field: str) -> pd.DataFrame:
        names = pd.Index([each.name for each in self.instances], name="name")
        return pd.DataFrame([getattr(each, field) for each in self.instances], names)

    @property
    def settings(self) -> dict[str, Any]:
        return {
            "tables": len(self.instances),
            "classifiers": list(self.accuracies),
            "tolerance": self.tolerance,
        }

    def place(self, X: Rows, y: Labels) -> pd.Series:
        """Where a labelled table lies.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_features)
            The rows.
        y : array-like of shape (n_rows,)
            The class of each row.

        Returns
        -------
        Series
            Its two coordinates.
        """
        return self.locate([meta_features(X, y).to_dict()]).iloc[0].rename("place")

    def describe(self, X: Rows, y: Labels, *, name: str = "table") -> Instance:
        """A table as one of the map's own: its features, and the classifiers' accuracies on it."""
        return Instance(
            name, name, **describe(X, y, self.classifiers or {each: each for each in self.accuracies})
        )

    def explain(self, X: Rows, y: Labels) -> pd.DataFrame:
        """A table's meta-features beside the map's median, with their weights on each axis and their meanings.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_features)
            The rows.
        y : array-like of shape (n_rows,)
            The class of each row.

        Returns
        -------
        DataFrame
            A row for each meta-feature.
        """
        columns = {"this table": meta_features(X, y), "median": self.features.median()}
        return (
            pd.DataFrame(columns)
            .join(self.projection.weights)
            .round(3)
            .assign(meaning=FEATURES)
            .rename_axis("feature")
        )

    def locate(self, features: Sequence[dict[str, float]]) -> pd.DataFrame:
        """`place`, for tables whose meta-features are known."""
        if len(features) and (unknown := self.features.columns.difference(list(features[0]))).size:
            raise InputError(f"This map rests on features that copykit cannot measure: {listed(unknown)}.")
        return self.projection(pd.DataFrame(features, columns=self.features.columns, dtype=float))

    def shortfall(self, places: ArrayLike) -> pd.DataFrame:
        """How far each classifier is expected to fall short of the best at each place. The least marks its region."""
        found = expected_shortfall(self.points.to_numpy(), self.accuracies.to_numpy(), np.atleast_2d(places))
        return pd.DataFrame(found, columns=self.accuracies.columns)

    def recommend(self, X: Rows, y: Labels) -> Recommendation:
        """The classifier that does best on tables near this one. None is trained on it.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_features)
            The rows.
        y : array-like of shape (n_rows,)
            The class of each row.

        Returns
        -------
        Recommendation
            Each classifier's expected shortfall from the best.
        """
        place = self.place(X, y)
        nearest = ((self.points - place) ** 2).sum(axis=1).nsmallest(5).index.tolist()
        return Recommendation(place, self.shortfall(place).iloc[0].sort_values(kind="stable"), nearest, self)

    @cached_property
    def shapes(self) -> dict[str, Footprint]:
        return {name: footprint(self.points.to_numpy(), good.to_numpy()) for name, good in self.good.items()}

    @property
    def footprints(self) -> pd.DataFrame:
        """For each classifier, the share of tables on which it is good, and its footprint's area and purity."""
        shapes = pd.DataFrame(self.shapes.values(), pd.Index(self.shapes, name="classifier")).drop(
            columns="triangles"
        )
        return self.good.mean().to_frame("good").join(shapes).rename_axis("classifier")

    @cached_property
    def validation(self) -> pd.DataFrame | None:
        """Recommending beside always picking the overall best, on tables whose source the whole fit left out.

        None if there are under three sources.
        """
        folds = pd.factorize(pd.Series([each.source for each in self.instances]))[0] % _MOST_FOLDS
        if folds.max() < 2:
            return None
        picks, accuracies = np.zeros((2, len(folds)), dtype=int), self.accuracies.to_numpy()
        for held in (folds == fold for fold in range(folds.max() + 1)):
            points = Projection.fit(self.features[~held], self.accuracies[~held])(self.features).to_numpy()
            picks[0, held] = expected_shortfall(points[~held], accuracies[~held], points[held]).argmin(axis=1)
            picks[1, held] = accuracies[~held].mean(axis=0).argmax()
        reached, best = accuracies[np.arange(len(folds)), picks], accuracies.max(axis=1)
        figures = {
            "best": reached == best,
            "good": reached >= best - self.tolerance - 1e-12,
            "accuracy": reached,
        }
        figures["shortfall"] = best - reached
        names = pd.Index(["the recommendation", "always the overall best"], name="choice")
        return pd.DataFrame({name: each.mean(axis=1) for name, each in figures.items()}, names)

    def cells(self, places: ArrayLike) -> np.ndarray:
        """Each place's cell on an endless grid, whose cell is a tenth of these tables' range on each axis."""
        steps = (np.atleast_2d(places) - self.points.min().to_numpy()) / self.cell_size
        return np.where(np.isclose(steps, 10), 9, np.floor(steps)).astype(int)

    @property
    def cell_size(self) -> np.ndarray:
        return np.ptp(self.points.to_numpy(), axis=0) / 10

    def centres(self, cells: ArrayLike) -> np.ndarray:
        return self.points.min().to_numpy() + (np.asarray(cells) + 0.5) * self.cell_size

    def aim(self, z1: float, z2: float) -> Aim:
        """An `objective` for `evolve_dataset` or `evolve_labels` that draws the search toward a place.

        Parameters
        ----------
        z1 : float
            The place across the map.
        z2 : float
            The place up the map.

        Returns
        -------
        callable
            A `function(X, y)` that grows with the distance from the place.
        """
        return Aim(self.projection, np.array([z1, z2], dtype=float), self.cell_size)

    def to_frame(self) -> pd.DataFrame:
        """A row for each table: its size, features, accuracies, place and best classifier."""
        table = instances_frame(self.instances).drop(columns="sketch")
        return table.join(self.points).assign(best=self.best)

    def to_matilda(self, path: str | Path = "metadata.csv") -> Path:
        """Write the file that MATILDA reads. Its performance is the error, as lower must be better.

        Parameters
        ----------
        path : str or path, default="metadata.csv"
            The file.

        Returns
        -------
        Path
            The file.
        """
        return write_csv(self.matilda_frame(), path)

    def matilda_frame(self) -> pd.DataFrame:
        """The table that `to_matilda` writes."""
        sources = pd.Series([each.source for each in self.instances], self.points.index, name="source")
        parts = [sources, self.features.add_prefix("feature_"), (1 - self.accuracies).add_prefix("algo_")]
        return pd.concat(parts, axis=1).rename_axis("instances")

    def summary(self) -> list[str]:
        explained, sources = self.projection.explained, {each.source for each in self.instances}
        return [
            f"{len(self.instances):,} tables from {plural(len(sources), 'source')}. The plane explains "
            f"{percent(explained['feature'].mean())} of the variance of their features, and "
            f"{percent(explained['performance'].mean())} of that of the classifiers' errors.",
            self.verdict(),
        ]

    def verdict(self) -> str:
        """How far a recommendation can be trusted."""
        if self.validation is None:
            return "With under three sources, the recommendations cannot be validated."
        ours, usual = self.validation.to_dict("records")
        return (
            "On tables from sources that the fit left out, the recommended classifier is within "
            f"{percent(self.tolerance)} "
            f"of the best for {percent(ours['good'])}, with a mean accuracy of "
            f"{percent(ours['accuracy'])}. Always picking "
            f"the overall best gives {percent(usual['good'])} and {percent(usual['accuracy'])}."
        )

    def _shown_table(self) -> pd.DataFrame:
        return self.footprints


class Aim(NamedTuple):
    """A table's distance from `place`, at 0.3 for each cell. The last quarter of a cell is left to the gap."""

    projection: Projection
    place: np.ndarray
    cell_size: np.ndarray

    def __call__(self, X: Rows, y: Labels) -> float:
        found = self.projection(meta_features(X, y).to_frame().T).to_numpy()[0]
        return 0.3 * max(float(np.linalg.norm((found - self.place) / self.cell_size)) - 0.25, 0)

    def __repr__(self) -> str:
        return f"aim({self.place[0]:.2f}, {self.place[1]:.2f})"


@dataclass(frozen=True, repr=False, eq=False)
class Recommendation(Result):
    """The classifier that suits a table, by its place on the map.

    Attributes
    ----------
    classifier : str
        The one that is expected to fall least short of the best.
    place : Series
        The table's coordinates.
    shortfall : Series
        Each classifier's expected shortfall from the best.
    nearest : list of str
        The tables that lie nearest.
    """

    place: pd.Series
    shortfall: pd.Series
    nearest: list[str]
    space: InstanceSpace

    @property
    def classifier(self) -> str:
        return self.shortfall.index[0]

    @property
    def cautions(self) -> list[str]:
        far = np.abs(self.space.cells(self.space.points) - self.space.cells(self.place)).max(axis=1).min() > 1
        return (
            ["No table on the map is near this one, so the advice leans on the overall best."] if far else []
        )

    def summary(self) -> list[str]:
        return [
            f"The map recommends {introduced(self.classifier)}. The table lies at ({self.place['z1']:.1f}, "
            f"{self.place['z2']:.1f}), "
            f"nearest to {', '.join(self.nearest[:3])}.",
            self.space.verdict(),
        ]

    def to_frame(self) -> pd.DataFrame:
        return self.shortfall.rename_axis("classifier").to_frame("expected_shortfall")

    def _shown_table(self) -> pd.DataFrame:
        return self.to_frame().map(percent).set_axis(["expected to fall short of the best by"], axis=1)
