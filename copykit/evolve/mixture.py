"""A family of labelled distributions, each written as genes in [0, 1].

Every class is a mixture of Gaussian clusters and a few outliers, on up to six active axes. Further
features are noise. The genes can make each thing that some classifier is blind to: thin or slanted
directions, many small clusters, checkerboards, unequal spreads, and outliers that stretch a column's scale.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

_AXES, _CLUSTERS = 6, 12
#: Each trait that can be switched off, and the groups of genes that make it.
TRAITS = {
    "far outliers": ("outliers", "outlier_place", "outlier_spread"),
    "correlations that differ by class": ("shear",),
    "unequal spreads": ("spread",),
    "scattered clusters": ("scatter",),
    "stripes": ("comb",),
    "parity": ("parity",),
    "shifted classes": ("shift",),
    "tight clusters": ("tightness",),
    "thin directions": ("size",),
    "a slant": ("turn",),
}
#: The groups that have an effect only through others.
_SERVANTS = {
    "centres": ["scatter"],
    "clusters": ["scatter", "comb"],
    "toward": ["turn"],
    "outlier_place": ["outliers"],
    "outlier_spread": ["outliers"],
}
#: The groups by which an axis tells of the class.
_TELLING = ("shift", "spread", "scatter", "comb", "parity", "shear", "outlier_place", "outlier_spread")


class Mixture:
    """`d` features and `k` classes."""

    traits = TRAITS

    def __init__(self, d: int, k: int, shares: Sequence[float] | None = None) -> None:
        self.shares = np.full(k, 1 / k) if shares is None else np.array(shares)
        self.d, self.k, self.axes = d, k, min(d, _AXES)
        a = self.axes
        #: Each group of genes: its shape, and the value at which it has no effect.
        layout = {
            "size": ((a,), 1.0),
            "tightness": ((a,), 0.0),
            "shift": ((k, a), 0.5),
            "spread": ((k, a), 0.5),
            "scatter": ((a,), 0.0),
            "clusters": ((1,), 0.0),
            "comb": ((a,), 0.0),
            "parity": ((a,), 0.0),
            "centres": ((k, _CLUSTERS, a), 0.5),
            "outliers": ((k,), 0.0),
            "outlier_place": ((k, a), 0.5),
            "outlier_spread": ((k, a), 0.0),
            "shear": ((k, a), 0.5),
            "turn": ((1,), 0.0),
            "toward": ((a,), 0.5),
        } | self._more_genes()
        sizes = [int(np.prod(shape)) for shape, _ in layout.values()]
        ends = np.cumsum(sizes)
        self._parts = {
            name: (slice(end - size, end), layout[name][0])
            for name, size, end in zip(layout, sizes, ends, strict=True)
        }
        self.neutral = np.repeat([value for _, value in layout.values()], sizes)
        self.group = np.repeat(np.arange(len(sizes)), sizes)
        self._structural = np.repeat([name in ("centres", "toward", "clusters") for name in layout], sizes)
        #: Cluster centres are most of the genes, and each matters little.
        self._weights = np.repeat([0.15 if name == "centres" else 1.0 for name in layout], sizes)

    def _more_genes(self) -> dict[str, tuple[tuple[int, ...], float]]:
        return {}

    def named(self, genes: np.ndarray) -> dict[str, np.ndarray]:
        """Each group of the genes, as a view."""
        return {name: genes[part].reshape(shape) for name, (part, shape) in self._parts.items()}

    def parameters(self, genes: np.ndarray) -> dict[str, list[Any]]:
        """The groups that are not switched off. `genes_of` undoes this."""
        neutral = self.named(self.neutral)
        return {
            name: each.tolist() for name, each in self.named(genes).items() if (each != neutral[name]).any()
        }

    def tidied(self, genes: np.ndarray) -> np.ndarray:
        """Nearly the same distribution, in round numbers and without the genes that have no effect."""
        groups, neutral = self.named(genes := genes.round(3)), self.named(self.neutral)
        groups["parity"][groups["parity"] <= 0.2] = 0
        for name, needed in _SERVANTS.items():
            if not any(groups[each].any() for each in needed):
                groups[name][:] = neutral[name]
        groups["centres"][:, self.n_clusters(genes) :] = 0.5
        return genes

    def genes_of(self, parameters: Mapping[str, ArrayLike]) -> np.ndarray:
        groups = self.named(genes := self.neutral.copy())
        for name, values in parameters.items():
            groups[name][:] = values
        return genes

    def without(self, genes: np.ndarray, traits: Iterable[str]) -> np.ndarray:
        groups, neutral = self.named(genes := genes.copy()), self.named(self.neutral)
        for name in (name for trait in traits for name in self.traits[trait]):
            groups[name][:] = neutral[name]
        return genes

    def present(self, genes: np.ndarray) -> list[str]:
        """The traits that are switched on."""
        groups, neutral = self.named(genes), self.named(self.neutral)
        return [trait for trait, (name, *_) in self.traits.items() if (groups[name] != neutral[name]).any()]

    def n_clusters(self, genes: np.ndarray) -> int:
        """In each class."""
        return 1 + int(genes[self._parts["clusters"][0]][0] * (_CLUSTERS - 0.01))

    def silenced(self, genes: np.ndarray, axis: int) -> np.ndarray:
        """The genes with one axis alike in every class."""
        groups, neutral = self.named(genes := genes.copy()), self.named(self.neutral)
        for name in _TELLING:
            groups[name][..., axis] = neutral[name][..., axis]
        return genes

    def frame(self, genes: np.ndarray, X: np.ndarray) -> pd.DataFrame:
        """Drawn rows as a table."""
        return pd.DataFrame(X).add_prefix("x")

    def matrix(self, genes: np.ndarray, X: np.ndarray, columns: list[int]) -> np.ndarray:
        """Some columns of drawn rows as the numbers that classifiers see, before they are standardised."""
        return X[:, columns]

    def random(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Simple distributions: each uses a few groups of genes, and a few genes of those."""
        groups = (rng.random((count, len(self._parts))) < 0.5)[:, self.group]
        used = groups & (
            rng.random(groups.shape) < rng.uniform(0.15, 0.9, (count, len(self._parts)))[:, self.group]
        )
        return np.where(used | self._structural, rng.random(used.shape), self.neutral)

    def mutate(self, genes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Nudge a few genes, by steps of many sizes, and switch one or two on or off."""
        rates = np.exp(rng.uniform(0.5, 3, (len(genes), 1))) * self._weights / self._weights.sum()
        steps = np.exp(rng.uniform(-3.5, -0.8, (len(genes), 1))) * rng.normal(size=genes.shape)
        moved = np.clip(genes + steps * (rng.random(genes.shape) < rates), 0, 1)
        switched = rng.random(genes.shape) < 2 * self._weights / self._weights.sum()
        moved = np.where(
            switched, np.where(rng.random(genes.shape) < 0.5, self.neutral, rng.random(genes.shape)), moved
        )
        # Now and then a whole group starts afresh, which no small step could bring about.
        group = rng.integers(3 * len(self._parts), size=(len(genes), 1)) == self.group
        return np.where(group, self.random(len(genes), rng), moved)

    def classes(self, n: int, rng: np.random.Generator) -> np.ndarray:
        """Class codes, as near to their shares as `n` allows."""
        y = ((rng.permutation(n) + rng.integers(self.k)) % self.k).astype(np.uint8)
        if np.ptp(self.shares):
            y = np.searchsorted(self.shares.cumsum()[:-1], (rng.permutation(n) + rng.random()) / n).astype(
                np.uint8
            )
        return y

    def draw(self, genes: np.ndarray, n: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        return self.rows(genes, self.classes(n, rng), rng)

    def rows(
        self, genes: np.ndarray, y: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """A row of each of these classes, and the rows' labels."""
        g, a, n = self.named(genes), self.axes, len(y)
        Z, chance = rng.standard_normal((n, self.d)), rng.random((2, n))
        count = self.n_clusters(genes)
        teeth = (np.arange(_CLUSTERS) * self.k + np.arange(self.k)[:, None] + 0.5) / (count * self.k) - 0.5
        centres = (g["centres"] - 0.5) * g["scatter"] ** 2 + teeth[:, :, None] * g["comb"] ** 2
        centres = 6 * centres + 4 * _signed_square(g["shift"])[:, None]
        spreads = 10 ** (-2 * g["tightness"] ** 2 + 1.5 * _signed_square(g["spread"]))
        active = centres[y, (chance[0] * count).astype(int)] + spreads[y] * Z[:, :a]
        digits, involved = rng.integers(self.k, size=(n, a)), np.flatnonzero(g["parity"] > 0.2)
        if len(involved):  # the class is the sum of these axes' digits, so no one of them says anything
            digits[:, involved[0]] = (y - digits[:, involved[1:]].sum(axis=1)) % self.k
        active += 8 * np.maximum(g["parity"] - 0.2, 0) * (digits - (self.k - 1) / 2)
        active[:, 1:] += 3 * _signed_square(g["shear"])[y, 1:] * active[:, :1]
        active *= 10 ** (-3 * (1 - g["size"]) ** 2)
        far = np.flatnonzero(chance[1] < 0.25 * g["outliers"][y] ** 2)
        place = np.sinh(5 * (2 * g["outlier_place"] - 1)) * np.abs(2 * g["outlier_place"] - 1)
        active[far] += (
            place[y[far]]
            + np.expm1(4.5 * g["outlier_spread"] ** 2)[y[far]] * rng.standard_normal((n, a))[far]
        )
        Z[:, :a] = active @ self._rotation(g["toward"], min(1.25 * g["turn"][0], 1))
        return Z, y

    def _rotation(self, toward: np.ndarray, amount: float) -> np.ndarray:
        """Part of the way from the identity to a slanted basis, orthonormalised."""
        normal = toward - 0.5 + np.sign(toward - 0.5) * 0.25 + 1e-9
        mirror = np.eye(self.axes) - 2 * np.outer(normal, normal) / (normal @ normal)
        return np.linalg.qr((1 - amount) * np.eye(self.axes) + amount * mirror @ np.roll(mirror, 1, axis=0))[
            0
        ].T


def _signed_square(genes: np.ndarray) -> np.ndarray:
    """From -1 to 1, and fine near 0."""
    return (2 * genes - 1) * np.abs(2 * genes - 1)
