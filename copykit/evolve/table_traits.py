"""Distributions that look like real tables. A trait that is asked for is always there, and genes say how much."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from copykit._core.validation import choose
from copykit.evolve.mixture import TRAITS, Mixture

TABLE_TRAITS = {
    "label_noise": "label noise",
    "missing": "missing values",
    "skew": "skewed columns",
    "categorical": "categorical columns",
}
#: The least and the most of each: a share of labels, a share of a column's cells, and a logarithm's deviation.
_NOISE, _MISSING, _SKEW = (0.03, 0.2), (0.03, 0.4), (0.5, 2)
_CATEGORIES, _TYPICAL_ROWS = "dafbec", 400
#: A search's genes are from 0 to 1, so only asking for a reason switches one of these traits off.
_OFF = -1.0


class TableMixture(Mixture):
    def __init__(self, d: int, k: int, shares: Sequence[float] | None, asked: Iterable[str]) -> None:
        self.asked = {name: choose("table trait", name, TABLE_TRAITS) for name in asked}
        self.traits = {trait: (name,) for name, trait in self.asked.items()} | TRAITS
        super().__init__(d, k, shares)

    def _more_genes(self) -> dict[str, tuple[tuple[int, ...], float]]:
        return {
            name: ((1 if name == "label_noise" else self.axes,), 0.0)
            for name in TABLE_TRAITS
            if name in self.asked
        }

    def without(self, genes: np.ndarray, traits: Iterable[str]) -> np.ndarray:
        groups = self.named(genes := super().without(genes, traits := list(traits)))
        for name in (name for name, trait in self.asked.items() if trait in traits):
            groups[name][:] = _OFF
        return genes

    def present(self, genes: np.ndarray) -> list[str]:
        own = [trait for name, trait in self.asked.items() if self._columns(genes, name)]
        return own + [trait for trait in super().present(genes) if trait in TRAITS]

    def _columns(self, genes: np.ndarray, name: str) -> dict[int, float]:
        """The columns that have a trait, with their genes. If none is over a half, one has it all the same."""
        if name not in self.asked or (own := self.named(genes)[name]).max() == _OFF:
            return {}
        spare = list(self.asked).index(name) % len(own)
        return {j: own[j] for j in np.flatnonzero(own > 0.5).tolist() or [spare]}

    def rows(
        self, genes: np.ndarray, y: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Categories are given by their codes."""
        X, y = super().rows(genes, y, rng)
        fixed = np.random.default_rng(0)
        typical = super().rows(genes, self.classes(_TYPICAL_ROWS, fixed), fixed)[0]
        categorical = self._columns(genes, "categorical")
        for j, gene in self._columns(genes, "skew").items():
            if j not in categorical:
                low, middle, high = np.quantile(typical[:, j], [0.16, 0.5, 0.84])
                X[:, j] = np.exp(
                    np.clip(np.interp(gene, [0, 1], _SKEW) * 2 * (X[:, j] - middle) / (high - low), -8, 8)
                )
        for j, gene in categorical.items():
            count = round(np.interp(gene, [0.5, 1], [3, len(_CATEGORIES)]))
            X[:, j] = np.searchsorted(np.quantile(typical[:, j], np.arange(1, count) / count), X[:, j])
        for j, gene in self._columns(genes, "missing").items():
            X[rng.random(len(y)) < np.interp(gene, [0.5, 1], _MISSING), j] = np.nan
        for gene in self._columns(genes, "label_noise").values():
            # Labels are swapped among some rows, which keeps the classes' shares.
            noisy = rng.random(len(y)) < np.interp(gene, [0, 1], _NOISE) / (1 - self.shares @ self.shares)
            y = y.copy()
            y[noisy] = rng.permutation(y[noisy])
        return X, y

    def frame(self, genes: np.ndarray, X: np.ndarray) -> pd.DataFrame:
        table = super().frame(genes, X)
        for j in self._columns(genes, "categorical"):
            table[f"x{j}"] = table[f"x{j}"].map(dict(enumerate(_CATEGORIES))).astype("str")
        return table

    def matrix(self, genes: np.ndarray, X: np.ndarray, columns: list[int]) -> np.ndarray:
        categorical = self._columns(genes, "categorical")
        filled = np.where(np.isnan(X), np.nanmean(X, axis=0), X)
        return np.hstack(
            [
                X[:, [j]] == np.arange(len(_CATEGORIES)) if j in categorical else filled[:, [j]]
                for j in columns
            ],
            dtype=float,
        )
